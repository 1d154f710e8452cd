/* Reads a Ruby thread's stack. The caller owns the memory, and sees to it that no collection runs. It only reads, and
 * follows no pointer that the VM has half written. Safe in a signal handler. */
#ifndef PF2C_ENGINE_CRUBY_STACKS_H
#define PF2C_ENGINE_CRUBY_STACKS_H

#include <limits.h>
#include <time.h>

#include "engine/cruby/fiber_layout.h"

/* A frame of a method is one entry of a stack: the method and its line. Other entries have one of these for a line. */
enum {
    /* Not a frame, but the method that the code of the next entry towards the leaf is in: a block, or eval'd text. */
    PF2C_LINE_ENCLOSES = INT_MIN,
    /* A file that is being parsed, compiled or linked, and does not run yet: its code, or its path. */
    PF2C_LINE_LOADS,
    /* Not a frame, but the String that the next entry was called with. If that is a `load_iseq` hook, which Bootsnap
     * has, it is the path of the file that is being loaded. */
    PF2C_LINE_ARGUMENT,
};

/* One of the VM's frames, as it was at the last walk. */
typedef struct {
    const void *pc;
    pf2c_object code;
    pf2c_object method;
    pf2c_object outer; /* the environment around a block in a method that define_method made; else zero */
    int depth;         /* of the profile's stack, up to and with this frame */
} pf2c_seen_frame;

/* Finding each frame's method and line is most of the cost of a sample, so a walk leaves out the frames at the root
 * that are as the last walk saw them:
 *
 *     root [ unchanged: not written ][ frames[depth - unchanged - 1] ... frames[0] ] leaf
 */
typedef struct {
    pf2c_object *frames; /* leaf first */
    int *lines;
    int capacity; /* two entries for each of the VM's frames */
    int depth;
    int unchanged;

    pf2c_seen_frame *seen; /* root first */
    int seen_capacity;     /* a deeper stack is walked whole */
    int seen_count;        /* the caller zeroes it to have the next stack walked whole */
} pf2c_vm_stack;

/* Where the thread is. That decides, among other things, what can be said of the line of compiled code at the top. */
typedef struct {
    uintptr_t interrupted_at; /* the instruction at which a signal caught the GVL's holder, or zero */
    int (*line)(void);        /* pf2c_vm_current_line, if the caller holds the GVL and was called by Ruby code */
    clockid_t still_clock;    /* its CPU clock, if it is not the caller and might run: the walk then fails */
    pf2c_vm_fiber fiber;      /* one of its fibers whose wait is to be read, or NULL for the stack that it runs on */
    const pf2c_vm_scheduler_call *call; /* its own, or NULL */
} pf2c_vm_position;

/* Once, at load, with the GVL. */
void pf2c_vm_probe_stacks(void);
/* False if it caught the VM in the middle of changing a frame, or if the thread ran. */
bool pf2c_vm_walk(pf2c_object thread, pf2c_vm_position position, pf2c_vm_stack *stack);
int pf2c_vm_current_line(void);

#endif
