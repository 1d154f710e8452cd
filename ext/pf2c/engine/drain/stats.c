#include "engine/drain/stats.h"

#include <stdio.h>

#include "core/base/clock.h"
#include "core/profile/stat_names.h"
#include "engine/hooks/malloc_hooks.h"
#include "engine/sampler/sampler.h"
#include "engine/sources/upkeep.h"

enum { SMALLEST_CHANGE_BYTES = 64 * 1024 };
static const int64_t JIT_READING_PERIOD = PF2C_SECOND;

static const char *const level_names[PF2C_LEVEL_COUNT] = {
    [PF2C_LEVEL_HEAP_SLOTS] = PF2C_COUNTER_HEAP_SLOTS, [PF2C_LEVEL_LIVE_SLOTS] = PF2C_COUNTER_LIVE_SLOTS,
    [PF2C_LEVEL_MINOR_GCS] = PF2C_COUNTER_MINOR_GCS,   [PF2C_LEVEL_MAJOR_GCS] = PF2C_COUNTER_MAJOR_GCS,
    [PF2C_LEVEL_YJIT_CODE] = PF2C_COUNTER_YJIT_CODE,   [PF2C_LEVEL_YJIT_MEMORY] = PF2C_COUNTER_YJIT_MEMORY,
    [PF2C_LEVEL_ZJIT_CODE] = PF2C_COUNTER_ZJIT_CODE,   [PF2C_LEVEL_ZJIT_MEMORY] = PF2C_COUNTER_ZJIT_MEMORY};

static const char *const notice_texts[PF2C_NOTICE_COUNT] = {
    [PF2C_NOTICE_NO_TIMER] = "The kernel refused a timer (see ulimit -i), so some threads were not sampled.",
    [PF2C_NOTICE_LOST_AMOUNTS] = "Some allocations are under [lost], and are missing from what is live.",
    [PF2C_NOTICE_LOST_MARKS] = "Marks came faster than they could be saved, and some are missing.",
    [PF2C_NOTICE_UNSEEN_OBJECTS] = "Ruby 3 hides the objects of other Ractors; their number is under [lost].",
    [PF2C_NOTICE_STACK_RAN_SHORT] = "A stack was about to overflow, so objects were not sampled until the next "
                                    "collection; their number is under [lost].",
    [PF2C_NOTICE_RACTORS_RAN] = "Ruby 3.4 cannot sample objects safely while other Ractors run; the number of those "
                                "made meanwhile is under [lost].",
    [PF2C_NOTICE_TOO_MANY_OBJECTS] = "Over 4 million sampled objects were alive, and the rest are missing from what is "
                                     "live. Raise allocation_interval.",
    [PF2C_NOTICE_DEATHS_UNSEEN] =
        "Ruby 3 hides the collections of other Ractors, so some objects were seen to die late."};

pf2c_self_report pf2c_self_report_begin(void) {
    return (pf2c_self_report){.memory_before = pf2c_memory_in_use(),
                              .process_cpu = pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID)};
}

static int64_t measure_own_memory(pf2c_self_report *report, pf2c_profile *profile) {
    int64_t counted = (int64_t)pf2c_memory_in_use() - (int64_t)report->memory_before;
    int64_t bytes =
        (counted > 0 ? counted : 0) +
        (int64_t)(pf2c_memory_resident(pf2c_engine.pages, pf2c_engine.pages_size) + pf2c_malloc_hooks_resident_bytes());
    if (bytes > report->most_memory) {
        pf2c_profile_add_stat(profile, 0, PF2C_STAT_MEMORY_BYTES, bytes - report->most_memory);
        report->most_memory = bytes;
    }
    return bytes;
}

static void add_level(pf2c_profile *profile, const char *name, bool is_bytes, int64_t value, int64_t *reported) {
    bool has_changed = *reported < 0 || llabs(value - *reported) >= (is_bytes ? SMALLEST_CHANGE_BYTES : 1);
    if (!has_changed || (is_bytes && value <= 0)) return;
    pf2c_counter counter = {.time = pf2c_clock_microseconds(pf2c_clock_now()), .value = value};
    counter.name = pf2c_profile_intern_text(profile, name);
    counter.unit = pf2c_profile_intern_text(profile, is_bytes ? PF2C_UNIT_BYTES : PF2C_UNIT_COUNT);
    pf2c_profile_add_counter(profile, counter);
    *reported = value;
}

static void follow_generation(pf2c_self_report *report, const pf2c_recording *recording) {
    if (report->generation == recording->generation) return;
    report->generation = recording->generation;
    report->resident_bytes = report->own_bytes = -1;
    for (int level = 0; level < PF2C_LEVEL_COUNT; level++) report->levels[level] = -1;
}

void pf2c_self_report_counters(pf2c_self_report *report, pf2c_recording *recording, int64_t resident_bytes) {
    if (pf2c_recording_is_backed_up(recording)) return;
    pf2c_profile *profile = &recording->profile;
    follow_generation(report, recording);
    add_level(profile, PF2C_COUNTER_RSS, true, resident_bytes, &report->resident_bytes);
    add_level(profile, PF2C_COUNTER_OWN_MEMORY, true, measure_own_memory(report, profile), &report->own_bytes);
    for (int level = 0; level < PF2C_LEVEL_COUNT; level++) {
        add_level(profile, level_names[level], level >= PF2C_LEVEL_YJIT_CODE, pf2c_levels_latest((pf2c_level)level),
                  &report->levels[level]);
    }
    int64_t now = pf2c_clock_now();
    if (now < report->next_jit_reading) return;
    if (report->next_jit_reading) pf2c_upkeep_want_jit_sizes();
    report->next_jit_reading = now + JIT_READING_PERIOD;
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
    unsigned notices = atomic_exchange(&pf2c_engine.notices, 0);
    for (unsigned notice = 0; notice < PF2C_NOTICE_COUNT; notice++) {
        if (notices >> notice & 1) pf2c_profile_add_notice(profile, notice_texts[notice]);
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
