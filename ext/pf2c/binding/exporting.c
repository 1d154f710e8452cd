/* Native::Selection#export, #compress, #compare and #screen. */
#include "binding/report.h"
#include "core/base/gzip.h"
#include "reader/compare/compare.h"
#include "reader/top/top.h"

enum { HELD_STRINGS = 8, GZIP_PIECE_BYTES = 1 << 16 };

typedef struct {
    const pf2c_format *format;
    pf2c_export_options options;
    VALUE given;
    /* This struct is on the machine stack, so the GC neither frees nor moves these Strings. */
    VALUE held[HELD_STRINGS];
    size_t held_count;
} export_request;

static VALUE option(const export_request *request, const char *key) {
    return rb_hash_lookup(request->given, ID2SYM(rb_intern(key)));
}

/* A copy, since other threads run while the export does. */
static VALUE held_option(export_request *request, const char *key) {
    VALUE value = option(request, key);
    if (NIL_P(value)) return Qnil;
    StringValue(value);
    value = rb_str_new(RSTRING_PTR(value), RSTRING_LEN(value));
    request->held[request->held_count++] = value;
    return value;
}

static const char *text_option(export_request *request, const char *key) {
    VALUE value = held_option(request, key);
    return NIL_P(value) ? NULL : StringValueCStr(value);
}

static uint32_t number_option(const export_request *request, const char *key) {
    VALUE value = option(request, key);
    return NIL_P(value) ? 0 : NUM2UINT(value);
}

static void read_options(export_request *request, VALUE selection) {
    pf2c_export_options *options = &request->options;
    options->without_source = option(request, "source") == Qfalse;
    options->gzip = RTEST(option(request, "gzip"));
    options->colour = RTEST(option(request, "colour"));
    options->json = RTEST(option(request, "json"));
    if (option(request, "sort") == ID2SYM(rb_intern("self"))) options->order = PF2C_BY_SELF;
    if (option(request, "sort") == ID2SYM(rb_intern("total"))) options->order = PF2C_BY_TOTAL;
    options->markers = RTEST(option(request, "markers"));
    options->limit = number_option(request, "limit");
    options->width = number_option(request, "width");
    options->source_directory = text_option(request, "source_directory");
    options->working_directory = text_option(request, "working_directory");
    options->group_by = text_option(request, "group_by");
    VALUE methods = held_option(request, "methods");
    if (!NIL_P(methods)) {
        options->methods = pf2c_binding_flags(methods, pf2c_binding_selection(selection)->profile->frames.count);
    }
}

static bool run_export(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    const export_request *request = context;
    return pf2c_formats_write(request->format, selection, &request->options, sink, error);
}

static VALUE selection_export(VALUE self, VALUE name, VALUE io, VALUE options) {
    Check_Type(options, T_HASH);
    export_request request = {.format = pf2c_formats_find(StringValueCStr(name)), .given = options};
    if (!request.format) rb_raise(rb_eArgError, "unknown format %+" PRIsVALUE, name);
    read_options(&request, self);
    pf2c_binding_stream(self, io, run_export, &request);
    return io;
}

static bool run_gzip(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    VALUE bytes = *(const VALUE *)context;
    pf2c_sink compressed = pf2c_gzip_open(sink);
    for (long at = 0; at < RSTRING_LEN(bytes); at += GZIP_PIECE_BYTES) {
        long left = RSTRING_LEN(bytes) - at;
        pf2c_sink_write(&compressed, RSTRING_PTR(bytes) + at,
                        (size_t)(left < GZIP_PIECE_BYTES ? left : GZIP_PIECE_BYTES));
    }
    return pf2c_gzip_close(&compressed) || pf2c_error_no_memory(error);
}

static VALUE selection_compress(VALUE self, VALUE bytes, VALUE io) {
    VALUE frozen = rb_str_new_frozen(StringValue(bytes));
    pf2c_binding_stream(self, io, run_gzip, &frozen);
    return io;
}

typedef struct {
    export_request export;
    pf2c_text_diff_request diff;
    pf2c_model *earlier_model;
    pf2c_selection earlier;
} compare_request;

static bool run_diff(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    compare_request *request = context;
    request->earlier.progress = selection->progress;
    request->earlier_model->users++;
    bool done = pf2c_text_compare(&request->earlier, selection, &request->export.options, &request->diff, sink, error);
    request->earlier_model->users--;
    return done;
}

/* Writes how this selection differs from `earlier`. Gives what is over options[:fail_over], or nil. */
static VALUE selection_compare(VALUE self, VALUE earlier, VALUE io, VALUE options) {
    Check_Type(options, T_HASH);
    compare_request request = {.export.given = options};
    read_options(&request.export, self);
    VALUE limit = option(&request.export, "fail_over");
    request.diff.gated = !NIL_P(limit);
    request.diff.fail_over = NIL_P(limit) ? 0 : NUM2DBL(limit);
    if (RTEST(option(&request.export, "absolute"))) request.diff.mode = PF2C_DIFF_ABSOLUTE;
    if (RTEST(option(&request.export, "relative"))) request.diff.mode = PF2C_DIFF_RELATIVE;
    request.earlier_model = pf2c_binding_model_of(earlier);
    request.earlier = *pf2c_binding_selection(earlier);

    pf2c_binding_stream(self, io, run_diff, &request);
    RB_GC_GUARD(earlier);
    return request.diff.failed ? rb_utf8_str_new_cstr(request.diff.failure.message) : Qnil;
}

static bool run_top(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    return pf2c_top_write(selection, context, sink, error);
}

static uint32_t choice_option(const export_request *request, const char *key, uint32_t last) {
    uint32_t choice = number_option(request, key);
    if (choice > last) rb_raise(rb_eArgError, "no such %s", key);
    return choice;
}

/* Writes one screen of `pf2c top`. The options are those of text, and the fields of a pf2c_top_request. */
static VALUE selection_screen(VALUE self, VALUE io, VALUE options) {
    Check_Type(options, T_HASH);
    export_request export = {.given = options};
    read_options(&export, self);
    pf2c_top_request request = {.text = export.options, .height = number_option(&export, "height")};
    request.table = (pf2c_top_table)choice_option(&export, "table", PF2C_TOP_ROUTES);
    request.routes_order = (pf2c_routes_order)choice_option(&export, "routes_order", PF2C_ROUTES_BY_P99);
    request.filter = text_option(&export, "filter");
    request.title = text_option(&export, "title");
    request.alert = text_option(&export, "alert");
    request.footer = text_option(&export, "footer");
    pf2c_binding_stream(self, io, run_top, &request);
    for (size_t at = 0; at < export.held_count; at++) RB_GC_GUARD(export.held[at]);
    return io;
}

void pf2c_binding_define_export(VALUE native) {
    VALUE selection = rb_const_get(native, rb_intern("Selection"));
    rb_define_method(selection, "export", selection_export, 3);
    rb_define_method(selection, "compress", selection_compress, 2);
    rb_define_method(selection, "compare", selection_compare, 3);
    rb_define_method(selection, "screen", selection_screen, 2);
}
