/* Pf2c::Native::Upload: the pieces in which `pf2c push` sends a profile. */
#include "binding/report.h"
#include "binding/spool_object.h"
#include "reader/export/upload.h"

static const pf2c_metric_kind kinds[] = {PF2C_KIND_CPU, PF2C_KIND_WALL, PF2C_KIND_MEMORY, PF2C_KIND_IO};

static VALUE list_notes(const pf2c_string_pool *notes) {
    VALUE list = rb_ary_new();
    for (uint32_t id = 0; id < notes->starts.count; id++)
        rb_ary_push(list, rb_utf8_str_new_cstr(pf2c_string_pool_text(notes, id)));
    return list;
}

/* Gives the fields of Push::Upload, or nil when there is nothing more of the kind. The last three are the rules for
 * labels. */
static VALUE upload_next(VALUE self, VALUE model, VALUE kind, VALUE position, VALUE millisecond, VALUE fixed,
                         VALUE left_out, VALUE host) {
    if (NUM2SIZET(kind) >= PF2C_COUNT_OF(kinds)) rb_raise(rb_eIndexError, "no such kind");
    pf2c_upload upload = {.kind = kinds[NUM2SIZET(kind)],
                          .position = NUM2ULL(position),
                          .millisecond = NUM2INT(millisecond),
                          .rules = {StringValueCStr(fixed), StringValueCStr(left_out), StringValueCStr(host)}};
    pf2c_buffer bytes = {0};
    pf2c_error error;
    bool written = pf2c_upload_write(&pf2c_binding_model(model)->profile, &upload, &bytes, &error);
    VALUE notes = list_notes(&upload.notes);
    pf2c_string_pool_free(&upload.notes);
    VALUE body = pf2c_binding_take_bytes(&bytes);
    if (!written) pf2c_binding_raise(&error);
    if (RSTRING_LEN(body) == 0) return Qnil;
    VALUE fields[] = {body,
                      ULL2NUM(upload.position),
                      LL2NUM(upload.span.from),
                      LL2NUM(upload.span.to),
                      upload.has_host ? Qtrue : Qfalse,
                      rb_utf8_str_new_cstr(upload.varied_label),
                      UINT2NUM(upload.variety),
                      notes};
    return rb_ary_new_from_values(PF2C_COUNT_OF(fields), fields);
}

void pf2c_binding_define_upload(VALUE native) {
    VALUE upload = rb_define_module_under(native, "Upload");
    rb_define_const(upload, "KINDS", SIZET2NUM(PF2C_COUNT_OF(kinds)));
    rb_define_singleton_method(upload, "next", upload_next, 7);
    rb_define_const(upload, "MOST_LABELS", INT2NUM(PF2C_UPLOAD_MOST_LABELS));
    rb_define_const(upload, "NAME_BYTES", INT2NUM(PF2C_UPLOAD_NAME_BYTES));
    rb_define_const(upload, "VALUE_BYTES", INT2NUM(PF2C_UPLOAD_VALUE_BYTES));
}
