/* Tells a hook on new objects when to take itself out. The VM runs such hooks under its lock, deeper than anything else
 * in a recursion, and hangs if the machine stack overflows there. The caller owns the state. For those hooks only. */
#ifndef PF2C_VM_STACK_ROOM_H
#define PF2C_VM_STACK_ROOM_H

#include <ruby.h>
#include <ruby/debug.h>
#include <stdbool.h>

/* The last 8 kB of a stack that had room: half of the margin by which the VM warns. */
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
