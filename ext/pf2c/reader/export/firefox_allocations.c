/* Ruby's objects are written as Firefox's JavaScript allocations, and malloc's blocks as its native ones. */
#include <stdlib.h>

#include "reader/export/firefox_parts.h"

/* Objects of one stack and class that are made within the same millisecond share a row. */
enum { OBJECT_STEP = 1000 };

typedef struct {
    int64_t step;
    uint32_t thread;
    uint32_t node;
    uint64_t class_name;
    size_t row; /* plus one */
} object_group;

static void add_object(pf2c_firefox *out, pf2c_table *groups, const pf2c_sample *sample, int64_t bytes) {
    object_group wanted = {sample->start / OBJECT_STEP, sample->thread, sample->node, sample->class_name, 0};
    uint32_t id = pf2c_table_intern(groups, &wanted);
    out->failed |= id == PF2C_NO_ID;
    if (out->failed) return;
    pf2c_firefox_allocations *rows = &out->tracks[sample->thread].objects;
    object_group *group = pf2c_table_row(groups, id);
    if (group->row != 0) {
        pf2c_weight_add(&rows->items[group->row - 1].bytes, bytes);
        return;
    }
    uint32_t stack = pf2c_firefox_stack_for(out, sample->node, false);
    out->failed |= !pf2c_vector_push(rows, (pf2c_firefox_allocation){sample->start, bytes, stack, sample->class_name});
    group->row = rows->count;
}

/* Firefox pairs a free with its block inside one thread, so it goes where the block was made, under the same stack. */
static void add_block(pf2c_firefox *out, const pf2c_sample *sample, int64_t bytes, bool is_live) {
    pf2c_firefox_allocations *rows = &out->tracks[sample->thread].blocks;
    uint32_t stack = pf2c_firefox_stack_for(out, sample->node, false);
    pf2c_firefox_allocation row = {sample->start, bytes, stack, (uint32_t)rows->count + 1};
    out->failed |= !pf2c_vector_push(rows, row);
    if (is_live) return;
    int64_t freed = pf2c_profile_freed_at(out->profile, sample);
    if (freed != PF2C_NEVER_FREED && freed > row.time) row.time = freed;
    row.bytes = -bytes;
    out->failed |= !pf2c_vector_push(rows, row);
}

/* A block comes before its free. */
static int earliest_first(const void *left_row, const void *right_row) {
    const pf2c_firefox_allocation *left = left_row;
    const pf2c_firefox_allocation *right = right_row;
    if (left->time != right->time) return left->time < right->time ? -1 : 1;
    if (left->bytes != right->bytes) return left->bytes > right->bytes ? -1 : 1;
    return (left->identity > right->identity) - (left->identity < right->identity);
}

static void sort_rows(pf2c_firefox_allocations *rows) {
    if (rows->count > 1) qsort(rows->items, rows->count, sizeof *rows->items, earliest_first);
}

void pf2c_firefox_gather_allocations(pf2c_firefox *out) {
    uint32_t objects = pf2c_profile_find_metric(out->profile, PF2C_METRIC_OBJECT_BYTES);
    uint32_t blocks = pf2c_profile_find_metric(out->profile, PF2C_METRIC_MALLOC_BYTES);
    uint32_t live = pf2c_profile_find_metric(out->profile, PF2C_METRIC_MALLOC_LIVE_BYTES);
    if (objects == PF2C_NO_ID && blocks == PF2C_NO_ID) return;

    pf2c_table groups = PF2C_TABLE_KEYED(object_group, row);
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; !out->failed && (sample = pf2c_select_next(out->selection, &cursor));) {
        int64_t bytes = pf2c_sample_weight(sample, objects);
        if (bytes > 0) add_object(out, &groups, sample, bytes);
        bytes = pf2c_sample_weight(sample, blocks);
        if (bytes > 0) add_block(out, sample, bytes, pf2c_sample_weight(sample, live) > 0);
    }
    pf2c_table_free(&groups);
    for (uint32_t id = 0; id < out->profile->threads.count; id++) {
        sort_rows(&out->tracks[id].objects);
        sort_rows(&out->tracks[id].blocks);
    }
}

static void begin_table(pf2c_firefox *out, const char *name, const pf2c_firefox_allocations *rows) {
    pf2c_sink *sink = out->sink;
    pf2c_sink_format(sink, "\"%s\":{\"weightType\":\"bytes\",", name);
    PF2C_FIREFOX_COLUMN(sink, "time", rows->count, at, pf2c_firefox_write_time(out, rows->items[at].time));
    PF2C_FIREFOX_COLUMN(sink, "weight", rows->count, at, pf2c_sink_integer(sink, rows->items[at].bytes));
    PF2C_FIREFOX_COLUMN(sink, "stack", rows->count, at, pf2c_sink_integer(sink, rows->items[at].stack));
}

static void write_objects(pf2c_firefox *out, const pf2c_firefox_allocations *rows) {
    pf2c_sink *sink = out->sink;
    begin_table(out, "jsAllocations", rows);
    PF2C_FIREFOX_COLUMN(sink, "className", rows->count, at,
                        pf2c_json_text(sink, pf2c_profile_text(out->profile, rows->items[at].identity)));
    pf2c_firefox_write_constant(sink, "typeName", "\"JSObject\"", rows->count);
    pf2c_firefox_write_constant(sink, "coarseType", "\"Object\"", rows->count);
    pf2c_firefox_write_constant(sink, "inNursery", "false", rows->count);
    pf2c_firefox_end_table(sink, rows->count);
    pf2c_sink_text(sink, ",");
}

static void write_blocks(pf2c_firefox *out, const pf2c_firefox_allocations *rows) {
    pf2c_sink *sink = out->sink;
    begin_table(out, "nativeAllocations", rows);
    PF2C_FIREFOX_COLUMN(sink, "memoryAddress", rows->count, at, pf2c_sink_integer(sink, rows->items[at].identity));
    pf2c_firefox_write_constant(sink, "threadId", "0", rows->count);
    pf2c_firefox_end_table(sink, rows->count);
    pf2c_sink_text(sink, ",");
}

void pf2c_firefox_write_allocations(pf2c_firefox *out, const pf2c_firefox_track *track) {
    if (track->objects.count > 0) write_objects(out, &track->objects);
    if (track->blocks.count > 0) write_blocks(out, &track->blocks);
}
