/* How many objects or calls a sample of a counted metric stands for, and how uncertain that makes a sum. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_COUNTING_H
#define PF2C_CORE_PROFILE_COUNTING_H

#include <string.h>

#include "core/profile/profile.h"

typedef struct {
    uint32_t counts;  /* bit N: metric N is a number of objects or calls */
    uint32_t sampled; /* those of them in which a sample was drawn with a chance of one in that number */
} pf2c_counting;

static inline pf2c_counting pf2c_counting_of(const pf2c_profile *profile) {
    pf2c_counting counting = {0};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        const pf2c_known_metric *known =
            pf2c_metrics_find(pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
        if (!known || known->is_live) continue;
        if (strcmp(known->unit, PF2C_UNIT_OBJECTS) != 0 && strcmp(known->unit, PF2C_UNIT_CALLS) != 0) continue;
        counting.counts |= 1U << id;
        if (known->kind == PF2C_KIND_MEMORY) counting.sampled |= 1U << id;
    }
    return counting;
}

static inline int64_t pf2c_counting_count(pf2c_counting counting, const pf2c_sample *sample) {
    uint32_t own = sample->metrics & counting.counts;
    return own ? sample->weights[__builtin_ctz(own)] : 0;
}

/* What the sample adds to the variance of a sum of such weights (Horvitz and Thompson): nothing if it was certain. */
static inline double pf2c_counting_variance(pf2c_counting counting, const pf2c_sample *sample, int64_t weight) {
    /* A sample with a duration is a sum of allocations that were all counted, so it is exact. */
    if (!(sample->metrics & counting.sampled) || sample->duration) return 0;
    return (double)weight * (double)weight * (1 - 1 / (double)pf2c_counting_count(counting, sample));
}

/* What a sum has had of the latest cluster. It starts zeroed. */
typedef struct {
    uint32_t cluster;
    double weight;
} pf2c_cluster_run;

/* What the sample adds to that variance because it was drawn together with the sum's last ones. */
static inline double pf2c_counting_covariance(pf2c_cluster_run *run, const pf2c_sample *sample, int64_t weight) {
    if (!sample->cluster) return 0;
    if (run->cluster != sample->cluster) *run = (pf2c_cluster_run){sample->cluster};
    run->weight += (double)weight;
    return 2 * (double)weight * (run->weight - (double)weight);
}

#endif
