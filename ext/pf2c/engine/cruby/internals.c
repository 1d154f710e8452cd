#include "engine/cruby/internals.h"

#include <ruby/debug.h>

enum { PROBE_DEPTH = 64 };
/* An object's type, and for one of the VM's own the kind within that type. */
static const VALUE KIND_MASK = (VALUE)RUBY_T_MASK | (VALUE)0xf << RUBY_FL_USHIFT;

static VALUE method_kind;
static VALUE code_kind;

static VALUE kind_of(VALUE frame) {
    return RBASIC(frame)->flags & KIND_MASK;
}

bool pf2c_internals_has_stack(VALUE thread) {
    const cruby_context *context = pf2c_internals_of(thread)->context;
    return context && context->stack && context->stack_words && context->top;
}

bool pf2c_internals_is_code(VALUE word) {
    return !RB_SPECIAL_CONST_P(word) && kind_of(word) == code_kind;
}

bool pf2c_internals_is_method(VALUE word) {
    return !RB_SPECIAL_CONST_P(word) && kind_of(word) == method_kind;
}

VALUE pf2c_internals_owner(VALUE frame) {
    /* A method entry keeps it where an object keeps its class; so does the proxy of an included module. */
    VALUE owner = pf2c_internals_is_method(frame) ? RBASIC(frame)->klass : Qfalse;
    if (RB_SPECIAL_CONST_P(owner)) return Qnil;
    if (RB_BUILTIN_TYPE(owner) == RUBY_T_ICLASS) return RBASIC(owner)->klass;
    if (RB_BUILTIN_TYPE(owner) == RUBY_T_CLASS && RB_FL_TEST_RAW(owner, RUBY_FL_SINGLETON)) {
        owner = rb_class_attached_object(owner);
    }
    return RB_TYPE_P(owner, T_CLASS) || RB_TYPE_P(owner, T_MODULE) ? owner : Qnil;
}

VALUE pf2c_internals_defining_block(VALUE word) {
    if (!PF2C_RUBY_LAYOUT_IS_KNOWN || !pf2c_internals_is_method(word)) return 0;
    const cruby_method *method = (const cruby_method *)word;
    if (method->definition->type != CRUBY_PROC_METHOD) return 0;
    const cruby_proc *proc = RTYPEDDATA_GET_DATA(method->definition->body[0]);
    return proc->type == CRUBY_CODE_PROC ? proc->code : 0;
}

/* The stack that loads the extension has both kinds of frame: `require` is a method, and its caller is not. */
static bool probe_frames(void) {
    VALUE frames[PROBE_DEPTH];
    int depth = rb_profile_frames(0, PROBE_DEPTH, frames, NULL);
    bool owner_agrees = false;
    for (int at = 0; at < depth; at++) {
        VALUE owner_name = rb_profile_frame_classpath(frames[at]);
        *(NIL_P(owner_name) ? &code_kind : &method_kind) = kind_of(frames[at]);
        if (NIL_P(owner_name) || owner_agrees) continue;
        VALUE owner = pf2c_internals_owner(frames[at]);
        owner_agrees = !NIL_P(owner) && RTEST(rb_equal(rb_class_path(owner), owner_name));
    }
    return owner_agrees && code_kind && code_kind != method_kind;
}

bool pf2c_internals_probe(void) {
    VALUE thread = rb_thread_current();
    if (pf2c_internals_of(thread)->self != thread || !pf2c_internals_has_stack(thread)) return false;
    const cruby_context *context = pf2c_internals_of(thread)->context;
    const VALUE *top = (const VALUE *)context->top;
    if (top <= context->stack || top >= context->stack + context->stack_words) return false;
    return context->top->sp >= context->stack && context->top->sp <= top && probe_frames();
}
