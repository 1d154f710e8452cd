/* What CRuby knows of a fiber and does not export. All but the probe only read memory, and are safe in a signal handler
 * while the fiber is alive. On an unknown Ruby, or where the probe fails, there are no fibers to pf2c: each is taken
 * for its thread. */
#ifndef PF2C_ENGINE_CRUBY_FIBER_LAYOUT_H
#define PF2C_ENGINE_CRUBY_FIBER_LAYOUT_H

#include "engine/cruby/facts.h"

/* A fiber's execution context, which never moves. */
typedef const void *pf2c_vm_fiber;

/* The call that a scheduler's first fiber runs for, as with `Sync { ... }`. Zeroed, there is none. */
typedef struct {
    pf2c_vm_fiber task;
    pf2c_vm_fiber caller;
    int depth;        /* the caller's frames before its first one of the scheduler's */
    pf2c_object code; /* of that frame; it is only compared */
} pf2c_vm_scheduler_call;

/* Once, at load, with the GVL. It runs a fiber. */
void pf2c_vm_probe_fibers(void);

/* These two are NULL if the probe failed. The second takes a Fiber, and is NULL for one that is not initialized. */
pf2c_vm_fiber pf2c_vm_current_fiber(pf2c_object thread);
pf2c_vm_fiber pf2c_vm_fiber_of(pf2c_object object);
bool pf2c_vm_has_scheduler(pf2c_object thread);

pf2c_object pf2c_vm_fiber_object(pf2c_vm_fiber fiber);
pf2c_object pf2c_vm_fiber_thread(pf2c_vm_fiber fiber);
/* Whether it is the one that its thread began in. */
bool pf2c_vm_fiber_is_root(pf2c_vm_fiber fiber);
/* False before it begins and once it has ended. */
bool pf2c_vm_fiber_has_stack(pf2c_vm_fiber fiber);
/* Whether its waits block its thread, rather than go to the scheduler. */
bool pf2c_vm_fiber_is_blocking(pf2c_vm_fiber fiber);
/* How many of its innermost frames are a call of its thread's scheduler, and what that has called. */
int pf2c_vm_fiber_scheduler_frames(pf2c_vm_fiber fiber);
/* Whether its top frame is a method of an Enumerator, such as `next`. */
bool pf2c_vm_fiber_is_in_enumerator(pf2c_vm_fiber fiber);

/* The fiber that resumed it and waits for it to yield, as for a call. NULL if none did, or the scheduler did. */
pf2c_vm_fiber pf2c_vm_fiber_caller(pf2c_vm_fiber fiber);
/* The fiber itself; but an Enumerator's is a part of the one that called `next`. */
pf2c_vm_fiber pf2c_vm_fiber_owner(pf2c_vm_fiber fiber);

/* Of a `caller` that has just switched to `task`. Zeroed if it is not in the scheduler. */
pf2c_vm_scheduler_call pf2c_vm_find_scheduler_call(pf2c_vm_fiber task, pf2c_vm_fiber caller);
/* Whether the caller has yet to return from it. */
bool pf2c_vm_scheduler_call_lasts(const pf2c_vm_scheduler_call *call);

static inline bool pf2c_vm_fiber_is_in_scheduler(pf2c_vm_fiber fiber) {
    return pf2c_vm_fiber_scheduler_frames(fiber) > 0;
}

/* One that has only resumed another, or yielded a value, is not waiting: its time is that of the fiber that runs. The
 * scheduler may be on such a stack all the same, as it is in a timeout, so Enumerators are told apart as well. */
static inline bool pf2c_vm_fiber_awaits_scheduler(pf2c_vm_fiber fiber, pf2c_vm_fiber running) {
    return fiber != running && !pf2c_vm_fiber_is_blocking(fiber) && pf2c_vm_fiber_is_in_scheduler(fiber) &&
           !pf2c_vm_fiber_is_in_enumerator(fiber);
}

#endif
