/* What reports know about the metrics that count rather than time: objects, malloc and I/O. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_METRICS_H
#define PF2C_CORE_PROFILE_METRICS_H

#include "core/profile/profile.h"

typedef struct {
    const char *name;
    const char *flags;   /* those that record it */
    const char *meaning; /* follows a total: "12 MB allocated by malloc" */
    bool is_memory;
} pf2c_amount_metric;

/* NULL for a metric of the clock, and for one that pf2c does not record. */
const pf2c_amount_metric *pf2c_metrics_amount(const char *name);

/* Reads how many objects or calls a sample stands for. */
typedef struct {
    uint32_t counts;  /* bit N: metric N is such a number */
    uint32_t sampled; /* those of them in which a sample was drawn with a chance of one in that number */
} pf2c_counting;

pf2c_counting pf2c_metrics_counting(const pf2c_profile *profile);

static inline int64_t pf2c_metrics_count(pf2c_counting counting, const pf2c_sample *sample) {
    uint32_t own = sample->metrics & counting.counts;
    return own ? sample->weights[__builtin_ctz(own)] : 0;
}

/* What the sample adds to the variance of a sum of such weights (Horvitz and Thompson): nothing if it was certain. */
static inline double pf2c_metrics_variance(pf2c_counting counting, const pf2c_sample *sample, int64_t weight) {
    /* One that lasts is a sum of certain ones. */
    if (!(sample->metrics & counting.sampled) || sample->duration) return 0;
    return (double)weight * (double)weight * (1 - 1 / (double)pf2c_metrics_count(counting, sample));
}

#endif
