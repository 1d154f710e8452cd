/* The marks that have begun and not ended, such as requests. Each flush and each result puts them into the recording
 * as far as they have come, so that one that hangs is in the file. A thread has a list of its own (`open_marks` in
 * threads.h), which any thread may read under that one's lock. But where there are live threads, each fiber's outermost
 * mark is in engine/live/live_units.h instead, and so outlasts a recording. Not for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_OPEN_MARKS_H
#define PF2C_ENGINE_SAMPLER_OPEN_MARKS_H

#include "engine/sampler/threads.h"

/* Finds an open mark again, and stays safe to use after its thread or its recording has ended. */
typedef struct {
    pf2c_ruby_thread *thread; /* NULL unless it is in a recording's list */
    pf2c_unit_place unit;
    uint64_t id;
} pf2c_mark_ticket;

static inline bool pf2c_open_marks_is_listed(pf2c_mark_ticket ticket) {
    return ticket.thread || ticket.unit.units;
}

/* These five need the GVL, and the first two a call of pf2c_fibers_tell_apart before them. */

/* Whether a mark that the caller began now would be listed. */
bool pf2c_open_marks_has_use(void);
/* Lists a mark on the caller's fiber, and pins it. `labels` is a block, or zero for the fiber's own. */
pf2c_mark_ticket pf2c_open_marks_add(pf2c_object mark, pf2c_object labels, int64_t start);
void pf2c_open_marks_rename(pf2c_mark_ticket ticket, pf2c_object mark);
/* Also while the collector sweeps. Returns the `serial` for its marker: zero if no file can have an earlier version. */
uint32_t pf2c_open_marks_remove(pf2c_mark_ticket ticket);
/* Whether it was opened before the fork that made this process. */
bool pf2c_open_marks_is_inherited(pf2c_mark_ticket ticket);

/* Under the thread's lock: notes a hash in the unit that it is in or, outside any, in the thread. The result is that of
 * pf2c_seen_hashes_add. */
bool pf2c_open_marks_note(pf2c_ruby_thread *thread, uint32_t hash);

/* It starts zeroed. */
typedef struct {
    uint32_t thread;
    uint64_t last_id;
    size_t next_unit;
} pf2c_open_marks_cursor;

/* Under the recording lock: records each as unfinished. False if the ring must be drained before it can go on. */
bool pf2c_open_marks_report(pf2c_sampler *sampler, pf2c_open_marks_cursor *next);
/* In the child of a fork. */
void pf2c_open_marks_disown(void);

#endif
