/* Which fiber a thread is in, and the wall time of those that its scheduler has suspended. As with a thread, nothing
 * runs for a fiber while it waits, but for a record now and then. The caller holds the thread's lock, unless a function
 * takes the sampler. Not for signal handlers.
 *
 *     fiber 1   ██░░░░░░░░░░░░░░██            █ running
 *     fiber 2     ██░░░░░░░░░░░░░░░░██        ░ [fiber wait]
 *     the loop      █..........█  █.█         . blocked on behalf of those two, and so not counted again
 */
#ifndef PF2C_ENGINE_SAMPLER_FIBER_WAITS_H
#define PF2C_ENGINE_SAMPLER_FIBER_WAITS_H

#include "engine/sampler/threads.h"

/* With the GVL, when the thread has come into a fiber, before its labels change. From the first call on it is followed.
 */
void pf2c_fiber_waits_switch(pf2c_ruby_thread *thread);
/* With the GVL, as it sets a scheduler. Its first fiber will sit under the call that runs it: the loop's wait is not
 * counted, so nothing else would show who waits for a library that uses a scheduler inside. */
void pf2c_fiber_waits_expect_scheduler(pf2c_ruby_thread *thread);
/* With the GVL: takes in a fiber from before the recording, if the scheduler has suspended it. */
void pf2c_fiber_waits_adopt(pf2c_ruby_thread *thread, pf2c_vm_fiber fiber, pf2c_object labels);
/* Without the GVL, but under the recording lock and the live thread's: takes in the fibers that the live thread lists.
 */
void pf2c_fiber_waits_adopt_listed(pf2c_ruby_thread *thread);
/* What samples call a fiber of engine/live/live_units.h, which need not be alive. Zero if it has no serial. */
uint32_t pf2c_fiber_waits_serial(const pf2c_ruby_thread *thread, pf2c_vm_fiber fiber);
/* Takes out a fiber that has ended, or that the GC is about to free. */
void pf2c_fiber_waits_forget(pf2c_ruby_thread *thread, pf2c_fiber *row);
/* Records the waits that end with their thread. */
void pf2c_fiber_waits_end(pf2c_ruby_thread *thread, int64_t now);
/* Whether a thread that is blocked is in its scheduler's loop, while fibers wait. */
bool pf2c_fiber_waits_cover(const pf2c_ruby_thread *thread);

typedef enum {
    PF2C_REPORT_LONG_WAITS, /* at a flush: the rest are left for later */
    PF2C_REPORT_ALL_WAITS,  /* at the end of a file */
    PF2C_REPORT_FINAL,      /* the same, from the GVL's holder */
} pf2c_fiber_report;

/* Zeroed, it is before the first fiber. */
typedef struct {
    uint32_t thread;
    size_t row;
} pf2c_fiber_cursor;

/* Records the waits that are still going on, under the recording lock. False if it stopped to have the ring drained,
 * or for a collection. */
bool pf2c_fiber_waits_report(pf2c_sampler *sampler, pf2c_fiber_cursor *next, pf2c_fiber_report extent);

#endif
