/* Pf2c::Native::Tap: the chunks of the running recording between two moments, kept in memory. */
#include "binding/binding.h"
#include "binding/spool_object.h"
#include "engine/engine.h"
#include "engine/sources/counting.h"

/* An id, or nil if the chunks cannot be kept. */
static VALUE tap_open(VALUE self) {
    pf2c_collector *collector = pf2c_session_collector();
    if (!collector) return Qnil;
    pf2c_counting_catch_up();
    uint64_t tap = pf2c_collector_open_tap(collector);
    pf2c_session_record_counters();
    return tap ? ULL2NUM(tap) : Qnil;
}

/* The chunks, or nil if they were too many, or the engine has stopped since. */
static VALUE tap_close(VALUE self, VALUE id) {
    uint64_t tap = NUM2ULL(id);
    pf2c_collector *collector = pf2c_session_collector();
    if (!collector) return Qnil;
    pf2c_counting_catch_up();
    pf2c_session_record_counters();
    pf2c_buffer chunks = {0};
    if (pf2c_collector_close_tap(collector, tap, &chunks)) return pf2c_binding_take_bytes(&chunks);
    pf2c_buffer_free(&chunks);
    return Qnil;
}

void pf2c_binding_define_tap(VALUE native) {
    VALUE tap = rb_define_module_under(native, "Tap");
    rb_define_singleton_method(tap, "open", tap_open, 0);
    rb_define_singleton_method(tap, "close", tap_close, 1);
}
