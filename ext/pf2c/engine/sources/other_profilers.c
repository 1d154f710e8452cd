/* Gives SIGPROF up as soon as another profiler is loaded. They take it without asking, and the background thread would
 * notice only after our ticks had reached their handlers. */
#include <ruby.h>

#include "engine/sampler/native_threads.h"
#include "engine/sampler/source.h"

static const char *const module_names[] = {"StackProf", "Vernier", "Pf2", "Rperf", "Datadog"};
static ID modules[PF2C_COUNT_OF(module_names)];

static void init(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(modules); at++) modules[at] = rb_intern(module_names[at]);
}

static void look(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(modules); at++) {
        if (rb_const_defined_at(rb_cObject, modules[at])) pf2c_native_threads_vacate_signal(SIGPROF);
    }
}

/* A gem's later files are compiled after its module is defined. Unlike most events, this one slows no code down. */
static void on_script_compiled(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    look();
}

static void stop(void) {
    rb_remove_event_hook(on_script_compiled);
}

static bool prepare(const pf2c_settings *settings, pf2c_error *error) {
    /* A forked child still has its parent's hook. */
    stop();
    rb_add_event_hook(on_script_compiled, RUBY_EVENT_SCRIPT_COMPILED, Qnil);
    return true;
}

/* Not in `prepare`: for a constant that is autoloaded Ruby expands the load path, which runs the program's code. */
static void refresh(bool wants_result) {
    look();
}

const pf2c_sample_source pf2c_other_profilers_source = {
    .init = init, .prepare = prepare, .refresh = refresh, .stop = stop};
