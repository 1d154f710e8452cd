/* Tells what a sample waits for, if that is something that another thread holds. The holder frees it. Not for signal
 * handlers. */
#ifndef PF2C_CORE_TIMELINE_WAIT_KINDS_H
#define PF2C_CORE_TIMELINE_WAIT_KINDS_H

#include "core/profile/profile.h"

/* A lock is a Mutex or a Monitor. A pool is Active Record's, or one of the connection_pool gem. */
typedef enum { PF2C_WAIT_NONE, PF2C_WAIT_GVL, PF2C_WAIT_LOCK, PF2C_WAIT_POOL, PF2C_WAIT_KIND_COUNT } pf2c_wait_kind;

typedef struct {
    const pf2c_profile *profile;
    uint8_t *by_node; /* 1 plus the kind of a thread that is blocked there; 0 until it is asked for */
} pf2c_wait_kinds;

/* False when memory runs out; free it all the same. The profile may gain no stacks while it is in use. */
bool pf2c_wait_kinds_init(pf2c_wait_kinds *kinds, const pf2c_profile *profile);
void pf2c_wait_kinds_free(pf2c_wait_kinds *kinds);

/* What a thread that is blocked in this stack waits for. */
pf2c_wait_kind pf2c_wait_kinds_of_stack(const pf2c_wait_kinds *kinds, uint32_t node);

static inline pf2c_wait_kind pf2c_wait_kinds_of_lock(uint32_t lock) {
    return lock & PF2C_LOCK_IS_POOL ? PF2C_WAIT_POOL : PF2C_WAIT_LOCK;
}

static inline pf2c_wait_kind pf2c_wait_kinds_of(const pf2c_wait_kinds *kinds, const pf2c_sample *sample) {
    if (sample->state == PF2C_STATE_WAITING_FOR_GVL) return PF2C_WAIT_GVL;
    if (sample->state != PF2C_STATE_BLOCKED) return PF2C_WAIT_NONE;
    return sample->lock ? pf2c_wait_kinds_of_lock(sample->lock) : pf2c_wait_kinds_of_stack(kinds, sample->node);
}

#endif
