/* Pf2c::Native::Sampler: starts and stops the engine. It holds the running recording's Ruby object, so that the two
 * change in one step. */
#include <math.h>
#include <ruby.h>
#include <ruby/thread.h>

#include "binding/binding.h"
#include "binding/spool_object.h"
#include "core/base/clock.h"
#include "engine/drain/drain.h"
#include "engine/drain/frame_names.h"
#include "engine/engine.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sources/counters.h"
#include "engine/sources/fibers.h"

enum { OTHER_TEXTS = 2 };

static VALUE current_recording = Qnil;
static VALUE current_spool = Qnil;

static VALUE setting(VALUE settings, const char *name) {
    return rb_hash_fetch(settings, ID2SYM(rb_intern(name)));
}

static const char *text_of(VALUE string) {
    Check_Type(string, T_STRING);
    return StringValueCStr(string);
}

/* Starting may set off a compaction, which leaves in place what a temporary buffer points to. */
static const char *pinned_text_of(VALUE string, VALUE **next_pin) {
    *(*next_pin)++ = string;
    return text_of(string);
}

static int64_t interval_or_zero(VALUE interval) {
    return NIL_P(interval) ? 0 : NUM2LL(interval);
}

static VALUE sampler_start(VALUE self, VALUE recording, VALUE spool, VALUE given) {
    VALUE labels = rb_convert_type(setting(given, "labels"), T_ARRAY, "Array", "to_ary");
    VALUE holder = 0, pins = 0;
    VALUE *next_pin = rb_alloc_tmp_buffer2(&pins, RARRAY_LEN(labels) + OTHER_TEXTS, sizeof(VALUE));
    const char **label_texts = ALLOCV_N(const char *, holder, RARRAY_LEN(labels));
    for (long at = 0; at < RARRAY_LEN(labels); at++)
        label_texts[at] = pinned_text_of(RARRAY_AREF(labels, at), &next_pin);
    pf2c_session_settings settings = {
        .recording = {.ruby = pinned_text_of(setting(given, "ruby"), &next_pin),
                      .records_wall = RTEST(setting(given, "wall")),
                      .interval = llround(NUM2DBL(setting(given, "interval_ms")) * 1000),
                      .labels = label_texts,
                      .label_count = (size_t)RARRAY_LEN(labels) / 2},
        .counting = {.allocation_interval = interval_or_zero(setting(given, "allocation_interval")),
                     .retains = RTEST(setting(given, "retained")),
                     .malloc_interval = interval_or_zero(setting(given, "malloc_interval")),
                     .io = RTEST(setting(given, "io"))},
        .spool = &pf2c_binding_spool(spool)->spool,
        .truncates = RTEST(setting(given, "truncate")),
        .gzip = RTEST(setting(given, "gzip")),
        .only_listed = RTEST(setting(given, "only_listed")),
        .native = RTEST(setting(given, "native")),
        .native_lines = RTEST(setting(given, "native_lines")),
        .has_ractors = RTEST(setting(given, "ractors")),
        .flush_period = llround(NUM2DBL(setting(given, "flush_s")) * (double)PF2C_SECOND),
        .vm_stack_bytes = NUM2SIZET(setting(given, "vm_stack_bytes")),
        .stdlib_directory = pinned_text_of(setting(given, "stdlib_directory"), &next_pin),
    };
    pf2c_error error;
    bool started = pf2c_session_start(&settings, &error);
    ALLOCV_END(holder);
    ALLOCV_END(pins);
    if (!started) pf2c_binding_raise(&error);
    pf2c_binding_spool(spool)->is_lent = true;
    current_recording = recording;
    current_spool = spool;
    return Qnil;
}

static VALUE sampler_name_thread(VALUE self, VALUE thread, VALUE name) {
    pf2c_buffer text = {0};
    pf2c_frame_names_append_string(&text, name);
    pf2c_threads_rename(thread, text.size ? (const char *)text.bytes : "", text.size);
    pf2c_buffer_free(&text);
    return Qnil;
}

static VALUE sampler_adopt(VALUE self, VALUE thread, VALUE tid, VALUE is_ready) {
    if (!rb_obj_is_kind_of(thread, rb_cThread)) rb_raise(rb_eTypeError, "not a Thread");
    pf2c_gvl_hooks_adopt(thread, NIL_P(tid) ? 0 : NUM2INT(tid), RTEST(is_ready));
    pf2c_gvl_hooks_set_labels(thread, pf2c_fiber_labels_of(thread));
    return Qnil;
}

static VALUE sampler_begin_counting(VALUE self) {
    pf2c_levels_read_jits();
    if (!pf2c_session_is_running()) return Qnil;
    pf2c_session_record_counters();
    pf2c_counting_begin();
    return Qnil;
}

static VALUE sampler_end_counting(VALUE self) {
    if (pf2c_session_is_running()) pf2c_counting_end();
    return Qnil;
}

static VALUE sampler_collect_garbage(VALUE self) {
    if (!pf2c_session_is_running()) return Qnil;
    pf2c_levels_read_jits();
    if (pf2c_session_is_running()) pf2c_counting_collect();
    return Qnil;
}

/* In the child of a fork this is the parent's, though nothing runs. */
static VALUE sampler_recording(VALUE self) {
    return current_recording;
}

static VALUE sampler_running(VALUE self) {
    return pf2c_session_is_running() ? Qtrue : Qfalse;
}

static void check_running(void) {
    pf2c_error error;
    if (!pf2c_session_is_running() && !pf2c_error_set(&error, "the profiler is not running"))
        pf2c_binding_raise(&error);
}

/* The file is read second: a chunk that is written in between is in both, and counts once. */
static VALUE sampler_snapshot(VALUE self) {
    check_running();
    pf2c_buffer buffer = {0};
    pf2c_session_snapshot(&buffer);
    VALUE unwritten = pf2c_binding_take_bytes(&buffer);
    return rb_str_buf_append(pf2c_binding_read_spool(current_spool), unwritten);
}

typedef struct {
    pf2c_collector *collector;
    pf2c_buffer unwritten;
    pf2c_error error;
    bool has_ended;
} finishing;

static void *finish(void *argument) {
    finishing *job = argument;
    job->has_ended = pf2c_session_finish(job->collector, &job->unwritten, &job->error);
    return job;
}

/* Returns the recording, the chunks that did not reach its file, why or nil, and whether the disk answers. */
static VALUE sampler_stop(VALUE self, VALUE keeps_gvl) {
    check_running();
    VALUE recording = current_recording;
    VALUE spool = current_spool;
    current_recording = current_spool = Qnil;
    finishing job = {.collector = pf2c_session_stop()};
    /* This form never raises; with an interrupt pending it does not call the function. */
    if (RTEST(keeps_gvl) || !rb_nogvl(finish, &job, NULL, NULL, RB_NOGVL_INTR_FAIL)) finish(&job);
    pf2c_binding_spool(spool)->is_lent = !job.has_ended;
    VALUE unwritten = pf2c_binding_take_bytes(&job.unwritten);
    VALUE failure = job.error.message[0] ? rb_utf8_str_new_cstr(job.error.message) : Qnil;
    return rb_ary_new_from_args(4, recording, unwritten, failure, job.has_ended ? Qtrue : Qfalse);
}

/* In the child of a fork: gives the spool back to its object. */
static VALUE sampler_disown(VALUE self) {
    if (pf2c_session_is_running() || NIL_P(current_spool)) return Qnil;
    VALUE recording = current_recording;
    pf2c_binding_spool(current_spool)->is_lent = false;
    current_recording = current_spool = Qnil;
    return recording;
}

static VALUE sampler_notice(VALUE self, VALUE notice) {
    pf2c_session_add_notice(text_of(notice));
    return Qnil;
}

static VALUE sampler_vacate_signal(VALUE self, VALUE number) {
    pf2c_carriers_vacate_signal(NUM2INT(number));
    return Qnil;
}

static VALUE sampler_calibrate(VALUE self) {
    pf2c_session_calibrate(__builtin_return_address(0));
    return Qnil;
}

static VALUE sampler_note_jits(VALUE self, VALUE yjit, VALUE zjit) {
    pf2c_engine.yjit_is_on = RTEST(yjit);
    pf2c_engine.zjit_is_on = RTEST(zjit);
    return Qnil;
}

static VALUE sampler_hold_drain(VALUE self, VALUE held) {
    pf2c_drain_hold(RTEST(held));
    return Qnil;
}

void pf2c_binding_define_sampler(VALUE native) {
    rb_global_variable(&current_recording);
    rb_global_variable(&current_spool);
    pf2c_session_init();

    VALUE sampler = rb_define_module_under(native, "Sampler");
    rb_define_singleton_method(sampler, "calibrate", sampler_calibrate, 0);
    rb_define_singleton_method(sampler, "start", sampler_start, 3);
    rb_define_singleton_method(sampler, "adopt", sampler_adopt, 3);
    rb_define_singleton_method(sampler, "begin_counting", sampler_begin_counting, 0);
    rb_define_singleton_method(sampler, "end_counting", sampler_end_counting, 0);
    rb_define_singleton_method(sampler, "collect_garbage", sampler_collect_garbage, 0);
    rb_define_singleton_method(sampler, "recording", sampler_recording, 0);
    rb_define_singleton_method(sampler, "snapshot", sampler_snapshot, 0);
    rb_define_singleton_method(sampler, "stop", sampler_stop, 1);
    rb_define_singleton_method(sampler, "disown", sampler_disown, 0);
    rb_define_singleton_method(sampler, "hold_drain", sampler_hold_drain, 1);
    /* The program's own calls reach these from any Ractor. */
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(sampler, "running?", sampler_running, 0);
    rb_define_singleton_method(sampler, "note_jits", sampler_note_jits, 2);
    rb_define_singleton_method(sampler, "notice", sampler_notice, 1);
    rb_define_singleton_method(sampler, "name_thread", sampler_name_thread, 2);
    rb_define_singleton_method(sampler, "vacate_signal", sampler_vacate_signal, 1);
    rb_ext_ractor_safe(false);
}
