#include "engine/sources/object_hook.h"

#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/ractor.h>

#include "engine/cruby/versions.h"
#include "engine/os/own_calls.h"

/* The VM runs the hook under its lock, deeper than anything else in a recursion, and hangs if the machine stack
 * overflows there. So the room is checked for each new 8 kB of stack: half of the margin by which the VM warns. */
enum { STACK_STEP_BITS = 13 };
enum { TIMED_ROUNDS = 4, TIMED_OBJECTS = 32 };

static const char STACK_RAN_SHORT[] = "A stack was about to overflow, so objects were not sampled until the next "
                                      "collection; their number is under [lost].";
static const char RACTORS_RAN[] = "Ruby 3.4 cannot sample objects safely while other Ractors run; the number of those "
                                  "made meanwhile is under [lost].";

/* Where the hook runs in several Ractors, the VM holds its lock around it. */
pf2c_object_hook_status pf2c_object_hook;
static int64_t due[PF2C_MAX_SOURCES]; /* by source: the value of `seen` that it waits for */
static int64_t next_due;
static uint32_t listeners; /* a bit for each source */
static uintptr_t checked_stack;
static bool is_in;

static void on_new_object(VALUE unused, rb_trace_arg_t *event);

static rb_event_hook_func_t as_hook(void (*function)(VALUE, rb_trace_arg_t *)) {
    return (rb_event_hook_func_t)(void (*)(void))function;
}

static void add_hook(void (*function)(VALUE, rb_trace_arg_t *)) {
    rb_add_event_hook2(as_hook(function), RUBY_INTERNAL_EVENT_NEWOBJ, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
}

static void put_in_or_out(void) {
    bool is_wanted = listeners && !pf2c_object_hook.is_paused;
    if (is_wanted == is_in) return;
    is_in = is_wanted;
    rb_remove_event_hook(as_hook(on_new_object));
    if (is_wanted) add_hook(on_new_object);
}

/* NULL resumes it. */
static void pause_for(const char *notice) {
    pf2c_object_hook.changes += pf2c_object_hook.is_paused != (notice != NULL);
    pf2c_object_hook.is_paused = notice != NULL;
    if (notice) pf2c_object_hook.notice = notice;
    put_in_or_out();
}

static void schedule(uint32_t source, int64_t gap) {
    listeners = gap ? listeners | 1U << source : listeners & ~(1U << source);
    due[source] = pf2c_object_hook.seen + gap;
    next_due = INT64_MAX;
    for (uint32_t left = listeners; left; left &= left - 1) {
        if (due[__builtin_ctz(left)] < next_due) next_due = due[__builtin_ctz(left)];
    }
    put_in_or_out();
}

static bool is_hazardous_ractor(VALUE object) {
    return PF2C_RUBY_OBJECT_HOOK_RACES_RACTORS && RB_BUILTIN_TYPE(object) == RUBY_T_DATA && RBASIC(object)->klass &&
           rb_class_inherited_p(RBASIC(object)->klass, rb_cRactor) == Qtrue;
}

/* The event lies on the stack, so its address tells how deep that is. */
static uintptr_t stack_step(const rb_trace_arg_t *event) {
    return (uintptr_t)event >> STACK_STEP_BITS;
}

__attribute__((noinline)) static void look_at(rb_trace_arg_t *event) {
    if (stack_step(event) != checked_stack && ruby_stack_check()) return pause_for(STACK_RAN_SHORT);
    checked_stack = stack_step(event);
    VALUE object = rb_tracearg_object(event);
    if (is_hazardous_ractor(object)) return pause_for(RACTORS_RAN);
    for (uint32_t left = listeners; left; left &= left - 1) {
        uint32_t source = (uint32_t)__builtin_ctz(left);
        if (due[source] <= pf2c_object_hook.seen) schedule(source, pf2c_sources[source]->on_object(object));
    }
}

/* An unknown Ruby does not tell when a Ractor starts, so there each object is looked at. */
static bool looks_for_ractors(void) {
    return PF2C_RUBY_OBJECT_HOOK_RACES_RACTORS && pf2c_vm.is_unknown;
}

static void on_new_object(VALUE unused, rb_trace_arg_t *event) {
    if (pf2c_vm_hides_caller()) return;
    if (++pf2c_object_hook.seen >= next_due || stack_step(event) != checked_stack || looks_for_ractors())
        look_at(event);
}

bool pf2c_object_hook_may_come_and_go(void) {
    return !pf2c_object_hook.is_paused && !looks_for_ractors();
}

void pf2c_object_hook_listen(const pf2c_sample_source *source, int64_t gap) {
    schedule(pf2c_sources_index(source), gap);
}

static bool other_ractors_may_run(void) {
    if (!pf2c_vm_may_call_methods()) return pf2c_object_hook.is_paused && pf2c_object_hook.notice == RACTORS_RAN;
    return rb_funcallv(rb_cRactor, rb_intern("count"), 0, NULL) != RB_INT2FIX(1);
}

void pf2c_object_hook_review(void) {
    if (PF2C_RUBY_OBJECT_HOOK_RACES_RACTORS && other_ractors_may_run()) {
        pause_for(RACTORS_RAN);
    } else if (pf2c_object_hook.is_paused && !ruby_stack_check()) {
        pause_for(NULL);
    }
}

void pf2c_object_hook_check(void) {
    if (!is_in) return;
    int64_t seen = pf2c_object_hook.seen;
    pf2c_own_calls_begin();
    rb_ary_hidden_new(0);
    pf2c_own_calls_end();
    if (pf2c_object_hook.seen != seen) return;
    pf2c_object_hook.changes++;
    is_in = false;
    put_in_or_out();
}

static void do_nothing(VALUE unused, rb_trace_arg_t *event) {
}

/* The quickest of a few rounds, since a collection may fall into one. */
static int64_t time_objects(void) {
    int64_t least = INT64_MAX;
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        int64_t start = pf2c_clock_now();
        for (int count = 0; count < TIMED_OBJECTS; count++) rb_ary_hidden_new(0);
        int64_t time = pf2c_clock_now() - start;
        if (time < least) least = time;
    }
    return least;
}

double pf2c_object_hook_measure(void) {
    static double cost;
    if (cost > 0 || listeners || pf2c_object_hook.is_paused || pf2c_vm.has_ractors) return cost;
    pf2c_own_calls_begin();
    int64_t plain = time_objects();
    add_hook(do_nothing);
    int64_t hooked = time_objects();
    rb_remove_event_hook(as_hook(do_nothing));
    pf2c_own_calls_end();
    if (hooked > plain) cost = (double)(hooked - plain) / TIMED_OBJECTS;
    return cost;
}

static void refresh(bool wants_result) {
    pf2c_object_hook_review();
}

/* Each collection is a chance to resume. */
static void mark(void) {
    if (pf2c_is_sampling && listeners && pf2c_object_hook.is_paused) pf2c_sources_request_refresh();
}

static void on_thread(pf2c_thread_event event, pf2c_object thread) {
    if (!PF2C_RUBY_OBJECT_HOOK_RACES_RACTORS || event != PF2C_THREAD_STARTED || !pf2c_is_sampling) return;
    bool starts_ractor = !pf2c_vm_is_in_main_ractor(thread) && pf2c_vm_is_in_main_ractor(rb_thread_current());
    if (starts_ractor) pf2c_sources_request_refresh();
}

const pf2c_sample_source pf2c_object_hook_source = {.refresh = refresh, .mark = mark, .on_thread = on_thread};
