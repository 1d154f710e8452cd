/* Stands in for engine/unwind and engine/symbols, which read ELF. Since no unwinder is available, the engine takes no
 * native stack, and so has no address to name. */
#include "engine/symbols/symbols.h"
#include "engine/unwind/calibration.h"

bool pf2c_unwind_is_available(void) {
    return false;
}

bool pf2c_unwind_calibrate(const void *return_address) {
    return false;
}

void pf2c_unwind_calibrate_callback(const void *return_address) {
}

void pf2c_unwind(const ucontext_t *context, pf2c_native_stack *stack) {
    *stack = (pf2c_native_stack){.end = PF2C_UNWIND_UNAVAILABLE};
}

bool pf2c_unwind_sleeper(uintptr_t stack_pointer, uintptr_t instruction, pf2c_native_stack *stack) {
    pf2c_unwind(NULL, stack);
    return true;
}

uintptr_t pf2c_registers_instruction(const ucontext_t *context) {
    return 0;
}

void pf2c_modules_refresh(void) {
}

void pf2c_symbols_prepare(void) {
}

void pf2c_symbols_look_up(uintptr_t address, uint32_t generation, pf2c_symbol_options options, pf2c_symbol *symbol) {
    *symbol = (pf2c_symbol){.kind = PF2C_SYMBOL_UNKNOWN, .frame_count = 1, .frames = {{"[unknown]", ""}}};
}
