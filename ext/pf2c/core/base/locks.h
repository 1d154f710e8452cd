/* Every lock that pf2c has, and the order in which they are taken. A build with PF2C_DEBUG aborts when a thread waits
 * for a lock out of order. Trying one cannot deadlock, so that may be done in any order. */
#ifndef PF2C_CORE_BASE_LOCKS_H
#define PF2C_CORE_BASE_LOCKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A thread may wait only for a lock that comes after all those that it holds. */
typedef enum {
    /* Mutexes, one of each in a process. The holder of these five may wait for a disk. */
    PF2C_LOCK_LISTENER,    /* engine/attach/listener.c: its descriptors */
    PF2C_LOCK_ENGINE,      /* engine/lifecycle.h: which recording runs */
    PF2C_LOCK_TRAMPOLINES, /* perf/trampoline_table.c */
    PF2C_LOCK_SYMBOLS,     /* engine/symbols/symbols.c */
    PF2C_LOCK_LOADER,      /* engine/os/loader_lock.c */
    /* The garbage collector and fork wait for all that follow, so their holder neither waits for a disk nor does
     * anything that can start a collection. */
    PF2C_LOCK_RECORDING,   /* every recording's tables and chunks, and the reading end of the ring */
    PF2C_LOCK_LIVE_THREAD, /* no mutex, but a spinlock in each pf2c_live_thread */
    PF2C_LOCK_REGISTRY,    /* the lists of Ruby threads and of native threads */
    PF2C_LOCK_WAKEUPS,     /* engine/posix/wakeups.c, which keeps it beside its condition variable */
    PF2C_MUTEX_COUNT,
    /* Spinlocks, held for microseconds. A signal handler only tries them, and gives way if one is held. */
    PF2C_LOCK_NATIVE_THREAD = PF2C_MUTEX_COUNT, /* one in each pf2c_native_thread */
    PF2C_LOCK_THREAD,                           /* one in each pf2c_ruby_thread */
    PF2C_LOCK_WALKER,                           /* one in each pf2c_walker */
    PF2C_LOCK_TRACES,                           /* engine/sources/traces.c */
    PF2C_LOCK_LEASES,                           /* engine/sources/leases.c */
    PF2C_LOCK_UNITS,                            /* one in each pf2c_live_units */
    PF2C_LOCK_COUNT
} pf2c_lock_name;

#ifdef PF2C_DEBUG
void pf2c_locks_check_order(pf2c_lock_name wanted);
void pf2c_locks_count_held(pf2c_lock_name name, int change);
#else
#define pf2c_locks_check_order(wanted) ((void)(wanted))
#define pf2c_locks_count_held(name, change) ((void)(name))
#endif

/* The mutexes. Not for signal handlers. */
void pf2c_lock(pf2c_lock_name name);
/* Waits for at most `patience` nanoseconds. */
bool pf2c_try_lock(pf2c_lock_name name, int64_t patience);
void pf2c_unlock(pf2c_lock_name name);
/* In the child of a fork, frees a mutex that a thread of the parent may have held. */
void pf2c_reset_lock(pf2c_lock_name name);

/* A zeroed spinlock is free. */
typedef atomic_bool pf2c_spinlock;

/* Sequentially consistent: the taker then reads flags whose writer in turn takes the lock. */
static inline bool pf2c_spin_try(pf2c_spinlock *lock, pf2c_lock_name name, unsigned tries) {
    while (tries--) {
        if (atomic_exchange(lock, true)) continue;
        pf2c_locks_count_held(name, 1);
        return true;
    }
    return false;
}

/* Never in a signal handler. It sleeps rather than yields, which lets a holder of lower priority finish. */
static inline void pf2c_spin_lock(pf2c_spinlock *lock, pf2c_lock_name name) {
    pf2c_locks_check_order(name);
    for (unsigned tries = 1000; !pf2c_spin_try(lock, name, tries); tries = 1)
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

static inline void pf2c_spin_unlock(pf2c_spinlock *lock, pf2c_lock_name name) {
    pf2c_locks_count_held(name, -1);
    atomic_store_explicit(lock, false, memory_order_release);
}

#endif
