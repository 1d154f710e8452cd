/* Pf2c::Native::Leases, which the wrappers of connection pools call. An object goes by its id, which outlasts a
 * compaction. */
#include "binding/binding.h"
#include "engine/sources/leases.h"

static uint64_t id_of(VALUE object) {
    return RB_SPECIAL_CONST_P(object) ? 0 : NUM2ULL(rb_obj_id(object));
}

static VALUE leases_begin(VALUE self, VALUE pool, VALUE connection) {
    if (pf2c_leases_are_followed()) pf2c_leases_begin(id_of(pool), id_of(connection));
    return connection;
}

static VALUE leases_end(VALUE self, VALUE pool, VALUE connection) {
    if (pf2c_leases_are_followed()) pf2c_leases_end(id_of(pool), id_of(connection));
    return Qnil;
}

static VALUE leases_set_waiting(VALUE self, VALUE pool, VALUE is_waiting) {
    if (pf2c_leases_are_followed()) pf2c_leases_set_waiting(id_of(pool), RTEST(is_waiting));
    return Qnil;
}

void pf2c_binding_define_leases(VALUE native) {
    VALUE leases = rb_define_module_under(native, "Leases");
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(leases, "take", leases_begin, 2);
    rb_define_singleton_method(leases, "give_back", leases_end, 2);
    rb_define_singleton_method(leases, "set_waiting", leases_set_waiting, 2);
    rb_ext_ractor_safe(false);
}
