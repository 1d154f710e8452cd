#include "engine/cruby/fiber_layout.h"

#include <ruby/fiber/scheduler.h>
#include <string.h>

#include "engine/cruby/internals.h"

#if PF2C_RUBY_LAYOUT_IS_KNOWN
/* The leading members of rb_fiber_t, from cont.c. */
typedef struct {
    int kind[3];
    VALUE self;
} cruby_fiber;

/* Those that follow its continuation, whose size depends on the build. */
typedef struct {
    VALUE body;
    const cruby_fiber *resumer;
    const cruby_fiber *resumed;
    unsigned status : 2;
    unsigned is_yielding : 1;
    unsigned is_blocking : 1;
} cruby_fiber_links;

enum { CRUBY_FIBER_RUNNING = 1, CRUBY_FIBER_SUSPENDED = 2 };
enum { MOST_FIBER_WORDS = 256, MOST_THREAD_WORDS = 256 };
/* A scheduler switches fibers a few calls away from its own methods. */
enum { SCHEDULER_DEPTH = 16 };

/* Where things lie in a fiber, in bytes, and in a thread, in words. */
static size_t context_offset;
static size_t links_offset;
static size_t scheduler_word;
static const rb_data_type_t *enumerator_type;
static bool is_known;

static const cruby_fiber_links *links_at(const void *fiber, size_t offset) {
    return (const cruby_fiber_links *)((const char *)fiber + offset);
}

static const cruby_fiber_links *links_of(const cruby_context *context) {
    return links_at(context->fiber, links_offset);
}

static const cruby_context *context_of(const void *fiber) {
    return fiber ? (const cruby_context *)((const char *)fiber + context_offset) : NULL;
}

static VALUE scheduler_of(const void *thread) {
    return ((const VALUE *)thread)[scheduler_word];
}

/* It runs in a new fiber, which the loading one has resumed: so the two point at each other. */
static VALUE find_links(RB_BLOCK_CALL_FUNC_ARGLIST(unused, outer)) {
    const cruby_context *context = pf2c_internals_of(rb_thread_current())->context;
    const cruby_fiber *own = RTYPEDDATA(rb_fiber_current())->data, *resumer = RTYPEDDATA(outer)->data;
    if (context->fiber != own || own->self != rb_fiber_current()) return Qfalse;
    context_offset = (size_t)((const char *)context - (const char *)own);
    links_offset = context_offset + sizeof *context;
    for (; links_offset < MOST_FIBER_WORDS * sizeof(VALUE); links_offset += sizeof(VALUE)) {
        const cruby_fiber_links *inner = links_at(own, links_offset), *around = links_at(resumer, links_offset);
        if (inner->resumer != resumer || around->resumed != own) continue;
        bool agrees = inner->body && inner->status == CRUBY_FIBER_RUNNING && !inner->is_blocking &&
                      around->status == CRUBY_FIBER_SUSPENDED && (around->body || around->is_blocking);
        return agrees ? Qtrue : Qfalse;
    }
    return Qfalse;
}

/* The VM tells a thread's scheduler only while that is in a non-blocking fiber. So it is asked about an imitation
 * thread, in which each word holds its own position, and whose lower half says that nothing blocks. */
static bool find_scheduler(void) {
    uint64_t words[MOST_THREAD_WORDS];
    for (uint64_t at = 0; at < MOST_THREAD_WORDS; at++) words[at] = at << 32;
    struct RTypedData imitation;
    memcpy(&imitation, RTYPEDDATA(rb_thread_current()), sizeof imitation);
    imitation.data = words;
    scheduler_word = (size_t)((uint64_t)rb_fiber_scheduler_current_for_thread((VALUE)&imitation) >> 32);
    return scheduler_word && scheduler_word < MOST_THREAD_WORDS &&
           scheduler_of(pf2c_internals_of(rb_thread_current())) == rb_fiber_scheduler_get();
}

void pf2c_vm_probe_fibers(void) {
    enumerator_type = RTYPEDDATA_TYPE(rb_obj_alloc(rb_cEnumerator));
    is_known = find_scheduler() && RTEST(rb_fiber_resume(rb_fiber_new(find_links, rb_fiber_current()), 0, NULL));
}

pf2c_vm_fiber pf2c_vm_current_fiber(pf2c_object thread) {
    return is_known ? pf2c_internals_of(thread)->context : NULL;
}

pf2c_vm_fiber pf2c_vm_fiber_of(pf2c_object object) {
    return is_known ? context_of(RTYPEDDATA(object)->data) : NULL;
}

bool pf2c_vm_has_scheduler(pf2c_object thread) {
    return is_known && RTEST(scheduler_of(pf2c_internals_of(thread)));
}

pf2c_object pf2c_vm_fiber_object(pf2c_vm_fiber fiber) {
    return ((const cruby_fiber *)((const cruby_context *)fiber)->fiber)->self;
}

pf2c_object pf2c_vm_fiber_thread(pf2c_vm_fiber fiber) {
    return ((const cruby_thread *)((const cruby_context *)fiber)->thread)->self;
}

bool pf2c_vm_fiber_is_root(pf2c_vm_fiber fiber) {
    return !links_of(fiber)->body;
}

bool pf2c_vm_fiber_has_stack(pf2c_vm_fiber fiber) {
    const cruby_context *context = fiber;
    return context->stack && context->stack_words && context->top;
}

bool pf2c_vm_fiber_is_blocking(pf2c_vm_fiber fiber) {
    return links_of(fiber)->is_blocking;
}

bool pf2c_vm_fiber_is_in_enumerator(pf2c_vm_fiber fiber) {
    const cruby_context *context = fiber;
    VALUE self = context->top ? context->top->self : Qnil;
    return !RB_SPECIAL_CONST_P(self) && RB_BUILTIN_TYPE(self) == RUBY_T_DATA && RTYPEDDATA_P(self) &&
           RTYPEDDATA_TYPE(self) == enumerator_type;
}

int pf2c_vm_fiber_scheduler_frames(pf2c_vm_fiber fiber) {
    const cruby_context *context = fiber;
    VALUE scheduler = scheduler_of(context->thread);
    const VALUE *stack = context->stack;
    const cruby_frame *top = context->top;
    if (!RTEST(scheduler) || !stack || (const VALUE *)top < stack) return 0;
    /* The two outermost are the VM's own and the fiber's block, which is often written in the scheduler. */
    ptrdiff_t count = (const cruby_frame *)(stack + context->stack_words) - 2 - top;
    int at = 0;
    while (at < count && at < SCHEDULER_DEPTH && top[at].self != scheduler) at++;
    if (at >= count || at == SCHEDULER_DEPTH) return 0;
    while (at < count && top[at].self == scheduler) at++;
    return at;
}

pf2c_vm_fiber pf2c_vm_fiber_caller(pf2c_vm_fiber fiber) {
    const cruby_context *resumer = is_known ? context_of(links_of(fiber)->resumer) : NULL;
    if (!resumer || !pf2c_vm_fiber_has_stack(resumer)) return NULL;
    return !pf2c_vm_fiber_is_in_scheduler(resumer) || pf2c_vm_fiber_is_in_enumerator(resumer) ? resumer : NULL;
}

pf2c_vm_fiber pf2c_vm_fiber_owner(pf2c_vm_fiber fiber) {
    for (;;) {
        const cruby_context *resumer = context_of(links_of(fiber)->resumer);
        if (!resumer || !pf2c_vm_fiber_is_in_enumerator(resumer)) return fiber;
        fiber = resumer;
    }
}

/* NULL if the stack is not that deep. */
static const cruby_frame *frame_at(const cruby_context *context, int depth) {
    const cruby_frame *frame = (const cruby_frame *)(context->stack + context->stack_words) - 2 - depth;
    return frame >= context->top ? frame : NULL;
}

pf2c_vm_scheduler_call pf2c_vm_find_scheduler_call(pf2c_vm_fiber task, pf2c_vm_fiber caller) {
    VALUE scheduler = scheduler_of(((const cruby_context *)caller)->thread);
    const cruby_frame *frame = NULL;
    for (int depth = 0; RTEST(scheduler) && pf2c_vm_fiber_has_stack(caller) && (frame = frame_at(caller, depth));
         depth++) {
        if (frame->self == scheduler) return (pf2c_vm_scheduler_call){task, caller, depth, frame->iseq};
    }
    return (pf2c_vm_scheduler_call){0};
}

bool pf2c_vm_scheduler_call_lasts(const pf2c_vm_scheduler_call *call) {
    const cruby_context *caller = call->caller;
    const cruby_frame *frame = pf2c_vm_fiber_has_stack(caller) ? frame_at(caller, call->depth) : NULL;
    return frame && frame->self == scheduler_of(caller->thread) && frame->iseq == call->code;
}

#else
pf2c_vm_fiber pf2c_vm_current_fiber(pf2c_object thread) {
    return NULL;
}

pf2c_vm_fiber pf2c_vm_fiber_of(pf2c_object object) {
    return NULL;
}

bool pf2c_vm_has_scheduler(pf2c_object thread) {
    return false;
}

/* Those give out no fiber, so the rest are only here for the linker. */

pf2c_object pf2c_vm_fiber_object(pf2c_vm_fiber fiber) {
    return 0;
}

pf2c_object pf2c_vm_fiber_thread(pf2c_vm_fiber fiber) {
    return 0;
}

bool pf2c_vm_fiber_is_root(pf2c_vm_fiber fiber) {
    return true;
}

bool pf2c_vm_fiber_has_stack(pf2c_vm_fiber fiber) {
    return false;
}

bool pf2c_vm_fiber_is_blocking(pf2c_vm_fiber fiber) {
    return true;
}

int pf2c_vm_fiber_scheduler_frames(pf2c_vm_fiber fiber) {
    return 0;
}

bool pf2c_vm_fiber_is_in_enumerator(pf2c_vm_fiber fiber) {
    return false;
}

pf2c_vm_fiber pf2c_vm_fiber_caller(pf2c_vm_fiber fiber) {
    return NULL;
}

pf2c_vm_fiber pf2c_vm_fiber_owner(pf2c_vm_fiber fiber) {
    return fiber;
}

pf2c_vm_scheduler_call pf2c_vm_find_scheduler_call(pf2c_vm_fiber task, pf2c_vm_fiber caller) {
    return (pf2c_vm_scheduler_call){0};
}
#endif
