/* Native.convert_pf2prof(bytes): the chunks of a profile that pf2 wrote. */
#include "binding/binding.h"
#include "binding/spool_object.h"
#include "core/store/marshal.h"
#include "core/store/pf2prof.h"

static VALUE convert_pf2prof(VALUE native, VALUE bytes) {
    StringValue(bytes);
    pf2c_error error;
    pf2c_buffer chunks = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&chunks);
    bool converted =
        pf2c_pf2prof_convert((const uint8_t *)RSTRING_PTR(bytes), (size_t)RSTRING_LEN(bytes), &sink, &error);
    RB_GC_GUARD(bytes);
    if (!pf2c_sink_close(&sink)) converted = pf2c_error_no_memory(&error);
    VALUE result = pf2c_binding_take_bytes(&chunks);
    if (!converted) pf2c_binding_raise(&error);
    return result;
}

void pf2c_binding_define_pf2_import(VALUE native) {
    rb_define_const(native, "MAX_PF2PROF_BYTES", INT2FIX(PF2C_MARSHAL_MAX_BYTES));
    rb_define_singleton_method(native, "convert_pf2prof", convert_pf2prof, 1);
}
