/* Runs a function's CFI program up to an address, keeping only the columns that unwinding needs. */
#include "engine/unwind/cfi.h"

enum { REMEMBERED_LIMIT = 8, INSTRUCTION_LIMIT = 1 << 16 };

enum {
    NOP,
    SET_LOC,
    ADVANCE_LOC1,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    NEGATE_RA_STATE_WITH_PC = 0x2c,
    NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    /* These three hold an operand in their low six bits. */
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

typedef struct {
    const pf2c_module *module;
    const pf2c_cfi_function *function;
    pf2c_cursor code;
    uintptr_t location;
    uintptr_t row_start; /* the last location that was not past the address */
    uint64_t frame_offset;
    pf2c_cfi_rule rule;
    pf2c_cfi_rule initial;
    pf2c_cfi_rule remembered[REMEMBERED_LIMIT];
    size_t remembered_count;
} machine;

static pf2c_cfi_column column_of(uint64_t number) {
    if (number == pf2c_processor.return_address) return PF2C_CFI_RETURN_ADDRESS;
    if (number == pf2c_processor.frame_pointer) return PF2C_CFI_FRAME_POINTER;
    return number == pf2c_processor.base_pointer ? PF2C_CFI_BASE_POINTER : PF2C_CFI_COLUMNS;
}

static void set(machine *state, pf2c_cfi_column column, pf2c_cfi_kind kind, uint64_t operand) {
    if (column == PF2C_CFI_COLUMNS) return;
    if ((int64_t)operand != (int32_t)operand) state->code.failed = true;
    state->rule.kinds[column] = (uint8_t)kind;
    state->rule.operands[column] = (int32_t)operand;
}

static void restore(machine *state, pf2c_cfi_column column) {
    if (column == PF2C_CFI_COLUMNS) return;
    set(state, column, state->initial.kinds[column], (uint64_t)state->initial.operands[column]);
}

static void set_frame_register(machine *state) {
    uint64_t number = pf2c_cursor_uleb(&state->code);
    if (number >= PF2C_REGISTER_COUNT) state->code.failed = true;
    state->rule.frame_register = (uint8_t)number;
    /* Hand-written code returns from an expression by naming only a register. */
    set(state, PF2C_CFI_FRAME_ADDRESS, PF2C_CFI_IS_OFFSET, state->frame_offset);
}

static void set_frame_offset(machine *state, uint64_t offset) {
    state->frame_offset = offset;
    set(state, PF2C_CFI_FRAME_ADDRESS, PF2C_CFI_IS_OFFSET, offset);
}

static void restore_state(machine *state) {
    if (state->remembered_count == 0) state->code.failed = true;
    if (state->code.failed) return;
    state->rule = state->remembered[--state->remembered_count];
    if (state->rule.kinds[PF2C_CFI_FRAME_ADDRESS] == PF2C_CFI_IS_OFFSET) {
        state->frame_offset = (uint64_t)state->rule.operands[PF2C_CFI_FRAME_ADDRESS];
    }
}

static uint64_t take_expression(machine *state) {
    uint64_t offset = state->code.at - state->module->start;
    pf2c_cursor_skip(&state->code, pf2c_cursor_uleb(&state->code));
    return offset;
}

static uint64_t take_offset(machine *state, bool is_signed) {
    return pf2c_cursor_leb(&state->code, is_signed) * state->function->data_factor;
}

static void advance(machine *state, uint64_t distance) {
    state->location += distance * state->function->code_factor;
}

static void run_for_register(machine *state, uint8_t opcode) {
    pf2c_cfi_column column = column_of(pf2c_cursor_uleb(&state->code));
    switch (opcode) {
    case OFFSET_EXTENDED: set(state, column, PF2C_CFI_AT_OFFSET, take_offset(state, false)); break;
    case OFFSET_EXTENDED_SF: set(state, column, PF2C_CFI_AT_OFFSET, take_offset(state, true)); break;
    case GNU_NEGATIVE_OFFSET_EXTENDED: set(state, column, PF2C_CFI_AT_OFFSET, -take_offset(state, false)); break;
    case VAL_OFFSET: set(state, column, PF2C_CFI_IS_OFFSET, take_offset(state, false)); break;
    case VAL_OFFSET_SF: set(state, column, PF2C_CFI_IS_OFFSET, take_offset(state, true)); break;
    case RESTORE_EXTENDED: restore(state, column); break;
    case UNDEFINED: set(state, column, PF2C_CFI_UNDEFINED, 0); break;
    case SAME_VALUE: set(state, column, PF2C_CFI_UNCHANGED, 0); break;
    case REGISTER: set(state, column, PF2C_CFI_IN_REGISTER, pf2c_cursor_uleb(&state->code)); break;
    case EXPRESSION: set(state, column, PF2C_CFI_AT_EXPRESSION, take_expression(state)); break;
    case VAL_EXPRESSION: set(state, column, PF2C_CFI_IS_EXPRESSION, take_expression(state)); break;
    default: state->code.failed = true;
    }
}

static void run_extended(machine *state, uint8_t opcode) {
    pf2c_cursor *code = &state->code;
    if (opcode == DEF_CFA || opcode == DEF_CFA_SF) set_frame_register(state);
    switch (opcode) {
    case NOP:
    case NEGATE_RA_STATE: /* every return address has its signature taken off */
    case NEGATE_RA_STATE_WITH_PC: break;
    case GNU_ARGS_SIZE: pf2c_cursor_uleb(code); break;
    case SET_LOC: state->location = pf2c_cursor_pointer(code, state->function->pointer_encoding); break;
    case ADVANCE_LOC1: advance(state, pf2c_cursor_unsigned(code, 1)); break;
    case ADVANCE_LOC2: advance(state, pf2c_cursor_unsigned(code, 2)); break;
    case ADVANCE_LOC4: advance(state, pf2c_cursor_unsigned(code, 4)); break;
    case REMEMBER_STATE:
        if (state->remembered_count == REMEMBERED_LIMIT) code->failed = true;
        if (!code->failed) state->remembered[state->remembered_count++] = state->rule;
        break;
    case RESTORE_STATE: restore_state(state); break;
    case DEF_CFA_REGISTER: set_frame_register(state); break;
    case DEF_CFA:
    case DEF_CFA_OFFSET: set_frame_offset(state, pf2c_cursor_uleb(code)); break;
    case DEF_CFA_SF:
    case DEF_CFA_OFFSET_SF: set_frame_offset(state, take_offset(state, true)); break;
    case DEF_CFA_EXPRESSION: set(state, PF2C_CFI_FRAME_ADDRESS, PF2C_CFI_IS_EXPRESSION, take_expression(state)); break;
    default: run_for_register(state, opcode);
    }
}

static bool run(machine *state, pf2c_cursor code, uintptr_t address) {
    state->code = code;
    for (int count = 0; pf2c_cursor_has_more(&state->code) && state->location <= address; count++) {
        if (count == INSTRUCTION_LIMIT) return false;
        state->row_start = state->location;
        uint8_t opcode = pf2c_cursor_byte(&state->code), operand = opcode & 0x3f;
        switch (opcode - operand) {
        case ADVANCE_LOC: advance(state, operand); break;
        case OFFSET: set(state, column_of(operand), PF2C_CFI_AT_OFFSET, take_offset(state, false)); break;
        case RESTORE: restore(state, column_of(operand)); break;
        default: run_extended(state, opcode);
        }
    }
    return !state->code.failed;
}

bool pf2c_cfi_compile(const pf2c_module *module, const pf2c_cfi_function *function, uintptr_t address,
                      pf2c_cfi_rule *rule) {
    machine state = {.module = module, .function = function, .location = function->start, .row_start = function->start};
    if (!run(&state, function->shared_program, address)) return false;
    state.initial = state.rule;
    if (!run(&state, function->program, address)) return false;
    *rule = state.rule;
    rule->is_signal_frame = function->is_signal_frame;

    uintptr_t row_end = state.location > address && state.location < function->end ? state.location : function->end;
    uintptr_t block = address - address % PF2C_CFI_BLOCK_SIZE;
    rule->first_in_block = state.row_start > block ? (uint8_t)(state.row_start - block) : 0;
    rule->last_in_block = row_end - block < PF2C_CFI_BLOCK_SIZE ? (uint8_t)(row_end - block - 1) : UINT8_MAX;
    return rule->kinds[PF2C_CFI_FRAME_ADDRESS] != PF2C_CFI_UNCHANGED;
}
