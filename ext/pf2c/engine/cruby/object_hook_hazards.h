/* When a hook on new objects must be out, because the VM cannot run one safely. The caller owns the state. Everything
 * needs the GVL. */
#ifndef PF2C_ENGINE_CRUBY_OBJECT_HOOK_HAZARDS_H
#define PF2C_ENGINE_CRUBY_OBJECT_HOOK_HAZARDS_H

#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/ractor.h>
#include <ruby/version.h>
#include <stdbool.h>

/* With such a hook in, Ruby 3.4 takes its lock after it has made an object and before that is filled in. Another Ractor
 * may collect meanwhile, which corrupts the heap. */
enum { PF2C_RACTORS_ARE_A_HAZARD = RUBY_API_VERSION_CODE == 30400 };

/* It calls Ruby, so an interrupt may raise from it. */
static inline bool pf2c_hazardous_ractors_run(void) {
    return PF2C_RACTORS_ARE_A_HAZARD && rb_funcallv(rb_cRactor, rb_intern("count"), 0, NULL) != RB_INT2FIX(1);
}

/* In the hook. */
static inline bool pf2c_is_hazardous_ractor(VALUE object) {
    return PF2C_RACTORS_ARE_A_HAZARD && RB_BUILTIN_TYPE(object) == RUBY_T_DATA && RBASIC(object)->klass &&
           rb_class_inherited_p(RBASIC(object)->klass, rb_cRactor) == Qtrue;
}

/* The VM runs the hook under its lock, deeper than anything else in a recursion, and hangs if the machine stack
 * overflows there. This names the last 8 kB of a stack that had room: half of the margin by which the VM warns. */
typedef uintptr_t pf2c_stack_room;

/* The event lies on the stack. */
static inline pf2c_stack_room pf2c_stack_room_around(const rb_trace_arg_t *event) {
    return (uintptr_t)event >> 13;
}

static inline bool pf2c_stack_room_is_short(pf2c_stack_room *known, const rb_trace_arg_t *event) {
    if (pf2c_stack_room_around(event) == *known) return false;
    if (ruby_stack_check()) return true;
    *known = pf2c_stack_room_around(event);
    return false;
}

#endif
