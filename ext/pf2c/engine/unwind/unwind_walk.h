/* What the unwinder and its calibration share. */
#ifndef PF2C_ENGINE_UNWIND_UNWIND_WALK_H
#define PF2C_ENGINE_UNWIND_UNWIND_WALK_H

#include <stddef.h>

#include "engine/unwind/unwind.h"
#include "engine/unwind/unwind_registers.h"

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

static inline bool pf2c_function_set_holds(const pf2c_function_set *set, uintptr_t address) {
    for (size_t at = 0; at < set->count; at++) {
        if (address >= set->ranges[at].start && address < set->ranges[at].end) return true;
    }
    return false;
}

void pf2c_unwind_walk(pf2c_registers *registers, const pf2c_function_set *boundaries, pf2c_native_stack *stack);

#endif
