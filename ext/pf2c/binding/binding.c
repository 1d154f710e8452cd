#include "binding/binding.h"

_Noreturn void pf2c_binding_raise(const pf2c_error *error) {
    VALUE message = rb_utf8_str_new_cstr(error->message);
    rb_exc_raise(rb_exc_new_str(rb_path2class("Pf2c::Error"), rb_funcall(message, rb_intern("scrub"), 0)));
}
