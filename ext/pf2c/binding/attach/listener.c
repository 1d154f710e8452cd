/* Pf2c::Native::Listener: starts and stops the listener, and tells the client what the protocol's constants are. */
#include "engine/attach/listener.h"
#include "binding/binding.h"
#include "engine/attach/protocol.h"

static VALUE listener_start(VALUE self) {
    pf2c_listener_start();
    return Qnil;
}

static VALUE listener_stop(VALUE self) {
    pf2c_listener_stop();
    return Qnil;
}

#define ADD_SETTING(type, name) rb_hash_aset(types, ID2SYM(rb_intern(#name)), ID2SYM(rb_intern(#type)));

/* The C type of each setting by its name, in the protocol's order. */
static VALUE listener_settings(VALUE self) {
    VALUE types = rb_hash_new();
    PF2C_PROTOCOL_SETTINGS(ADD_SETTING)
    return types;
}

void pf2c_binding_define_listener(VALUE native) {
    VALUE listener = rb_define_module_under(native, "Listener");
    rb_define_const(listener, "PROTOCOL", INT2FIX(PF2C_PROTOCOL_VERSION));
    rb_define_const(listener, "LARGEST_REPLY", INT2FIX(PF2C_PROTOCOL_LARGEST_REPLY));
    rb_define_singleton_method(listener, "start", listener_start, 0);
    rb_define_singleton_method(listener, "stop", listener_stop, 0);
    rb_define_singleton_method(listener, "settings", listener_settings, 0);
}
