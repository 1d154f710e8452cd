#include "engine/sampler/timers.h"

#include "core/base/random.h"
#include "core/base/slab.h"
#include "engine/sampler/observer.h"

/* A timer's signal carries this tag and the index of its native thread. */
enum { TAG = 0x1f2c << PF2C_SLAB_INDEX_BITS };
static const int64_t SHORTEST_SLEEP = 100 * PF2C_MICROSECOND;
static const int64_t SIGNAL_LATENCY = 12 * PF2C_MICROSECOND;

static atomic_int fine_signal;
static atomic_int cpu_signal;

void pf2c_timers_use_signals(int fine, int cpu) {
    fine_signal = fine;
    cpu_signal = cpu;
}

int pf2c_timers_cpu_signal(void) {
    return cpu_signal;
}

pf2c_native_thread *pf2c_timers_thread_named_by(int value) {
    bool is_tagged = (value & ~(PF2C_SLAB_CAPACITY - 1)) == TAG;
    return is_tagged ? pf2c_native_threads_at((uint32_t)value & (PF2C_SLAB_CAPACITY - 1)) : NULL;
}

static bool create_timer(pf2c_native_thread *native, pf2c_timer *timer, clockid_t clock, int signal) {
    if (pf2c_os_create_timer(timer, clock, native->tid, signal, TAG | (int)native->index)) return true;
    native->state.is_untimed = true;
    pf2c_sampler_flag(native->state.sampler, PF2C_NOTICE_NO_TIMER);
    return false;
}

void pf2c_timers_start_cpu_timer(pf2c_native_thread *native) {
    pf2c_native_thread_state *state = &native->state;
    /* The first tick gives it the period that it should have, or turns it off. */
    clockid_t clock = (state->sampler->is_fine ? pf2c_os_cpu_clock : pf2c_os_ticked_clock)(native->tid);
    if (create_timer(native, &state->cpu_timer, clock, cpu_signal)) {
        pf2c_os_set_timer(&state->cpu_timer, PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
    }
}

void pf2c_timers_resume_cpu_timer(pf2c_native_thread_state *state) {
    if (!state->cpu_timer.period) pf2c_os_set_timer(&state->cpu_timer, PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
}

/* Setting a timer and delivering its signal take microseconds, so ticks near the start of a burst would be missed or
 * pile up there. When one is that close, both it and the thread are held back by the same short while. */
static int64_t set_fine_timer(pf2c_native_thread_state *state, int64_t due, int64_t period, int64_t now) {
    int64_t delay = due < now + SIGNAL_LATENCY ? 2 * SIGNAL_LATENCY : 0;
    state->fine_due = due + delay;
    pf2c_os_set_timer_at(&state->fine_timer, state->fine_due, period);
    int64_t release = pf2c_clock_now() + delay;
    while (delay && pf2c_clock_now() < release) continue;
    return release;
}

int64_t pf2c_timers_start_fine_timer(pf2c_native_thread *native, int64_t now) {
    pf2c_native_thread_state *state = &native->state;
    if (!state->sampler->is_fine || state->is_untimed) return now;
    int64_t period = state->fine_timer.period;
    if (!state->fine_timer.exists) {
        state->fine_signal = fine_signal;
        if (!create_timer(native, &state->fine_timer, CLOCK_MONOTONIC, state->fine_signal)) return now;
        period = pf2c_meter_dense_period(&state->throttle, state->sampler->cadence.period, state->sampler->density);
        pf2c_meter_inherit_bursts(&state->meter, &state->sampler->cadence);
        now = pf2c_clock_now();
    } else {
        state->waits_briefly = now - state->released_at < SHORTEST_SLEEP;
        if (state->waits_briefly) return now;
    }
    /* A random phase gives a thread that lives for less than a period a fair chance to be seen. It is drawn again after
     * a sleep: the kernel ends one a little early to share another timer's interrupt, so the thread may be in step with
     * this timer, which would then favour one part of each burst. */
    uint64_t random = (uint64_t)now;
    return set_fine_timer(state, now - SIGNAL_LATENCY + pf2c_random_below(&random, period), period, now);
}

bool pf2c_timers_create_look_timer(pf2c_native_thread *native) {
    pid_t observer = pf2c_observer_id();
    return observer && !native->state.is_untimed &&
           pf2c_os_create_timer(&native->state.looks.timer, CLOCK_MONOTONIC, observer, cpu_signal,
                                TAG | (int)native->index);
}

int pf2c_timers_fine_signal(void) {
    return fine_signal;
}

void pf2c_timers_delete(pf2c_native_thread *native) {
    pf2c_os_delete_timer(&native->state.cpu_timer);
    pf2c_os_delete_timer(&native->state.fine_timer);
    pf2c_os_delete_timer(&native->state.looks.timer);
    native->state.looks = (pf2c_looks){0};
}
