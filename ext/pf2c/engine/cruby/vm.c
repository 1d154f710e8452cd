#include "engine/cruby/vm.h"

#include <errno.h>
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/ractor.h>
#include <ruby/thread.h>

#include "engine/cruby/calls.h"
#include "engine/cruby/heap.h"
#include "engine/cruby/internals.h"
#include "engine/cruby/mutexes.h"
#include "engine/cruby/stacks.h"
#include "engine/unwind/calibration.h"

/* Exported by every Ruby, but declared only from 4.0 on. */
extern int ruby_thread_has_gvl_p(void); // NOLINT(readability-redundant-declaration)

static pf2c_vm_callbacks engine;
static void (*thread_hook)(pf2c_thread_event, pf2c_object);
static rb_postponed_job_handle_t job = POSTPONED_JOB_HANDLE_INVALID;
static bool is_in_bare_job;                   /* one that holds no interrupts back */
static rb_ractor_local_key_t main_ractor_key; /* it has a value only there */

/* A walk of the heap calls this too, with a callback that may start a collection. It need not see what is pinned.
 * MMTk marks on threads of its own, and does not always say that it is collecting. */
static void mark_root(void *unused) {
    if (rb_during_gc() || !ruby_native_thread_p()) engine.mark();
}

static void compact_root(void *unused) {
    engine.compact();
}

static void free_root(void *unused) {
    engine.teardown();
}

static void run_job(void *unused) {
    /* Ruby leaves a stack overflow by a long jump, which must not find a lock held. The job is asked for again. */
    if (ruby_stack_check() || pf2c_vm_hides_caller()) return;
    int saved_errno = errno;
    engine.job();
    errno = saved_errno;
}

bool pf2c_vm_init(const pf2c_vm_callbacks *callbacks) {
    /* Without a write barrier, so that every collection marks it, and an incremental one again in its last step. */
    static const rb_data_type_t root_type = {
        .wrap_struct_name = "Pf2c root",
        .function = {.dmark = mark_root, .dfree = free_root, .dcompact = compact_root},
        .flags = RUBY_TYPED_FREE_IMMEDIATELY};
    engine = *callbacks;
    rb_gc_register_mark_object(rb_data_typed_object_wrap(0, &engine, &root_type));
    job = rb_postponed_job_preregister(0, run_job, NULL);
    main_ractor_key = rb_ractor_local_storage_ptr_newkey(NULL);
    rb_ractor_local_storage_ptr_set(main_ractor_key, &main_ractor_key);
    const char *mn_threads = getenv("RUBY_MN_THREADS");
    pf2c_vm.has_mn_threads = mn_threads && strtol(mn_threads, NULL, 10) > 0;
    /* A preview or a development build has the number of a release, but not yet its layout. */
    pf2c_vm.is_unknown = !PF2C_RUBY_LAYOUT_IS_KNOWN || ruby_patchlevel < 0 || !pf2c_internals_probe();
    pf2c_vm_heap_probe();
    pf2c_vm_probe_stacks();
    if (PF2C_USES_LAYOUT) pf2c_vm_probe_fibers();
    if (PF2C_USES_LAYOUT) pf2c_vm_probe_mutexes();
    if (PF2C_USES_LAYOUT) pf2c_vm_probe_calls();
    return job != POSTPONED_JOB_HANDLE_INVALID;
}

static VALUE calibrate_method(VALUE self) {
    pf2c_unwind_calibrate_callback(__builtin_return_address(0));
    return Qnil;
}

static VALUE calibrate_block(RB_BLOCK_CALL_FUNC_ARGLIST(element, unused)) {
    pf2c_unwind_calibrate_callback(__builtin_return_address(0));
    return Qnil;
}

void pf2c_vm_calibrate(const void *return_address) {
    if (pf2c_vm.can_unwind || !pf2c_unwind_is_available() || !pf2c_unwind_calibrate(return_address)) return;
    VALUE probe = rb_ary_new_from_args(1, Qnil);
    rb_define_singleton_method(probe, "calibrate", calibrate_method, 0);
    rb_funcallv(probe, rb_intern("calibrate"), 0, NULL);
    rb_block_call(probe, rb_intern("reverse_each"), 0, NULL, calibrate_block, Qnil);
    pf2c_vm.can_unwind = true;
}

void pf2c_vm_mark(pf2c_object object) {
    rb_gc_mark(object);
}

pf2c_object pf2c_vm_location(pf2c_object object) {
    return rb_gc_location(object);
}

bool pf2c_vm_is_collecting(void) {
    return rb_during_gc();
}

void pf2c_vm_trigger_job(void) {
    if (job != POSTPONED_JOB_HANDLE_INVALID) rb_postponed_job_trigger(job);
}

typedef struct {
    void (*work)(void *);
    void *argument;
} protected_call;

static VALUE call_protected(VALUE address) {
    const protected_call *call = (const protected_call *)address;
    call->work(call->argument);
    return Qnil;
}

bool pf2c_vm_protect(void (*work)(void *), void *argument) {
    int raised = 0;
    rb_protect(call_protected, (VALUE)(&(protected_call){work, argument}), &raised);
    if (raised) rb_set_errinfo(Qnil);
    return !raised;
}

static VALUE call(VALUE work) {
    ((void (*)(void))work)();
    return Qnil;
}

/* The VM swallows whatever a job raises, so the program's own Thread#raise and #kill are held back until it is over. */
bool pf2c_vm_run_in_job(void (*work)(void)) {
    if (!pf2c_vm_is_in_main_ractor(rb_thread_current())) return false;
    if (PF2C_USES_LAYOUT && !pf2c_internals_hold_interrupts(true)) return false;
    int raised = 0;
    is_in_bare_job = pf2c_vm.is_unknown;
    rb_protect(call, (VALUE)work, &raised);
    is_in_bare_job = false;
    if (PF2C_USES_LAYOUT) pf2c_internals_hold_interrupts(false);
    return true;
}

bool pf2c_vm_may_call_methods(void) {
    return !is_in_bare_job;
}

static void on_thread_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
    int saved_errno = errno;
    switch (event) {
    case RUBY_INTERNAL_THREAD_EVENT_STARTED: thread_hook(PF2C_THREAD_STARTED, data->thread); break;
    case RUBY_INTERNAL_THREAD_EVENT_READY: thread_hook(PF2C_THREAD_READY, data->thread); break;
    case RUBY_INTERNAL_THREAD_EVENT_RESUMED: thread_hook(PF2C_THREAD_RESUMED, data->thread); break;
    case RUBY_INTERNAL_THREAD_EVENT_SUSPENDED: thread_hook(PF2C_THREAD_SUSPENDED, data->thread); break;
    case RUBY_INTERNAL_THREAD_EVENT_EXITED: thread_hook(PF2C_THREAD_EXITED, data->thread); break;
    default: break;
    }
    errno = saved_errno;
}

void pf2c_vm_hook_threads(void (*hook)(pf2c_thread_event event, pf2c_object thread)) {
    if (thread_hook) return;
    thread_hook = hook;
    rb_internal_thread_add_event_hook(on_thread_event, RUBY_INTERNAL_THREAD_EVENT_MASK, NULL);
}

pf2c_object pf2c_vm_current_thread(void) {
    return rb_thread_current();
}

pf2c_object pf2c_vm_main_thread(void) {
    return rb_thread_main();
}

bool pf2c_vm_has_stack(pf2c_object thread) {
    VALUE top = 0;
    return PF2C_USES_LAYOUT ? pf2c_internals_has_stack(thread) : rb_profile_thread_frames(thread, 0, 1, &top, NULL) > 0;
}

size_t pf2c_vm_depth(pf2c_object thread) {
    return PF2C_USES_LAYOUT && !rb_during_gc() ? pf2c_internals_depth(thread) : 0;
}

bool pf2c_vm_is_in_main_ractor(pf2c_object thread) {
    if (PF2C_USES_LAYOUT) return pf2c_internals_ractor(thread) == 0;
    return ruby_native_thread_p() && rb_ractor_local_storage_ptr(main_ractor_key);
}

uintptr_t pf2c_vm_ractor_of(pf2c_object thread) {
    return PF2C_USES_LAYOUT ? pf2c_internals_ractor(thread) : 0;
}

bool pf2c_vm_is_in_blocking_region(void) {
    /* Where Ruby cannot be asked, the safe answer is yes. */
    return !(PF2C_RUBY_DECLARES_HAS_GVL || PF2C_USES_LAYOUT) || !ruby_thread_has_gvl_p();
}

pf2c_object pf2c_vm_fiber_storage(pf2c_object thread) {
    return PF2C_USES_LAYOUT ? pf2c_internals_thread_storage(thread) : Qundef;
}

pf2c_object pf2c_vm_storage_of(pf2c_vm_fiber fiber) {
    return PF2C_USES_LAYOUT ? pf2c_internals_fiber_storage(fiber) : Qundef;
}
