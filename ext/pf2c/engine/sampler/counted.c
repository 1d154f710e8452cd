#include "engine/sampler/counted.h"

#include <errno.h>

#include "engine/cruby/vm.h"
#include "engine/hooks/hook_gate.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/open_marks.h"

/* A hook on libc may have interrupted the very thread that holds a lock, so it must give up in the end. */
enum { LOCK_TRIES = 20000 };
static const int64_t LONGEST_WAIT_FOR_ROOM = 250 * PF2C_MILLISECOND;

/* Which calls are the collector's own, and no part of the Ruby stack that is running. */
typedef enum { NEVER, IN_A_PAUSE, ALWAYS } collectors_own;

/* Inside it, pf2c_current_sampler is good. */
static pf2c_hook_gate gate;
static _Atomic uint64_t last_allocation;

void pf2c_counted_open(void) {
    pf2c_hook_gate_open(&gate);
}

bool pf2c_counted_close(bool is_child) {
    if (is_child) pf2c_hook_gate_reset(&gate);
    return pf2c_hook_gate_close(&gate);
}

bool pf2c_counted_is_open(void) {
    return gate.is_open;
}

uint64_t pf2c_counted_new_allocation(void) {
    return atomic_fetch_add_explicit(&last_allocation, 1, memory_order_relaxed) + 1;
}

/* A program that asks for every object makes records faster than they can be drained. */
static void wait_for_room(pf2c_sampler *sampler) {
    if (!pf2c_sampler_ring_passes(sampler, 2) || pf2c_ring_tail(&sampler->ring) == sampler->stalled_at) return;
    int64_t deadline = pf2c_clock_now() + LONGEST_WAIT_FOR_ROOM;
    while (pf2c_sampler_ring_passes(sampler, 2) && gate.is_open && !pf2c_vm_is_collecting()) {
        if (pf2c_clock_now() > deadline || sampler->job == PF2C_JOB_NEEDED) {
            sampler->stalled_at = pf2c_ring_tail(&sampler->ring);
            return;
        }
        pf2c_os_wake(&sampler->wakeup);
        nanosleep(&(struct timespec){.tv_nsec = 50 * PF2C_MICROSECOND}, NULL);
    }
}

static void record_in_ruby(pf2c_native_thread *own, pf2c_event *event, const pf2c_native_stack *native,
                           collectors_own when) {
    bool holds_gvl = own->holds_gvl;
    event->thread = own->thread;
    event->state = holds_gvl ? PF2C_STATE_RUNNING : PF2C_STATE_RUNNING_WITHOUT_GVL;
    if (own->state.in_gc && pf2c_vm_is_collecting())
        event->leaf = pf2c_vm.gc_is_marking ? PF2C_LEAF_GC_MARK : PF2C_LEAF_GC_SWEEP;
    if (when == ALWAYS || (when == IN_A_PAUSE && event->leaf)) {
        event->leaf = PF2C_LEAF_GC;
        pf2c_records_push(PF2C_RECORD_NATIVE_STACK, event, native);
        return;
    }
    pf2c_walk walk = {.native = native, .position.line = holds_gvl ? pf2c_vm_current_line : NULL};
    if (event->leaf || !pf2c_records_take_stack(event, walk, NULL)) pf2c_records_defer(event, native);
    if (holds_gvl) pf2c_records_trigger_job(own->state.sampler);
}

static bool record(pf2c_sampler *sampler, const pf2c_counted *counted, const pf2c_native_stack *native,
                   collectors_own when) {
    if (sampler->waits_for_room) wait_for_room(sampler);
    pf2c_event event = {.end = pf2c_clock_now(), .counted = counted};
    pf2c_native_thread *own = NULL;
    if (!pf2c_gvl_hooks_try_enter(&own, LOCK_TRIES)) {
        pf2c_records_lose_counts(sampler, &counted->counts);
        return false;
    }
    if (own) {
        record_in_ruby(own, &event, native, when);
        pf2c_gvl_hooks_leave(own);
        pf2c_sampler_count_cost(sampler, event.end);
        return true;
    }
    /* Such a record changes nothing in its thread, so it needs no lock. */
    event.thread = sampler->outside_ruby;
    event.state = PF2C_STATE_RUNNING_WITHOUT_GVL;
    if (event.thread) pf2c_records_push(PF2C_RECORD_NATIVE_STACK, &event, native);
    return event.thread != NULL;
}

static bool record_if_open(const pf2c_counted *counted, const pf2c_native_stack *native, collectors_own when) {
    if (!pf2c_hook_gate_enter(&gate)) return false;
    int saved_errno = errno;
    pf2c_sampler *sampler = pf2c_current_sampler;
    bool is_recorded = record(sampler, counted, sampler->settings.native ? native : NULL, when);
    errno = saved_errno;
    pf2c_hook_gate_leave(&gate);
    return is_recorded;
}

bool pf2c_counted_record(const pf2c_counted *counted, const pf2c_native_stack *native) {
    return record_if_open(counted, native, NEVER);
}

bool pf2c_counted_record_malloc(const pf2c_counted *counted, const pf2c_native_stack *native, bool grows_heap) {
    return record_if_open(counted, native, grows_heap ? ALWAYS : IN_A_PAUSE);
}

void pf2c_counted_lose(const pf2c_counts *counts) {
    if (!pf2c_hook_gate_enter(&gate)) return;
    pf2c_records_lose_counts(pf2c_current_sampler, counts);
    pf2c_hook_gate_leave(&gate);
}

void pf2c_counted_add_cost(int64_t cost) {
    if (!pf2c_hook_gate_enter(&gate)) return;
    pf2c_sampler_count(&pf2c_current_sampler->sampling_time, cost);
    pf2c_hook_gate_leave(&gate);
}

void pf2c_counted_flag(pf2c_notice notice) {
    if (!pf2c_hook_gate_enter(&gate)) return;
    pf2c_sampler_flag(pf2c_current_sampler, notice);
    pf2c_hook_gate_leave(&gate);
}

void pf2c_counted_mark(const pf2c_span *span) {
    pf2c_native_thread *own = pf2c_gvl_hooks_enter();
    if (!own) return;
    int64_t end = span->end ? span->end : pf2c_clock_now();
    pf2c_event event = {.thread = own->thread,
                        .end = end,
                        .weight.wall = span->start && span->start < end ? end - span->start : 0,
                        .counted = &(pf2c_counted){.subject = span->mark}};
    bool wants_stack =
        span->kind == PF2C_RECORD_STACK_MARK || (span->hash && pf2c_open_marks_note(own->thread, span->hash));
    if (!wants_stack || !pf2c_records_take_mark(&event)) {
        pf2c_object labels = span->labels ? span->labels : own->thread->labels;
        pf2c_records_push_mark(wants_stack ? PF2C_RECORD_MARK : span->kind, &event,
                               (pf2c_mark_place){labels, own->thread->fibers.serial, span->serial});
    }
    pf2c_records_trigger_job(own->state.sampler);
    pf2c_gvl_hooks_leave(own);
}
