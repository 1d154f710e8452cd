#include "engine/sampler/ticks.h"

#include <errno.h>

#include "engine/cruby/vm.h"
#include "engine/sampler/cpu_waits.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/looks.h"
#include "engine/sampler/records.h"

enum { LATE_TICKS_TOLERATED = 16, SUSPECT_COST = 50 * 1000 };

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

static pf2c_weight weigh(const tick *tick, pf2c_weight clocks) {
    pf2c_native_thread_state *state = tick->state;
    if (!tick->sampler->is_fine) {
        int64_t ticked = pf2c_clock_read(pf2c_os_ticked_clock(tick->native->tid));
        return pf2c_meter_cpu_tick(&state->meter, &tick->sampler->cadence, clocks, ticked);
    }
    if (tick->is_fine) {
        int64_t period = state->fine_timer.period;
        int64_t lateness = tick->overruns * period + (tick->now - state->fine_due) % period;
        return pf2c_meter_fine_tick(&state->meter, &tick->sampler->cadence, clocks, period, lateness);
    }
    return (pf2c_weight){pf2c_meter_released_tick(&state->meter, &tick->sampler->cadence, clocks.cpu), 0};
}

/* While Ruby handles a fault of its own, a second one would be fatal rather than caught. */
static bool may_walk(const tick *tick) {
    if (!tick->context) return true;
    return !sigismember(&tick->context->uc_sigmask, SIGSEGV) && !sigismember(&tick->context->uc_sigmask, SIGBUS);
}

static pf2c_leaf gc_leaf(const tick *tick) {
    /* Before 4.0 the hooks that follow the phases run only in the main Ractor. */
    if (!tick->state->in_gc && pf2c_vm.has_ractors) return PF2C_LEAF_GC;
    return pf2c_vm.gc_is_marking ? PF2C_LEAF_GC_MARK : PF2C_LEAF_GC_SWEEP;
}

/* NULL without native frames. */
static const pf2c_native_stack *unwind(const tick *tick, pf2c_native_stack *stack) {
    if (!tick->sampler->settings.native || !tick->context || !may_walk(tick)) return NULL;
    pf2c_unwind(tick->context, stack);
    if (stack->end == PF2C_UNWIND_UNKNOWN_CODE && !atomic_exchange(&tick->sampler->has_met_unknown_code, true)) {
        pf2c_os_wake(&tick->sampler->wakeup);
    }
    return stack;
}

static pf2c_vm_position position_of(const tick *tick) {
    uintptr_t instruction = 0;
    if (tick->native->holds_gvl && tick->context) instruction = pf2c_registers_instruction(tick->context);
    /* The observer cannot see where the thread stopped, so under a JIT it gives an address outside the interpreter. */
    if (tick->native->holds_gvl && !tick->context && pf2c_vm_has_jit()) instruction = 1;
    return (pf2c_vm_position){.interrupted_at = instruction,
                              .still_clock = tick->context ? 0 : pf2c_os_cpu_clock(tick->native->tid)};
}

/* Under the stack of the sample that has just been recorded, or deferred. */
static void record_cpu_wait(const tick *tick, int64_t time, pf2c_state state, bool has_stack) {
    pf2c_event event = {tick->thread, tick->now, {0, time}, state, PF2C_LEAF_CPU_WAIT};
    if (!time) return;
    if (has_stack && tick->thread->sampling.has_recorded_stack) {
        pf2c_records_push(PF2C_RECORD_SAME_STACK, &event, NULL);
    } else {
        pf2c_records_defer(&event, NULL);
    }
}

static void sample_with_gvl(const tick *tick, pf2c_weight weight) {
    int64_t starved = pf2c_cpu_waits_in_sample(tick->native, weight, tick->now);
    weight.wall -= starved;
    pf2c_native_stack native;
    pf2c_event event = {tick->thread, tick->now - starved, weight, PF2C_STATE_RUNNING,
                        pf2c_vm_is_collecting() ? gc_leaf(tick) : PF2C_LEAF_NONE};
    pf2c_walk walk = {.position = position_of(tick), .native = unwind(tick, &native)};
    bool has_stack = !event.leaf && may_walk(tick) && pf2c_records_take_stack(&event, walk, NULL);
    /* Outside a collection the next stack is another one, which these native frames would not belong to. */
    if (!has_stack) pf2c_records_defer(&event, event.leaf ? walk.native : NULL);
    record_cpu_wait(tick, starved, event.state, has_stack);
    if (tick->context) pf2c_records_trigger_job(tick->sampler);
}

/* The VM announces that a thread releases the GVL, and says nothing if an interrupt then makes it keep it. */
static void admit_gvl_is_held(const tick *tick) {
    tick->native->holds_gvl = tick->thread->sampling.holds_gvl = true;
    pf2c_meter_gvl_taken(&tick->state->meter, tick->thread->sampling.wait_start);
    if (tick->context && tick->state->fine_timer.exists)
        sigdelset(&tick->context->uc_sigmask, tick->state->fine_signal);
}

static void sample_without_gvl(const tick *tick, int64_t cpu) {
    pf2c_thread_sampling *sampling = &tick->thread->sampling;
    /* The part of this wait that it spent on the CPU counts as running. */
    bool is_working = tick->sampler->settings.records_wall && !tick->thread->ready_at;
    int64_t waited = is_working ? tick->now - sampling->wait_start : 0;
    pf2c_weight weight = {cpu, cpu < waited ? cpu : waited};
    /* This thread may be the only one that works, so its ticks must see to the regular readings too. */
    pf2c_cpu_waits_in_sample(tick->native, weight, tick->now);
    int64_t starved = pf2c_cpu_waits_in_wait(tick->native, waited - weight.wall, tick->now);
    pf2c_event event = {tick->thread, tick->now - starved, weight, PF2C_STATE_RUNNING_WITHOUT_GVL, PF2C_LEAF_NONE};
    uint64_t stack = 0;
    pf2c_native_stack native;
    pf2c_walk walk = {.position = position_of(tick), .native = unwind(tick, &native)};
    bool has_stack = may_walk(tick) && pf2c_records_take_stack(&event, walk, &stack);
    if (!has_stack) {
        pf2c_records_defer(&event, walk.native);
        stack = sampling->released_stack;
    }
    record_cpu_wait(tick, starved, event.state, has_stack);
    sampling->wait_start += weight.wall + starved;
    /* Only Ruby code changes a Ruby stack, so a thread whose stack has changed must hold the GVL. */
    if (stack && sampling->released_stack && sampling->released_stack != stack) admit_gvl_is_held(tick);
    sampling->released_stack = stack;
}

/* On some machines delivering a signal takes longer than the period. The handler's own time does not show that. */
static bool is_always_late(const tick *tick, pf2c_weight weight) {
    bool is_late = tick->is_fine && tick->overruns > 0 && weight.cpu > tick->state->fine_timer.period;
    tick->state->late_ticks = is_late ? tick->state->late_ticks + 1 : 0;
    return tick->state->late_ticks > LATE_TICKS_TOLERATED;
}

static void pace(const tick *tick, int64_t cpu, pf2c_weight weight) {
    pf2c_native_thread_state *state = tick->state;
    int64_t now = pf2c_clock_now();
    int64_t cost = now - tick->now;
    /* The thread may have lost the CPU in here. Its CPU clock tells, but is too slow to read every time. */
    if (cost > SUSPECT_COST) cost = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
    pf2c_sampler_count(&tick->sampler->sampling_time, cost);
    if (tick->sampler->is_fine && !tick->is_fine) return;

    int64_t asked = tick->sampler->cadence.period;
    int64_t period = pf2c_meter_throttle(&state->throttle, asked, is_always_late(tick, weight) ? INT64_MAX : cost);
    if (period > asked && period > tick->sampler->slowed_period) tick->sampler->slowed_period = period;
    pf2c_sampler_count(&tick->sampler->busy_time, tick->is_fine ? weight.wall : weight.cpu);
    period = pf2c_meter_dense_period(&state->throttle, period, tick->sampler->density);
    if (!tick->is_fine) period = pf2c_meter_cpu_period(&state->meter, &tick->sampler->cadence, cpu, period);
    pf2c_timer *timer = tick->is_fine ? &state->fine_timer : &state->cpu_timer;
    if (period == timer->period) return;
    if (tick->is_fine) {
        state->fine_due = now + period;
        pf2c_os_set_timer_at(timer, state->fine_due, period);
    } else {
        pf2c_os_set_timer(timer, period, period);
    }
}

static void record(const tick *tick, pf2c_weight weight) {
    if (tick->thread && tick->native->holds_gvl) {
        sample_with_gvl(tick, weight);
    } else if (tick->thread) {
        sample_without_gvl(tick, weight.cpu);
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
            pf2c_gvl_hooks_note_blocked(state);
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
        info->si_code == SI_TIMER ? pf2c_native_threads_named_by(info->si_value.sival_int) : NULL;
    if (!native) {
        pf2c_signal_pass_on(number, pf2c_ticks_handle);
    } else if (pf2c_spin_try(&native->lock, PF2C_LOCK_NATIVE_THREAD, 1)) {
        /* A tick that finds a lock held gives way; the clocks keep its time for the next one. */
        if (pf2c_is_sampling) tick_thread(native, info, context);
        pf2c_spin_unlock(&native->lock, PF2C_LOCK_NATIVE_THREAD);
    } else if (number == pf2c_native_threads_fine_signal()) {
        native->has_dropped_tick = true;
    }
    errno = saved_errno;
}
