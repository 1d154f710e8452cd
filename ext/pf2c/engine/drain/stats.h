/* What a recording says about itself: its cost and its notices. Both run under the recording lock. */
#ifndef PF2C_ENGINE_DRAIN_STATS_H
#define PF2C_ENGINE_DRAIN_STATS_H

#include "engine/sampler/sampler.h"

/* Moves what the sampler has counted since the last call into the recording. */
void pf2c_stats_report(pf2c_sampler *sampler);
/* The bytes that the profiler holds now. The recording keeps the most that this has returned. */
int64_t pf2c_stats_measure_memory(pf2c_sampler *sampler);

#endif
