/* DWARF call frame information, as a loaded module's .eh_frame holds it: how to get from a frame to its caller's.
 * Tables are read only within the module's range, but that may have holes or be gone, and a rule may point anywhere:
 * all of this runs under the fault guard. It allocates nothing, and is safe in a signal handler. */
#ifndef PF2C_ENGINE_UNWIND_CFI_H
#define PF2C_ENGINE_UNWIND_CFI_H

#include "engine/unwind/dwarf_cursor.h"
#include "engine/unwind/modules.h"
#include "engine/unwind/unwind_registers.h"

enum { PF2C_CFI_BLOCK_SIZE = 256 };

/* A function's entry (FDE), with what it shares with others (CIE). */
typedef struct {
    uintptr_t start;
    uintptr_t end;
    pf2c_cursor shared_program;
    pf2c_cursor program;
    uint64_t code_factor;
    uint64_t data_factor;
    uint8_t pointer_encoding;
    bool is_signal_frame;
} pf2c_cfi_function;

/* What a rule recovers. The frame address (CFA) is the caller's stack pointer. */
typedef enum {
    PF2C_CFI_FRAME_ADDRESS,
    PF2C_CFI_RETURN_ADDRESS,
    PF2C_CFI_FRAME_POINTER,
    PF2C_CFI_BASE_POINTER,
    PF2C_CFI_COLUMNS
} pf2c_cfi_column;

/* An offset counts from the frame address, except the frame address's own. An expression's operand is where it lies
 * in the module. */
typedef enum {
    PF2C_CFI_UNCHANGED,
    PF2C_CFI_UNDEFINED,
    PF2C_CFI_AT_OFFSET,
    PF2C_CFI_IS_OFFSET,
    PF2C_CFI_IN_REGISTER,
    PF2C_CFI_AT_EXPRESSION,
    PF2C_CFI_IS_EXPRESSION,
} pf2c_cfi_kind;

typedef struct {
    int32_t operands[PF2C_CFI_COLUMNS];
    uint8_t kinds[PF2C_CFI_COLUMNS];
    uint8_t frame_register;
    bool is_signal_frame;
    uint8_t first_in_block; /* the addresses that it holds for, within the block of the one it was compiled for */
    uint8_t last_in_block;
} pf2c_cfi_rule;

/* The memory that rules read. Hand-written tables can be wrong, so it is checked first. It starts zeroed. */
typedef struct {
    uintptr_t readable_page; /* the last that was checked */
    bool has_failed;
} pf2c_cfi_stack;

/* Reads a word, or fails and gives zero. */
uintptr_t pf2c_cfi_fetch(pf2c_cfi_stack *stack, uintptr_t address);

bool pf2c_cfi_find(const pf2c_module *module, uintptr_t address, pf2c_cfi_function *function);
bool pf2c_cfi_compile(const pf2c_module *module, const pf2c_cfi_function *function, uintptr_t address,
                      pf2c_cfi_rule *rule);
/* Turns a frame's registers into its caller's. The instruction becomes 0 at a thread's first frame. */
bool pf2c_cfi_apply(const pf2c_module *module, const pf2c_cfi_rule *rule, pf2c_cfi_stack *stack,
                    pf2c_registers *registers);
/* `*value` is what the expression's stack starts with, and then its result. */
bool pf2c_cfi_evaluate(pf2c_cursor expression, const pf2c_registers *registers, pf2c_cfi_stack *stack,
                       uintptr_t *value);

#endif
