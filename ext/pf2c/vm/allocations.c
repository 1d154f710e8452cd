#include "vm/allocations.h"

#include <math.h>
#include <ruby/version.h>

#include "base/random.h"
#include "vm/amounts.h"
#include "vm/heap_internals.h"
#include "vm/object_kinds.h"
#include "vm/records.h"
#include "vm/retention.h"

/* Where the hook runs in several Ractors, the VM holds its lock around it. */
static struct {
    int64_t countdown;
    int64_t interval; /* zero when stopped */
    double log_of_miss;
    uint64_t random;
    bool retains;
    bool ignores;
    int64_t seen_at_zero; /* the VM's count of objects, once the countdown ends, if the hook sees them all */
} state;

static void draw_gap(void) {
    double uniform = (double)((pf2c_random_next(&state.random) >> 11) + 1) * 0x1p-53;
    state.countdown = state.interval == 1 ? 1 : 1 + (int64_t)(log(uniform) / state.log_of_miss);
    state.seen_at_zero += state.countdown;
}

__attribute__((noinline)) static void sample(rb_trace_arg_t *event) {
    /* A child that is not followed should not pay for its parent's recording. */
    if (!pf2c_engine.active) pf2c_allocations_stop();
    if (!state.interval) return;
    draw_gap();
    if (state.ignores) return;

    VALUE object = rb_tracearg_object(event);
    pf2c_counted counted = {.amount = {.source = PF2C_AMOUNT_OBJECTS,
                                       .count = state.interval,
                                       .bytes = state.interval * pf2c_heap_internals_slot_size(object)}};
    counted.subject = pf2c_object_kinds_name(pf2c_object_kinds_of(object), &counted.kind);
    if (state.retains && pf2c_retention_has_room()) counted.amount.allocation = pf2c_amounts_new_allocation();
    if (pf2c_amounts_record(&counted, NULL) && counted.amount.allocation)
        pf2c_retention_watch(object, counted.amount.allocation);
}

static void on_new_object(VALUE unused, rb_trace_arg_t *event) {
    if (--state.countdown <= 0) sample(event);
}

static rb_event_hook_func_t hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_new_object;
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
    state.ignores = false;
    state.seen_at_zero = pf2c_allocations_made();
    draw_gap();
    rb_add_event_hook2(hook(), RUBY_INTERNAL_EVENT_NEWOBJ, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
}

void pf2c_allocations_stop(void) {
    if (state.interval) rb_remove_event_hook(hook());
    state.interval = 0;
}

void pf2c_allocations_ignore(bool ignores) {
    state.ignores = ignores;
}

void pf2c_allocations_account_for_unseen(void) {
    if (RUBY_API_VERSION_MAJOR >= 4 || !state.interval || !pf2c_engine.has_ractors) return;
    int64_t unseen = pf2c_allocations_made() - (state.seen_at_zero - state.countdown);
    if (unseen <= 0) return;
    state.seen_at_zero += unseen;
    pf2c_records_lose_amount(&(pf2c_amount){.source = PF2C_AMOUNT_OBJECTS, .count = unseen});
    pf2c_engine_notice(PF2C_NOTICE_UNSEEN_OBJECTS);
}
