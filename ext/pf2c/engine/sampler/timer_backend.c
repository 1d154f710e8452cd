#include "engine/sampler/timer_backend.h"

#include "engine/cruby/vm.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/looks.h"
#include "engine/sampler/observer.h"
#include "engine/sampler/samples.h"
#include "engine/sampler/ticks.h"
#include "engine/sampler/timers.h"
#include "engine/sampler/waits.h"

/* The second claim is for the CPU timers, at fine intervals only. */
static bool claim_signals(const pf2c_sampler *sampler, pf2c_signal_claim *claims, pf2c_error *error) {
    size_t needed = sampler->is_fine ? 2 : 1;
    bool claimed = true;
    for (size_t at = 0; at < needed; at++)
        claimed &= claims[at].number || pf2c_signal_claim_free(&claims[at], pf2c_ticks_handle, at == 0);
    pf2c_timers_use_signals(sampler->is_fine ? claims[0].number : 0, claims[needed - 1].number);
    return claimed || pf2c_error_set(error, "SIGPROF and the real-time signals are all in use");
}

static void restart_timers(pf2c_native_thread *native) {
    pf2c_timers_delete(native);
    pf2c_timers_start_cpu_timer(native);
    /* Without the GVL it has the old signal blocked, not the new one: it starts that timer itself, later. */
    if (native->holds_gvl) pf2c_timers_start_fine_timer(native, pf2c_clock_now());
}

static void follow_signals(void) {
    pf2c_native_threads_each(restart_timers);
    pf2c_observer_change_signal(pf2c_timers_cpu_signal());
}

static bool start(pf2c_sampler *sampler, pf2c_error *error) {
    if (!sampler->is_fine) pf2c_observer_start(pf2c_timers_cpu_signal());
    return true;
}

static void add(pf2c_native_thread *native) {
    native->state.meter.cpu_at_start = pf2c_clock_read(pf2c_os_cpu_clock(native->tid));
    pf2c_timers_start_cpu_timer(native);
}

static void remove_thread(pf2c_native_thread *native) {
    pf2c_native_thread_state *state = &native->state;
    if (state->fine_timer.exists) {
        pf2c_meter_gvl_released(&state->meter, pf2c_clock_now(), state->fine_timer.period);
        pf2c_meter_bequeath_bursts(&state->meter, &state->sampler->cadence);
    }
    pf2c_timers_delete(native);
}

static void record_remainder(pf2c_native_thread *native, int64_t now) {
    pf2c_native_thread_state *state = &native->state;
    /* A fine timer's first sample was worth a whole period, which makes up for the end. */
    if (state->sampler->is_fine && !state->is_untimed) return;
    pf2c_weight clocks = {pf2c_clock_read(pf2c_os_cpu_clock(native->tid)), now};
    int64_t missed = pf2c_looks_on_end(native, clocks.cpu);
    pf2c_weight weight = missed == PF2C_NOT_LOOKED_AT
                             ? pf2c_meter_remainder(&state->meter, &state->sampler->cadence, clocks)
                             : pf2c_meter_look_remainder(&state->meter, clocks, missed);
    pf2c_samples_remainder(native, weight, now);
}

/* A native thread inherits the mask of whichever thread made it, so the signal may be blocked already. */
static void arrive(pf2c_native_thread *native) {
    if (!pf2c_gvl_hooks_blocked_signal()) pf2c_gvl_hooks_note_blocked(pf2c_timers_fine_signal());
}

static void take_gvl(pf2c_native_thread *native, int64_t now, bool has_waited) {
    int64_t timed_from = native->state.sampler->is_fine ? pf2c_timers_start_fine_timer(native, now) : now;
    atomic_store_explicit(&native->has_dropped_tick, false, memory_order_relaxed);
    /* No tick can see the time that setting the timer took, so it counts as the end of the wait. */
    if (has_waited && timed_from > now) pf2c_waits_end(native, native->thread, timed_from);
    pf2c_meter_gvl_taken(&native->state.meter, timed_from);
    pf2c_looks_on_waking(native, now);
}

static void adopt_holder(pf2c_native_thread *native, pthread_t thread, int64_t now) {
    pf2c_meter_gvl_taken(&native->state.meter, pf2c_timers_start_fine_timer(native, now));
}

static void release_gvl(pf2c_native_thread *native, int64_t now) {
    pf2c_native_thread_state *state = &native->state;
    pf2c_thread_sampling *sampling = &native->thread->sampling;
    /* Two releases in a row mean that an interrupt made it keep the GVL the first time. */
    if (!sampling->holds_gvl) pf2c_meter_gvl_taken(&state->meter, sampling->wait_start);
    if (atomic_load_explicit(&native->has_dropped_tick, memory_order_relaxed))
        sampling->blocked_credit -= pf2c_meter_dropped_tick(&state->meter, state->fine_timer.period);
    pf2c_meter_gvl_released(&state->meter, now, state->fine_timer.period);
    if (!state->fine_timer.exists) return;

    /* Outside a blocking region it only waits on the VM's condition variable, which no signal disturbs. So if its waits
     * are brief, blocking the signal is put off until a tick falls into one. */
    if (state->waits_briefly && !state->is_shared && !pf2c_gvl_hooks_blocked_signal() &&
        !pf2c_vm_is_in_blocking_region())
        return;

    pf2c_gvl_hooks_block(state->fine_signal);
    pf2c_timers_resume_cpu_timer(state);
}

const pf2c_backend pf2c_timer_backend = {.claim_signals = claim_signals,
                                         .follow_signals = follow_signals,
                                         .start = start,
                                         .stop = pf2c_observer_stop,
                                         .add = add,
                                         .remove = remove_thread,
                                         .record_remainder = record_remainder,
                                         .adopt_holder = adopt_holder,
                                         .arrive = arrive,
                                         .take_gvl = take_gvl,
                                         .release_gvl = release_gvl,
                                         .begin_stretch = pf2c_looks_begin,
                                         .poll_stall = pf2c_waits_poll_stall};
