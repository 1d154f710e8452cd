/* Firefox knows only threads, and selects by time. So fibers that live at once get tracks of their own, on which a
 * marker's range holds the samples of that marker's fiber alone. One that begins later takes over a track. */
#include <stdlib.h>

#include "reader/export/firefox_parts.h"

/* Past the first number a thread's fibers share one more track; past the second they stay on their thread's. */
enum { MOST_FIBER_TRACKS = 200, MOST_FIBERS = 1 << 20 };

typedef struct {
    uint32_t thread;
    uint32_t fiber;
    pf2c_span life;
    uint32_t track;
} fiber_row;

static void note_life(pf2c_firefox *out, uint32_t thread, uint32_t fiber, int64_t start, int64_t duration) {
    if (fiber == 0) return;
    fiber_row wanted = {thread, fiber, {start, start}, thread};
    pf2c_weight_add(&wanted.life.to, duration);
    bool has_room = out->fibers.count < MOST_FIBERS;
    uint32_t id = has_room ? pf2c_table_intern(&out->fibers, &wanted) : pf2c_table_find(&out->fibers, &wanted);
    out->failed |= has_room && id == PF2C_NO_ID;
    if (id == PF2C_NO_ID) return;
    pf2c_span *life = &((fiber_row *)pf2c_table_row(&out->fibers, id))->life;
    if (wanted.life.from < life->from) life->from = wanted.life.from;
    if (wanted.life.to > life->to) life->to = wanted.life.to;
}

static void note_lives(pf2c_firefox *out) {
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(out->selection, &cursor));)
        note_life(out, sample->thread, sample->fiber, sample->start, sample->duration);
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(out->selection, &at, &marker);) {
        /* A fiber needs no track while its request is in the queue. */
        int64_t queued = marker.category == PF2C_CATEGORY_QUEUE ? marker.duration : 0;
        note_life(out, marker.thread, marker.fiber, marker.start + queued, marker.duration - queued);
    }
}

static int by_thread_and_start(const void *left_row, const void *right_row) {
    const fiber_row *left = left_row;
    const fiber_row *right = right_row;
    if (left->thread != right->thread) return left->thread < right->thread ? -1 : 1;
    if (left->life.from != right->life.from) return left->life.from < right->life.from ? -1 : 1;
    return (left->fiber > right->fiber) - (left->fiber < right->fiber);
}

static void add_track(pf2c_firefox *out, pf2c_firefox_track track) {
    out->failed |= !pf2c_vector_push(&out->tracks, track);
}

/* `rows` are in order. Each takes the first track of its thread that is free by then. */
static void share_out(pf2c_firefox *out, const fiber_row *rows, size_t count) {
    int64_t ends[MOST_FIBER_TRACKS + 1];
    uint32_t first = 0, used = 0;
    for (const fiber_row *row = rows; row < rows + count && !out->failed; row++) {
        if (row == rows || row->thread != row[-1].thread) {
            first = (uint32_t)out->tracks.count;
            used = 0;
        }
        uint32_t lane = 0;
        while (lane < used && lane < MOST_FIBER_TRACKS && ends[lane] >= row->life.from) lane++;
        if (lane == used)
            add_track(out, (pf2c_firefox_track){row->thread, ++used, .is_shared = lane == MOST_FIBER_TRACKS});
        ends[lane] = row->life.to;
        ((fiber_row *)pf2c_table_row(&out->fibers, pf2c_table_find(&out->fibers, row)))->track = first + lane;
    }
}

void pf2c_firefox_plan_tracks(pf2c_firefox *out) {
    out->fibers = PF2C_TABLE_KEYED(fiber_row, life);
    for (uint32_t id = 0; id < out->profile->threads.count; id++) add_track(out, (pf2c_firefox_track){.thread = id});
    note_lives(out);
    size_t count = out->fibers.count;
    if (count == 0) return;
    fiber_row *rows = pf2c_memory_zeroed(count, sizeof *rows);
    out->failed |= !rows;
    if (!rows) return;
    for (uint32_t id = 0; id < count; id++) rows[id] = *(const fiber_row *)pf2c_table_row(&out->fibers, id);
    qsort(rows, count, sizeof *rows, by_thread_and_start);
    share_out(out, rows, count);
    pf2c_memory_free(rows);
}

uint32_t pf2c_firefox_track_of(const pf2c_firefox *out, uint32_t thread, uint32_t fiber) {
    uint32_t id = fiber ? pf2c_table_find(&out->fibers, &(fiber_row){thread, fiber}) : PF2C_NO_ID;
    return id == PF2C_NO_ID ? thread : ((const fiber_row *)pf2c_table_row(&out->fibers, id))->track;
}
