#include "engine/sampler/gvl_hooks.h"

#include <errno.h>
#include <ruby/thread.h>

#include "core/base/clock.h"
#include "engine/cruby/layout.h"
#include "engine/cruby/object_hook_hazards.h"
#include "engine/os/signals.h"
#include "engine/sampler/records.h"
#include "engine/sampler/waits.h"
#include "engine/sources/upkeep.h"

/* Exported by every Ruby, but declared only from 4.0 on. */
extern int ruby_thread_has_gvl_p(void); // NOLINT(readability-redundant-declaration)

static _Thread_local struct {
    pid_t tid;
    pf2c_carrier *carrier; /* stale unless it still has this tid */
    int blocked_signal;
} own __attribute__((tls_model("initial-exec")));

static _Atomic(pf2c_carrier *) last_holder;

static int64_t now_if_needed(void) {
    return pf2c_engine.records_wall || pf2c_engine.is_fine ? pf2c_clock_now() : 0;
}

static void unblock_signal(void) {
    if (own.blocked_signal) pf2c_signal_block(own.blocked_signal, false);
    own.blocked_signal = 0;
}

static bool latch_if_own(pf2c_carrier *carrier) {
    if (!carrier) return false;
    pf2c_latch_take(&carrier->latch);
    if (pf2c_engine.active && carrier->state.tid == own.tid) return true;
    pf2c_latch_release(&carrier->latch);
    return false;
}

static bool take(pf2c_latch *latch, unsigned tries) {
    if (tries) return pf2c_latch_try_often(latch, tries);
    pf2c_latch_take(latch);
    return true;
}

/* Zero tries means no limit. */
bool pf2c_gvl_hooks_try_enter(pf2c_carrier **entered, unsigned tries) {
    pf2c_carrier *carrier = own.carrier;
    *entered = NULL;
    if (!carrier) return true;
    if (!take(&carrier->latch, tries)) return false;
    pf2c_vm_thread *thread = pf2c_engine.active && carrier->state.tid == own.tid ? carrier->thread : NULL;
    bool has_thread = thread && take(&thread->latch, tries);
    if (has_thread && thread->value && thread->sampling.carrier == carrier) {
        *entered = carrier;
        return true;
    }
    if (has_thread) pf2c_latch_release(&thread->latch);
    pf2c_latch_release(&carrier->latch);
    return has_thread || !thread;
}

pf2c_carrier *pf2c_gvl_hooks_enter(void) {
    pf2c_carrier *carrier = NULL;
    pf2c_gvl_hooks_try_enter(&carrier, 0);
    return carrier;
}

void pf2c_gvl_hooks_leave(pf2c_carrier *carrier) {
    pf2c_latch_release(&carrier->thread->latch);
    pf2c_latch_release(&carrier->latch);
}

static pf2c_vm_thread *find(VALUE value) {
    pf2c_vm_thread *last = own.carrier ? own.carrier->thread : NULL;
    return last && last->value == value ? last : pf2c_threads_find(value);
}

/* Latched. A thread from before the recording was given a carrier while it slept. */
static pf2c_carrier *carrier_for(const pf2c_vm_thread *thread, bool is_starter) {
    if (latch_if_own(own.carrier)) return own.carrier;
    if (!thread) return NULL;
    if (!own.tid) own.tid = pf2c_timer_own_tid();
    pf2c_carrier *given = thread->sampling.carrier;
    own.carrier = latch_if_own(given) ? given : pf2c_carriers_add(own.tid, is_starter);
    /* A native thread inherits the mask of whichever thread made it. */
    if (own.carrier && !own.blocked_signal) own.blocked_signal = pf2c_carriers_fine_signal();
    return own.carrier;
}

static void take_gvl(pf2c_carrier *carrier, pf2c_vm_thread *thread, int64_t now) {
    pf2c_thread_sampling *sampling = &thread->sampling;
    if (!thread->tid) thread->tid = (uint32_t)own.tid;
    if (pf2c_engine.records_wall && !sampling->holds_gvl) pf2c_waits_end(thread, now);
    if (sampling->has_deferred) {
        pf2c_records_take_stack(&(pf2c_event){.thread = thread, .end = pf2c_clock_now()}, (pf2c_walk){0}, NULL);
    }
    atomic_store_explicit(&thread->ready_at, 0, memory_order_relaxed);
    sampling->carrier = carrier;
    sampling->holds_gvl = sampling->has_begun = carrier->state.holds_gvl = true;
    sampling->parked_generation = 0;
    pf2c_meter_gvl_taken(&carrier->state.meter, pf2c_carriers_start_fine_timer(carrier, now));
    atomic_store_explicit(&last_holder, carrier, memory_order_relaxed);
    pf2c_records_request_job();
    if (!carrier->state.is_shared) pf2c_upkeep_on_waking();
}

static void resume(VALUE value, pf2c_vm_thread *thread, bool is_starter) {
    pf2c_carrier *carrier = carrier_for(thread, is_starter);
    if (!carrier) return;
    if (carrier->thread != thread) {
        carrier->state.is_shared |= carrier->thread != NULL;
        carrier->thread = thread;
    }
    /* Under the latch, so that a tick from during the wait is dropped. */
    unblock_signal();
    if (thread) {
        pf2c_latch_take(&thread->latch);
        if (thread->value == value) take_gvl(carrier, thread, now_if_needed());
        pf2c_latch_release(&thread->latch);
    }
    pf2c_latch_release(&carrier->latch);
}

static pf2c_vm_thread *add_new(VALUE value) {
    if (!pf2c_internals_is_in_main_ractor(value)) pf2c_engine.has_ractors = true;
    return pf2c_engine.only_listed ? NULL : pf2c_threads_add(value, value == pf2c_engine.main_thread, pf2c_clock_now());
}

/* This runs in the thread that makes the new one. */
static void on_started(VALUE value) {
    add_new(value);
    bool starts_ractor = PF2C_RACTORS_ARE_A_HAZARD && !pf2c_internals_is_in_main_ractor(value) &&
                         pf2c_internals_is_in_main_ractor(rb_thread_current());
    if (starts_ractor) pf2c_upkeep_revive_hooks();
}

static void on_resumed(VALUE value) {
    pf2c_vm_thread *thread = find(value);
    resume(value, thread ? thread : add_new(value), false);
}

void pf2c_gvl_hooks_note_blocked(pf2c_carrier_state *state) {
    own.blocked_signal = state->fine_signal;
    if (!state->cpu_timer.period) pf2c_timer_set(&state->cpu_timer, PF2C_EVERY_KERNEL_TICK, PF2C_EVERY_KERNEL_TICK);
}

static void release_gvl(pf2c_carrier *carrier) {
    pf2c_carrier_state *state = &carrier->state;
    pf2c_thread_sampling *sampling = &carrier->thread->sampling;
    int64_t now = now_if_needed();
    /* Twice in a row: it kept the GVL the first time. */
    if (!sampling->holds_gvl) pf2c_meter_gvl_taken(&state->meter, sampling->wait_start);
    pf2c_meter_gvl_released(&state->meter, now, state->fine_timer.period);
    sampling->holds_gvl = state->holds_gvl = false;
    sampling->wait_start = state->released_at = now;
    sampling->released_stack = 0;
    sampling->parked_generation = 0;
    if (!state->fine_timer.exists) return;

    /* Outside a blocking region it only waits on the VM's condition variable, which no signal disturbs. */
    if (state->waits_briefly && !state->is_shared && !own.blocked_signal && ruby_thread_has_gvl_p()) return;

    if (own.blocked_signal != state->fine_signal) unblock_signal();
    pf2c_signal_block(state->fine_signal, true);
    pf2c_gvl_hooks_note_blocked(state);
}

static void on_suspended(VALUE value) {
    pf2c_carrier *carrier = pf2c_gvl_hooks_enter();
    if (!carrier) return;
    if (carrier->thread->value == value) release_gvl(carrier);
    pf2c_gvl_hooks_leave(carrier);
}

static void on_ready(VALUE value) {
    /* A fork stalls every thread that writes to memory. Ruby 3 would leave the child with its lock on the hooks held.
     */
    if (pf2c_engine.is_forking) return;
    pf2c_vm_thread *thread = pf2c_engine.records_wall ? find(value) : NULL;
    /* Relaxed: the scheduler's lock orders this with the hook that reads it. */
    if (thread) atomic_store_explicit(&thread->ready_at, pf2c_clock_now(), memory_order_relaxed);
}

void pf2c_gvl_hooks_settle(pf2c_carrier *carrier, pf2c_vm_thread *thread, int64_t now) {
    pf2c_carrier_state *state = &carrier->state;
    /* A fine timer's first sample was worth a whole period, which makes up for the end. */
    if (pf2c_engine.is_fine && !state->is_untimed) return;
    pf2c_weight clocks = {pf2c_clock_read(state->cpu_clock), now};
    pf2c_event event = {thread, now, pf2c_meter_remainder(&state->meter, &pf2c_engine.cadence, clocks),
                        PF2C_STATE_RUNNING, PF2C_LEAF_NONE};
    if (thread->sampling.has_recorded_stack && !state->is_untimed) {
        if (event.weight.cpu || event.weight.wall) pf2c_records_push(PF2C_RECORD_RUNNING_STACK, &event);
    } else if (event.weight.cpu + event.weight.wall >= pf2c_engine.cadence.kernel_tick) {
        pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, event.weight);
    }
}

static void on_exited(VALUE value) {
    int64_t now = pf2c_clock_now();
    pf2c_vm_thread *thread = find(value);
    pf2c_carrier *carrier = thread ? pf2c_gvl_hooks_enter() : NULL;
    if (carrier && carrier->thread == thread) {
        pf2c_records_flush_deferred(thread, now);
        if (!carrier->state.is_shared) pf2c_gvl_hooks_settle(carrier, thread, now);
        thread->sampling = (pf2c_thread_sampling){0};
        thread->ready_at = 0;
    }
    if (carrier && !carrier->state.is_shared) {
        pf2c_latch_release(&carrier->thread->latch);
        pf2c_carriers_remove(carrier);
    } else if (carrier) {
        pf2c_gvl_hooks_leave(carrier);
    }
    if (thread) pf2c_threads_end(thread, now);
}

static void on_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
    int saved_errno = errno;
    if (pf2c_engine.active) {
        switch (event) {
        case RUBY_INTERNAL_THREAD_EVENT_STARTED: on_started(data->thread); break;
        case RUBY_INTERNAL_THREAD_EVENT_READY: on_ready(data->thread); break;
        case RUBY_INTERNAL_THREAD_EVENT_RESUMED: on_resumed(data->thread); break;
        case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED: on_suspended(data->thread); break;
        case RUBY_INTERNAL_THREAD_EVENT_EXITED: on_exited(data->thread); break;
        default: break;
        }
    }
    if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) unblock_signal();
    errno = saved_errno;
}

void pf2c_gvl_hooks_install(void) {
    static bool installed;
    if (!installed) rb_internal_thread_add_event_hook(on_event, RUBY_INTERNAL_THREAD_EVENT_MASK, NULL);
    installed = true;
}

void pf2c_gvl_hooks_adopt(VALUE value, pid_t tid, bool is_ready) {
    int64_t now = pf2c_clock_now();
    pf2c_vm_thread *thread =
        pf2c_internals_has_stack(value) ? pf2c_threads_add(value, value == pf2c_engine.main_thread, now) : NULL;
    if (!thread) return;
    if (value == rb_thread_current()) {
        resume(value, thread, true);
        return;
    }
    /* It may be deep in a C call that burns CPU without the GVL. */
    pf2c_carrier *carrier = tid ? pf2c_carriers_add(tid, false) : NULL;
    pf2c_latch_take(&thread->latch);
    thread->tid = (uint32_t)tid;
    thread->ready_at = is_ready ? now : 0;
    thread->sampling.has_begun = true;
    if (carrier && !thread->sampling.carrier) {
        thread->sampling.carrier = carrier;
        carrier->thread = thread;
    }
    pf2c_latch_release(&thread->latch);
    if (carrier) pf2c_latch_release(&carrier->latch);
}

void pf2c_gvl_hooks_set_labels(VALUE value, VALUE block) {
    pf2c_vm_thread *thread = find(value);
    /* Release: the collector may copy it into a record. */
    if (thread) atomic_store_explicit(&thread->labels, block, memory_order_release);
}

pf2c_carrier *pf2c_gvl_hooks_last_holder(void) {
    return atomic_load_explicit(&last_holder, memory_order_relaxed);
}

void pf2c_gvl_hooks_forget(void) {
    unblock_signal();
    own.tid = 0;
    own.carrier = NULL;
}
