#include "engine/sources/gc.h"

#include <errno.h>

#include "core/base/clock.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"
#include "engine/sources/counters.h"
#include "engine/sources/retention.h"

/* The pause that starts a collection always gets a marker. The hundreds of steps that follow are sampled like the rest,
 * but only the longer ones get one. */
static const int64_t SHORTEST_MARKER = 200 * PF2C_MICROSECOND;

/* One collection runs at a time. */
static pf2c_record_kind pause_kind;
static VALUE major_by_key;
static VALUE state_key;
static VALUE marking_state;
static size_t seen_marking; /* the number of the collection, while it marks in a pause that the hooks see */

static void enter_pause(pf2c_carrier *carrier) {
    carrier->state.in_gc = true;
    carrier->state.gc_start = pf2c_clock_now();
}

static void exit_pause(pf2c_carrier *carrier) {
    pf2c_event event = {.thread = carrier->thread, .end = pf2c_clock_now()};
    if (event.thread->sampling.has_deferred) {
        pf2c_records_take_stack(&event, (pf2c_walk){.ends_gc = true}, NULL);
        pf2c_engine_count_cost(event.end);
    }
    event.weight.wall = carrier->state.in_gc ? event.end - carrier->state.gc_start : 0;
    carrier->state.in_gc = false;
    bool is_step = pause_kind == PF2C_RECORD_GC_MARK || pause_kind == PF2C_RECORD_GC_SWEEP;
    if (!is_step || event.weight.wall >= SHORTEST_MARKER) pf2c_records_push(pause_kind, &event);
}

static void on_own_carrier(void (*step)(pf2c_carrier *)) {
    int saved_errno = errno;
    pf2c_carrier *carrier = pf2c_gvl_hooks_enter();
    if (carrier) {
        step(carrier);
        pf2c_gvl_hooks_leave(carrier);
    }
    errno = saved_errno;
}

static void on_gc_event(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    switch (event) {
    case RUBY_INTERNAL_EVENT_GC_ENTER:
        /* Asked each time: a collection may have begun before the hooks, or in another Ractor. */
        pf2c_engine.gc_is_marking = rb_gc_latest_gc_info(state_key) == marking_state;
        pause_kind = pf2c_engine.gc_is_marking ? PF2C_RECORD_GC_MARK : PF2C_RECORD_GC_SWEEP;
        seen_marking = pf2c_engine.gc_is_marking ? rb_gc_count() : 0;
        on_own_carrier(enter_pause);
        break;
    case RUBY_INTERNAL_EVENT_GC_START:
        pause_kind = NIL_P(rb_gc_latest_gc_info(major_by_key)) ? PF2C_RECORD_MINOR_GC : PF2C_RECORD_MAJOR_GC;
        pf2c_engine.gc_is_marking = true;
        seen_marking = rb_gc_count();
        break;
    case RUBY_INTERNAL_EVENT_GC_END_MARK:
        pf2c_engine.gc_is_marking = false;
        seen_marking = 0;
        pf2c_retention_end_marking();
        break;
    case RUBY_INTERNAL_EVENT_GC_END_SWEEP: pf2c_levels_read_heap(); break;
    case RUBY_INTERNAL_EVENT_GC_EXIT:
        seen_marking = 0;
        on_own_carrier(exit_pause);
        break;
    default: break;
    }
}

void pf2c_gc_hooks_install(void) {
    major_by_key = ID2SYM(rb_intern("major_by"));
    state_key = ID2SYM(rb_intern("state"));
    marking_state = ID2SYM(rb_intern("marking"));
    /* The first call allocates, which a hook must not. */
    rb_gc_latest_gc_info(state_key);
    pf2c_levels_read_heap();
    /* A forked child still has its parent's. */
    pf2c_gc_hooks_remove();
    rb_add_event_hook(on_gc_event,
                      RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_START | RUBY_INTERNAL_EVENT_GC_END_MARK |
                          RUBY_INTERNAL_EVENT_GC_END_SWEEP | RUBY_INTERNAL_EVENT_GC_EXIT,
                      Qnil);
}

bool pf2c_gc_hooks_see_marking(void) {
    return seen_marking == rb_gc_count();
}

void pf2c_gc_hooks_remove(void) {
    rb_remove_event_hook(on_gc_event);
}
