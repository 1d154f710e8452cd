/* The tables of a chunk. A row that needs a row of a missing chunk is missing too. */
#include <string.h>

#include "core/profile/names.h"
#include "core/store/decoding.h"

typedef uint32_t (*row_decoder)(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row);

/* Makes room in the map for the rows, and for any that are missing before them. Yields the first one's number. */
static uint32_t continue_table(pf2c_decoding *decoding, const pf2c_rows *rows, pf2c_id_map *map) {
    uint64_t first = pf2c_decode_unsigned(decoding, pf2c_unpack_find(rows->map, "first"), INT32_MAX);
    if (first == 0) pf2c_decode_fault(decoding, "row 0 cannot be defined");
    pf2c_decode_grow_map(decoding, map, first + rows->count);
    return (uint32_t)first;
}

static void decode_strings(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_strings);
    if (rows.count == 0) return;
    pf2c_id_map *map = &decoding->tables->strings;
    uint32_t first = continue_table(decoding, &rows, map);
    const msgpack_object *texts = pf2c_decode_array(decoding, pf2c_unpack_find(rows.map, "text"), rows.count).ptr;
    for (size_t row = 0; texts && row < rows.count && !decoding->failed; row++) {
        msgpack_object_str text = pf2c_decode_checked_text(decoding, &texts[row]);
        decoding->result.text_bytes += text.size;
        map->items[first + row] = pf2c_decode_string_row(decoding, text);
    }
}

static uint32_t decode_name(pf2c_decoding *decoding, pf2c_column *column) {
    uint32_t id = pf2c_decode_reference(decoding, column, &decoding->tables->strings);
    return pf2c_decode_use_string(decoding, id, PF2C_FOR_CODE);
}

/* A block whose method is missing, or is a block itself, stands alone. */
static uint32_t decode_method(pf2c_decoding *decoding, pf2c_column *column, uint32_t row) {
    uint64_t gap = pf2c_decode_cell(decoding, column, row - 1);
    uint32_t method = gap ? pf2c_decode_look_up(&decoding->tables->frames, row - gap) : PF2C_NO_ID;
    return method == PF2C_NO_ID || pf2c_profile_frame(decoding->profile, method)->method ? 0 : method;
}

static uint32_t decode_frame(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row) {
    pf2c_frame frame = {
        .name = decode_name(decoding, &columns[PF2C_FRAME_NAME]),
        .file = decode_name(decoding, &columns[PF2C_FRAME_FILE]),
        .first_line = pf2c_decode_word(decoding, &columns[PF2C_FRAME_LINE]),
        .category = pf2c_decode_category(decoding, &columns[PF2C_FRAME_CATEGORY]),
        .library = decode_name(decoding, &columns[PF2C_FRAME_LIBRARY]),
        .method = decode_method(decoding, &columns[PF2C_FRAME_METHOD], row),
    };
    if (frame.name == PF2C_NO_ID || frame.file == PF2C_NO_ID || frame.library == PF2C_NO_ID) return PF2C_NO_ID;
    frame.file = pf2c_names_unwrap_file(decoding->profile, frame.file);
    return pf2c_profile_intern_frame(decoding->profile, frame);
}

static uint32_t decode_parent(pf2c_decoding *decoding, pf2c_column *column, const pf2c_id_map *map, uint32_t row) {
    return pf2c_decode_look_up(map, row - 1 - pf2c_decode_cell(decoding, column, row - 1));
}

static uint32_t decode_node(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row) {
    pf2c_node node = {
        .parent = decode_parent(decoding, &columns[PF2C_NODE_PARENT], &decoding->tables->nodes, row),
        .frame = pf2c_decode_reference(decoding, &columns[PF2C_NODE_FRAME], &decoding->tables->frames),
        .line = pf2c_decode_word(decoding, &columns[PF2C_NODE_LINE]),
    };
    if (node.parent == PF2C_NO_ID || node.frame == PF2C_NO_ID) return PF2C_NO_ID;
    return pf2c_decode_node_row(decoding, node);
}

static uint32_t decode_label(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row) {
    pf2c_label label = {
        .parent = decode_parent(decoding, &columns[PF2C_LABEL_PARENT], &decoding->tables->labels, row),
        .key = pf2c_decode_reference(decoding, &columns[PF2C_LABEL_KEY], &decoding->tables->strings),
        .value = pf2c_decode_reference(decoding, &columns[PF2C_LABEL_VALUE], &decoding->tables->strings),
    };
    if (label.parent == PF2C_NO_ID || label.key == PF2C_NO_ID || label.value == PF2C_NO_ID) return PF2C_NO_ID;
    return pf2c_decode_label_row(decoding, label);
}

static void decode_numbered(pf2c_decoding *decoding, const pf2c_layout *layout, row_decoder decode_row,
                            pf2c_id_map *map) {
    pf2c_rows rows = pf2c_decode_rows(decoding, layout);
    if (rows.count == 0) return;
    uint32_t first = continue_table(decoding, &rows, map);
    for (uint32_t row = first; row < first + rows.count && !decoding->failed; row++) {
        map->items[row] = decode_row(decoding, rows.columns, row);
    }
}

static void decode_sources(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_sources);
    if (rows.count == 0) return;
    const msgpack_object *digests = pf2c_decode_array(decoding, pf2c_unpack_find(rows.map, "sha256"), rows.count).ptr;
    for (size_t row = 0; digests && row < rows.count; row++) {
        pf2c_source source = {0};
        source.file = decode_name(decoding, &rows.columns[PF2C_SOURCE_FILE]);
        if (digests[row].type != MSGPACK_OBJECT_BIN || digests[row].via.bin.size != PF2C_DIGEST_BYTES) {
            pf2c_decode_fault(decoding, "a digest is not 32 bytes");
        }
        if (decoding->failed) return;
        memcpy(source.digest, digests[row].via.bin.ptr, PF2C_DIGEST_BYTES);
        if (source.file != PF2C_NO_ID) pf2c_profile_add_source(decoding->profile, &source);
    }
}

uint32_t pf2c_decode_thread(pf2c_decoding *decoding, uint64_t serial) {
    size_t slot = serial % PF2C_COUNT_OF(decoding->recent_threads);
    if (decoding->recent_threads[slot].serial_plus_one == serial + 1) return decoding->recent_threads[slot].id;

    pf2c_thread thread = {.process = decoding->process, .serial = (uint32_t)serial};
    thread.start = pf2c_profile_process(decoding->profile, decoding->process)->start;
    decoding->recent_threads[slot].serial_plus_one = serial + 1;
    return decoding->recent_threads[slot].id = pf2c_decode_use_thread(decoding, thread);
}

/* Among very many threads, those outside the window are left out. */
static bool is_needed(pf2c_decoding *decoding, const pf2c_thread *read) {
    const pf2c_table *threads = &decoding->profile->threads;
    return threads->count < decoding->decoder->budget.eager_threads || pf2c_table_find(threads, read) != PF2C_NO_ID ||
           pf2c_decode_is_in_window(decoding, read->start, read->end ? read->end : INT64_MAX);
}

static void merge_thread(pf2c_decoding *decoding, const pf2c_thread *read, uint32_t name) {
    uint32_t id = is_needed(decoding, read) ? pf2c_decode_use_thread(decoding, *read) : PF2C_NO_ID;
    if (id == PF2C_NO_ID) return;
    pf2c_thread *thread = pf2c_profile_thread(decoding->profile, id);
    if (read->start < thread->start) thread->start = read->start;
    if (thread->serial != read->serial || !pf2c_decode_is_latest(decoding, &decoding->decoder->threads, id)) return;
    thread->tid = read->tid;
    thread->ractor = read->ractor;
    thread->end = read->end;
    if (name != PF2C_NO_ID) thread->name = pf2c_decode_use_string(decoding, name, PF2C_FOR_THREADS);
}

static void decode_threads(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_threads);
    pf2c_thread read = {.process = decoding->process, .start = decoding->now};
    for (size_t row = 0; row < rows.count && !decoding->failed; row++) {
        read.serial = pf2c_decode_word(decoding, &rows.columns[PF2C_THREAD_SERIAL]);
        read.tid = pf2c_decode_word(decoding, &rows.columns[PF2C_THREAD_TID]);
        read.ractor = pf2c_decode_word(decoding, &rows.columns[PF2C_THREAD_RACTOR]);
        read.start += pf2c_decode_difference(decoding, &rows.columns[PF2C_THREAD_START]);
        read.start = pf2c_decode_time(decoding, read.start);
        int64_t life = pf2c_decode_length(decoding, &rows.columns[PF2C_THREAD_LIFE]);
        read.end = life ? pf2c_decode_time(decoding, read.start + life - 1) : 0;
        uint32_t name = pf2c_decode_reference(decoding, &rows.columns[PF2C_THREAD_NAME], &decoding->tables->strings);
        merge_thread(decoding, &read, name);
    }
}

static void decode_notices(pf2c_decoding *decoding) {
    const msgpack_object *value = pf2c_unpack_find(decoding->body, "notices");
    if (!value) return;
    decoding->part = "notices";
    msgpack_object_array notices = pf2c_decode_array(decoding, value, 0);
    decoding->result.rows += notices.size;
    char text[PF2C_MAX_STRING_BYTES + 1];
    for (uint32_t row = 0; row < notices.size; row++) {
        pf2c_decode_copy_text(decoding, &notices.ptr[row], text);
        if (!pf2c_decode_has_room(decoding, 0)) return;
        pf2c_profile_add_notice(decoding->profile, text);
    }
}

static void read_amendment(pf2c_decoding *decoding, pf2c_column *columns) {
    const pf2c_id_map *strings = &decoding->tables->strings;
    pf2c_amendment amendment = {.block = pf2c_decode_reference(decoding, &columns[PF2C_AMENDMENT_BLOCK], strings)};
    amendment.key = pf2c_decode_reference(decoding, &columns[PF2C_AMENDMENT_KEY], strings);
    amendment.value = pf2c_decode_reference(decoding, &columns[PF2C_AMENDMENT_VALUE], strings);
    if (amendment.block == PF2C_NO_ID || pf2c_decode_or_empty(amendment.key) == 0 || amendment.value == PF2C_NO_ID) {
        return;
    }
    if (pf2c_decode_use_amendment(decoding, &amendment)) pf2c_decode_amend(decoding, amendment);
}

static void decode_amendments(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_amendments);
    for (size_t row = 0; row < rows.count && !decoding->failed; row++) read_amendment(decoding, rows.columns);
    pf2c_decode_end_amendments(decoding);
}

void pf2c_decode_tables(pf2c_decoding *decoding) {
    decode_strings(decoding);
    decode_numbered(decoding, &pf2c_layout_frames, decode_frame, &decoding->tables->frames);
    decode_numbered(decoding, &pf2c_layout_nodes, decode_node, &decoding->tables->nodes);
    decode_numbered(decoding, &pf2c_layout_labels, decode_label, &decoding->tables->labels);
    decode_sources(decoding);
    decode_threads(decoding);
    decode_notices(decoding);
    decode_amendments(decoding);
}
