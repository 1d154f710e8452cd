/* Native::Model: a profile and the reader that fills it. Also what Ruby needs to know of metrics and paths. */
#include "binding/report.h"
#include "core/profile/names.h"
#include "core/profile/paths.h"
#include "reader/top/history.h"

static void free_model(void *data) {
    pf2c_model *model = data;
    if (model->reader) pf2c_reader_free(model->reader);
    pf2c_profile_free(&model->profile);
    pf2c_vector_free(&model->inputs);
    rb_gc_adjust_memory_usage(-(ssize_t)model->accounted);
    ruby_xfree(model);
}

static size_t size_of_model(const void *data) {
    const pf2c_profile *profile = &((const pf2c_model *)data)->profile;
    return sizeof(pf2c_model) + profile->samples.packed.tail.size + pf2c_list_memory(&profile->markers) +
           profile->strings.text.size + profile->frees.times.tail.size +
           (size_t)profile->nodes.count * (sizeof(pf2c_node) + 2 * sizeof(pf2c_index_slot));
}

static const rb_data_type_t model_type = {
    .wrap_struct_name = "Pf2c::Native::Model",
    .function = {.dfree = free_model, .dsize = size_of_model},
    .flags = RUBY_TYPED_WB_PROTECTED,
};

pf2c_model *pf2c_binding_model(VALUE model) {
    return rb_check_typeddata(model, &model_type);
}

static void start_empty(pf2c_model *model) {
    model->reader = pf2c_profile_init(&model->profile) ? pf2c_reader_new(&model->profile) : NULL;
    if (!model->reader) rb_memerror();
}

void pf2c_binding_begin_change(pf2c_model *model) {
    if (model->users > 0) {
        pf2c_error error;
        pf2c_error_set(&error, "the profile cannot grow while a report of it is being written");
        pf2c_binding_raise(&error);
    }
    model->generation++;
}

static VALUE model_new(VALUE klass) {
    pf2c_model *model = NULL;
    VALUE self = TypedData_Make_Struct(klass, pf2c_model, &model_type, model);
    start_empty(model);
    return self;
}

static pf2c_decoder *decoder_of(VALUE self) {
    return pf2c_reader_decoder(pf2c_binding_model(self)->reader);
}

static VALUE model_keep_times(VALUE self, VALUE from, VALUE to, VALUE start) {
    pf2c_read_times times = {NIL_P(from) ? 0 : NUM2LL(from), NIL_P(to) ? INT64_MAX : NUM2LL(to),
                             NIL_P(start) ? INT64_MAX : NUM2LL(start)};
    pf2c_decoder_keep_times(decoder_of(self), times);
    return self;
}

static VALUE model_keep_label(VALUE self, VALUE key, VALUE value) {
    const char *key_text = StringValueCStr(key);
    if (!pf2c_decoder_keep_label(decoder_of(self), key_text, StringValueCStr(value))) rb_memerror();
    return self;
}

static VALUE model_skim(VALUE self) {
    pf2c_decoder_skim(decoder_of(self));
    return self;
}

static VALUE model_keep_holders(VALUE self) {
    pf2c_decoder_keep_holders(decoder_of(self));
    return self;
}

static VALUE model_assumed_start(VALUE self) {
    return LL2NUM(pf2c_decoder_assumed_start(decoder_of(self)));
}

/* Frees what the profile holds now, and not at the next collection. */
static VALUE model_clear(VALUE self) {
    pf2c_model *model = pf2c_binding_model(self);
    pf2c_binding_begin_change(model);
    pf2c_reader_free(model->reader);
    pf2c_profile_free(&model->profile);
    pf2c_vector_free(&model->inputs);
    start_empty(model);
    return self;
}

static VALUE model_open(VALUE self, VALUE name) {
    pf2c_model *model = pf2c_binding_model(self);
    pf2c_reader_input *input = pf2c_reader_open(model->reader, StringValueCStr(name));
    if (!input || !pf2c_vector_push(&model->inputs, (pf2c_model_input){input})) rb_memerror();
    return SIZET2NUM(model->inputs.count - 1);
}

static pf2c_reader_input *input_to_read(pf2c_model *model, VALUE number) {
    size_t position = NUM2SIZET(number);
    if (position >= model->inputs.count) rb_raise(rb_eIndexError, "no such input");
    pf2c_binding_begin_change(model);
    return model->inputs.items[position].input;
}

static void account(pf2c_model *model) {
    size_t size = size_of_model(model);
    ssize_t growth = (ssize_t)size - (ssize_t)model->accounted;
    model->accounted = size;
    rb_gc_adjust_memory_usage(growth);
}

static VALUE model_feed(VALUE self, VALUE number, VALUE bytes) {
    StringValue(bytes);
    pf2c_model *model = pf2c_binding_model(self);
    pf2c_reader_input *input = input_to_read(model, number);
    pf2c_error error;
    uint64_t faults = pf2c_spill_faults();
    if (!pf2c_reader_feed(input, (const uint8_t *)RSTRING_PTR(bytes), (size_t)RSTRING_LEN(bytes), &error)) {
        pf2c_binding_raise(&error);
    }
    RB_GC_GUARD(bytes);
    if (pf2c_spill_faults() != faults) pf2c_binding_raise_unreadable();
    account(model);
    return self;
}

static VALUE model_finish(VALUE self, VALUE number) {
    pf2c_error error;
    if (!pf2c_reader_finish(input_to_read(pf2c_binding_model(self), number), &error)) pf2c_binding_raise(&error);
    return self;
}

static VALUE model_warnings(VALUE self) {
    const pf2c_reader *reader = pf2c_binding_model(self)->reader;
    VALUE warnings = rb_ary_new();
    for (size_t at = 0; at < pf2c_reader_warning_count(reader); at++) {
        rb_ary_push(warnings, rb_utf8_str_new_cstr(pf2c_reader_warning(reader, at)));
    }
    RB_GC_GUARD(self);
    return warnings;
}

static VALUE model_frames(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    VALUE frames = rb_ary_new_capa(profile->frames.count);
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        VALUE name = rb_utf8_str_new_cstr(pf2c_names_frame(profile, id));
        rb_ary_push(frames, rb_assoc_new(name, pf2c_binding_text(profile, pf2c_profile_frame(profile, id)->file)));
    }
    RB_GC_GUARD(self);
    return frames;
}

static VALUE model_threads(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    VALUE threads = rb_ary_new_capa(profile->threads.count);
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const pf2c_thread *thread = pf2c_profile_thread(profile, id);
        pf2c_name_space space;
        VALUE name = rb_utf8_str_new_cstr(pf2c_names_thread(profile, id, &space));
        uint32_t pid = pf2c_profile_process(profile, thread->process)->pid;
        rb_ary_push(threads, rb_ary_new_from_args(3, name, UINT2NUM(thread->tid), UINT2NUM(pid)));
    }
    RB_GC_GUARD(self);
    return threads;
}

static VALUE model_metrics(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    VALUE metrics = rb_ary_new();
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        const pf2c_metric *metric = pf2c_profile_metric(profile, id);
        VALUE name = pf2c_binding_text(profile, metric->name);
        rb_ary_push(metrics, rb_assoc_new(name, pf2c_binding_text(profile, metric->unit)));
    }
    RB_GC_GUARD(self);
    return metrics;
}

/* Nil if the profile has deferred some. */
static VALUE model_label_pairs(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    if (profile->deferred.links.count > 0) return Qnil;
    VALUE pairs = rb_ary_new_capa(profile->labels.count);
    for (uint32_t id = 1; id < profile->labels.count; id++) {
        const pf2c_label *label = pf2c_profile_label(profile, id);
        VALUE key = pf2c_binding_text(profile, label->key);
        rb_ary_push(pairs, rb_assoc_new(key, pf2c_binding_text(profile, label->value)));
    }
    RB_GC_GUARD(self);
    return pairs;
}

/* The key and the start of each process: two snapshots of one recording share some. */
static VALUE model_origins(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    VALUE origins = rb_ary_new_capa(profile->processes.count);
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        VALUE key = ULL2NUM(process->key);
        rb_ary_push(origins, rb_assoc_new(key, LL2NUM(process->start)));
    }
    RB_GC_GUARD(self);
    return origins;
}

/* The pid, host and end of each, and whether more was to follow. */
static VALUE model_processes(VALUE self) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    VALUE rows = rb_ary_new_capa(profile->processes.count);
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        VALUE host = pf2c_binding_text(profile, process->host);
        VALUE end = LL2NUM(process->end);
        rb_ary_push(
            rows, rb_ary_new_from_args(4, UINT2NUM(process->pid), host, end, process->is_unfinished ? Qtrue : Qfalse));
    }
    RB_GC_GUARD(self);
    return rows;
}

static VALUE model_forget(VALUE self, VALUE before) {
    int64_t time = NUM2LL(before);
    pf2c_model *model = pf2c_binding_model(self);
    pf2c_binding_begin_change(model);
    uint64_t faults = pf2c_spill_faults();
    if (!pf2c_history_forget(&model->profile, time)) rb_memerror();
    if (pf2c_spill_faults() != faults) pf2c_binding_raise_unreadable();
    return self;
}

static VALUE model_span(VALUE self) {
    pf2c_selection all = pf2c_select_all(&pf2c_binding_model(self)->profile);
    pf2c_span span = pf2c_select_span(&all);
    return rb_assoc_new(LL2NUM(span.from), LL2NUM(span.to));
}

static VALUE metric_names(VALUE self) {
    VALUE names = rb_ary_new();
    for (size_t at = 0; at < pf2c_metrics_count; at++) rb_ary_push(names, rb_utf8_str_new_cstr(pf2c_metrics[at].name));
    return names;
}

/* The end of `path` by which a library's file is required; nil for the application's. */
static VALUE feature_of(VALUE self, VALUE path, VALUE stdlib_directory) {
    const char *directory = StringValueCStr(stdlib_directory);
    const char *whole = StringValueCStr(path);
    const char *feature = pf2c_paths_feature(whole, directory);
    RB_GC_GUARD(stdlib_directory);
    return feature ? rb_str_subseq(path, feature - whole, RSTRING_LEN(path) - (feature - whole)) : Qnil;
}

void pf2c_binding_define_model(VALUE native) {
    rb_define_singleton_method(native, "metric_names", metric_names, 0);
    /* The profiled program may require a file from any Ractor. */
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(native, "feature_of", feature_of, 2);
    rb_ext_ractor_safe(false);

    VALUE model = rb_define_class_under(native, "Model", rb_cObject);
    rb_undef_alloc_func(model);
    rb_define_singleton_method(model, "new", model_new, 0);
    rb_define_method(model, "keep_times", model_keep_times, 3);
    rb_define_method(model, "keep_label", model_keep_label, 2);
    rb_define_method(model, "keep_holders", model_keep_holders, 0);
    rb_define_method(model, "skim", model_skim, 0);
    rb_define_method(model, "assumed_start", model_assumed_start, 0);
    rb_define_method(model, "clear", model_clear, 0);
    rb_define_method(model, "open", model_open, 1);
    rb_define_method(model, "feed", model_feed, 2);
    rb_define_method(model, "finish", model_finish, 1);
    rb_define_method(model, "warnings", model_warnings, 0);
    rb_define_method(model, "frames", model_frames, 0);
    rb_define_method(model, "threads", model_threads, 0);
    rb_define_method(model, "metrics", model_metrics, 0);
    rb_define_method(model, "label_pairs", model_label_pairs, 0);
    rb_define_method(model, "origins", model_origins, 0);
    rb_define_method(model, "processes", model_processes, 0);
    rb_define_method(model, "forget", model_forget, 1);
    rb_define_method(model, "span", model_span, 0);
}
