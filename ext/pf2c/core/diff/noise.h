/* How far the cost of each group of nodes would differ in another run of the same program. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_DIFF_NOISE_H
#define PF2C_CORE_DIFF_NOISE_H

#include "core/profile/aggregate.h"

typedef struct {
    double sampling; /* the variance that comes from where the samples happened to fall */
    double drift;    /* the variance of its share, if the speed of each stretch of the run had a variance of 1 */
    double work;     /* the part of the cost that follows the speed of the machine */
} pf2c_spread;

typedef struct {
    pf2c_spread self;
    pf2c_spread total;
} pf2c_noise;

/* `group_of` is by node; `noise` holds `count` zeroes. False when memory runs out. */
bool pf2c_noise_measure(const pf2c_aggregate *aggregate, const uint32_t *group_of, uint32_t count, pf2c_noise *noise);

#endif
