#include "engine/sampler/ticks.h"

#include <errno.h>
#include <ucontext.h>

#include "core/base/clock.h"
#include "engine/os/signals.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"

enum { LATE_TICKS_TOLERATED = 16, SUSPECT_COST = 50 * 1000 };

typedef struct {
    pf2c_carrier_state *carrier;
    pf2c_vm_thread *thread;
    ucontext_t *context;
    bool is_fine;
    int overruns;
    int64_t now;
} tick;

static uintptr_t interrupted_instruction(const ucontext_t *context) {
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    return 0; /* no JIT here, so it is not needed */
#endif
}

static pf2c_weight weigh(const tick *tick, pf2c_weight clocks) {
    pf2c_carrier_state *carrier = tick->carrier;
    if (!pf2c_engine.is_fine) {
        int64_t ticked = pf2c_clock_read(pf2c_timer_ticked_clock(carrier->tid));
        return pf2c_meter_cpu_tick(&carrier->meter, &pf2c_engine.cadence, clocks, ticked);
    }
    if (tick->is_fine) {
        int64_t period = carrier->fine_timer.period;
        int64_t lateness = tick->overruns * period + (tick->now - carrier->fine_due) % period;
        return pf2c_meter_fine_tick(&carrier->meter, clocks, period, lateness);
    }
    return (pf2c_weight){pf2c_meter_released_tick(&carrier->meter, &pf2c_engine.cadence, clocks.cpu), 0};
}

/* While Ruby handles a fault of its own, a second one would be fatal rather than caught. */
static bool may_walk(const tick *tick) {
    return !sigismember(&tick->context->uc_sigmask, SIGSEGV) && !sigismember(&tick->context->uc_sigmask, SIGBUS);
}

static pf2c_leaf gc_leaf(const tick *tick) {
    /* Before 4.0 the hooks that follow the phases run only in the main Ractor. */
    if (!tick->carrier->in_gc && pf2c_engine.has_ractors) return PF2C_LEAF_GC;
    return pf2c_engine.gc_is_marking ? PF2C_LEAF_GC_MARK : PF2C_LEAF_GC_SWEEP;
}

/* NULL without native frames. */
static const pf2c_native_stack *unwind(const tick *tick, pf2c_native_stack *stack) {
    if (!pf2c_engine.native || !may_walk(tick)) return NULL;
    pf2c_unwind(tick->context, stack);
    if (stack->end == PF2C_UNWIND_UNKNOWN_CODE && !atomic_exchange(&pf2c_engine.has_met_unknown_code, true)) {
        pf2c_doorbell_ring(&pf2c_engine.doorbell);
    }
    return stack;
}

static void sample_with_gvl(const tick *tick, pf2c_weight weight) {
    pf2c_native_stack native;
    pf2c_event event = {tick->thread, tick->now, weight, PF2C_STATE_RUNNING,
                        rb_during_gc() ? gc_leaf(tick) : PF2C_LEAF_NONE};
    pf2c_walk walk = {.interrupted_at = interrupted_instruction(tick->context), .native = unwind(tick, &native)};
    if (event.leaf || !may_walk(tick) || !pf2c_records_take_stack(&event, walk, NULL)) {
        /* Outside a collection the next stack is another one, which these native frames would not belong to. */
        pf2c_records_defer(&event, event.leaf ? walk.native : NULL);
    }
    pf2c_records_request_job();
}

/* The VM announces that a thread releases the GVL, and says nothing if an interrupt then makes it keep it. */
static void admit_gvl_is_held(const tick *tick) {
    tick->carrier->holds_gvl = tick->thread->sampling.holds_gvl = true;
    pf2c_meter_gvl_taken(&tick->carrier->meter, tick->thread->sampling.wait_start);
    if (tick->carrier->fine_timer.exists) sigdelset(&tick->context->uc_sigmask, tick->carrier->fine_signal);
}

static void sample_without_gvl(const tick *tick, int64_t cpu) {
    pf2c_thread_sampling *sampling = &tick->thread->sampling;
    /* What it ran of this wait is not waiting. */
    bool is_working = pf2c_engine.records_wall && !tick->thread->ready_at;
    int64_t waited = is_working ? tick->now - sampling->wait_start : 0;
    pf2c_event event = {
        tick->thread, tick->now, {cpu, cpu < waited ? cpu : waited}, PF2C_STATE_RUNNING_WITHOUT_GVL, PF2C_LEAF_NONE};
    uint64_t stack = 0;
    pf2c_native_stack native;
    pf2c_walk walk = {.native = unwind(tick, &native)};
    if (!may_walk(tick) || !pf2c_records_take_stack(&event, walk, &stack)) {
        pf2c_records_defer(&event, walk.native);
        stack = sampling->released_stack;
    }
    sampling->wait_start += event.weight.wall;
    /* Only Ruby code changes a Ruby stack. */
    if (stack && sampling->released_stack && sampling->released_stack != stack) admit_gvl_is_held(tick);
    sampling->released_stack = stack;
}

/* Where delivering a signal takes longer than the period, the handler's own time does not show it. */
static bool is_always_late(const tick *tick, pf2c_weight weight) {
    bool is_late = tick->is_fine && tick->overruns > 0 && weight.cpu > tick->carrier->fine_timer.period;
    tick->carrier->late_ticks = is_late ? tick->carrier->late_ticks + 1 : 0;
    return tick->carrier->late_ticks > LATE_TICKS_TOLERATED;
}

static void pace(const tick *tick, int64_t cpu, pf2c_weight weight) {
    pf2c_carrier_state *carrier = tick->carrier;
    int64_t now = pf2c_clock_now();
    int64_t cost = now - tick->now;
    /* The slower clock only when it matters: the thread may have lost the CPU in here. */
    if (cost > SUSPECT_COST) cost = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
    pf2c_engine_count(&pf2c_engine.sampling_time, cost);
    if (pf2c_engine.is_fine && !tick->is_fine) return;

    int64_t asked = pf2c_engine.cadence.period;
    int64_t period = pf2c_meter_throttle(&carrier->throttle, asked, is_always_late(tick, weight) ? INT64_MAX : cost);
    if (period > asked && period > pf2c_engine.slowed_period) pf2c_engine.slowed_period = period;
    pf2c_engine_count(&pf2c_engine.busy_time, tick->is_fine ? weight.wall : weight.cpu);
    period = pf2c_meter_dense_period(&carrier->throttle, period, pf2c_engine.density);
    if (!tick->is_fine) period = pf2c_meter_cpu_period(&carrier->meter, &pf2c_engine.cadence, cpu, period);
    pf2c_timer *timer = tick->is_fine ? &carrier->fine_timer : &carrier->cpu_timer;
    if (period == timer->period) return;
    if (tick->is_fine) {
        carrier->fine_due = now + period;
        pf2c_timer_set_at(timer, carrier->fine_due, period);
    } else {
        pf2c_timer_set(timer, period, period);
    }
}

static void sample(const tick *tick) {
    pf2c_weight clocks = {pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID), tick->now};
    pf2c_weight weight = weigh(tick, clocks);
    if (tick->thread && tick->carrier->holds_gvl) {
        sample_with_gvl(tick, weight);
    } else if (tick->thread) {
        sample_without_gvl(tick, weight.cpu);
    }
    pace(tick, clocks.cpu, weight);
}

static bool is_timer(const pf2c_timer *timer, const siginfo_t *info) {
    return timer->exists && timer->id == info->si_timerid;
}

static void tick_carrier(pf2c_carrier *carrier, const siginfo_t *info, ucontext_t *context) {
    pf2c_carrier_state *state = &carrier->state;
    bool is_fine = is_timer(&state->fine_timer, info);
    if (!is_fine && !is_timer(&state->cpu_timer, info)) return;
    if (pf2c_engine.is_fine && is_fine != state->holds_gvl) {
        if (is_fine) {
            /* The wait was expected to be over before this tick. */
            sigaddset(&context->uc_sigmask, state->fine_signal);
            pf2c_gvl_hooks_note_blocked(state);
        } else {
            pf2c_timer_set(&state->cpu_timer, 0, 0);
        }
        return;
    }

    tick tick = {state, carrier->thread, context, is_fine, is_fine ? info->si_overrun : 0, pf2c_clock_now()};
    if (!tick.thread) {
        sample(&tick);
    } else if (pf2c_latch_try(&tick.thread->latch)) {
        /* An M:N thread may have gone on to another carrier. */
        if (tick.thread->value && tick.thread->sampling.carrier == carrier) sample(&tick);
        pf2c_latch_release(&tick.thread->latch);
    }
}

void pf2c_ticks_handle(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    pf2c_carrier *carrier = info->si_code == SI_TIMER ? pf2c_carriers_named_by(info->si_value.sival_int) : NULL;
    if (!carrier) {
        pf2c_signal_pass_on(number, pf2c_ticks_handle);
    } else if (pf2c_latch_try(&carrier->latch)) {
        /* A tick that finds a latch held gives way; the clocks keep its time for the next one. */
        if (pf2c_engine.active) tick_carrier(carrier, info, context);
        pf2c_latch_release(&carrier->latch);
    }
    errno = saved_errno;
}
