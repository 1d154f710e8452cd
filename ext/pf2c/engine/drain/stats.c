#include "engine/drain/stats.h"

#include <stdio.h>

#include "core/profile/stat_names.h"
#include "engine/sampler/source.h"

static const char *const notice_texts[PF2C_NOTICE_COUNT] = {
    [PF2C_NOTICE_NO_TIMER] = "The kernel refused a timer (see ulimit -i), so some threads were not sampled.",
    [PF2C_NOTICE_NO_SIGNAL] = "The program took every signal that the profiler can use, so sampling stopped.",
    [PF2C_NOTICE_LOST_ALLOCATIONS] = "Some allocations are under [lost], and are missing from what is live.",
    [PF2C_NOTICE_LOST_MARKS] = "Marks came faster than they could be saved, and some are missing.",
    [PF2C_NOTICE_CLUSTERS] =
        "Objects are from a share of the requests; an allocation_interval below 1000 samples all of them."};

int64_t pf2c_stats_measure_memory(pf2c_sampler *sampler) {
    int64_t allocated = (int64_t)pf2c_memory_in_use() - (int64_t)sampler->reported.memory_before;
    int64_t bytes = (allocated > 0 ? allocated : 0) + (int64_t)pf2c_os_resident_part(sampler, sampler->mapped_bytes);
    for (const pf2c_sample_source *const *source = pf2c_sources; *source; source++) {
        if ((*source)->resident_bytes) bytes += (int64_t)(*source)->resident_bytes();
    }
    if (bytes > sampler->reported.most_memory) {
        pf2c_profile_add_stat(&sampler->recording->profile, 0, PF2C_STAT_MEMORY_BYTES,
                              bytes - sampler->reported.most_memory);
        sampler->reported.most_memory = bytes;
    }
    return bytes;
}

static void add_notices(pf2c_sampler *sampler, pf2c_profile *profile) {
    int64_t slowed = atomic_exchange(&sampler->slowed_period, 0);
    if (slowed > sampler->reported.slowest_period) {
        char notice[160];
        (void)snprintf(notice, sizeof notice,
                       "Samples cost too much for the interval, so some threads were sampled %lld times less often.",
                       (long long)(slowed / sampler->cadence.period));
        pf2c_profile_add_notice(profile, notice);
        sampler->reported.slowest_period = slowed;
    }
    unsigned notices = atomic_exchange(&sampler->notices, 0);
    for (unsigned notice = 0; notice < PF2C_NOTICE_COUNT; notice++) {
        if (notices >> notice & 1) pf2c_profile_add_notice(profile, notice_texts[notice]);
    }
}

void pf2c_stats_report(pf2c_sampler *sampler) {
    pf2c_profile *profile = &sampler->recording->profile;
    int64_t process_cpu = pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_PROCESS_CPU_US,
                          pf2c_clock_microseconds(process_cpu - sampler->reported.process_cpu));
    sampler->reported.process_cpu = process_cpu;
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_SAMPLING_US,
                          pf2c_clock_microseconds(atomic_exchange(&sampler->sampling_time, 0)));
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_CPU_WAIT_US,
                          pf2c_clock_microseconds(atomic_exchange(&sampler->cpu_wait_time, 0)));
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_FAILED_WALKS, atomic_exchange(&sampler->failed_walks, 0));
    pf2c_stats_measure_memory(sampler);
    add_notices(sampler, profile);
}
