/* A flag that one party holds for microseconds. A signal handler only ever tries it, and gives way if it is held.
 * A zeroed latch is open. */
#ifndef PF2C_CORE_BASE_SPINLOCK_H
#define PF2C_CORE_BASE_SPINLOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

typedef atomic_bool pf2c_latch;

/* Sequentially consistent: a taker then reads flags whose writer in turn looks at the latch. */
static inline bool pf2c_latch_try(pf2c_latch *latch) {
    return !atomic_exchange(latch, true);
}

/* For a caller that may have interrupted the holder, and so must give up in the end. */
static inline bool pf2c_latch_try_often(pf2c_latch *latch, unsigned tries) {
    while (tries--) {
        if (pf2c_latch_try(latch)) return true;
    }
    return false;
}

/* Never in a signal handler. It sleeps rather than yields, which lets a holder of lower priority finish. */
static inline void pf2c_latch_take(pf2c_latch *latch) {
    for (unsigned tries = 0; !pf2c_latch_try(latch); tries++) {
        if (tries > 1000) nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    }
}

static inline void pf2c_latch_release(pf2c_latch *latch) {
    atomic_store_explicit(latch, false, memory_order_release);
}

#endif
