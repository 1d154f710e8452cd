/* What a recording says about itself: its cost, its notices and the process's memory. The collector owns it, and calls
 * it under the drain lock while the recording is attached. */
#ifndef PF2C_ENGINE_DRAIN_STATS_H
#define PF2C_ENGINE_DRAIN_STATS_H

#include "engine/recording/recording.h"
#include "engine/sources/counters.h"

/* What has been reported so far, since stats are stored as increments. */
typedef struct {
    size_t memory_before;
    int64_t most_memory;
    int64_t process_cpu;
    int64_t slowest_period;
    uint32_t generation; /* of the recording: each starts with every counter */
    int64_t resident_bytes;
    int64_t own_bytes;
    int64_t levels[PF2C_LEVEL_COUNT];
    int64_t next_jit_reading;
} pf2c_self_report;

/* Before the recording takes any memory. Needs no lock. */
pf2c_self_report pf2c_self_report_begin(void);
void pf2c_self_report_counters(pf2c_self_report *report, pf2c_recording *recording, int64_t resident_bytes);
void pf2c_self_report_stats(pf2c_self_report *report, pf2c_recording *recording);

#endif
