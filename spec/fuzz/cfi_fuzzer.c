/* Takes the input for a module's .eh_frame_hdr and .eh_frame, and unwinds at addresses that its index names. */
#include <stdlib.h>

#include "engine/unwind/cfi.h"

enum { FIRST_ROW = 12, ROW_SIZE = 8, ROWS_TRIED = 8 };

static void unwind_at(const pf2c_module *module, uintptr_t address) {
    pf2c_cfi_function function;
    pf2c_cfi_rule rule;
    if (!pf2c_cfi_find(module, address, &function)) return;
    if (address < function.start || address >= function.end) abort();
    const uintptr_t places[] = {address, address + (function.end - address) / 2, function.end - 1};
    for (size_t at = 0; at < sizeof(places) / sizeof(*places); at++) {
        pf2c_registers registers = {.instruction = places[at]};
        if (pf2c_cfi_compile(module, &function, places[at], &rule))
            pf2c_cfi_apply(module, &rule, &(pf2c_cfi_stack){0}, &registers);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    pf2c_module module = {.start = (uintptr_t)bytes, .end = (uintptr_t)bytes + size, .unwind_index = (uintptr_t)bytes};
    unwind_at(&module, module.start);
    for (size_t row = 0; row < ROWS_TRIED && FIRST_ROW + (row + 1) * ROW_SIZE <= size; row++) {
        int32_t start;
        memcpy(&start, bytes + FIRST_ROW + row * ROW_SIZE, sizeof(start));
        unwind_at(&module, module.start + (uintptr_t)start);
    }
    return 0;
}
