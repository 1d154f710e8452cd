#include "vm/self_report.h"

#include <stdio.h>

#include "base/clock.h"
#include "profile/stat_names.h"
#include "vm/engine.h"

enum { SMALLEST_CHANGE_BYTES = 64 * 1024 };

pf2c_self_report pf2c_self_report_begin(void) {
    return (pf2c_self_report){.memory_before = pf2c_memory_in_use(),
                              .process_cpu = pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID)};
}

static int64_t measure_own_memory(pf2c_self_report *report, pf2c_profile *profile) {
    int64_t counted = (int64_t)pf2c_memory_in_use() - (int64_t)report->memory_before;
    int64_t bytes =
        (counted > 0 ? counted : 0) + (int64_t)pf2c_memory_resident(pf2c_engine.pages, pf2c_engine.pages_size);
    if (bytes > report->most_memory) {
        pf2c_profile_add_stat(profile, 0, PF2C_STAT_MEMORY_BYTES, bytes - report->most_memory);
        report->most_memory = bytes;
    }
    return bytes;
}

static void add_level(pf2c_profile *profile, const char *name, int64_t bytes, int64_t *reported) {
    if (bytes <= 0 || llabs(bytes - *reported) < SMALLEST_CHANGE_BYTES) return;
    pf2c_counter counter = {.time = pf2c_clock_microseconds(pf2c_clock_now()), .value = bytes};
    counter.name = pf2c_profile_intern_text(profile, name);
    counter.unit = pf2c_profile_intern_text(profile, PF2C_UNIT_BYTES);
    pf2c_profile_add_counter(profile, counter);
    *reported = bytes;
}

void pf2c_self_report_counters(pf2c_self_report *report, pf2c_recording *recording, int64_t resident_bytes) {
    if (pf2c_recording_is_backed_up(recording)) return;
    add_level(&recording->profile, "rss", resident_bytes, &report->resident_bytes);
    add_level(&recording->profile, "profiler memory", measure_own_memory(report, &recording->profile),
              &report->own_bytes);
}

static void add_notices(pf2c_self_report *report, pf2c_profile *profile) {
    int64_t slowed = atomic_exchange(&pf2c_engine.slowed_period, 0);
    if (slowed > report->slowest_period) {
        char notice[160];
        (void)snprintf(notice, sizeof notice,
                       "Samples cost too much for the interval, so some threads were sampled %lld times less often.",
                       (long long)(slowed / pf2c_engine.cadence.period));
        pf2c_profile_add_notice(profile, notice);
        report->slowest_period = slowed;
    }
    if (atomic_exchange(&pf2c_engine.failed_timers, 0)) {
        pf2c_profile_add_notice(profile,
                                "The kernel refused a timer (see ulimit -i), so some threads were not sampled.");
    }
}

void pf2c_self_report_stats(pf2c_self_report *report, pf2c_recording *recording) {
    pf2c_profile *profile = &recording->profile;
    int64_t process_cpu = pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_PROCESS_CPU_US,
                          pf2c_clock_microseconds(process_cpu - report->process_cpu));
    report->process_cpu = process_cpu;
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_SAMPLING_US,
                          pf2c_clock_microseconds(atomic_exchange(&pf2c_engine.sampling_time, 0)));
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_FAILED_WALKS, atomic_exchange(&pf2c_engine.failed_walks, 0));
    measure_own_memory(report, profile);
    add_notices(report, profile);
}
