#include "engine/sampler/ticks.h"

#include <errno.h>

#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/looks.h"
#include "engine/sampler/samples.h"
#include "engine/sampler/timers.h"

enum { LATE_TICKS_TOLERATED = 16, MOST_DELIVERY_TIME = 50 * 1000 };

typedef struct tick {
    pf2c_sampler *sampler;
    pf2c_native_thread *native;
    pf2c_native_thread_state *state;
    pf2c_ruby_thread *thread;
    ucontext_t *context; /* NULL in a look, which runs on the observer */
    bool is_fine;        /* from the monotonic timer */
    int overruns;
    int64_t now;
} tick;

static pf2c_tick common_part(const tick *tick) {
    return (pf2c_tick){tick->sampler, tick->native, tick->thread, tick->context, tick->now};
}

static pf2c_weight weigh(const tick *tick, pf2c_weight clocks) {
    pf2c_native_thread_state *state = tick->state;
    if (!tick->sampler->is_fine) {
        int64_t ticked = pf2c_clock_read(pf2c_os_ticked_clock(tick->native->tid));
        return pf2c_meter_cpu_tick(&state->meter, &tick->sampler->cadence, clocks, ticked);
    }
    if (tick->is_fine) {
        int64_t period = state->fine_timer.period;
        int64_t lateness = tick->overruns * period + (tick->now - state->fine_due) % period;
        /* The kernel took this long to bring the signal, which is most of a tick's cost and in no handler's time. */
        if (lateness < MOST_DELIVERY_TIME) pf2c_sampler_count(&tick->sampler->sampling_time, lateness);
        return pf2c_meter_fine_tick(&state->meter, &tick->sampler->cadence, clocks, period, lateness);
    }
    return (pf2c_weight){pf2c_meter_released_tick(&state->meter, &tick->sampler->cadence, clocks.cpu), 0};
}

/* On some machines delivering a signal takes longer than the period. The handler's own time does not show that. */
static bool is_always_late(const tick *tick, pf2c_weight weight) {
    bool is_late = tick->is_fine && tick->overruns > 0 && weight.cpu > tick->state->fine_timer.period;
    tick->state->late_ticks = is_late ? tick->state->late_ticks + 1 : 0;
    return tick->state->late_ticks > LATE_TICKS_TOLERATED;
}

static void pace(const tick *tick, int64_t cpu, pf2c_weight weight) {
    pf2c_native_thread_state *state = tick->state;
    pf2c_tick common = common_part(tick);
    int64_t cost = pf2c_samples_count_cost(&common, cpu);
    if (tick->sampler->is_fine && !tick->is_fine) return;

    pf2c_sampler_count(&tick->sampler->busy_time, tick->is_fine ? weight.wall : weight.cpu);
    int64_t period = pf2c_samples_next_period(&common, is_always_late(tick, weight) ? INT64_MAX : cost);
    if (!tick->is_fine) period = pf2c_meter_cpu_period(&state->meter, &tick->sampler->cadence, cpu, period);
    pf2c_timer *timer = tick->is_fine ? &state->fine_timer : &state->cpu_timer;
    if (period == timer->period) return;
    if (tick->is_fine) {
        state->fine_due = pf2c_clock_now() + period;
        pf2c_os_set_timer_at(timer, state->fine_due, period);
    } else {
        pf2c_os_set_timer(timer, period, period);
    }
}

static void record(const tick *tick, pf2c_weight weight) {
    pf2c_tick common = common_part(tick);
    if (tick->thread && tick->native->holds_gvl) {
        pf2c_samples_with_gvl(&common, weight);
    } else if (tick->thread && pf2c_samples_without_gvl(&common, weight.cpu)) {
        pf2c_meter_gvl_taken(&tick->state->meter, tick->thread->sampling.wait_start);
        if (tick->context && tick->state->fine_timer.exists)
            sigdelset(&tick->context->uc_sigmask, tick->state->fine_signal);
    }
}

static void record_look(const tick *tick, pf2c_weight clocks, int64_t cpu) {
    if (cpu) {
        pf2c_weight weight =
            pf2c_meter_look(&tick->state->meter, &tick->sampler->cadence, clocks, cpu, tick->native->holds_gvl);
        record(tick, weight);
        pf2c_sampler_count(&tick->sampler->busy_time, weight.cpu);
    }
    pf2c_sampler_count_cost(tick->sampler, tick->now);
}

static void sample(const tick *tick) {
    pf2c_weight clocks = {pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID), tick->now};
    int64_t missed = pf2c_looks_on_tick(tick->native, clocks);
    if (missed != PF2C_NOT_LOOKED_AT) {
        pf2c_meter_skip_tick(&tick->state->meter, pf2c_clock_read(pf2c_os_ticked_clock(tick->native->tid)));
        record_look(tick, clocks, missed);
        return;
    }
    pf2c_weight weight = weigh(tick, clocks);
    record(tick, weight);
    pace(tick, clocks.cpu, weight);
}

static void look(const tick *tick) {
    pf2c_weight clocks = {pf2c_clock_read(pf2c_os_cpu_clock(tick->native->tid)), tick->now};
    record_look(tick, clocks, pf2c_looks_on_timer(tick->native, clocks));
}

static void with_thread_locked(const tick *tick, void (*step)(const struct tick *)) {
    if (!tick->thread) {
        step(tick);
    } else if (pf2c_spin_try(&tick->thread->lock, PF2C_LOCK_THREAD, 1)) {
        /* An M:N thread may have ended, or gone on to another native thread. */
        if (tick->thread->value && tick->thread->native == tick->native) {
            step(tick);
        } else {
            pf2c_looks_pause(tick->native);
        }
        pf2c_spin_unlock(&tick->thread->lock, PF2C_LOCK_THREAD);
    }
}

static void tick_thread(pf2c_native_thread *native, const siginfo_t *info, ucontext_t *context) {
    pf2c_native_thread_state *state = &native->state;
    if (pf2c_os_timer_overruns(&state->looks.timer, info) >= 0) {
        native->is_looked_at = true;
        with_thread_locked(&(tick){state->sampler, native, state, native->thread, .now = pf2c_clock_now()}, look);
        native->is_looked_at = false;
        return;
    }
    int overruns = pf2c_os_timer_overruns(&state->fine_timer, info);
    bool is_fine = overruns >= 0;
    if (!is_fine && pf2c_os_timer_overruns(&state->cpu_timer, info) < 0) return;
    if (state->sampler->is_fine && is_fine != native->holds_gvl) {
        if (is_fine) {
            /* The signal was left unblocked for a wait that was expected to be brief, and is not. */
            sigaddset(&context->uc_sigmask, state->fine_signal);
            pf2c_gvl_hooks_note_blocked(state->fine_signal);
            pf2c_timers_resume_cpu_timer(state);
        } else {
            pf2c_os_set_timer(&state->cpu_timer, 0, 0);
        }
        return;
    }

    tick tick = {state->sampler, native, state, native->thread, context, is_fine, overruns, pf2c_clock_now()};
    with_thread_locked(&tick, sample);
}

void pf2c_ticks_handle(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    pf2c_native_thread *native =
        info->si_code == SI_TIMER ? pf2c_timers_thread_named_by(info->si_value.sival_int) : NULL;
    if (!native) {
        pf2c_signal_pass_on(number, pf2c_ticks_handle);
    } else if (pf2c_spin_try(&native->lock, PF2C_LOCK_NATIVE_THREAD, 1)) {
        /* A tick that finds a lock held gives way; the clocks keep its time for the next one. */
        if (pf2c_is_sampling) tick_thread(native, info, context);
        pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    } else if (number == pf2c_timers_fine_signal()) {
        native->has_dropped_tick = true;
    }
    errno = saved_errno;
}
