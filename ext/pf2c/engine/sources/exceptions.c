/* Samples exceptions as they are raised, by class and stack. It never reads a message, and keeps no exception.
 *
 * The VM fires RUBY_EVENT_RAISE from C, so a hook on it leaves compiled code alone. One on RUBY_EVENT_RESCUE would have
 * all of that thrown away (update_global_event_hook in vm_trace.c). The hook runs only in the main Ractor, whose GVL
 * guards the state here. */
#include <ruby.h>
#include <ruby/debug.h>

#include "core/base/random.h"
#include "core/profile/metrics.h"
#include "engine/cruby/object_kinds.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/source.h"

/* Raises are cut into runs, and one of each run is picked at random to stand for all of it. So each has the same chance
 * to be counted, whatever the program's rhythm. In each second, a run is one longer for every so many raises that came
 * before it: the first are all recorded, and a million take 350 samples. */
enum { RAISES_PER_STEP = 32 };

extern const pf2c_sample_source pf2c_exceptions_source;

static struct {
    uint64_t random;
    int64_t second_ends;
    int64_t raised;   /* in this second, as are the next two */
    int64_t run_ends; /* the number of the run's last raise */
    int64_t picked;
    int64_t run_length;
} state;

static const char *const *metrics(const pf2c_settings *settings) {
    static const char *const names[] = {PF2C_METRIC_EXCEPTIONS, NULL};
    return settings->exceptions ? names : NULL;
}

/* How many raises this one stands for; mostly none in a storm. */
static int64_t draw_weight(void) {
    int64_t now = pf2c_clock_now();
    if (now >= state.second_ends) {
        state.second_ends = now + PF2C_SECOND;
        state.raised = state.run_ends = 0;
    }
    if (state.raised == state.run_ends) {
        state.run_length = 1 + state.raised / RAISES_PER_STEP;
        state.run_ends += state.run_length;
        state.picked = state.run_ends - pf2c_random_below(&state.random, state.run_length);
    }
    return ++state.raised == state.picked ? state.run_length : 0;
}

static void on_raise(VALUE unused, rb_trace_arg_t *event) {
    if (!pf2c_counted_is_open() || pf2c_own_calls_are_under_way() || pf2c_vm_hides_caller()) return;
    int64_t weight = draw_weight();
    if (weight == 0) return;
    /* Within the hook, $! is still what an enclosing `rescue` has caught. To pass that on is no new exception. */
    VALUE exception = rb_tracearg_raised_exception(event);
    if (RB_SPECIAL_CONST_P(exception) || exception == rb_gv_get("$!")) return;

    pf2c_counted counted = {.counts = {.source = pf2c_sources_index(&pf2c_exceptions_source), .count = weight}};
    /* A walk could overflow a machine stack that is nearly full. */
    if (ruby_stack_check()) return pf2c_counted_lose(&counted.counts);
    counted.subject = pf2c_object_kinds_name(pf2c_object_kinds_of(exception), &counted.kind);
    pf2c_counted_record(&counted, NULL);
}

static rb_event_hook_func_t hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_raise;
}

static void stop(void) {
    rb_remove_event_hook(hook());
}

static void start(pf2c_sampler *sampler) {
    /* A forked child still has its parent's hook. */
    stop();
    if (!sampler->settings.exceptions) return;
    state.random = pf2c_random_id();
    state.second_ends = 0;
    rb_add_event_hook2(hook(), RUBY_EVENT_RAISE, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
}

const pf2c_sample_source pf2c_exceptions_source = {.metrics = metrics, .start = start, .stop = stop};
