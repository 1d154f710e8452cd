#include "engine/cruby/stacks.h"

#include <ruby/debug.h>
#include <string.h>

#include "core/base/vector.h"
#include "engine/cruby/internals.h"
#include "engine/os/fault_guard.h"
#include "engine/os/os.h"

/* A made-up thread that shows the VM's walker one frame. It has two, since the VM skips the root of every stack. */
typedef struct {
    struct RTypedData object;
    cruby_thread thread;
    cruby_context context;
    cruby_frame frames[2];
} one_frame_thread;

typedef struct {
    VALUE thread;
    pf2c_vm_position position;
    pf2c_vm_stack *stack;
    const void **volatile revealed; /* read after a fault */
    bool is_whole;
} walk;

static bool walks_incrementally;
static pf2c_address_range interpreter_code[2]; /* libruby's and libc's */

static bool is_compiled(const cruby_frame *frame) {
    return frame->iseq && frame->jit_return;
}

/* YJIT does not store a new frame's instruction pointer, and the walker skips a frame whose pointer happens to be null,
 * as it is after a call to a C method. So store one, and return the slot to clear after the walk. */
static const void **reveal(cruby_frame *top) {
    if (top->pc || !is_compiled(top) || !pf2c_internals_is_code(top->iseq)) return NULL;
    /* Any value will do: the walker reports no line for this frame, and so never follows the pointer. */
    top->pc = top;
    return &top->pc;
}

static void imitate(one_frame_thread *copy, VALUE thread) {
    memcpy(&copy->object, RTYPEDDATA(thread), sizeof copy->object);
    copy->object.data = &copy->thread;
    copy->thread.context = &copy->context;
    copy->context.stack = (VALUE *)copy->frames;
    copy->context.stack_words = (size_t)((VALUE *)(copy->frames + 2) - copy->context.stack);
    copy->context.top = copy->frames;
}

static bool is_as_seen(const cruby_frame *frame, const pf2c_seen_frame *seen) {
    return frame->pc == seen->pc && frame->iseq == seen->code && frame->ep[CRUBY_METHOD_SLOT] == seen->method;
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

/* Hands the VM's walker only the frames that differ from the last `known` ones. Returns how many it wrote. */
static int walk_changes(VALUE thread, pf2c_vm_stack *stack, int known) {
    const cruby_context *context = pf2c_internals_of(thread)->context;
    const cruby_frame *root = (const cruby_frame *)(context->stack + context->stack_words) - 2;
    ptrdiff_t count = root - context->top + 1;
    if (!walks_incrementally || count < 1 || count > stack->seen_capacity)
        return rb_profile_thread_frames(thread, 0, stack->capacity, stack->frames, stack->lines);

    /* The top frame is always looked at: compiled code does not keep its position up to date. */
    int at = 0;
    while (at < known && at < count - 1 && is_as_seen(root - at, &stack->seen[at])) at++;
    stack->unchanged = at ? stack->seen[at - 1].depth : 0;

    one_frame_thread copy;
    imitate(&copy, thread);
    cruby_frame *frame = copy.frames;
    int walked = 0;
    for (; at < count; at++) {
        *frame = root[-at];
        /* Ruby 3 gives no line for a compiled frame at the top, and this one only seems to be there:
         * https://github.com/ruby/ruby/pull/8415 */
        if (at < count - 1) frame->jit_return = NULL;
        walked += rb_profile_thread_frames((VALUE)&copy.object, 0, 1, stack->frames + walked, stack->lines + walked);
        stack->seen[at] =
            (pf2c_seen_frame){frame->pc, frame->iseq, frame->ep[CRUBY_METHOD_SLOT], stack->unchanged + walked};
    }
    stack->seen_count = (int)count - 1;
    reverse(stack->frames, stack->lines, walked);
    return walked;
}

static bool has_stale_line(const cruby_frame *top, uintptr_t interrupted_at) {
    if (!PF2C_RUBY_REPORTS_STALE_LINES || !interrupted_at) return false;
    for (size_t at = 0; at < PF2C_COUNT_OF(interpreter_code); at++) {
        if (interrupted_at >= interpreter_code[at].start && interrupted_at < interpreter_code[at].end)
            return is_compiled(top);
    }
    return true;
}

static void read_stack(void *argument) {
    walk *walk = argument;
    pf2c_vm_stack *stack = walk->stack;
    int known = stack->seen_count;
    stack->seen_count = stack->depth = stack->unchanged = 0;
    if (pf2c_internals_has_stack(walk->thread)) {
        cruby_frame *top = pf2c_internals_of(walk->thread)->context->top;
        if (walk->position.interrupted_at) walk->revealed = reveal(top);
        int walked = walk_changes(walk->thread, stack, known);
        stack->depth = stack->unchanged + walked;
        if (has_stale_line(top, walk->position.interrupted_at)) stack->lines[0] = 0;
        if (walk->position.line && walked && is_compiled(top)) stack->lines[0] = walk->position.line();
        /* Marking anything else would crash the collection. */
        for (int at = 0; at < walked; at++) {
            if (!pf2c_internals_is_method(stack->frames[at]) && !pf2c_internals_is_code(stack->frames[at])) return;
        }
    }
    walk->is_whole = true;
}

bool pf2c_vm_walk(pf2c_object thread, pf2c_vm_position position, pf2c_vm_stack *stack) {
    walk walk = {.thread = thread, .position = position, .stack = stack};
    bool survived = pf2c_fault_guard_run(read_stack, &walk);
    if (walk.revealed) *walk.revealed = NULL;
    return survived && walk.is_whole;
}

int pf2c_vm_current_line(void) {
    return rb_sourceline();
}

/* The incremental walk is used only if it agrees with the VM's on the stack that loads the extension. */
void pf2c_vm_probe_stacks(void) {
    interpreter_code[0] = pf2c_os_code_around((uintptr_t)&rb_profile_frames);
    interpreter_code[1] = pf2c_os_code_around((uintptr_t)&pthread_self);

    VALUE thread = rb_thread_current();
    const cruby_context *context = pf2c_internals_of(thread)->context;
    size_t bytes = (size_t)((const char *)(context->stack + context->stack_words) - (const char *)context->top);
    if (!PF2C_RUBY_LAYOUT_IS_KNOWN || bytes % sizeof(cruby_frame)) return;

    size_t most = bytes / sizeof(cruby_frame);
    VALUE *frames = pf2c_memory_zeroed(2 * most, sizeof *frames);
    int *lines = pf2c_memory_zeroed(2 * most, sizeof *lines);
    pf2c_vm_stack stack = {frames, lines, (int)most, .seen = pf2c_memory_zeroed(most, sizeof *stack.seen), (int)most};
    walks_incrementally = true;
    walks_incrementally = stack.seen && frames && lines &&
                          walk_changes(thread, &stack, 0) ==
                              rb_profile_thread_frames(thread, 0, (int)most, frames + most, lines + most) &&
                          memcmp(frames, frames + most, most * sizeof *frames) == 0 &&
                          memcmp(lines, lines + most, most * sizeof *lines) == 0;
    pf2c_memory_free(stack.seen);
    pf2c_memory_free(frames);
    pf2c_memory_free(lines);
}
