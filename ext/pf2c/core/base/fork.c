#include "core/base/fork.h"

#include <pthread.h>

static pf2c_fork_steps watchers[PF2C_MUTEX_COUNT];
static atomic_bool is_under_way;

static void before(void) {
    is_under_way = true;
    for (int at = 0; at < PF2C_MUTEX_COUNT; at++) {
        if (watchers[at].before) watchers[at].before();
    }
}

static void in_parent(void) {
    for (int at = PF2C_MUTEX_COUNT; at-- > 0;) {
        if (watchers[at].in_parent) watchers[at].in_parent();
    }
    is_under_way = false;
}

static void in_child(void) {
    for (int at = PF2C_MUTEX_COUNT; at-- > 0;) {
        if (watchers[at].in_child) watchers[at].in_child();
    }
    is_under_way = false;
}

__attribute__((constructor)) static void install(void) {
    pthread_atfork(before, in_parent, in_child);
}

void pf2c_fork_watch(pf2c_lock_name mutex, pf2c_fork_steps steps) {
    watchers[mutex] = steps;
}

bool pf2c_fork_is_under_way(void) {
    return is_under_way;
}
