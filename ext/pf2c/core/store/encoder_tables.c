/* The tables of a chunk: the rows that earlier chunks of the recording do not hold. */
#include <string.h>

#include "core/store/encoder_parts.h"

typedef void (*row_encoder)(pf2c_encoding *encoding, uint32_t id);

pf2c_map_packer pf2c_encode_open_table(pf2c_encoding *encoding, const pf2c_layout *layout, size_t count) {
    pf2c_map_packer map = pf2c_pack_map(pf2c_pack_key(encoding->body, layout->key));
    pf2c_pack_unsigned(pf2c_pack_key(map, "count"), count);
    return map;
}

void pf2c_encode_add_columns(pf2c_encoding *encoding, const pf2c_layout *layout, pf2c_map_packer map) {
    for (size_t column = 0; column < PF2C_MAX_COLUMNS && layout->columns[column]; column++) {
        pf2c_pack_column_entry(map, layout->columns[column], &encoding->columns[column]);
        encoding->columns[column].size = 0;
    }
}

pf2c_map_packer pf2c_encode_columns(pf2c_encoding *encoding, const pf2c_layout *layout, size_t count) {
    pf2c_map_packer map = pf2c_encode_open_table(encoding, layout, count);
    pf2c_encode_add_columns(encoding, layout, map);
    return map;
}

static bool encode_strings(pf2c_encoding *encoding) {
    const pf2c_string_pool *pool = &encoding->profile->strings;
    size_t first = encoding->sent->strings;
    size_t most = pf2c_encode_share(first, pool->starts.count, PF2C_ROWS_PER_CHUNK);
    if (most == 0) return true;
    size_t count = 0;
    for (size_t bytes = 0; count < most && bytes < PF2C_STRING_BYTES_PER_CHUNK; count++) {
        bytes += pf2c_string_pool_length(pool, (uint32_t)(first + count));
    }

    pf2c_map_packer map = pf2c_encode_columns(encoding, &pf2c_layout_strings, count);
    pf2c_pack_unsigned(pf2c_pack_key(map, "first"), first);
    pf2c_pack_array(pf2c_pack_key(map, "text"), count);
    for (size_t id = first; id < first + count; id++)
        pf2c_pack_text(map.out, pf2c_string_pool_text(pool, (uint32_t)id));
    encoding->sent->strings += count;
    return encoding->sent->strings == pool->starts.count;
}

static void encode_frame(pf2c_encoding *encoding, uint32_t id) {
    const pf2c_frame *frame = pf2c_profile_frame(encoding->profile, id);
    pf2c_encode_cell(encoding, PF2C_FRAME_NAME, frame->name);
    pf2c_encode_cell(encoding, PF2C_FRAME_FILE, frame->file);
    pf2c_encode_cell(encoding, PF2C_FRAME_LINE, frame->first_line);
    pf2c_encode_cell(encoding, PF2C_FRAME_CATEGORY, frame->category);
    pf2c_encode_cell(encoding, PF2C_FRAME_LIBRARY, frame->library);
    pf2c_encode_cell(encoding, PF2C_FRAME_METHOD, frame->method ? id - frame->method : 0);
}

static void encode_node(pf2c_encoding *encoding, uint32_t id) {
    const pf2c_node *node = pf2c_profile_node(encoding->profile, id);
    pf2c_encode_cell(encoding, PF2C_NODE_PARENT, id - 1 - node->parent);
    pf2c_encode_cell(encoding, PF2C_NODE_FRAME, node->frame);
    pf2c_encode_cell(encoding, PF2C_NODE_LINE, node->line);
}

static void encode_label(pf2c_encoding *encoding, uint32_t id) {
    const pf2c_label *label = pf2c_profile_label(encoding->profile, id);
    pf2c_encode_cell(encoding, PF2C_LABEL_PARENT, id - 1 - label->parent);
    pf2c_encode_cell(encoding, PF2C_LABEL_KEY, label->key);
    pf2c_encode_cell(encoding, PF2C_LABEL_VALUE, label->value);
}

static bool encode_numbered(pf2c_encoding *encoding, const pf2c_layout *layout, row_encoder encode_row, size_t *sent,
                            size_t total) {
    size_t count = pf2c_encode_share(*sent, total, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    for (size_t id = *sent; id < *sent + count; id++) encode_row(encoding, (uint32_t)id);
    pf2c_pack_unsigned(pf2c_pack_key(pf2c_encode_columns(encoding, layout, count), "first"), *sent);
    *sent += count;
    return *sent == total;
}

static bool encode_sources(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    size_t count = pf2c_encode_share(encoding->sent->sources, profile->sources.count, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    const pf2c_source *sources = pf2c_profile_source(profile, (uint32_t)encoding->sent->sources);
    for (size_t row = 0; row < count; row++) pf2c_encode_cell(encoding, PF2C_SOURCE_FILE, sources[row].file);

    pf2c_map_packer map = pf2c_encode_columns(encoding, &pf2c_layout_sources, count);
    pf2c_pack_array(pf2c_pack_key(map, "sha256"), count);
    for (size_t row = 0; row < count; row++) pf2c_pack_binary(map.out, sources[row].digest, PF2C_DIGEST_BYTES);
    encoding->sent->sources += count;
    return encoding->sent->sources == profile->sources.count;
}

/* Whether the thread differs from what was last written of it. */
static bool remember_thread(pf2c_encoding *encoding, size_t id, const pf2c_thread *thread) {
    pf2c_sent_tables *sent = encoding->sent;
    if (id >= sent->threads.count) {
        encoding->body.out->failed |= !pf2c_vector_push(&sent->threads, *thread);
        return true;
    }
    if (memcmp(&sent->threads.items[id], thread, sizeof *thread) == 0) return false;
    sent->threads.items[id] = *thread;
    return true;
}

static bool encode_threads(pf2c_encoding *encoding) {
    size_t total = encoding->profile->threads.count;
    size_t count = 0;
    int64_t previous = encoding->now;
    for (; encoding->threads < total && count < PF2C_ROWS_PER_CHUNK; encoding->threads++) {
        const pf2c_thread *thread = pf2c_profile_thread(encoding->profile, (uint32_t)encoding->threads);
        if (!remember_thread(encoding, encoding->threads, thread)) continue;
        pf2c_encode_cell(encoding, PF2C_THREAD_SERIAL, thread->serial);
        pf2c_encode_cell(encoding, PF2C_THREAD_TID, thread->tid);
        pf2c_encode_cell(encoding, PF2C_THREAD_NAME, thread->name);
        pf2c_encode_cell(encoding, PF2C_THREAD_START, pf2c_zigzag(thread->start - previous));
        pf2c_encode_cell(encoding, PF2C_THREAD_LIFE,
                         thread->end ? 1 + pf2c_encode_length(thread->end - thread->start) : 0);
        pf2c_encode_cell(encoding, PF2C_THREAD_RACTOR, thread->ractor);
        previous = thread->start;
        count++;
    }
    if (count) pf2c_encode_columns(encoding, &pf2c_layout_threads, count);
    return encoding->threads == total;
}

static bool encode_notices(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    size_t count = pf2c_encode_share(encoding->sent->notices, profile->notices.count, PF2C_NOTICES_PER_CHUNK);
    if (count == 0) return true;
    pf2c_buffer *out = pf2c_pack_key(encoding->body, "notices");
    pf2c_pack_array(out, count);
    while (count--) pf2c_pack_text(out, pf2c_profile_notice(profile, (uint32_t)encoding->sent->notices++));
    return encoding->sent->notices == profile->notices.count;
}

bool pf2c_encode_tables(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    pf2c_sent_tables *sent = encoding->sent;
    return encode_strings(encoding) &&
           encode_numbered(encoding, &pf2c_layout_frames, encode_frame, &sent->frames, profile->frames.count) &&
           encode_numbered(encoding, &pf2c_layout_nodes, encode_node, &sent->nodes, profile->nodes.count) &&
           encode_numbered(encoding, &pf2c_layout_labels, encode_label, &sent->labels, profile->labels.count) &&
           encode_sources(encoding) && encode_threads(encoding) && encode_notices(encoding);
}
