/* The wall time in which a library's threads and fibers had nothing to do. The text report and the viewer both set it
 * aside. A wait inside a request, a job or a mark, or under a frame of the application, is never idle. Nor is
 * the main thread, unless other threads run the requests. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_IDLE_H
#define PF2C_CORE_PROFILE_IDLE_H

#include "core/profile/select.h"

/* A sample is idle if its thread is, or its stack. */
typedef struct {
    bool *threads;        /* by id: those that did next to nothing all along, such as a pool's reaper */
    bool *nodes;          /* by id: where a library parks, as a server's worker does between two requests */
    size_t idle_threads;  /* the number of the first kind */
    size_t other_threads; /* and of those that were idle for only a part of their time */
} pf2c_idle;

/* Nothing is idle if the selection asks for particular threads, labels or stacks, or holds nothing else. False when
 * memory runs out; free it all the same. */
bool pf2c_idle_find(pf2c_idle *idle, const pf2c_selection *selection);
void pf2c_idle_free(pf2c_idle *idle);

/* A copy of `selection` with only its idle samples, or only the others. It is valid while both arguments are. */
static inline pf2c_selection pf2c_idle_select(const pf2c_idle *idle, const pf2c_selection *selection, bool wants_idle) {
    pf2c_selection part = *selection;
    part.split = (pf2c_split){idle->threads, idle->nodes, wants_idle};
    return part;
}

#endif
