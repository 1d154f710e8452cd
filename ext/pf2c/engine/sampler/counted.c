#include "engine/sampler/counted.h"

#include <errno.h>

#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"

enum { LATCH_TRIES = 20000 };
static const int64_t LONGEST_WAIT_FOR_ROOM = 250 * PF2C_MILLISECOND;

static atomic_bool is_counting;
static _Atomic uint64_t last_allocation;
static _Atomic uint64_t stalled_at; /* the ring's tail, when waiting for room was last given up */

uint64_t pf2c_amounts_new_allocation(void) {
    return atomic_fetch_add_explicit(&last_allocation, 1, memory_order_relaxed) + 1;
}

void pf2c_amounts_count(bool counts) {
    is_counting = counts;
}

/* A program that asks for every object makes records faster than they can be booked. */
static void wait_for_room(void) {
    pf2c_ring *ring = &pf2c_engine.ring;
    if (pf2c_ring_used(ring) < ring->capacity / 2 || pf2c_ring_tail(ring) == stalled_at) return;
    int64_t deadline = pf2c_clock_now() + LONGEST_WAIT_FOR_ROOM;
    while (pf2c_ring_used(ring) >= ring->capacity / 2 && pf2c_engine.active && !rb_during_gc()) {
        if (pf2c_clock_now() > deadline || pf2c_engine.wants_job) {
            stalled_at = pf2c_ring_tail(ring);
            return;
        }
        pf2c_doorbell_ring(&pf2c_engine.doorbell);
        nanosleep(&(struct timespec){.tv_nsec = 50 * PF2C_MICROSECOND}, NULL);
    }
}

static void record_in_ruby(pf2c_carrier *carrier, pf2c_event *event, const pf2c_native_stack *native) {
    bool holds_gvl = carrier->state.holds_gvl;
    event->thread = carrier->thread;
    event->state = holds_gvl ? PF2C_STATE_RUNNING : PF2C_STATE_RUNNING_WITHOUT_GVL;
    if (carrier->state.in_gc && rb_during_gc())
        event->leaf = pf2c_engine.gc_is_marking ? PF2C_LEAF_GC_MARK : PF2C_LEAF_GC_SWEEP;
    pf2c_walk walk = {.native = native, .top_line = holds_gvl ? rb_sourceline : NULL};
    if (event->leaf || !pf2c_records_take_stack(event, walk, NULL)) pf2c_records_defer(event, native);
    if (holds_gvl) pf2c_records_request_job();
}

static bool record_outside_ruby(pf2c_event *event, const pf2c_native_stack *native) {
    event->thread = pf2c_engine.native_threads;
    event->state = PF2C_STATE_RUNNING_WITHOUT_GVL;
    if (!event->thread) return false;
    if (!pf2c_latch_try_often(&event->thread->latch, LATCH_TRIES)) {
        pf2c_records_lose_amount(&event->counted->amount);
        return false;
    }
    bool belongs = pf2c_engine.active && event->thread == pf2c_engine.native_threads;
    if (belongs) pf2c_records_push_native(event, native);
    pf2c_latch_release(&event->thread->latch);
    return belongs;
}

static bool record(const pf2c_counted *counted, const pf2c_native_stack *native) {
    if (pf2c_engine.waits_for_room) wait_for_room();
    int64_t now = pf2c_clock_now();
    pf2c_event event = {.end = now, .counted = counted};
    /* Never for good: the caller may have interrupted the holder. */
    pf2c_carrier *carrier = NULL;
    if (!pf2c_gvl_hooks_try_enter(&carrier, LATCH_TRIES)) {
        pf2c_records_lose_amount(&counted->amount);
        return false;
    }
    if (!carrier) return record_outside_ruby(&event, native);
    record_in_ruby(carrier, &event, native);
    pf2c_gvl_hooks_leave(carrier);
    pf2c_engine_count_cost(now);
    return true;
}

bool pf2c_amounts_record(const pf2c_counted *counted, const pf2c_native_stack *native) {
    if (!is_counting || !pf2c_engine.active) return false;
    int saved_errno = errno;
    bool belongs = record(counted, pf2c_engine.native ? native : NULL);
    errno = saved_errno;
    return belongs;
}

void pf2c_amounts_mark(VALUE mark, int64_t start) {
    pf2c_carrier *carrier = pf2c_gvl_hooks_enter();
    if (!carrier) return;
    int64_t now = pf2c_clock_now();
    pf2c_event event = {.thread = carrier->thread,
                        .end = now,
                        .weight.wall = start && start < now ? now - start : 0,
                        .counted = &(pf2c_counted){.subject = mark}};
    pf2c_records_push(PF2C_RECORD_MARK, &event);
    pf2c_records_request_job();
    pf2c_gvl_hooks_leave(carrier);
    RB_GC_GUARD(mark);
}
