#include "engine/cruby/internals.h"

#include <ruby/debug.h>

#if PF2C_RUBY_LAYOUT_IS_KNOWN
enum { PROBE_DEPTH = 64 };
/* An object's type, and for one of the VM's own the kind within that type. */
static const VALUE KIND_MASK = (VALUE)RUBY_T_MASK | (VALUE)0xf << RUBY_FL_USHIFT;

static VALUE method_kind;
static VALUE code_kind;
static const void *main_ractor;

static VALUE kind_of(VALUE frame) {
    return RBASIC(frame)->flags & KIND_MASK;
}

bool pf2c_internals_has_stack(VALUE thread) {
    const cruby_context *context = pf2c_internals_of(thread)->context;
    return context && context->stack && context->stack_words && context->top;
}

size_t pf2c_internals_depth(VALUE thread) {
    if (!pf2c_internals_has_stack(thread)) return 0;
    const cruby_context *context = pf2c_internals_of(thread)->context;
    return (size_t)((const cruby_frame *)(context->stack + context->stack_words) - context->top);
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
    if (!pf2c_internals_is_method(word)) return 0;
    const cruby_method *method = (const cruby_method *)word;
    if (method->definition->type != CRUBY_PROC_METHOD) return 0;
    const cruby_proc *proc = RTYPEDDATA_GET_DATA(method->definition->body[0]);
    return proc->type == CRUBY_CODE_PROC ? proc->code : 0;
}

ID pf2c_internals_defined_name(VALUE method) {
    return ((const cruby_method *)method)->definition->name;
}

uintptr_t pf2c_internals_ractor(VALUE thread) {
    return (uintptr_t)pf2c_internals_of(thread)->ractor ^ (uintptr_t)main_ractor;
}

VALUE pf2c_internals_thread_storage(VALUE thread) {
    return pf2c_internals_fiber_storage(pf2c_internals_of(thread)->context);
}

VALUE pf2c_internals_fiber_storage(const void *fiber) {
    const cruby_context *context = fiber;
    if (!context) return Qundef;
    return RTEST(context->fiber_storage) ? context->fiber_storage : Qnil;
}

bool pf2c_internals_hold_interrupts(bool holds) {
    const unsigned held_back = CRUBY_TIMER_INTERRUPT | CRUBY_PENDING_INTERRUPT;
    unsigned *mask = &pf2c_internals_of(rb_thread_current())->context->masked_interrupts;
    /* The VM masks exactly these two for a job. Anything else means that this is not the field. */
    if (holds && *mask != (CRUBY_JOB_INTERRUPT | CRUBY_TRAP_INTERRUPT)) return false;
    *mask = holds ? *mask | held_back : *mask & ~held_back;
    return true;
}

static bool probe_fiber_storage(VALUE thread) {
    const cruby_context *context = pf2c_internals_of(thread)->context;
    if (context->thread != pf2c_internals_of(thread)) return false;
    VALUE fiber_class = rb_path2class("Fiber");
    VALUE key = ID2SYM(rb_intern("pf2c_probe"));
    rb_funcall(fiber_class, rb_intern("[]="), 2, key, thread);
    bool is_there = RB_TYPE_P(context->fiber_storage, T_HASH) && rb_hash_delete(context->fiber_storage, key) == thread;
    if (!is_there) rb_funcall(fiber_class, rb_intern("[]="), 2, key, Qnil);
    return is_there;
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
    if (context->top->sp < context->stack || context->top->sp > top || !probe_frames()) return false;
    main_ractor = pf2c_internals_of(rb_thread_main())->ractor;
    return probe_fiber_storage(thread);
}
#endif
