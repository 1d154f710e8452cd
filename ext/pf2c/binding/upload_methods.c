/* Pf2c::Native::Upload: the pieces in which `pf2c push` sends a profile. */
#include "binding/report.h"
#include "binding/spool_object.h"
#include "reader/export/upload.h"

static const pf2c_metric_kind kinds[] = {PF2C_KIND_CPU, PF2C_KIND_WALL, PF2C_KIND_MEMORY, PF2C_KIND_IO};

/* Gives the bytes, the next position and the span in microseconds; or nil when there is nothing more of the kind. */
static VALUE upload_next(VALUE self, VALUE model, VALUE kind, VALUE position, VALUE millisecond) {
    if (NUM2SIZET(kind) >= PF2C_COUNT_OF(kinds)) rb_raise(rb_eIndexError, "no such kind");
    pf2c_upload upload = {
        .kind = kinds[NUM2SIZET(kind)], .position = NUM2ULL(position), .millisecond = NUM2INT(millisecond)};
    pf2c_buffer bytes = {0};
    pf2c_error error;
    bool written = pf2c_upload_write(&pf2c_binding_model(model)->profile, &upload, &bytes, &error);
    VALUE body = pf2c_binding_take_bytes(&bytes);
    if (!written) pf2c_binding_raise(&error);
    if (RSTRING_LEN(body) == 0) return Qnil;
    return rb_ary_new_from_args(4, body, ULL2NUM(upload.position), LL2NUM(upload.span.from), LL2NUM(upload.span.to));
}

void pf2c_binding_define_upload(VALUE native) {
    VALUE upload = rb_define_module_under(native, "Upload");
    rb_define_const(upload, "KINDS", SIZET2NUM(PF2C_COUNT_OF(kinds)));
    rb_define_singleton_method(upload, "next", upload_next, 4);
}
