#include "engine/sources/objects.h"

#include <math.h>
#include <ruby/version.h>

#include "core/base/random.h"
#include "engine/cruby/heap.h"
#include "engine/cruby/object_hook_hazards.h"
#include "engine/cruby/object_kinds.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/records.h"
#include "engine/sources/retention.h"

/* Where the hook runs in several Ractors, the VM holds its lock around it. */
static struct {
    int64_t countdown;
    pf2c_stack_room room;
    int64_t interval; /* zero when stopped */
    double log_of_miss;
    uint64_t random;
    bool retains;
    bool is_paused;
    pf2c_notice pause_cause;
    int64_t seen_at_zero; /* the VM's count of objects, once the countdown ends, if the hook sees them all */
} state;

static void draw_gap(void) {
    state.countdown =
        state.interval == 1 ? 1 : 1 + (int64_t)(log(pf2c_random_share(&state.random)) / state.log_of_miss);
    state.seen_at_zero += state.countdown;
}

__attribute__((noinline)) static void sample(rb_trace_arg_t *event) {
    /* A child that is not followed should not pay for its parent's recording. */
    if (!pf2c_engine.active) pf2c_allocations_stop();
    if (!state.interval) return;
    draw_gap();
    if (pf2c_own_calls_are_under_way()) return;

    VALUE object = rb_tracearg_object(event);
    pf2c_counted counted = {.amount = {.source = PF2C_AMOUNT_OBJECTS,
                                       .count = state.interval,
                                       .bytes = state.interval * pf2c_heap_internals_slot_size(object)}};
    counted.subject = pf2c_object_kinds_name(pf2c_object_kinds_of(object), &counted.kind);
    if (state.retains && pf2c_retention_has_room()) counted.amount.allocation = pf2c_amounts_new_allocation();
    if (pf2c_amounts_record(&counted, NULL) && counted.amount.allocation)
        pf2c_retention_watch(object, counted.amount.allocation);
}

static rb_event_hook_func_t hook(void);

static void pause_for(pf2c_notice cause) {
    state.is_paused = true;
    state.pause_cause = cause;
    rb_remove_event_hook(hook());
}

__attribute__((noinline)) static void count_if_room(rb_trace_arg_t *event) {
    if (pf2c_stack_room_is_short(&state.room, event)) {
        pause_for(PF2C_NOTICE_STACK_RAN_SHORT);
    } else if (--state.countdown <= 0) {
        sample(event);
    }
}

static void on_new_object(VALUE unused, rb_trace_arg_t *event) {
    if (pf2c_stack_room_around(event) != state.room) {
        count_if_room(event);
    } else if (--state.countdown <= 0) {
        sample(event);
    }
}

static rb_event_hook_func_t hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_new_object;
}

static void add_hook(void) {
    rb_add_event_hook2(hook(), RUBY_INTERNAL_EVENT_NEWOBJ, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
}

int64_t pf2c_allocations_made(void) {
    return (int64_t)rb_gc_stat(ID2SYM(rb_intern("total_allocated_objects")));
}

void pf2c_allocations_start(int64_t interval, bool retains) {
    pf2c_allocations_stop();
    state.interval = interval;
    state.log_of_miss = log1p(-1.0 / (double)interval);
    state.random = pf2c_random_id();
    state.retains = retains;
    state.seen_at_zero = pf2c_allocations_made();
    draw_gap();
    if (PF2C_RACTORS_ARE_A_HAZARD && pf2c_engine.has_ractors) {
        pause_for(PF2C_NOTICE_RACTORS_RAN);
    } else {
        add_hook();
    }
}

void pf2c_allocations_stop(void) {
    if (state.interval) rb_remove_event_hook(hook());
    state.interval = 0;
    state.is_paused = false;
}

bool pf2c_allocations_are_paused(void) {
    return state.is_paused;
}

void pf2c_allocations_review(void) {
    if (!state.interval) return;
    if (pf2c_hazardous_ractors_run()) {
        pause_for(PF2C_NOTICE_RACTORS_RAN);
    } else if (state.is_paused && !ruby_stack_check()) {
        pf2c_allocations_account_for_unseen();
        state.is_paused = false;
        add_hook();
    }
}

void pf2c_allocations_account_for_unseen(void) {
    bool misses_ractors = RUBY_API_VERSION_MAJOR < 4 && pf2c_engine.has_ractors;
    if (!state.interval || (!state.is_paused && !misses_ractors)) return;
    int64_t unseen = pf2c_allocations_made() - (state.seen_at_zero - state.countdown);
    if (unseen <= 0) return;
    state.seen_at_zero += unseen;
    pf2c_records_lose_amount(&(pf2c_amount){.source = PF2C_AMOUNT_OBJECTS, .count = unseen});
    pf2c_engine_notice(state.is_paused ? state.pause_cause : PF2C_NOTICE_UNSEEN_OBJECTS);
}
