#include "core/timeline/wait_kinds.h"

#include "core/profile/names.h"

/* A pool's own method lies at most this far below the wait on its condition variable. */
enum { MOST_POOL_FRAMES = 10 };

static const char *const lock_methods[] = {"Thread::Mutex#lock",
                                           "Thread::Mutex#synchronize",
                                           "Monitor#enter",
                                           "Monitor#synchronize",
                                           "Monitor#mon_enter",
                                           "Monitor#mon_synchronize",
                                           NULL};
static const char *const condition_methods[] = {"Thread::Mutex#sleep", "Thread::ConditionVariable#wait", NULL};
static const char *const pool_methods[] = {"ActiveRecord::ConnectionAdapters::ConnectionPool::Queue#wait_poll",
                                           "ConnectionPool::TimedStack#pop", NULL};

bool pf2c_wait_kinds_init(pf2c_wait_kinds *kinds, const pf2c_profile *profile) {
    *kinds = (pf2c_wait_kinds){profile, pf2c_memory_zeroed(profile->nodes.count, sizeof *kinds->by_node)};
    return kinds->by_node != NULL;
}

void pf2c_wait_kinds_free(pf2c_wait_kinds *kinds) {
    pf2c_memory_free(kinds->by_node);
    kinds->by_node = NULL;
}

static pf2c_wait_kind judge_stack(const pf2c_profile *profile, uint32_t node) {
    if (pf2c_names_is_among(profile, node, (const char *const[]){PF2C_FRAME_FIBER_WAIT, NULL}))
        node = pf2c_profile_node(profile, node)->parent;
    if (pf2c_names_is_among(profile, node, lock_methods)) return PF2C_WAIT_LOCK;
    if (!pf2c_names_is_among(profile, node, condition_methods)) return PF2C_WAIT_NONE;
    /* Past a frame of the application, the pool is making a connection, and the wait is that code's own. */
    for (int depth = 0; depth < MOST_POOL_FRAMES && pf2c_names_category(profile, node) != PF2C_CATEGORY_APPLICATION;
         depth++) {
        node = pf2c_profile_node(profile, node)->parent;
        if (pf2c_names_is_among(profile, node, pool_methods)) return PF2C_WAIT_POOL;
    }
    return PF2C_WAIT_NONE;
}

pf2c_wait_kind pf2c_wait_kinds_of_stack(const pf2c_wait_kinds *kinds, uint32_t node) {
    if (!kinds->by_node[node]) kinds->by_node[node] = (uint8_t)(1 + judge_stack(kinds->profile, node));
    return (pf2c_wait_kind)(kinds->by_node[node] - 1);
}
