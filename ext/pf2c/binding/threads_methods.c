/* Native::Model#threads_text, for a model that has been fed dumps of threads. */
#include "binding/report.h"
#include "binding/spool_object.h"
#include "reader/threads/json.h"
#include "reader/threads/text.h"

static VALUE option(VALUE options, const char *name) {
    return rb_hash_fetch(options, ID2SYM(rb_intern(name)));
}

/* A process in a container knows itself by another pid than the caller does. */
static void rename_processes(const pf2c_profile *profile, VALUE pids) {
    Check_Type(pids, T_ARRAY);
    for (uint32_t id = 0; id < profile->processes.count && id < RARRAY_LEN(pids); id++)
        pf2c_profile_process(profile, id)->pid = NUM2UINT(RARRAY_AREF(pids, id));
}

static VALUE model_threads_text(VALUE self, VALUE pids, VALUE given) {
    const pf2c_profile *profile = &pf2c_binding_model(self)->profile;
    rename_processes(profile, pids);
    Check_Type(given, T_HASH);
    VALUE directory = option(given, "working_directory");
    bool is_full = RTEST(option(given, "full")), is_json = RTEST(option(given, "json"));
    pf2c_export_options options = {.colour = RTEST(option(given, "colour")), .width = NUM2UINT(option(given, "width"))};
    options.working_directory = NIL_P(directory) ? NULL : StringValueCStr(directory);

    pf2c_buffer text = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&text);
    pf2c_snapshot snapshot;
    pf2c_folds folds = {0};
    sink.failed = !pf2c_snapshot_build(&snapshot, profile) || !pf2c_folds_build(&folds, &snapshot, is_full || is_json);
    if (!sink.failed && is_json) pf2c_threads_json_write(&snapshot, &folds, &sink);
    if (!sink.failed && !is_json) pf2c_threads_text_write(&snapshot, &folds, is_full, &options, &sink);
    pf2c_folds_free(&folds);
    pf2c_snapshot_free(&snapshot);
    RB_GC_GUARD(directory);
    if (pf2c_sink_close(&sink)) return pf2c_binding_take_bytes(&text);
    pf2c_buffer_free(&text);
    rb_memerror();
}

void pf2c_binding_define_threads(VALUE native) {
    rb_define_method(rb_const_get(native, rb_intern("Model")), "threads_text", model_threads_text, 2);
}
