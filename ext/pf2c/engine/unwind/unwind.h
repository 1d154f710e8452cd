/* Finds the native frames between an interrupted instruction and the Ruby frame that it works for, from the modules'
 * .eh_frame tables, or where there are none from their code. It allocates nothing, and its cache of rules is static.
 * pf2c_unwind is safe in a signal handler, and needs the fault guard to be installed and the list of modules to have
 * been refreshed. */
#ifndef PF2C_ENGINE_UNWIND_UNWIND_H
#define PF2C_ENGINE_UNWIND_UNWIND_H

#include <stddef.h>

#include "engine/unwind/unwind_registers.h"

enum { PF2C_UNWIND_DEPTH = 64 };

typedef enum {
    PF2C_UNWIND_INTERPRETER,    /* at the interpreter, or at the place where the VM calls a C method */
    PF2C_UNWIND_GENERATED_CODE, /* at `end_address`, which an earlier look-up found to be generated */
    PF2C_UNWIND_UNKNOWN_CODE,   /* at `end_address`: generated code, or a library that a refresh would find */
    PF2C_UNWIND_ROOT,           /* at the thread's first frame */
    PF2C_UNWIND_DEPTH_LIMIT,
    PF2C_UNWIND_FAILED, /* no caller was found for the last address */
    PF2C_UNWIND_UNAVAILABLE,
} pf2c_unwind_end;

typedef struct {
    uint32_t generation; /* of the modules, for naming these addresses */
    uint16_t depth;
    uint8_t end; /* a pf2c_unwind_end */
    uintptr_t end_address;
    uintptr_t addresses[PF2C_UNWIND_DEPTH]; /* leaf first; each lies within its instruction */
} pf2c_native_stack;

/* False on processors other than x86-64 and aarch64. */
bool pf2c_unwind_is_available(void);
void pf2c_unwind(const ucontext_t *context, pf2c_native_stack *stack);
/* The same from inside a hook, without the leading frames that are pf2c's. False if there is another of pf2c's further
 * up, so that the call is pf2c's own. */
bool pf2c_unwind_hooked_call(pf2c_native_stack *stack);
/* The same for another thread, which sleeps. Its other registers are not known, so the walk fails at a function that
 * needs its frame pointer, unless a callee has saved that. False if pf2c's own code is among the frames. */
bool pf2c_unwind_sleeper(uintptr_t stack_pointer, uintptr_t instruction, pf2c_native_stack *stack);

/* For engine/unwind/calibration.h, which finds out where a walk should end. */

enum { PF2C_FUNCTION_SET_LIMIT = 24 };

typedef struct {
    size_t count;
    struct {
        uintptr_t start;
        uintptr_t end;
    } ranges[PF2C_FUNCTION_SET_LIMIT];
} pf2c_function_set;

/* The functions at which a walk ends. The interpreter's loop comes first. */
extern pf2c_function_set pf2c_unwind_boundaries;
/* Where a thread's function returns to, if libc has no table to say that the stack ends there. */
extern uintptr_t pf2c_unwind_thread_start;

static inline bool pf2c_function_set_holds(const pf2c_function_set *set, uintptr_t address) {
    for (size_t at = 0; at < set->count; at++) {
        if (address >= set->ranges[at].start && address < set->ranges[at].end) return true;
    }
    return false;
}

void pf2c_unwind_walk(pf2c_registers *registers, const pf2c_function_set *boundaries, pf2c_native_stack *stack);

#endif
