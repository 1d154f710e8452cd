/* The marks that have begun and not ended, such as requests. Each flush and each result puts them into the recording
 * as far as they have come, so that one that hangs is in the file. A thread has a list of its own (`open_marks` in
 * threads.h), which any thread may read under that one's lock. Not for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_OPEN_MARKS_H
#define PF2C_ENGINE_SAMPLER_OPEN_MARKS_H

#include "engine/sampler/threads.h"

/* Finds an open mark again, and stays safe to use after its thread or its recording has ended. */
typedef struct {
    pf2c_ruby_thread *thread; /* NULL if it is in no list */
    uint64_t id;
} pf2c_mark_ticket;

/* These four need the GVL. */

/* Lists a mark on the caller's fiber, and pins it. `labels` is a block, or zero for the fiber's own. */
pf2c_mark_ticket pf2c_open_marks_add(pf2c_object mark, pf2c_object labels, int64_t start);
void pf2c_open_marks_rename(pf2c_mark_ticket ticket, pf2c_object mark);
/* Also while the collector sweeps. Returns the `serial` for its marker: zero if no file can have an earlier version. */
uint32_t pf2c_open_marks_remove(pf2c_mark_ticket ticket);
/* Whether it was opened before the fork that made this process. */
bool pf2c_open_marks_is_inherited(pf2c_mark_ticket ticket);

/* These two run under the thread's lock. */

/* The outermost on the fiber with this serial, or NULL. */
pf2c_open_mark *pf2c_open_marks_unit(const pf2c_ruby_thread *thread, uint32_t fiber);
/* Notes a hash in the unit that the thread is in or, outside any, in the thread. True if it was there already; and now
 * and then for a new one, the more often the more there are. */
bool pf2c_open_marks_note(pf2c_ruby_thread *thread, uint32_t hash);

/* It starts zeroed. */
typedef struct {
    uint32_t thread;
    uint64_t last_id;
} pf2c_open_marks_cursor;

/* Under the recording lock: records each as unfinished. False if the ring must be drained before it can go on. */
bool pf2c_open_marks_report(pf2c_sampler *sampler, pf2c_open_marks_cursor *next);
/* In the child of a fork. */
void pf2c_open_marks_disown(void);

#endif
