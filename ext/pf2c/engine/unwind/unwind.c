#include "engine/unwind/unwind.h"

#include <stdatomic.h>

#include "engine/os/fault_guard.h"
#include "engine/unwind/cfi_cache.h"
#include "engine/unwind/inference.h"

enum { FRAME_SIZE_LIMIT = 64 << 20 };

pf2c_function_set pf2c_unwind_boundaries;
uintptr_t pf2c_unwind_thread_start;

typedef struct {
    pf2c_registers *registers;
    const pf2c_function_set *boundaries;
    pf2c_native_stack *stack;
} walk;

/* The stack is kept ready to be returned, since reading a library that is being unloaded may fault. */
static void end_at(pf2c_native_stack *stack, pf2c_unwind_end end, uintptr_t address) {
    stack->end = (uint8_t)end;
    stack->end_address = address;
    atomic_signal_fence(memory_order_seq_cst);
}

static bool enter_module(pf2c_native_stack *stack, uintptr_t address, pf2c_module *module) {
    if (!pf2c_modules_find(address, module)) {
        bool is_generated = pf2c_modules_is_generated(address);
        end_at(stack, is_generated ? PF2C_UNWIND_GENERATED_CODE : PF2C_UNWIND_UNKNOWN_CODE, address);
        return false;
    }
    /* If something has taken the module's place, the next refresh will start a generation in which that is known. */
    stack->generation++;
    end_at(stack, PF2C_UNWIND_UNKNOWN_CODE, address);
    if (!pf2c_modules_is_in_place(module)) return false;
    stack->generation--;
    end_at(stack, PF2C_UNWIND_FAILED, 0);
    return true;
}

/* Only an interrupted function can be without a frame. A signal's handler may be on another stack. */
static bool made_progress(const pf2c_cfi_rule *rule, bool was_interrupted, uintptr_t growth) {
    if (rule->is_signal_frame) return true;
    if (was_interrupted) return growth < FRAME_SIZE_LIMIT;
    return growth > 0 && growth < FRAME_SIZE_LIMIT && rule->kinds[PF2C_CFI_RETURN_ADDRESS] != PF2C_CFI_UNCHANGED;
}

/* Only a table says where a function starts, and stripped musl has no symbol for the code that malloc jumps to. So the
 * frame takes the address that its caller called: one for all of its samples, and named if it is exported. */
static bool step_without_table(const walk *walk, const pf2c_module *module, bool was_interrupted) {
    if (!pf2c_inference_step(walk->registers, was_interrupted)) return false;
    uintptr_t callee = pf2c_inference_callee(walk->registers->instruction);
    if (pf2c_module_has_code_at(module, callee)) walk->stack->addresses[walk->stack->depth - 1] = callee;
    return true;
}

static pf2c_unwind_end walk_frames(const walk *walk) {
    pf2c_native_stack *stack = walk->stack;
    pf2c_registers *registers = walk->registers;
    pf2c_module module = {0};
    pf2c_cfi_stack memory = {0};
    bool was_interrupted = true;
    while (registers->instruction) {
        /* A return address follows its call, which may be the last instruction of its function. */
        uintptr_t address = registers->instruction - !was_interrupted;
        if (pf2c_function_set_holds(walk->boundaries, address)) return PF2C_UNWIND_INTERPRETER;
        if (!pf2c_module_has_code_at(&module, address) && !enter_module(stack, address, &module)) {
            return stack->end;
        }
        if (stack->depth == PF2C_UNWIND_DEPTH) return PF2C_UNWIND_DEPTH_LIMIT;
        stack->addresses[stack->depth++] = address;
        atomic_signal_fence(memory_order_seq_cst);

        pf2c_cfi_rule rule;
        if (!pf2c_cfi_cache_rule(&module, address, was_interrupted, &rule)) {
            if (registers->instruction == pf2c_unwind_thread_start) break;
            if (!step_without_table(walk, &module, was_interrupted)) return PF2C_UNWIND_FAILED;
            was_interrupted = false;
            continue;
        }
        if (rule.kinds[PF2C_CFI_RETURN_ADDRESS] == PF2C_CFI_UNDEFINED) break;
        uintptr_t stack_pointer = registers->values[pf2c_processor.stack_pointer];
        if (!pf2c_cfi_apply(&module, &rule, &memory, registers) ||
            !made_progress(&rule, was_interrupted, registers->values[pf2c_processor.stack_pointer] - stack_pointer)) {
            return PF2C_UNWIND_FAILED;
        }
        was_interrupted = rule.is_signal_frame;
    }
    return PF2C_UNWIND_ROOT;
}

static void run_walk(void *argument) {
    const walk *walk = argument;
    walk->stack->end = (uint8_t)walk_frames(walk);
}

static void start_stack(pf2c_native_stack *stack, pf2c_unwind_end end) {
    stack->generation = pf2c_modules_generation();
    stack->depth = 0;
    end_at(stack, end, 0);
}

void pf2c_unwind_walk(pf2c_registers *registers, const pf2c_function_set *boundaries, pf2c_native_stack *stack) {
    start_stack(stack, PF2C_UNWIND_FAILED);
    pf2c_fault_guard_run(run_walk, &(walk){registers, boundaries, stack});
}

bool pf2c_unwind_is_available(void) {
    return pf2c_processor.is_supported;
}

void pf2c_unwind(const ucontext_t *context, pf2c_native_stack *stack) {
    if (!pf2c_processor.is_supported) {
        start_stack(stack, PF2C_UNWIND_UNAVAILABLE);
    } else if (pf2c_function_set_holds(&pf2c_unwind_boundaries, pf2c_registers_instruction(context))) {
        start_stack(stack, PF2C_UNWIND_INTERPRETER);
    } else {
        pf2c_registers registers;
        pf2c_registers_load(context, &registers);
        pf2c_unwind_walk(&registers, &pf2c_unwind_boundaries, stack);
    }
}

static void walk_from(pf2c_registers *registers, void *stack) {
    pf2c_unwind_walk(registers, &pf2c_unwind_boundaries, stack);
}

bool pf2c_unwind_hooked_call(pf2c_native_stack *stack) {
    pf2c_module own;
    start_stack(stack, PF2C_UNWIND_UNAVAILABLE);
    if (!pf2c_processor.is_supported || !pf2c_modules_find((uintptr_t)walk_from, &own)) return true;
    pf2c_registers_lend(walk_from, stack);
    uint16_t depth = 0;
    for (uint16_t at = 0; at < stack->depth; at++) {
        uintptr_t address = stack->addresses[at];
        if (address < own.start || address >= own.end) {
            stack->addresses[depth++] = address;
        } else if (depth > 0 && pf2c_unwind_boundaries.count > 0) {
            /* With no interpreter to end at, the walk also passes the methods of pf2c's that only yield. */
            return false;
        }
    }
    stack->depth = depth;
    return true;
}

bool pf2c_unwind_sleeper(uintptr_t stack_pointer, uintptr_t instruction, pf2c_native_stack *stack) {
    pf2c_module own;
    start_stack(stack, PF2C_UNWIND_UNAVAILABLE);
    if (!pf2c_processor.is_supported || !pf2c_modules_find((uintptr_t)walk_from, &own)) return true;
    pf2c_registers registers = {.instruction = instruction};
    registers.values[pf2c_processor.stack_pointer] = stack_pointer;
    walk_from(&registers, stack);
    for (uint16_t at = 0; at < stack->depth; at++) {
        if (stack->addresses[at] >= own.start && stack->addresses[at] < own.end) return false;
    }
    return true;
}
