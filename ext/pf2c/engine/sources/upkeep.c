#include "engine/sources/upkeep.h"

#include <errno.h>

#include "engine/cruby/layout.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/sampler.h"
#include "engine/sources/counters.h"
#include "engine/sources/objects.h"

static rb_postponed_job_handle_t job = POSTPONED_JOB_HANDLE_INVALID;
static atomic_bool wants_jit_sizes;
static atomic_bool reads_jit_sizes;
static atomic_bool revives_hooks;

static void ignore_event(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
}

static VALUE read_jits(VALUE unused) {
    pf2c_levels_read_jits();
    return Qnil;
}

static VALUE review_allocations(VALUE unused) {
    pf2c_allocations_review();
    return Qnil;
}

/* The VM swallows whatever a job raises, so the program's own Thread#raise and #kill must wait until it is over. */
static void run_undisturbed(VALUE (*chore)(VALUE)) {
    VALUE thread = rb_thread_current();
    if (!pf2c_internals_hold_interrupts(thread)) return;
    int raised = 0;
    pf2c_own_calls_begin();
    rb_protect(chore, Qnil, &raised);
    pf2c_own_calls_end();
    pf2c_internals_release_interrupts(thread);
}

static void run(void *unused) {
    if (!pf2c_engine.active || !pf2c_internals_is_in_main_ractor(rb_thread_current())) return;
    int saved_errno = errno;
    if (atomic_exchange(&revives_hooks, false)) {
        rb_add_event_hook(ignore_event, RUBY_INTERNAL_EVENT_GC_START, Qnil);
        rb_remove_event_hook(ignore_event);
        run_undisturbed(review_allocations);
    }
    if (atomic_exchange(&reads_jit_sizes, false)) run_undisturbed(read_jits);
    errno = saved_errno;
}

void pf2c_upkeep_init(void) {
    job = rb_postponed_job_preregister(0, run, NULL);
}

static void request(atomic_bool *chore) {
    *chore = true;
    if (job != POSTPONED_JOB_HANDLE_INVALID) rb_postponed_job_trigger(job);
}

void pf2c_upkeep_revive_hooks(void) {
    request(&revives_hooks);
}

void pf2c_upkeep_want_jit_sizes(void) {
    wants_jit_sizes = pf2c_engine.yjit_is_on || pf2c_engine.zjit_is_on;
}

void pf2c_upkeep_on_waking(void) {
    if (atomic_load_explicit(&wants_jit_sizes, memory_order_relaxed) && atomic_exchange(&wants_jit_sizes, false))
        request(&reads_jit_sizes);
}
