/* Native::HeapReport, which reads dumps. */
#include <string.h>

#include "binding/binding.h"
#include "binding/spool_object.h"
#include "reader/heap/heap_report.h"

typedef struct {
    pf2c_heap_catalog catalog;
    pf2c_heap_census censuses[2];
    size_t count;
} heap_report;

static void free_report(void *data) {
    heap_report *report = data;
    pf2c_heap_catalog_free(&report->catalog);
    for (size_t at = 0; at < report->count; at++) pf2c_heap_census_free(&report->censuses[at]);
    ruby_xfree(report);
}

static const rb_data_type_t report_type = {
    .wrap_struct_name = "Pf2c::Native::HeapReport",
    .function = {.dfree = free_report},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

static VALUE report_allocate(VALUE klass) {
    heap_report *report = NULL;
    VALUE self = TypedData_Make_Struct(klass, heap_report, &report_type, report);
    report->catalog = PF2C_HEAP_CATALOG_EMPTY;
    return self;
}

typedef struct {
    VALUE source;
    uint8_t *bytes;
    size_t size;
    double share;
    int jump; /* what rb_protect caught */
} reading;

static VALUE call_read(VALUE argument) {
    reading *state = (reading *)argument;
    VALUE piece = rb_funcall(state->source, rb_intern("read"), 1, SIZET2NUM(state->size));
    size_t size = NIL_P(piece) ? 0 : (size_t)RSTRING_LEN(StringValue(piece));
    if (size > state->size) rb_raise(rb_eIOError, "read gave more than was asked for");
    if (size > 0) memcpy(state->bytes, RSTRING_PTR(piece), size);
    state->size = size;
    return Qnil;
}

static size_t read_piece(void *context, uint8_t *bytes, size_t room) {
    reading *state = context;
    state->bytes = bytes;
    state->size = room;
    if (!state->jump) rb_protect(call_read, (VALUE)state, &state->jump);
    return state->jump ? 0 : state->size;
}

static VALUE call_analysed(VALUE argument) {
    const reading *state = (const reading *)argument;
    return rb_funcall(state->source, rb_intern("analysed"), 1, DBL2NUM(state->share));
}

static bool report_share(void *context, double share) {
    reading *state = context;
    state->share = share;
    if (!state->jump) rb_protect(call_analysed, (VALUE)state, &state->jump);
    return !state->jump;
}

/* `source` answers read(size), and hears analysed(share). What it raises ends the work, and is raised afterwards. */
static VALUE report_add(VALUE self, VALUE source) {
    heap_report *report = rb_check_typeddata(self, &report_type);
    if (report->count == PF2C_COUNT_OF(report->censuses)) rb_raise(rb_eArgError, "a report has two dumps at most");
    reading state = {.source = source};
    pf2c_progress progress = {.report = report_share, .context = &state};
    pf2c_error error;
    bool done = pf2c_heap_census_take(&report->censuses[report->count], read_piece, &state, &report->catalog, &progress,
                                      &error);
    report->count += done;
    if (state.jump) rb_jump_tag(state.jump);
    if (!done) pf2c_binding_raise(&error);
    return self;
}

static VALUE report_text(VALUE self, VALUE limit, VALUE width, VALUE colour, VALUE directory, VALUE json) {
    const heap_report *report = rb_check_typeddata(self, &report_type);
    if (report->count == 0) rb_raise(rb_eArgError, "a report needs a dump");
    pf2c_export_options options = {.limit = NUM2UINT(limit), .width = NUM2UINT(width), .colour = RTEST(colour)};
    options.json = RTEST(json);
    options.working_directory = NIL_P(directory) ? NULL : StringValueCStr(directory);
    pf2c_buffer text = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&text);
    pf2c_error error;
    sink.failed |= !pf2c_heap_report_write(&report->catalog, report->count > 1 ? report->censuses : NULL,
                                           &report->censuses[report->count - 1], &options, &sink, &error);
    RB_GC_GUARD(directory);
    if (pf2c_sink_close(&sink)) return pf2c_binding_take_bytes(&text);
    pf2c_buffer_free(&text);
    rb_memerror();
}

void pf2c_binding_define_heap(VALUE native) {
    VALUE report = rb_define_class_under(native, "HeapReport", rb_cObject);
    rb_define_alloc_func(report, report_allocate);
    rb_define_method(report, "add", report_add, 1);
    rb_define_method(report, "text", report_text, 5);
}
