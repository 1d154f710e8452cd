/* Pf2c::Native::Sampler: starts and stops the engine. It holds the running recording's Ruby object, so that the two
 * change in one step. */
#include <ruby.h>
#include <ruby/thread.h>

#include "binding/binding.h"
#include "binding/bytes_object.h"
#include "binding/spool_object.h"
#include "core/base/clock.h"
#include "engine/adoption.h"
#include "engine/cruby/first_ractor.h"
#include "engine/cruby/names.h"
#include "engine/cruby/vm.h"
#include "engine/engine.h"
#include "engine/guest.h"
#include "engine/live/live_threads.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sources/fibers.h"
#include "engine/sources/objects.h"

enum { OTHER_TEXTS = 3 };

static VALUE current_recording = Qnil;
static VALUE current_spool = Qnil;

VALUE pf2c_binding_setting(VALUE settings, const char *name) {
    return rb_hash_fetch(settings, ID2SYM(rb_intern(name)));
}

static const char *text_of(VALUE string) {
    Check_Type(string, T_STRING);
    return StringValueCStr(string);
}

/* Starting may set off a compaction. That does not move the strings that a temporary buffer points to. */
static const char *pinned_text_of(VALUE string, VALUE **next_pin) {
    *(*next_pin)++ = string;
    return text_of(string);
}

static void read_bool(bool *setting, VALUE value) {
    *setting = RTEST(value);
}

static void read_double(double *setting, VALUE value) {
    *setting = NUM2DBL(value);
}

static void read_int64_t(int64_t *setting, VALUE value) {
    *setting = NUM2LL(value);
}

#define READ_OPTION(type, name) read_##type(&settings.name, rb_funcall(options, rb_intern(#name), 0));

pf2c_settings pf2c_binding_settings(VALUE given) {
    pf2c_settings settings = {.records_wall = RTEST(pf2c_binding_setting(given, "wall")),
                              .is_portable = RTEST(pf2c_binding_setting(given, "portable")),
                              .only_listed = RTEST(pf2c_binding_setting(given, "only_listed"))};
    VALUE options = pf2c_binding_setting(given, "options");
    PF2C_ENGINE_OPTIONS(READ_OPTION)
    return settings;
}

static pf2c_process_facts read_facts(VALUE given, VALUE **next_pin) {
    if (RTEST(pf2c_binding_setting(given, "ractors"))) pf2c_vm.has_ractors = true;
    pf2c_first_ractor_watch();
    return (pf2c_process_facts){pf2c_vm_main_thread(), NUM2SIZET(pf2c_binding_setting(given, "vm_stack_bytes")),
                                pinned_text_of(pf2c_binding_setting(given, "program"), next_pin),
                                pinned_text_of(pf2c_binding_setting(given, "ruby"), next_pin),
                                pinned_text_of(pf2c_binding_setting(given, "stdlib_directory"), next_pin)};
}

static VALUE sampler_admit_guests(VALUE self, VALUE given, VALUE program_in_full) {
    VALUE pins[OTHER_TEXTS], *next_pin = pins;
    pf2c_process_facts facts = read_facts(given, &next_pin);
    const char *full = text_of(program_in_full);
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_guest_admit(&facts, full);
    pf2c_unlock(PF2C_LOCK_ENGINE);
    RB_GC_GUARD(given);
    RB_GC_GUARD(program_in_full);
    return Qnil;
}

static VALUE sampler_bar_guests(VALUE self) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_guest_bar();
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return Qnil;
}

static VALUE sampler_start(VALUE self, VALUE recording, VALUE spool, VALUE given) {
    VALUE labels = rb_convert_type(pf2c_binding_setting(given, "labels"), T_ARRAY, "Array", "to_ary");
    VALUE holder = 0, pins = 0;
    VALUE *next_pin = rb_alloc_tmp_buffer2(&pins, RARRAY_LEN(labels) + OTHER_TEXTS, sizeof(VALUE));
    const char **label_texts = ALLOCV_N(const char *, holder, RARRAY_LEN(labels));
    for (long at = 0; at < RARRAY_LEN(labels); at++)
        label_texts[at] = pinned_text_of(RARRAY_AREF(labels, at), &next_pin);
    pf2c_engine_request request = {
        .settings = pf2c_binding_settings(given),
        .spool = &pf2c_binding_spool(spool)->spool,
        .truncates = RTEST(pf2c_binding_setting(given, "truncate")),
        .gzip = RTEST(pf2c_binding_setting(given, "gzip")),
        .process = read_facts(given, &next_pin),
        .labels = label_texts,
        .label_count = (size_t)RARRAY_LEN(labels) / 2,
        .asked = RTEST(pf2c_binding_setting(given, "toggled")) ? PF2C_BY_TOGGLE : PF2C_BY_PROGRAM,
    };
    pf2c_error error;
    bool started = pf2c_engine_start(&request, &error);
    ALLOCV_END(holder);
    ALLOCV_END(pins);
    if (!started) pf2c_binding_raise(&error);
    pf2c_binding_spool(spool)->is_lent = true;
    current_recording = recording;
    current_spool = spool;
    return Qnil;
}

static VALUE sampler_name_thread(VALUE self, VALUE thread, VALUE name) {
    VALUE text = RB_TYPE_P(name, T_STRING) ? pf2c_vm_utf8_string(name) : rb_str_new(NULL, 0);
    pf2c_threads_rename(thread, RSTRING_PTR(text), (size_t)RSTRING_LEN(text));
    pf2c_live_threads_rename(thread, RSTRING_PTR(text), (size_t)RSTRING_LEN(text));
    RB_GC_GUARD(text);
    return Qnil;
}

static VALUE sampler_adopt(VALUE self, VALUE thread, VALUE tid, VALUE is_ready) {
    if (!rb_obj_is_kind_of(thread, rb_cThread)) rb_raise(rb_eTypeError, "not a Thread");
    pf2c_adopt_thread(thread, NIL_P(tid) ? 0 : NUM2INT(tid), RTEST(is_ready));
    pf2c_gvl_hooks_set_labels(thread, pf2c_fiber_labels_of(thread));
    return pf2c_fibers_adopt_thread(thread) ? Qtrue : Qfalse;
}

static VALUE sampler_keep_listed(VALUE self, VALUE thread, VALUE tid, VALUE is_ready) {
    if (!rb_obj_is_kind_of(thread, rb_cThread)) rb_raise(rb_eTypeError, "not a Thread");
    pf2c_gvl_hooks_install();
    pf2c_live_threads_add(thread, NIL_P(tid) ? 0 : NUM2INT(tid), RTEST(is_ready));
    pf2c_live_threads_set_labels(thread, pf2c_fiber_labels_of(thread));
    return pf2c_fibers_adopt_thread(thread) ? Qtrue : Qfalse;
}

static VALUE sampler_adopt_fiber(VALUE self, VALUE fiber) {
    if (!RTEST(rb_obj_is_fiber(fiber))) rb_raise(rb_eTypeError, "not a Fiber");
    pf2c_fibers_adopt(fiber);
    return Qnil;
}

static VALUE sampler_expect_scheduler(VALUE self) {
    pf2c_fibers_expect_scheduler();
    return Qnil;
}

static VALUE sampler_begin_counting(VALUE self) {
    pf2c_engine_begin_counting();
    return Qnil;
}

static VALUE sampler_end_counting(VALUE self) {
    pf2c_engine_end_counting();
    return Qnil;
}

static VALUE sampler_refresh(VALUE self) {
    pf2c_engine_refresh();
    return Qnil;
}

/* In the child of a fork this is still the parent's recording, though the engine has stopped. */
static VALUE sampler_recording(VALUE self) {
    return current_recording;
}

static VALUE sampler_running(VALUE self) {
    return pf2c_engine_is_running() ? Qtrue : Qfalse;
}

static VALUE sampler_sampling(VALUE self) {
    return pf2c_is_sampling ? Qtrue : Qfalse;
}

static void check_running(void) {
    pf2c_error error;
    if (!pf2c_engine_is_running() && !pf2c_error_set(&error, "the profiler is not running")) pf2c_binding_raise(&error);
}

/* The file is read second: a chunk that is written in between is in both, and counts once. */
static VALUE sampler_snapshot(VALUE self) {
    check_running();
    pf2c_buffer buffer = {0};
    pf2c_engine_snapshot(&buffer);
    VALUE unwritten = pf2c_binding_take_bytes(&buffer);
    return pf2c_binding_append_bytes(pf2c_binding_read_spool(current_spool), unwritten);
}

/* An id, or nil if the chunks cannot be kept. */
static VALUE sampler_open_window(VALUE self) {
    uint64_t id = pf2c_engine_is_running() ? pf2c_engine_open_window() : 0;
    return id ? ULL2NUM(id) : Qnil;
}

/* The chunks, or nil if they were too many, or the engine has stopped since. */
static VALUE sampler_close_window(VALUE self, VALUE id) {
    pf2c_buffer chunks = {0};
    if (pf2c_engine_is_running() && pf2c_engine_close_window(NUM2ULL(id), &chunks))
        return pf2c_binding_take_bytes(&chunks);
    pf2c_buffer_free(&chunks);
    return Qnil;
}

static VALUE sampler_sample_every_unit(VALUE self, VALUE is_wanted) {
    pf2c_objects_sample_every_unit(RTEST(is_wanted));
    return Qnil;
}

/* The disk has 20 s to answer, or one if the program has been interrupted. */
static const int64_t DISK_ROUND = 100 * PF2C_MILLISECOND;
enum { DISK_ROUNDS = 200, DISK_ROUNDS_IF_INTERRUPTED = 10 };

static void *await_a_round(void *engine) {
    pf2c_engine_await(engine, DISK_ROUND);
    return NULL;
}

/* Runs the trap handlers. The caller has put other interrupts off. */
static VALUE is_interrupted(VALUE unused) {
    rb_thread_check_ints();
    return rb_funcall(rb_cThread, rb_intern("pending_interrupt?"), 0);
}

/* Gives what rb_protect caught from a trap handler. */
static int await_without_gvl(pf2c_engine *engine) {
    int jump = 0;
    for (int round = 1; round <= DISK_ROUNDS; round++) {
        /* This form never raises; with an interrupt pending it does not call the function. */
        int64_t deadline = pf2c_clock_now() + DISK_ROUND;
        rb_nogvl(await_a_round, engine, NULL, NULL, RB_NOGVL_INTR_FAIL);
        int64_t left = deadline - pf2c_clock_now();
        if (pf2c_engine_await(engine, left > 0 ? left : 0)) break;
        if (round >= DISK_ROUNDS_IF_INTERRUPTED && (RTEST(rb_protect(is_interrupted, Qnil, &jump)) || jump)) break;
    }
    return jump;
}

/* Returns the recording, the chunks that did not reach its file, why or nil, and whether the disk answers. */
static VALUE sampler_stop(VALUE self, VALUE keeps_gvl) {
    check_running();
    VALUE recording = current_recording;
    VALUE spool = current_spool;
    current_recording = current_spool = Qnil;
    pf2c_engine *engine = pf2c_engine_stop();
    if (RTEST(keeps_gvl)) pf2c_engine_await(engine, DISK_ROUNDS * DISK_ROUND);
    int jump = RTEST(keeps_gvl) ? 0 : await_without_gvl(engine);

    pf2c_buffer chunks = {0};
    pf2c_error error;
    bool has_ended = pf2c_lifecycle_finish(engine, &chunks, &error);
    pf2c_binding_spool(spool)->is_lent = !has_ended;
    VALUE unwritten = pf2c_binding_take_bytes(&chunks);
    if (jump) rb_jump_tag(jump);
    VALUE failure = error.message[0] ? rb_utf8_str_new_cstr(error.message) : Qnil;
    return rb_ary_new_from_args(4, recording, unwritten, failure, has_ended ? Qtrue : Qfalse);
}

/* In the child of a fork: gives the spool back to its object. */
static VALUE sampler_disown(VALUE self) {
    if (pf2c_engine_is_running() || NIL_P(current_spool)) return Qnil;
    VALUE recording = current_recording;
    pf2c_binding_spool(current_spool)->is_lent = false;
    current_recording = current_spool = Qnil;
    return recording;
}

static VALUE sampler_notice(VALUE self, VALUE notice) {
    pf2c_sampler_add_notice(text_of(notice));
    return Qnil;
}

static VALUE sampler_vacate_signal(VALUE self, VALUE number) {
    pf2c_native_threads_vacate_signal(NUM2INT(number));
    return Qnil;
}

static VALUE sampler_calibrate(VALUE self) {
    pf2c_vm_calibrate(__builtin_return_address(0));
    return Qnil;
}

static VALUE sampler_note_jits(VALUE self, VALUE yjit, VALUE zjit) {
    pf2c_vm.yjit_is_on = RTEST(yjit);
    pf2c_vm.zjit_is_on = RTEST(zjit);
    return Qnil;
}

void pf2c_binding_define_sampler(VALUE native) {
    rb_global_variable(&current_recording);
    rb_global_variable(&current_spool);
    pf2c_engine_init();
    rb_define_const(native, "KNOWS_RUBY", pf2c_vm.is_unknown ? Qfalse : Qtrue);

    VALUE sampler = rb_define_module_under(native, "Sampler");
    rb_define_singleton_method(sampler, "calibrate", sampler_calibrate, 0);
    rb_define_singleton_method(sampler, "start", sampler_start, 3);
    rb_define_singleton_method(sampler, "adopt", sampler_adopt, 3);
    rb_define_singleton_method(sampler, "admit_guests", sampler_admit_guests, 2);
    rb_define_singleton_method(sampler, "bar_guests", sampler_bar_guests, 0);
    rb_define_singleton_method(sampler, "keep_listed", sampler_keep_listed, 3);
    rb_define_singleton_method(sampler, "adopt_fiber", sampler_adopt_fiber, 1);
    rb_define_singleton_method(sampler, "begin_counting", sampler_begin_counting, 0);
    rb_define_singleton_method(sampler, "end_counting", sampler_end_counting, 0);
    rb_define_singleton_method(sampler, "refresh", sampler_refresh, 0);
    rb_define_singleton_method(sampler, "recording", sampler_recording, 0);
    rb_define_singleton_method(sampler, "snapshot", sampler_snapshot, 0);
    rb_define_singleton_method(sampler, "stop", sampler_stop, 1);
    rb_define_singleton_method(sampler, "disown", sampler_disown, 0);
    rb_define_singleton_method(sampler, "open_window", sampler_open_window, 0);
    rb_define_singleton_method(sampler, "close_window", sampler_close_window, 1);
    rb_define_singleton_method(sampler, "sample_every_unit", sampler_sample_every_unit, 1);
    /* The program's own calls reach these from any Ractor. */
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(sampler, "running?", sampler_running, 0);
    rb_define_singleton_method(sampler, "sampling?", sampler_sampling, 0);
    rb_define_singleton_method(sampler, "expect_scheduler", sampler_expect_scheduler, 0);
    rb_define_singleton_method(sampler, "note_jits", sampler_note_jits, 2);
    rb_define_singleton_method(sampler, "notice", sampler_notice, 1);
    rb_define_singleton_method(sampler, "name_thread", sampler_name_thread, 2);
    rb_define_singleton_method(sampler, "vacate_signal", sampler_vacate_signal, 1);
    rb_ext_ractor_safe(false);
}
