/* Follows waits to those who held the GVL, the lock or the pool's connections meanwhile. The metrics gvl-delay and
 * lock-delay are built on it. The holder frees it. Not for signal handlers.
 *
 *     pf2c_holders *holders = pf2c_holders_new(selection);
 *     for each sample, in a pass of the caller's own:
 *         pf2c_wait_kind kind = pf2c_holders_kind(holders, sample);
 *         if (kind) pf2c_holders_add_wait(holders, sample, kind, group);
 *     pf2c_holders_follow(holders, visit, context);
 *
 * Holders are sought in the whole profile, whatever the selection leaves out. So it must not have been read with a
 * filter on labels, which would drop them. */
#ifndef PF2C_CORE_TIMELINE_HOLDERS_H
#define PF2C_CORE_TIMELINE_HOLDERS_H

#include "core/profile/select.h"
#include "core/timeline/wait_kinds.h"

typedef struct pf2c_holders pf2c_holders;

/* A share of the waits of one kind and group. All shares add up to the wall time of those waits. */
typedef struct {
    pf2c_wait_kind kind;
    uint32_t group;
    int64_t waited; /* microseconds, summed over the waiters; above zero */
    int64_t start;  /* the span in which it held */
    int64_t duration;
    uint32_t process;
    uint32_t lock; /* tells locks and pools apart within the process; 0 for the GVL */
    bool is_known; /* if not, `thread` is that of a waiter, and the fields after it are zero */
    uint32_t thread;
    uint32_t fiber;
    uint32_t node; /* what it did meanwhile or, if no sample shows that, where it let go of the lock */
    uint32_t labels;
    pf2c_state state;
    uint32_t lag; /* as in a sample */
} pf2c_holder;

/* When its stack was taken, by which its unit is found. A running sample's stack is that of its end. */
static inline int64_t pf2c_holder_moment(const pf2c_holder *holder) {
    bool is_blocked = holder->state == PF2C_STATE_BLOCKED;
    return holder->start + (is_blocked ? holder->duration / 2 : holder->duration - (holder->duration > 0)) +
           holder->lag;
}

typedef void (*pf2c_holders_visit)(void *context, const pf2c_holder *holder);

/* NULL when memory runs out. It takes only the profile and the progress from the selection. */
pf2c_holders *pf2c_holders_new(const pf2c_selection *selection);
void pf2c_holders_free(pf2c_holders *holders);

/* What the sample waits for. Quick enough to ask of every sample. */
pf2c_wait_kind pf2c_holders_kind(const pf2c_holders *holders, const pf2c_sample *sample);
/* Asks who caused the sample's wall time; in any order. `group` is any number of the caller's, such as the name of a
 * unit. Time is told apart to about one interval, and more coarsely if the groups together have waits in over ten
 * hours of it: so use tens of groups, and not one for each unit. */
void pf2c_holders_add_wait(pf2c_holders *holders, const pf2c_sample *sample, pf2c_wait_kind kind, uint32_t group);
/* Once, after the last wait. It visits in no order. It takes no pass over the samples if there were no waits, one for
 * the GVL's, and two if locks were held. False when memory runs out. */
bool pf2c_holders_follow(pf2c_holders *holders, pf2c_holders_visit visit, void *context);

#endif
