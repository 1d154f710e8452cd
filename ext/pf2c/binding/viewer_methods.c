/* What the viewer needs beside its exporters. */
#include "binding/report.h"
#include "reader/answers/answers.h"
#include "reader/export/viewer.h"
#include "reader/export/viewer_diff.h"

typedef struct {
    pf2c_model *model;
    pf2c_selection selection;
} earlier_profile;

static bool write_diff(const pf2c_selection *after, void *context, pf2c_sink *sink, pf2c_error *error) {
    earlier_profile *before = context;
    before->model->users++;
    bool done = pf2c_viewer_diff_write(&before->selection, after, sink, error);
    before->model->users--;
    return done;
}

static VALUE write_viewer_diff(VALUE self, VALUE before, VALUE after, VALUE io) {
    earlier_profile earlier = {pf2c_binding_model_of(before), *pf2c_binding_selection(before)};
    pf2c_binding_stream(after, io, write_diff, &earlier);
    RB_GC_GUARD(before);
    return Qnil;
}

static bool write_answers(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    return pf2c_answers_write(selection, sink, error);
}

static VALUE write_viewer_answers(VALUE self, VALUE selection, VALUE io) {
    pf2c_binding_stream(selection, io, write_answers, NULL);
    return Qnil;
}

typedef struct {
    uint32_t file;
    pf2c_source_status status;
} source_request;

static bool write_source(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    source_request *request = context;
    if (request->file >= selection->profile->strings.starts.count) return true;
    pf2c_buffer text = {0};
    request->status = pf2c_source_read(selection->profile, request->file, NULL, &text);
    if (text.size > 0) pf2c_sink_write(sink, text.bytes, text.size);
    pf2c_buffer_free(&text);
    return true;
}

/* Native.write_viewer_source(selection, file, io) => "found", or why not. `file` is the id of its path. */
static VALUE write_viewer_source(VALUE self, VALUE selection, VALUE file, VALUE io) {
    source_request request = {NUM2UINT(file), PF2C_SOURCE_NOT_RECORDED};
    pf2c_binding_stream(selection, io, write_source, &request);
    return rb_utf8_str_new_cstr(pf2c_viewer_source_status(request.status));
}

void pf2c_binding_define_viewer(VALUE native) {
    rb_define_singleton_method(native, "write_viewer_diff", write_viewer_diff, 3);
    rb_define_singleton_method(native, "write_viewer_answers", write_viewer_answers, 2);
    rb_define_singleton_method(native, "write_viewer_source", write_viewer_source, 3);
}
