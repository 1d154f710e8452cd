/* How long a CPU quota, as of a container, has kept the process off the CPU. It is read once a second, since a
 * quota can be set at any time, and recorded only where there is some. */
#include "core/profile/metrics.h"
#include "core/profile/stat_names.h"
#include "engine/sampler/source.h"

enum { MOST_QUOTAS = 4 };
static const int64_t PERIOD = PF2C_SECOND;
static const int64_t SHORTEST_PERIOD = 100 * PF2C_MILLISECOND;

typedef struct {
    int64_t time;
    size_t count;
    pf2c_cpu_quota quotas[MOST_QUOTAS];
} reading;

static _Atomic int64_t next_reading;
static atomic_bool has_quota;
/* Under the recording lock. */
static reading last;
static bool was_throttled;

static void add_counter(pf2c_profile *profile, const char *name, const char *unit, int64_t value) {
    pf2c_counter counter = {.time = pf2c_clock_microseconds(last.time), .value = value};
    counter.name = pf2c_profile_intern_text(profile, name);
    counter.unit = pf2c_profile_intern_text(profile, unit);
    pf2c_profile_add_counter(profile, counter);
}

/* Of nested quotas, the one that has throttled most since the last reading counts. */
static void record(pf2c_recording *recording, const reading *next) {
    pf2c_cpu_quota worst = {0};
    for (size_t at = 0; next->count == last.count && at < next->count; at++) {
        int64_t throttled = next->quotas[at].throttled - last.quotas[at].throttled;
        if (throttled > worst.throttled) worst = (pf2c_cpu_quota){next->quotas[at].millicores, throttled};
    }
    last = *next;
    has_quota = last.count > 0;
    next_reading = last.time + PERIOD;
    if ((!worst.throttled && !was_throttled) || pf2c_recording_is_backed_up(recording)) return;
    was_throttled = worst.throttled > 0;
    pf2c_profile *profile = &recording->profile;
    add_counter(profile, PF2C_COUNTER_THROTTLED, PF2C_UNIT_MICROSECONDS, pf2c_clock_microseconds(worst.throttled));
    if (was_throttled) add_counter(profile, PF2C_COUNTER_CPU_QUOTA, PF2C_UNIT_COUNT, worst.millicores);
}

/* With the GVL a result is about to be taken, which is worth an early reading if there is a quota. */
static void poll(bool has_gvl) {
    reading next = {.time = pf2c_clock_now()};
    if (next.time < next_reading - (has_gvl && has_quota ? PERIOD - SHORTEST_PERIOD : 0)) return;
    next.count = pf2c_os_cpu_quotas("", next.quotas, MOST_QUOTAS);
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (pf2c_current_sampler && next.time > last.time) record(pf2c_current_sampler->recording, &next);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static void reset(void) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    last = (reading){0};
    was_throttled = false;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    next_reading = 0;
}

const pf2c_sample_source pf2c_throttling_source = {.reset = reset, .poll = poll};
