/* The fibers of a live thread that has a scheduler, and since when each has been suspended, whether or not anything
 * records. It keeps none alive: engine/sources/fibers.c takes out those that die, under the recording lock. The caller
 * holds the live thread's lock. Only the main Ractor's threads have any. Not for signal handlers. */
#ifndef PF2C_ENGINE_LIVE_LIVE_FIBERS_H
#define PF2C_ENGINE_LIVE_LIVE_FIBERS_H

#include <stdatomic.h>

#include "engine/live/fiber_table.h"

typedef struct {
    _Atomic uint32_t pool;    /* that the fiber which the thread is in waits for, or 0; it needs no lock */
    atomic_bool are_followed; /* until then the rest is zero; it may be read without the lock */
    pf2c_vm_fiber current;    /* the fiber that the thread is in, if it has a row */
    pf2c_fiber_table table;
} pf2c_live_fibers;

typedef struct {
    pf2c_vm_fiber fiber;
    pf2c_vm_fiber owner; /* what engine/live/live_units.h calls it */
    pf2c_object labels;  /* a label block, or zero */
    int64_t since;       /* of pf2c_clock_roughly_now; zero if it was suspended before the list began */
    uint32_t pool;       /* that it waits for, or 0 */
} pf2c_suspended_fiber;

/* The next one that waits for the scheduler of `thread`, from the place `*next` on, which starts at 0. False if there
 * are no more. The caller also holds the recording lock, outside a collection. Its stack stays as it is while both are
 * held: if it is resumed, it gets no further than the hook on switches. */
bool pf2c_live_fibers_next(const pf2c_live_fibers *fibers, pf2c_object thread, size_t *next,
                           pf2c_suspended_fiber *found);

/* With the GVL, when the thread has come into a fiber. `labels` are still those of the one that it has left. */
void pf2c_live_fibers_switch(pf2c_live_fibers *fibers, pf2c_object thread, pf2c_object labels);
/* With the GVL: takes in a fiber from before the list, if the scheduler has suspended it. */
void pf2c_live_fibers_adopt(pf2c_live_fibers *fibers, pf2c_vm_fiber fiber, pf2c_object labels);
/* Takes out a fiber that has ended, or that the GC is about to free. */
void pf2c_live_fibers_forget(pf2c_live_fibers *fibers, pf2c_fiber *row);
void pf2c_live_fibers_free(pf2c_live_fibers *fibers);

#endif
