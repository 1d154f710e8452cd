/* Applies a compiled rule to a frame's registers. */
#include "engine/os/os.h"
#include "engine/unwind/cfi.h"

enum { SMALLEST_PAGE_BYTES = 4096 };

typedef struct {
    const pf2c_module *module;
    const pf2c_cfi_rule *rule;
    pf2c_cfi_stack *stack;
    const pf2c_registers *registers;
} frame;

/* A stack is full of the sanitizer's red zones. */
__attribute__((no_sanitize_address)) uintptr_t pf2c_cfi_fetch(pf2c_cfi_stack *stack, uintptr_t address) {
    uintptr_t page = address / SMALLEST_PAGE_BYTES;
    bool is_known = page && page == stack->readable_page;
    stack->has_failed |= address % sizeof(uintptr_t) || (!is_known && !pf2c_os_is_readable(address));
    if (stack->has_failed) return 0;
    stack->readable_page = page;
    return *(const uintptr_t *)address;
}

/* `*value` comes in as what the column's offset counts from. */
static bool compute(const frame *callee, pf2c_cfi_column column, uintptr_t *value) {
    uintptr_t operand = (uintptr_t)callee->rule->operands[column];
    pf2c_cfi_kind kind = callee->rule->kinds[column];
    if (kind == PF2C_CFI_AT_OFFSET || kind == PF2C_CFI_IS_OFFSET) {
        *value += operand;
        return true;
    }
    pf2c_cursor code = {callee->module->start + operand, callee->module->end};
    uint64_t size = pf2c_cursor_uleb(&code);
    uintptr_t start = code.at;
    return pf2c_cursor_skip(&code, size) &&
           pf2c_cfi_evaluate((pf2c_cursor){start, code.at}, callee->registers, callee->stack, value);
}

static bool recover(const frame *callee, pf2c_cfi_column column, uint32_t number, uintptr_t *value) {
    pf2c_cfi_kind kind = callee->rule->kinds[column];
    if (kind == PF2C_CFI_IN_REGISTER) number = (uint32_t)callee->rule->operands[column];
    switch (kind) {
    case PF2C_CFI_UNDEFINED: *value = 0; return true;
    case PF2C_CFI_IN_REGISTER:
    case PF2C_CFI_UNCHANGED:
        if (number >= PF2C_REGISTER_COUNT) return false;
        *value = callee->registers->values[number];
        return true;
    case PF2C_CFI_AT_OFFSET:
    case PF2C_CFI_AT_EXPRESSION:
        if (!compute(callee, column, value)) return false;
        *value = pf2c_cfi_fetch(callee->stack, *value);
        return true;
    default: return compute(callee, column, value);
    }
}

bool pf2c_cfi_apply(const pf2c_module *module, const pf2c_cfi_rule *rule, pf2c_cfi_stack *stack,
                    pf2c_registers *registers) {
    frame callee = {module, rule, stack, registers};
    uintptr_t frame_address = registers->values[rule->frame_register % PF2C_REGISTER_COUNT];
    if (!compute(&callee, PF2C_CFI_FRAME_ADDRESS, &frame_address)) return false;

    uintptr_t return_address = frame_address, frame_pointer = frame_address, base_pointer = frame_address;
    if (!recover(&callee, PF2C_CFI_RETURN_ADDRESS, pf2c_processor.return_address, &return_address) ||
        !recover(&callee, PF2C_CFI_FRAME_POINTER, pf2c_processor.frame_pointer, &frame_pointer) ||
        !recover(&callee, PF2C_CFI_BASE_POINTER, pf2c_processor.base_pointer, &base_pointer)) {
        return false;
    }
    registers->instruction = pf2c_registers_plain_address(return_address);
    registers->values[pf2c_processor.return_address] = registers->instruction;
    registers->values[pf2c_processor.frame_pointer] = frame_pointer;
    registers->values[pf2c_processor.base_pointer] = base_pointer;
    registers->values[pf2c_processor.stack_pointer] = frame_address;
    return !stack->has_failed;
}
