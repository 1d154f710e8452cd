#include "engine/cruby/calls.h"

#include "core/base/random.h"
#include "engine/cruby/internals.h"

#if PF2C_RUBY_LAYOUT_IS_KNOWN
static const rb_data_type_t *thread_type;
static ID join_id;
static ID value_id;

void pf2c_vm_probe_calls(void) {
    thread_type = RTYPEDDATA_TYPE(rb_thread_current());
    join_id = rb_intern("join");
    value_id = rb_intern("value");
}

/* Nil if it has none. A call from Ruby code leaves its receiver and arguments between the two frames' parts of the
 * stack. */
static VALUE first_argument(const cruby_frame *frame) {
    const VALUE *passed = frame[1].sp;
    return frame->ep + CRUBY_METHOD_SLOT - passed >= 2 && passed[0] == frame->self ? passed[1] : Qnil;
}

pf2c_vm_join pf2c_vm_join_of(pf2c_vm_fiber fiber) {
    const cruby_frame *frame = ((const cruby_context *)fiber)->top + pf2c_vm_fiber_scheduler_frames(fiber);
    VALUE thread = frame->self, method = frame->ep[CRUBY_METHOD_SLOT];
    bool is_thread = RB_TYPE_P(thread, T_DATA) && RTYPEDDATA_P(thread) && RTYPEDDATA_TYPE(thread) == thread_type;
    ID name = is_thread && pf2c_internals_is_method(method) ? pf2c_internals_defined_name(method) : 0;
    if (name != join_id && name != value_id) return (pf2c_vm_join){0};
    return (pf2c_vm_join){thread, !NIL_P(first_argument(frame))};
}

uint64_t pf2c_vm_c_call_of(pf2c_vm_fiber fiber) {
    const cruby_frame *frame = ((const cruby_context *)fiber)->top;
    if (!frame || !(frame->ep[CRUBY_FLAGS_SLOT] & CRUBY_C_FRAME_FLAG)) return 0;
    uint64_t place = pf2c_random_mix((uintptr_t)frame ^ pf2c_random_mix((uintptr_t)frame[1].pc));
    return pf2c_random_mix(pf2c_random_mix(place ^ frame->self) ^ frame->ep[CRUBY_METHOD_SLOT]) | 1;
}
#else
/* Such a Ruby gives out no fiber, so these are only here for the linker. */

void pf2c_vm_probe_calls(void) {
}

pf2c_vm_join pf2c_vm_join_of(pf2c_vm_fiber fiber) {
    return (pf2c_vm_join){0};
}

uint64_t pf2c_vm_c_call_of(pf2c_vm_fiber fiber) {
    return 0;
}
#endif
