#include "perf/trampoline_machine.h"

#ifdef PF2C_TRAMPOLINE_X86_64

#include <elf.h>
#include <stdbool.h>
#include <string.h>

/* As DWARF numbers them. */
enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13 = 13, RIP = 16 };

// clang-format off
static const uint8_t STUB[] = {
    0xf3, 0x0f, 0x1e, 0xfa, /* endbr64 */
    0x55,                   /* push %rbp */
    0x48, 0x89, 0xe5,       /* mov %rsp, %rbp */
    0xff, 0xd6,             /* call *%rsi */
    0x5d,                   /* pop %rbp */
    0xc3,                   /* ret */
};

static const uint8_t ENTRY_RULES[] = {PF2C_RULE_CFA, RSP, 8, PF2C_RULE_SAVED | RIP, 1};

static const uint8_t STUB_RULES[] = {
    PF2C_RULE_ADVANCE | 5, PF2C_RULE_CFA_OFFSET, 16, PF2C_RULE_SAVED | RBP, 2,
    PF2C_RULE_ADVANCE | 6, PF2C_RULE_CFA_OFFSET, 8, PF2C_RULE_UNCHANGED, RBP,
};

/* YJIT pushes three registers on entry, and then leaves the machine stack alone. */
static const uint8_t THREE_PUSHES[] = {0x41, 0x55, 0x41, 0x54, 0x53};
static const uint8_t THREE_PUSHES_RULES[] = {
    PF2C_RULE_CFA_OFFSET, 32, PF2C_RULE_SAVED | R13, 2, PF2C_RULE_SAVED | R12, 3, PF2C_RULE_SAVED | RBX, 4,
};

/* ZJIT keeps a frame pointer, and so does YJIT under --yjit-perf. */
static const uint8_t FRAME_SETUP[] = {0x55, 0x48, 0x89, 0xe5};
static const uint8_t FRAME_POINTER_RULES[] = {PF2C_RULE_CFA, RBP, 16, PF2C_RULE_SAVED | RBP, 2};
// clang-format on

/* The first entry point tells: a frame pointer is set up just before the pushes, or never. */
static pf2c_machine_bytes jit_rules(pf2c_machine_bytes code) {
    const uint8_t *pushes = memmem(code.bytes, code.size, THREE_PUSHES, sizeof THREE_PUSHES);
    bool has_frame_pointer =
        !pushes || memmem(code.bytes, (size_t)(pushes - code.bytes), FRAME_SETUP, sizeof FRAME_SETUP);
    return has_frame_pointer ? (pf2c_machine_bytes)PF2C_MACHINE_BYTES(FRAME_POINTER_RULES)
                             : (pf2c_machine_bytes)PF2C_MACHINE_BYTES(THREE_PUSHES_RULES);
}

const pf2c_trampoline_machine *pf2c_trampoline_machine_get(void) {
    static const pf2c_trampoline_machine machine = {
        .elf_machine = EM_X86_64,
        .return_register = RIP,
        .entry_rules = PF2C_MACHINE_BYTES(ENTRY_RULES),
        .stub = PF2C_MACHINE_BYTES(STUB),
        .stub_rules = PF2C_MACHINE_BYTES(STUB_RULES),
        .jit_rules = jit_rules,
    };
    return &machine;
}

#endif
