#include "perf/trampoline_machine.h"

#ifdef PF2C_TRAMPOLINE_AARCH64

#include <elf.h>

/* As DWARF numbers them. */
enum { X29 = 29, X30 = 30, SP = 31 };

// clang-format off
static const uint8_t STUB[] = {
    0x5f, 0x24, 0x03, 0xd5, /* bti c */
    0xfd, 0x7b, 0xbf, 0xa9, /* stp x29, x30, [sp, #-16]! */
    0xfd, 0x03, 0x00, 0x91, /* mov x29, sp */
    0x20, 0x00, 0x3f, 0xd6, /* blr x1 */
    0xfd, 0x7b, 0xc1, 0xa8, /* ldp x29, x30, [sp], #16 */
    0xc0, 0x03, 0x5f, 0xd6, /* ret */
};

static const uint8_t ENTRY_RULES[] = {PF2C_RULE_CFA, SP, 0};

static const uint8_t STUB_RULES[] = {
    PF2C_RULE_ADVANCE | 8, PF2C_RULE_CFA_OFFSET, 16, PF2C_RULE_SAVED | X29, 2, PF2C_RULE_SAVED | X30, 1,
    PF2C_RULE_ADVANCE | 12, PF2C_RULE_CFA_OFFSET, 0, PF2C_RULE_UNCHANGED, X29, PF2C_RULE_UNCHANGED, X30,
};

static const uint8_t FRAME_POINTER_RULES[] = {
    PF2C_RULE_CFA, X29, 16, PF2C_RULE_SAVED | X29, 2, PF2C_RULE_SAVED | X30, 1,
};
// clang-format on

/* Both JITs start by pushing a frame record. */
static pf2c_machine_bytes jit_rules(pf2c_machine_bytes code) {
    return (pf2c_machine_bytes)PF2C_MACHINE_BYTES(FRAME_POINTER_RULES);
}

const pf2c_trampoline_machine *pf2c_trampoline_machine_get(void) {
    static const pf2c_trampoline_machine machine = {
        .elf_machine = EM_AARCH64,
        .return_register = X30,
        .entry_rules = PF2C_MACHINE_BYTES(ENTRY_RULES),
        .stub = PF2C_MACHINE_BYTES(STUB),
        .stub_rules = PF2C_MACHINE_BYTES(STUB_RULES),
        .jit_rules = jit_rules,
    };
    return &machine;
}

#endif
