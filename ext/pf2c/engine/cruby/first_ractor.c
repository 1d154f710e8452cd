#include "engine/cruby/first_ractor.h"

#include <ruby.h>
#include <ruby/ractor.h>

#include "core/base/locks.h"
#include "engine/cruby/versions.h"

static bool is_watching;

/* Ractor.new calls this on its class before it makes anything. A wrapper around `new` itself would become the place
 * that every Ractor shows as its origin. */
static VALUE caller_locations(int count, VALUE *arguments, VALUE self) {
    if (!pf2c_vm.has_ractors) {
        /* The background thread holds this lock while it reads a name. */
        pf2c_lock(PF2C_LOCK_RECORDING);
        pf2c_vm.has_ractors = true;
        pf2c_unlock(PF2C_LOCK_RECORDING);
    }
    VALUE passed[] = {rb_check_arity(count, 0, 2) ? arguments[0] : INT2FIX(1), count == 2 ? arguments[1] : Qnil};
    /* This method's own frame is one more to skip. */
    if (RB_FIXNUM_P(passed[0])) passed[0] = LONG2NUM(RB_FIX2LONG(passed[0]) + 1);
    return rb_call_super(2, passed);
}

void pf2c_first_ractor_watch(void) {
    /* On an unknown Ruby the background thread reads no names. */
    if (is_watching || !PF2C_USES_LAYOUT || pf2c_vm.has_ractors || RB_OBJ_FROZEN(rb_cRactor)) return;
    is_watching = true;
    rb_define_private_method(rb_singleton_class(rb_cRactor), "caller_locations", caller_locations, -1);
}
