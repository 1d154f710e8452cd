/* Native::Selection: the filters, and running work on what they leave. */
#include "binding/report.h"
#include "core/profile/application.h"
#include "core/timeline/slow_units.h"

typedef struct {
    pf2c_selection selection;
    VALUE model;
    VALUE on_progress;
    uint64_t generation;
} selection_handle;

static void mark_selection(void *data) {
    const selection_handle *handle = data;
    rb_gc_mark(handle->model);
    rb_gc_mark(handle->on_progress);
}

static void free_selection(void *data) {
    pf2c_select_free(&((selection_handle *)data)->selection);
    ruby_xfree(data);
}

static const rb_data_type_t selection_type = {
    .wrap_struct_name = "Pf2c::Native::Selection",
    .function = {.dmark = mark_selection, .dfree = free_selection},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY,
};

static selection_handle *handle_of(VALUE self) {
    selection_handle *handle = rb_check_typeddata(self, &selection_type);
    if (handle->generation != pf2c_binding_model(handle->model)->generation) {
        pf2c_error error;
        pf2c_error_set(&error, "the profile has grown since this selection was made");
        pf2c_binding_raise(&error);
    }
    return handle;
}

pf2c_model *pf2c_binding_model_of(VALUE selection) {
    return pf2c_binding_model(handle_of(selection)->model);
}

const pf2c_selection *pf2c_binding_selection(VALUE selection) {
    return &handle_of(selection)->selection;
}

const bool *pf2c_binding_flags(VALUE bytes, uint32_t count) {
    Check_Type(bytes, T_STRING);
    if (RSTRING_LEN(bytes) != (long)count) rb_raise(rb_eArgError, "expected %u flags", count);
    return (const bool *)RSTRING_PTR(bytes);
}

typedef struct {
    VALUE io;
    VALUE on_progress;
    double share;
    const uint8_t *bytes;
    size_t size;
    int jump; /* what rb_protect caught */
} stream;

static VALUE let_others_run(VALUE argument) {
    const stream *state = (const stream *)argument;
    if (!NIL_P(state->on_progress)) rb_funcall(state->on_progress, rb_intern("call"), 1, DBL2NUM(state->share));
    rb_thread_check_ints();
    return Qnil;
}

static bool report_progress(void *context, double share) {
    stream *state = context;
    state->share = share;
    if (!state->jump) rb_protect(let_others_run, (VALUE)state, &state->jump);
    return !state->jump;
}

static VALUE call_write(VALUE argument) {
    const stream *state = (const stream *)argument;
    /* An IO with #write_and_free releases each String at once, where the GC would let 100 MB of them pile up. */
    ID method = rb_intern(rb_respond_to(state->io, rb_intern("write_and_free")) ? "write_and_free" : "write");
    rb_funcall(state->io, method, 1, rb_str_new((const char *)state->bytes, (long)state->size));
    return let_others_run(argument);
}

static bool write_to_io(void *context, const uint8_t *bytes, size_t size) {
    stream *state = context;
    state->bytes = bytes;
    state->size = size;
    if (!state->jump) rb_protect(call_write, (VALUE)state, &state->jump);
    return !state->jump;
}

void pf2c_binding_stream(VALUE selection, VALUE io, pf2c_binding_work work, void *context) {
    const selection_handle *handle = handle_of(selection);
    pf2c_model *model = pf2c_binding_model(handle->model);
    stream state = {.io = io, .on_progress = handle->on_progress};
    pf2c_progress progress = {.report = report_progress, .context = &state};
    pf2c_selection watched = handle->selection;
    watched.progress = &progress;
    pf2c_sink sink = pf2c_sink_to_function(write_to_io, &state);
    pf2c_error error;

    uint64_t faults = pf2c_spill_faults();
    model->users++;
    bool done = work(&watched, context, &sink, &error);
    sink.failed |= !done;
    bool closed = pf2c_sink_close(&sink);
    model->users--;
    RB_GC_GUARD(selection);

    if (state.jump) rb_jump_tag(state.jump);
    if (pf2c_spill_faults() != faults) pf2c_binding_raise_unreadable();
    if (done && !closed) pf2c_error_no_memory(&error);
    if (!closed) pf2c_binding_raise(&error);
}

static VALUE selection_new(VALUE klass, VALUE model) {
    const pf2c_model *loaded = pf2c_binding_model(model);
    selection_handle *handle = NULL;
    VALUE self = TypedData_Make_Struct(klass, selection_handle, &selection_type, handle);
    *handle = (selection_handle){pf2c_select_all(&loaded->profile), model, Qnil, loaded->generation};
    return self;
}

static VALUE selection_model(VALUE self) {
    return handle_of(self)->model;
}

static VALUE selection_on_progress(VALUE self) {
    handle_of(self)->on_progress = rb_block_proc();
    return self;
}

static VALUE selection_metric(VALUE self) {
    return rb_utf8_str_new_cstr(pf2c_select_metric_name(pf2c_binding_selection(self)));
}

static VALUE selection_unit(VALUE self) {
    return rb_utf8_str_new_cstr(pf2c_select_metric_unit(pf2c_binding_selection(self)));
}

static VALUE selection_use_metric(VALUE self, VALUE name) {
    const char *text = StringValueCStr(name);
    pf2c_error error;
    if (!pf2c_select_metric(&handle_of(self)->selection, text, &error)) pf2c_binding_raise(&error);
    return self;
}

static VALUE selection_keep_window(VALUE self, VALUE from, VALUE to) {
    pf2c_span window = {NIL_P(from) ? INT64_MIN : NUM2LL(from), NIL_P(to) ? INT64_MAX : NUM2LL(to)};
    pf2c_select_window(&handle_of(self)->selection, window);
    return self;
}

static VALUE selection_keep_threads(VALUE self, VALUE flags) {
    pf2c_selection *selection = &handle_of(self)->selection;
    if (!pf2c_select_threads(selection, pf2c_binding_flags(flags, selection->profile->threads.count))) rb_memerror();
    return self;
}

static VALUE selection_keep_label(VALUE self, VALUE key, VALUE value) {
    const char *key_text = StringValueCStr(key);
    const char *value_text = StringValueCStr(value);
    if (!pf2c_select_label(&handle_of(self)->selection, key_text, value_text)) rb_memerror();
    return self;
}

typedef struct {
    pf2c_selection *selection;
    pf2c_slow_units_request request;
    pf2c_slow_units_result result;
} unit_choice;

static bool choose_units(const pf2c_selection *watched, void *context, pf2c_sink *sink, pf2c_error *error) {
    unit_choice *choice = context;
    if (!pf2c_slow_units_can_weigh(choice->selection, error)) return false;
    choice->selection->progress = watched->progress;
    bool done = pf2c_slow_units_select(choice->selection, choice->request, &choice->result);
    choice->selection->progress = NULL;
    return done || pf2c_error_no_memory(error);
}

/* Gives how many units it kept, how many it ranked, and the time of the slowest. */
static VALUE selection_keep_units(VALUE self, VALUE percent, VALUE slower_than) {
    unit_choice choice = {&handle_of(self)->selection, {NUM2DBL(percent), NUM2LL(slower_than)}};
    if (choice.selection->units) rb_raise(rb_eArgError, "the units have been chosen already");
    pf2c_binding_stream(self, Qnil, choose_units, &choice);
    return rb_ary_new_from_args(3, SIZET2NUM(choice.result.kept), SIZET2NUM(choice.result.ranked),
                                LL2NUM(choice.result.slowest));
}

static VALUE selection_describe(VALUE self, VALUE words) {
    const char *text = StringValueCStr(words);
    pf2c_selection *selection = &handle_of(self)->selection;
    pf2c_memory_free(selection->description);
    selection->description = pf2c_memory_copy_text(text, (size_t)RSTRING_LEN(words));
    if (!selection->description) rb_memerror();
    return self;
}

static VALUE selection_focus(VALUE self, VALUE flags) {
    pf2c_selection *selection = &handle_of(self)->selection;
    if (!pf2c_select_focus(selection, pf2c_binding_flags(flags, selection->profile->frames.count))) rb_memerror();
    return self;
}

static VALUE selection_ignore(VALUE self, VALUE flags) {
    pf2c_selection *selection = &handle_of(self)->selection;
    if (!pf2c_select_ignore(selection, pf2c_binding_flags(flags, selection->profile->frames.count))) rb_memerror();
    return self;
}

static VALUE selection_hide_native(VALUE self) {
    handle_of(self)->selection.without_native = true;
    return self;
}

/* The profile grows, so this goes before the filters that have a flag for each stack. */
static VALUE selection_keep_application(VALUE self) {
    selection_handle *handle = handle_of(self);
    pf2c_model *model = pf2c_binding_model(handle->model);
    pf2c_binding_begin_change(model);
    handle->generation = model->generation;
    uint32_t count = model->profile.nodes.count;
    uint32_t *stacks = pf2c_application_add_stacks(&model->profile);
    if (!stacks) rb_memerror();
    pf2c_memory_free(handle->selection.stand_ins);
    handle->selection.stand_ins = stacks;
    handle->selection.stand_in_count = count;
    return self;
}

static VALUE selection_keep_idle(VALUE self) {
    handle_of(self)->selection.keeps_idle = true;
    return self;
}

static VALUE selection_is_filtered_out(VALUE self) {
    const pf2c_selection *selection = pf2c_binding_selection(self);
    return pf2c_select_is_filtered(selection) && pf2c_select_is_empty(selection) ? Qtrue : Qfalse;
}

void pf2c_binding_define_selection(VALUE native) {
    VALUE selection = rb_define_class_under(native, "Selection", rb_cObject);
    rb_undef_alloc_func(selection);
    rb_define_singleton_method(selection, "new", selection_new, 1);
    rb_define_method(selection, "model", selection_model, 0);
    rb_define_method(selection, "on_progress", selection_on_progress, 0);
    rb_define_method(selection, "metric", selection_metric, 0);
    rb_define_method(selection, "unit", selection_unit, 0);
    rb_define_method(selection, "use_metric", selection_use_metric, 1);
    rb_define_method(selection, "keep_window", selection_keep_window, 2);
    rb_define_method(selection, "keep_threads", selection_keep_threads, 1);
    rb_define_method(selection, "keep_label", selection_keep_label, 2);
    rb_define_method(selection, "keep_units", selection_keep_units, 2);
    rb_define_method(selection, "describe", selection_describe, 1);
    rb_define_method(selection, "keep_idle", selection_keep_idle, 0);
    rb_define_method(selection, "focus", selection_focus, 1);
    rb_define_method(selection, "ignore", selection_ignore, 1);
    rb_define_method(selection, "filtered_out?", selection_is_filtered_out, 0);
    rb_define_method(selection, "keep_application", selection_keep_application, 0);
    rb_define_method(selection, "hide_native", selection_hide_native, 0);
}
