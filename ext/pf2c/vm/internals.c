#include "vm/internals.h"

#include <ruby/debug.h>
#include <string.h>

/* The leading members of rb_control_frame_t, rb_execution_context_t and rb_thread_t, the same from 3.3 to 4.0. */
typedef struct {
    const void *pc;
    VALUE *sp;
    VALUE iseq;
    VALUE self;
    const VALUE *ep;
    const void *block_code;
    const void *jit_return;
} control_frame;

typedef struct {
    VALUE *stack;
    size_t stack_words;
    control_frame *top;
    const void *tag;
    unsigned interrupts;
    unsigned masked_interrupts;
} execution_context;

typedef struct {
    void *list_links[2];
    VALUE self;
    const void *ractor;
    const void *vm;
    const void *native_thread;
    execution_context *context;
} vm_thread;

enum { PROBE_DEPTH = 64 };
enum { TIMER_INTERRUPT = 1, PENDING_INTERRUPT = 2, JOB_INTERRUPT = 4, TRAP_INTERRUPT = 8 };
static const VALUE KIND_MASK = (VALUE)RUBY_T_MASK | (VALUE)0xf << RUBY_FL_USHIFT;

static VALUE method_kind;
static VALUE code_kind;
static const void *main_ractor;

static const vm_thread *inside(VALUE thread) {
    return RTYPEDDATA(thread)->data;
}

static VALUE kind_of(VALUE frame) {
    return RBASIC(frame)->flags & KIND_MASK;
}

bool pf2c_internals_has_stack(VALUE thread) {
    const execution_context *context = inside(thread)->context;
    return context && context->stack && context->stack_words && context->top;
}

bool pf2c_internals_is_in_main_ractor(VALUE thread) {
    return inside(thread)->ractor == main_ractor;
}

bool pf2c_internals_top_is_yjit(VALUE thread) {
    const control_frame *top = inside(thread)->context->top;
    return top->iseq && top->jit_return;
}

const void **pf2c_internals_reveal_top_frame(VALUE thread) {
    control_frame *top = inside(thread)->context->top;
    if (top->pc || !pf2c_internals_top_is_yjit(thread) || kind_of(top->iseq) != code_kind) return NULL;
    /* The walker reports no line for it, and so never follows it. */
    top->pc = top;
    return &top->pc;
}

bool pf2c_internals_hold_interrupts(VALUE thread) {
    execution_context *context = inside(thread)->context;
    /* What the VM masks for a job; anything else means that this is not the field. */
    if (context->masked_interrupts != (JOB_INTERRUPT | TRAP_INTERRUPT)) return false;
    context->masked_interrupts |= TIMER_INTERRUPT | PENDING_INTERRUPT;
    return true;
}

void pf2c_internals_release_interrupts(VALUE thread) {
    inside(thread)->context->masked_interrupts &= ~(unsigned)(TIMER_INTERRUPT | PENDING_INTERRUPT);
}

bool pf2c_internals_is_frame(VALUE word) {
    return !RB_SPECIAL_CONST_P(word) && (kind_of(word) == method_kind || kind_of(word) == code_kind);
}

VALUE pf2c_internals_owner(VALUE frame) {
    /* A method entry keeps it where an object keeps its class; so does the stand-in of an included module. */
    VALUE owner = kind_of(frame) == method_kind ? RBASIC(frame)->klass : Qfalse;
    if (RB_SPECIAL_CONST_P(owner)) return Qnil;
    if (RB_BUILTIN_TYPE(owner) == RUBY_T_ICLASS) return RBASIC(owner)->klass;
    if (RB_BUILTIN_TYPE(owner) == RUBY_T_CLASS && RB_FL_TEST_RAW(owner, RUBY_FL_SINGLETON)) {
        owner = rb_class_attached_object(owner);
    }
    return RB_TYPE_P(owner, T_CLASS) || RB_TYPE_P(owner, T_MODULE) ? owner : Qnil;
}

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
    if (inside(thread)->self != thread || !pf2c_internals_has_stack(thread)) return false;
    main_ractor = inside(rb_thread_main())->ractor;

    const execution_context *context = inside(thread)->context;
    const VALUE *top = (const VALUE *)context->top;
    if (top <= context->stack || top >= context->stack + context->stack_words) return false;
    return context->top->sp >= context->stack && context->top->sp <= top && probe_frames();
}
