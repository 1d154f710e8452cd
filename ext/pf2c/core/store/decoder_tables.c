/* The tables of a chunk. A row that needs a row of a missing chunk is missing too. */
#include <string.h>

#include "core/store/decoding.h"

/* What the allocator takes for a map, however short. */
enum { SMALLEST_MAP_BYTES = 96 };

typedef uint32_t (*row_decoder)(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row);

/* Makes room in the map for the rows, and for any that are missing before them. Yields the first one's number. */
static uint32_t continue_table(pf2c_decoding *decoding, const pf2c_rows *rows, pf2c_id_map *map) {
    uint64_t first = pf2c_decode_unsigned(decoding, pf2c_unpack_find(rows->map, "first"), INT32_MAX);
    if (first == 0) pf2c_decode_fault(decoding, "row 0 cannot be defined");
    size_t end = first + rows->count;
    if (decoding->failed || end <= map->count) return (uint32_t)first;

    /* Doubled, to allow for the spare capacity of a small map. */
    size_t more = (end - map->count) * 2 * sizeof *map->items + (map->count ? 0 : SMALLEST_MAP_BYTES);
    if (!pf2c_decode_has_room(decoding, more)) return 0;
    if (!pf2c_vector_reserve(map, end)) {
        pf2c_decode_no_memory(decoding);
        return 0;
    }
    decoding->decoder->id_map_bytes += more;
    while (map->count < end) map->items[map->count++] = PF2C_NO_ID;
    return (uint32_t)first;
}

static void decode_strings(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_strings);
    if (rows.count == 0) return;
    pf2c_id_map *map = &decoding->tables->strings;
    uint32_t first = continue_table(decoding, &rows, map);
    const msgpack_object *texts = pf2c_decode_array(decoding, pf2c_unpack_find(rows.map, "text"), rows.count).ptr;
    for (size_t row = 0; texts && row < rows.count && !decoding->failed; row++) {
        map->items[first + row] = pf2c_decode_text(decoding, &texts[row]);
    }
}

static uint32_t decode_frame(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row) {
    pf2c_frame frame = {
        .name = pf2c_decode_reference(decoding, &columns[PF2C_FRAME_NAME], &decoding->tables->strings),
        .file = pf2c_decode_reference(decoding, &columns[PF2C_FRAME_FILE], &decoding->tables->strings),
        .first_line = pf2c_decode_word(decoding, &columns[PF2C_FRAME_LINE]),
        .category = pf2c_decode_category(decoding, &columns[PF2C_FRAME_CATEGORY]),
        .library = pf2c_decode_reference(decoding, &columns[PF2C_FRAME_LIBRARY], &decoding->tables->strings),
    };
    if (frame.name == PF2C_NO_ID || frame.file == PF2C_NO_ID || frame.library == PF2C_NO_ID) return PF2C_NO_ID;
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
    unsigned depth =
        pf2c_decode_depth(decoding, &decoding->decoder->node_depths, &decoding->profile->nodes, node.parent);
    if (depth >= PF2C_MAX_STACK_DEPTH) pf2c_decode_past_limit(decoding, PF2C_MAX_STACK_DEPTH, "frames in a stack");
    return decoding->failed ? PF2C_NO_ID : pf2c_profile_intern_node(decoding->profile, node);
}

static uint32_t decode_label(pf2c_decoding *decoding, pf2c_column *columns, uint32_t row) {
    pf2c_label label = {
        .parent = decode_parent(decoding, &columns[PF2C_LABEL_PARENT], &decoding->tables->labels, row),
        .key = pf2c_decode_reference(decoding, &columns[PF2C_LABEL_KEY], &decoding->tables->strings),
        .value = pf2c_decode_reference(decoding, &columns[PF2C_LABEL_VALUE], &decoding->tables->strings),
    };
    if (label.parent == PF2C_NO_ID || label.key == PF2C_NO_ID || label.value == PF2C_NO_ID) return PF2C_NO_ID;
    return pf2c_decode_label_set(decoding, label);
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
        source.file = pf2c_decode_reference(decoding, &rows.columns[PF2C_SOURCE_FILE], &decoding->tables->strings);
        if (digests[row].type != MSGPACK_OBJECT_BIN || digests[row].via.bin.size != PF2C_DIGEST_BYTES) {
            pf2c_decode_fault(decoding, "a digest is not 32 bytes");
        }
        if (decoding->failed) return;
        memcpy(source.digest, digests[row].via.bin.ptr, PF2C_DIGEST_BYTES);
        if (source.file != PF2C_NO_ID) pf2c_profile_add_source(decoding->profile, &source);
    }
}

static uint32_t intern_thread(pf2c_decoding *decoding, const pf2c_thread *thread) {
    uint32_t id = decoding->failed ? PF2C_NO_ID : pf2c_profile_intern_thread(decoding->profile, thread);
    if (id == PF2C_NO_ID) pf2c_decode_no_memory(decoding);
    return id;
}

uint32_t pf2c_decode_thread(pf2c_decoding *decoding, uint64_t serial) {
    pf2c_thread thread = {.process = decoding->process, .serial = (uint32_t)serial};
    thread.start = pf2c_profile_process(decoding->profile, decoding->process)->start;
    return intern_thread(decoding, &thread);
}

static void merge_thread(pf2c_decoding *decoding, const pf2c_thread *read, uint32_t name) {
    uint32_t id = intern_thread(decoding, read);
    if (id == PF2C_NO_ID) return;
    pf2c_thread *thread = pf2c_profile_thread(decoding->profile, id);
    if (read->start < thread->start) thread->start = read->start;
    if (!pf2c_decode_is_latest(decoding, &decoding->decoder->threads, id)) return;
    thread->tid = read->tid;
    thread->end = read->end;
    if (name != PF2C_NO_ID) thread->name = name;
}

static void decode_threads(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_threads);
    pf2c_thread read = {.process = decoding->process, .start = decoding->now};
    for (size_t row = 0; row < rows.count && !decoding->failed; row++) {
        read.serial = pf2c_decode_word(decoding, &rows.columns[PF2C_THREAD_SERIAL]);
        read.tid = pf2c_decode_word(decoding, &rows.columns[PF2C_THREAD_TID]);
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
    decoding->rows += notices.size;
    char text[PF2C_MAX_STRING_BYTES + 1];
    for (uint32_t row = 0; row < notices.size; row++) {
        pf2c_decode_copy_text(decoding, &notices.ptr[row], text);
        if (!pf2c_decode_has_room(decoding, 0)) return;
        pf2c_profile_add_notice(decoding->profile, text);
    }
}

void pf2c_decode_tables(pf2c_decoding *decoding) {
    decode_strings(decoding);
    decode_numbered(decoding, &pf2c_layout_frames, decode_frame, &decoding->tables->frames);
    decode_numbered(decoding, &pf2c_layout_nodes, decode_node, &decoding->tables->nodes);
    decode_numbered(decoding, &pf2c_layout_labels, decode_label, &decoding->tables->labels);
    decode_sources(decoding);
    decode_threads(decoding);
    decode_notices(decoding);
}
