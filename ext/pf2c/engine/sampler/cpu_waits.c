#include "engine/sampler/cpu_waits.h"

static const int64_t READING_PERIOD = 100 * PF2C_MILLISECOND;
static const int64_t THREAD_READING_PERIOD = PF2C_SECOND;
static const int64_t STARVATION_MEMORY = 500 * PF2C_MILLISECOND;
/* Even an idle core takes some tens of microseconds to wake. */
static const int64_t SHORTEST_WAIT = 150 * PF2C_MICROSECOND;
enum { NOTABLE_SHARE = 10 /* a tenth */, READING_PERIODS = 4 };

void pf2c_cpu_waits_begin(pf2c_native_thread *native) {
    native->state.cpu_waits.reading = pf2c_os_run_queue(native->tid);
}

void pf2c_cpu_waits_read(pf2c_native_thread *native, int64_t now) {
    pf2c_sampler *sampler = native->state.sampler;
    pf2c_cpu_waits *waits = &native->state.cpu_waits;
    pf2c_run_queue reading = pf2c_os_run_queue(native->tid);
    sampler->queue_read_at = waits->read_at = now;
    if (reading.turns <= waits->reading.turns) return;

    int64_t waited = reading.waited - waits->reading.waited;
    if (waited > (reading.turns - waits->reading.turns) * SHORTEST_WAIT &&
        waited > (reading.ran - waits->reading.ran) / NOTABLE_SHARE) {
        sampler->starved_until = now + STARVATION_MEMORY;
    }
    /* What is left of a calm time is from wake-ups, and has been counted as part of their waits. */
    waits->unclaimed = waited + (now < sampler->starved_until ? waits->unclaimed : 0);
    waits->reading = reading;
    pf2c_sampler_count(&sampler->cpu_wait_time, waited);
}

static int64_t claim(pf2c_cpu_waits *waits, int64_t most, int64_t reserved) {
    int64_t time = waits->unclaimed - reserved < most ? waits->unclaimed - reserved : most;
    if (time < SHORTEST_WAIT) return 0;
    waits->unclaimed -= time;
    return time;
}

/* While none has had to wait, any thread's reading will do to notice that they begin to. */
static bool is_reading_due(const pf2c_native_thread_state *state, int64_t now) {
    int64_t age = now - state->cpu_waits.read_at;
    if (age <= READING_PERIOD) return false;
    return age > THREAD_READING_PERIOD || now < state->sampler->starved_until ||
           now - state->sampler->queue_read_at > READING_PERIOD;
}

int64_t pf2c_cpu_waits_in_sample(pf2c_native_thread *native, pf2c_weight weight, int64_t now) {
    pf2c_cpu_waits *waits = &native->state.cpu_waits;
    int64_t off_cpu = native->state.sampler->settings.records_wall ? weight.wall - weight.cpu : 0;
    bool is_notable = off_cpu >= SHORTEST_WAIT && off_cpu > weight.cpu / NOTABLE_SHARE;
    if (!waits->read_at) waits->read_at = now;
    if (is_notable || is_reading_due(&native->state, now)) pf2c_cpu_waits_read(native, now);
    return claim(waits, off_cpu, 0);
}

int64_t pf2c_cpu_waits_in_wait(pf2c_native_thread *native, int64_t length, bool is_short, int64_t now) {
    pf2c_native_thread_state *state = &native->state;
    if (now >= state->sampler->starved_until || length < SHORTEST_WAIT || state->is_shared) return 0;
    /* A short wait stands for many, so a reading at its very end would tell no more than a recent one. */
    if (!is_short || now - state->cpu_waits.read_at > READING_PERIODS * state->sampler->cadence.period)
        pf2c_cpu_waits_read(native, now);
    if (state->cpu_waits.unclaimed < SHORTEST_WAIT) return 0;
    /* Some of it may be from before the wait, and belong to samples that are yet to come. */
    int64_t cpu = pf2c_clock_read(pf2c_os_cpu_clock(native->tid));
    return claim(&state->cpu_waits, length, state->sampler->is_fine ? 0 : pf2c_meter_off_cpu(&state->meter, cpu));
}
