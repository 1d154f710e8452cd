#include "engine/sampler/samples.h"

#include "engine/cruby/vm.h"
#include "engine/sampler/cpu_waits.h"
#include "engine/sampler/records.h"
#include "engine/sampler/source.h"

enum { SUSPECT_COST = 50 * 1000 };

/* While Ruby handles a fault of its own, a second one would be fatal rather than caught. */
static bool may_walk(const pf2c_tick *tick) {
    if (!tick->context) return true;
    return !sigismember(&tick->context->uc_sigmask, SIGSEGV) && !sigismember(&tick->context->uc_sigmask, SIGBUS);
}

static pf2c_leaf gc_leaf(const pf2c_tick *tick) {
    /* Before 4.0 the hooks that follow the phases run only in the main Ractor. A guest begins without them. */
    if (!tick->native->state.in_gc && (pf2c_vm.has_ractors || pf2c_sources_await_job)) return PF2C_LEAF_GC;
    return pf2c_vm.gc_is_marking ? PF2C_LEAF_GC_MARK : PF2C_LEAF_GC_SWEEP;
}

/* NULL without native frames. */
static const pf2c_native_stack *unwind(const pf2c_tick *tick, pf2c_native_stack *stack) {
    if (!tick->sampler->settings.native || !tick->context || !may_walk(tick)) return NULL;
    pf2c_unwind(tick->context, stack);
    if (stack->end == PF2C_UNWIND_UNKNOWN_CODE && !atomic_exchange(&tick->sampler->has_met_unknown_code, true)) {
        pf2c_os_wake_soon(&tick->sampler->wakeup);
    }
    return stack;
}

static pf2c_vm_position position_of(const pf2c_tick *tick) {
    uintptr_t instruction = 0;
    if (tick->native->holds_gvl && tick->context) instruction = pf2c_registers_instruction(tick->context);
    /* Neither the observer nor POSIX can see where the thread stopped. Under a JIT, take it for compiled code. */
    if (tick->native->holds_gvl && !instruction && pf2c_vm_has_jit()) instruction = 1;
    return (pf2c_vm_position){.interrupted_at = instruction,
                              .still_clock = tick->context ? 0 : pf2c_os_cpu_clock(tick->native->tid)};
}

/* Under the stack of the sample that has just been recorded, or deferred. */
static void record_cpu_wait(const pf2c_tick *tick, int64_t time, pf2c_state state, bool has_stack) {
    pf2c_event event = {tick->thread, tick->now, {0, time}, state, PF2C_LEAF_CPU_WAIT};
    if (!time) return;
    if (has_stack && tick->thread->sampling.has_recorded_stack) {
        pf2c_records_push(PF2C_RECORD_SAME_STACK, &event, NULL);
    } else {
        pf2c_records_defer(&event, NULL);
    }
}

void pf2c_samples_with_gvl(const pf2c_tick *tick, pf2c_weight weight) {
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

bool pf2c_samples_without_gvl(const pf2c_tick *tick, int64_t cpu) {
    pf2c_thread_sampling *sampling = &tick->thread->sampling;
    /* The part of this wait that it spent on the CPU counts as running. */
    bool is_working = tick->sampler->settings.records_wall && !tick->thread->ready_at;
    int64_t waited = is_working ? tick->now - sampling->wait_start : 0;
    pf2c_weight weight = {cpu, cpu < waited ? cpu : waited};
    /* This thread may be the only one that works, so its ticks must see to the regular readings too. */
    pf2c_cpu_waits_in_sample(tick->native, weight, tick->now);
    int64_t starved = pf2c_cpu_waits_in_wait(tick->native, waited - weight.wall, false, tick->now);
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
    bool holds_gvl = stack && sampling->released_stack && sampling->released_stack != stack;
    if (holds_gvl) tick->native->holds_gvl = sampling->holds_gvl = true;
    sampling->released_stack = stack;
    return holds_gvl;
}

int64_t pf2c_samples_count_cost(const pf2c_tick *tick, int64_t cpu) {
    int64_t cost = pf2c_clock_now() - tick->now;
    /* The thread may have lost the CPU in here. Its CPU clock tells, but is too slow to read every time. */
    if (cost > SUSPECT_COST && !tick->sampler->clock_steps) cost = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
    pf2c_sampler_count(&tick->sampler->sampling_time, cost);
    return cost;
}

int64_t pf2c_samples_next_period(const pf2c_tick *tick, int64_t cost) {
    pf2c_throttle *throttle = &tick->native->state.throttle;
    int64_t asked = tick->sampler->cadence.period;
    int64_t period = pf2c_meter_throttle(throttle, asked, cost);
    if (period > asked && period > tick->sampler->slowed_period) tick->sampler->slowed_period = period;
    return pf2c_meter_dense_period(throttle, period, tick->sampler->density);
}

void pf2c_samples_remainder(pf2c_native_thread *native, pf2c_weight weight, int64_t now) {
    const pf2c_sampler *sampler = native->state.sampler;
    pf2c_event event = {native->thread, now, weight, PF2C_STATE_RUNNING};
    if (event.thread->sampling.has_recorded_stack && !native->state.is_untimed) {
        if (weight.cpu || weight.wall) pf2c_records_push(PF2C_RECORD_RUNNING_STACK, &event, NULL);
    } else if (weight.cpu + (sampler->settings.records_wall ? weight.wall : 0) >= sampler->cadence.kernel_tick) {
        pf2c_records_lose(event.thread, PF2C_LOSS_NO_STACK, weight);
    }
}
