/* Small random numbers (SplitMix64) that leave the program's own generators alone. The caller owns the state.
 * The inline functions run anywhere; pf2c_random_id not in a signal handler. */
#ifndef PF2C_CORE_BASE_RANDOM_H
#define PF2C_CORE_BASE_RANDOM_H

#include <stdint.h>

static inline uint64_t pf2c_random_mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
    return value ^ (value >> 31);
}

static inline uint64_t pf2c_random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15ULL;
    return pf2c_random_mix(*state);
}

/* In [0, limit). */
static inline int64_t pf2c_random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(pf2c_random_next(state) % (uint64_t)limit);
}

/* In (0, 1]. */
static inline double pf2c_random_share(uint64_t *state) {
    return (double)((pf2c_random_next(state) >> 11) + 1) * 0x1p-53;
}

/* Differs between calls, processes and machines. */
uint64_t pf2c_random_id(void);

#endif
