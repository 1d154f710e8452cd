#include "engine/cruby/layout.h"

#include <ruby/debug.h>
#include <ruby/version.h>
#include <string.h>

#include "core/base/memory.h"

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
    const void *fiber;
    const void *thread;
#if RUBY_API_VERSION_MAJOR >= 4
    uint64_t serials[2];
#endif
    const void *thread_locals[3];
    VALUE fiber_storage;
} execution_context;

typedef struct {
    void *list_links[2];
    VALUE self;
    const void *ractor;
    const void *vm;
    const void *native_thread;
    execution_context *context;
} vm_thread;

/* A thread with one frame, for the VM's walker. The VM skips the frame at the root of every stack. */
typedef struct {
    struct RTypedData object;
    vm_thread thread;
    execution_context context;
    control_frame frames[2];
} stand_in_thread;

enum { PROBE_DEPTH = 64, METHOD_SLOT = -2, NEWEST_KNOWN_RUBY = 40000 };
enum { TIMER_INTERRUPT = 1, PENDING_INTERRUPT = 2, JOB_INTERRUPT = 4, TRAP_INTERRUPT = 8 };
static const VALUE KIND_MASK = (VALUE)RUBY_T_MASK | (VALUE)0xf << RUBY_FL_USHIFT;

static VALUE method_kind;
static VALUE code_kind;
static const void *main_ractor;
static bool walks_changes;
static bool knows_fiber_storage;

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

static void dress_as(stand_in_thread *stand_in, VALUE thread) {
    memcpy(&stand_in->object, RTYPEDDATA(thread), sizeof stand_in->object);
    stand_in->object.data = &stand_in->thread;
    stand_in->thread.context = &stand_in->context;
    stand_in->context.stack = (VALUE *)stand_in->frames;
    stand_in->context.stack_words = (size_t)((VALUE *)(stand_in->frames + 2) - stand_in->context.stack);
    stand_in->context.top = stand_in->frames;
}

static bool is_as_seen(const control_frame *frame, const pf2c_seen_frame *seen) {
    return frame->pc == seen->pc && frame->iseq == seen->code && frame->ep[METHOD_SLOT] == seen->method;
}

static void reverse(VALUE *frames, int *lines, int count) {
    for (int low = 0, high = count - 1; low < high; low++, high--) {
        VALUE frame = frames[low];
        int line = lines[low];
        frames[low] = frames[high];
        lines[low] = lines[high];
        frames[high] = frame;
        lines[high] = line;
    }
}

int pf2c_internals_walk_changes(VALUE thread, pf2c_seen_stack *seen, int *unchanged, VALUE *frames, int *lines) {
    const execution_context *context = inside(thread)->context;
    const control_frame *root = (const control_frame *)(context->stack + context->stack_words) - 2;
    ptrdiff_t count = root - context->top + 1;
    int known = seen->count;
    seen->count = *unchanged = 0;
    if (!walks_changes || count < 1 || count > seen->capacity) return -1;

    /* The top frame is always looked at: compiled code does not keep its position up to date. */
    int at = 0;
    while (at < known && at < count - 1 && is_as_seen(root - at, &seen->frames[at])) at++;
    *unchanged = at ? seen->frames[at - 1].depth : 0;

    stand_in_thread stand_in;
    dress_as(&stand_in, thread);
    control_frame *frame = stand_in.frames;
    int walked = 0;
    for (; at < count; at++) {
        *frame = root[-at];
        /* Ruby 3 gives no line for a compiled frame at the top, and this one only seems to be there. */
        if (at < count - 1) frame->jit_return = NULL;
        walked += rb_profile_thread_frames((VALUE)&stand_in.object, 0, 1, frames + walked, lines + walked);
        seen->frames[at] = (pf2c_seen_frame){frame->pc, frame->iseq, frame->ep[METHOD_SLOT], *unchanged + walked};
    }
    seen->count = (int)count - 1;
    reverse(frames, lines, walked);
    return walked;
}

VALUE pf2c_internals_fiber_storage(VALUE thread) {
    const execution_context *context = knows_fiber_storage ? inside(thread)->context : NULL;
    if (!context) return Qundef;
    return RTEST(context->fiber_storage) ? context->fiber_storage : Qnil;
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

/* Both ways of walking must agree on the stack that loads the extension. */
static bool probe_changes(VALUE thread) {
    const execution_context *context = inside(thread)->context;
    size_t bytes = (size_t)((const char *)(context->stack + context->stack_words) - (const char *)context->top);
    if (RUBY_API_VERSION_CODE > NEWEST_KNOWN_RUBY || bytes % sizeof(control_frame)) return false;

    size_t most = bytes / sizeof(control_frame);
    pf2c_seen_stack seen = {pf2c_memory_zeroed(most, sizeof *seen.frames), 0, (int)most};
    VALUE *frames = pf2c_memory_zeroed(2 * most, sizeof *frames);
    int *lines = pf2c_memory_zeroed(2 * most, sizeof *lines);
    int unchanged = 0;
    walks_changes = true;
    bool agree = seen.frames && frames && lines &&
                 pf2c_internals_walk_changes(thread, &seen, &unchanged, frames, lines) ==
                     rb_profile_thread_frames(thread, 0, (int)most, frames + most, lines + most) &&
                 memcmp(frames, frames + most, most * sizeof *frames) == 0 &&
                 memcmp(lines, lines + most, most * sizeof *lines) == 0;
    pf2c_memory_free(seen.frames);
    pf2c_memory_free(frames);
    pf2c_memory_free(lines);
    return agree;
}

static bool probe_fiber_storage(VALUE thread) {
    const execution_context *context = inside(thread)->context;
    if (RUBY_API_VERSION_CODE > NEWEST_KNOWN_RUBY || context->thread != inside(thread)) return false;
    VALUE fiber_class = rb_path2class("Fiber");
    VALUE key = ID2SYM(rb_intern("pf2c_probe"));
    rb_funcall(fiber_class, rb_intern("[]="), 2, key, thread);
    bool is_there = RB_TYPE_P(context->fiber_storage, T_HASH) && rb_hash_delete(context->fiber_storage, key) == thread;
    if (!is_there) rb_funcall(fiber_class, rb_intern("[]="), 2, key, Qnil);
    return is_there;
}

bool pf2c_internals_probe(void) {
    VALUE thread = rb_thread_current();
    if (inside(thread)->self != thread || !pf2c_internals_has_stack(thread)) return false;
    main_ractor = inside(rb_thread_main())->ractor;

    const execution_context *context = inside(thread)->context;
    const VALUE *top = (const VALUE *)context->top;
    if (top <= context->stack || top >= context->stack + context->stack_words) return false;
    if (context->top->sp < context->stack || context->top->sp > top || !probe_frames()) return false;
    walks_changes = probe_changes(thread);
    knows_fiber_storage = probe_fiber_storage(thread);
    return true;
}
