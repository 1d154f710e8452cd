#include "engine/sources/gc.h"

#include <ruby.h>

#include "engine/cruby/heap.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/records.h"
#include "engine/sources/gc_hook.h"

/* The pause that starts a collection always gets a marker. The hundreds of steps that follow are sampled like the rest,
 * but only the longer ones get one. */
static const int64_t SHORTEST_MARKER = 200 * PF2C_MICROSECOND;

extern const pf2c_sample_source pf2c_gc_source;

static VALUE state_key;
static VALUE marking_state;

/* One collection runs at a time. */
static pf2c_record_kind pause_kind;
static const char *cause;   /* of the latest collection, or NULL */
static size_t seen_marking; /* the number of the collection, while it marks in a pause that the hook sees */
static atomic_bool needs_revival;

static void enter_pause(pf2c_native_thread *native) {
    native->state.in_gc = true;
    native->state.gc_start = pf2c_clock_now();
}

static void exit_pause(pf2c_native_thread *native) {
    pf2c_event event = {.thread = native->thread, .end = pf2c_clock_now()};
    if (event.thread->sampling.has_deferred) {
        pf2c_records_take_stack(&event, (pf2c_walk){.ends_gc = true}, NULL);
        pf2c_sampler_count_cost(native->state.sampler, event.end);
    }
    event.weight.wall = native->state.in_gc ? event.end - native->state.gc_start : 0;
    native->state.in_gc = false;
    bool is_step = pause_kind == PF2C_RECORD_GC_MARK || pause_kind == PF2C_RECORD_GC_SWEEP;
    pf2c_counted beginning = {.kind = cause};
    if (!is_step && cause) event.counted = &beginning;
    if (!is_step || event.weight.wall >= SHORTEST_MARKER) pf2c_records_push(pause_kind, &event, NULL);
}

static void on_own_thread(void (*step)(pf2c_native_thread *)) {
    pf2c_native_thread *native = pf2c_gvl_hooks_enter();
    if (!native) return;
    step(native);
    pf2c_gvl_hooks_leave(native);
}

static void set_phase(bool is_marking) {
    pf2c_vm.gc_is_marking = is_marking;
    seen_marking = is_marking ? rb_gc_count() : 0;
}

static void on_gc(pf2c_gc_event event) {
    if (event == PF2C_GC_EXIT) seen_marking = 0;
    /* Another collector, such as MMTk, raises if it is asked for its phase. */
    if ((!pf2c_is_sampling && !pf2c_live_threads_are_on) || !pf2c_vm_heap_shows_phases()) return;
    switch (event) {
    case PF2C_GC_ENTER:
        /* The VM is asked each time, since the collection may have begun before the hook, or in another Ractor. */
        set_phase(rb_gc_latest_gc_info(state_key) == marking_state);
        pause_kind = pf2c_vm.gc_is_marking ? PF2C_RECORD_GC_MARK : PF2C_RECORD_GC_SWEEP;
        on_own_thread(enter_pause);
        break;
    case PF2C_GC_START:
        pause_kind = pf2c_vm_heap_is_in_major_collection() ? PF2C_RECORD_MAJOR_GC : PF2C_RECORD_MINOR_GC;
        cause = pf2c_vm_heap_collection_cause();
        set_phase(true);
        break;
    case PF2C_GC_END_MARK: set_phase(false); break;
    case PF2C_GC_END_SWEEP: break;
    case PF2C_GC_EXIT: on_own_thread(exit_pause); break;
    }
}

bool pf2c_gc_hook_sees_marking(void) {
    return seen_marking == rb_gc_count();
}

/* A collection that the hook does not see is in another Ractor, or means that freeing one has turned the hook off. */
static void mark(void) {
    if (!pf2c_is_sampling || !pf2c_vm.has_ractors || pf2c_gc_hook_sees_marking()) return;
    needs_revival = true;
    pf2c_sources_request_refresh();
}

static void init(void) {
    state_key = ID2SYM(rb_intern("state"));
    marking_state = ID2SYM(rb_intern("marking"));
}

static bool prepare(const pf2c_settings *settings, pf2c_error *error) {
    pf2c_gc_hook_listen(&pf2c_gc_source, true);
    return true;
}

static void refresh(bool wants_result) {
    if (atomic_exchange(&needs_revival, false)) pf2c_gc_hook_revive();
}

static void stop(void) {
    pf2c_gc_hook_listen(&pf2c_gc_source, false);
}

const pf2c_sample_source pf2c_gc_source = {
    .init = init, .prepare = prepare, .refresh = refresh, .stop = stop, .mark = mark, .on_gc = on_gc};
