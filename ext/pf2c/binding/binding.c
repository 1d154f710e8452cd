#include "binding/binding.h"

_Noreturn void pf2c_binding_raise(const pf2c_error *error) {
    VALUE message = rb_utf8_str_new_cstr(error->message);
    rb_exc_raise(rb_exc_new_str(rb_path2class("Pf2c::Error"), rb_funcall(message, rb_intern("scrub"), 0)));
}

void pf2c_binding_raise_unreadable(void) {
    pf2c_error error;
    pf2c_error_set(&error, "the temporary file of a large profile was closed by the program, or its disk has failed");
    pf2c_binding_raise(&error);
}
