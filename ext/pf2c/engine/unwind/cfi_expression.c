/* DWARF expressions without branches: what PLTs, signal frames and code that realigns its stack use. */
#include "engine/unwind/cfi.h"

enum { STACK_LIMIT = 8, EXPRESSION_SIZE_LIMIT = 128 };

enum {
    DEREF = 0x06,
    CONST1U = 0x08,
    CONST1S,
    CONST2U,
    CONST2S,
    CONST4U,
    CONST4S,
    CONST8U,
    CONST8S,
    CONSTU,
    CONSTS,
    DUP,
    DROP,
    AND = 0x1a,
    MINUS = 0x1c,
    MUL = 0x1e,
    OR = 0x21,
    PLUS,
    PLUS_UCONST,
    SHL,
    SHR,
    XOR = 0x27,
    EQ = 0x29,
    GE,
    GT,
    LE,
    LT,
    NE,
    LIT0 = 0x30,
    BREG0 = 0x70,
    NOP = 0x96,
    NUMBERED_COUNT = 32, /* of LITn and of BREGn */
};

typedef struct {
    pf2c_cursor code;
    uint64_t stack[STACK_LIMIT];
    size_t depth;
} machine;

static void push(machine *state, uint64_t value) {
    if (state->depth == STACK_LIMIT) state->code.failed = true;
    if (!state->code.failed) state->stack[state->depth++] = value;
}

static uint64_t pop(machine *state) {
    if (state->depth == 0) state->code.failed = true;
    return state->code.failed ? 0 : state->stack[--state->depth];
}

static uint64_t combine(machine *state, uint8_t opcode) {
    uint64_t right = pop(state), left = pop(state);
    switch (opcode) {
    case AND: return left & right;
    case OR: return left | right;
    case XOR: return left ^ right;
    case PLUS: return left + right;
    case MINUS: return left - right;
    case MUL: return left * right;
    case SHL: return right < 64 ? left << right : 0;
    case SHR: return right < 64 ? left >> right : 0;
    case EQ: return left == right;
    case NE: return left != right;
    case GE: return (int64_t)left >= (int64_t)right;
    case GT: return (int64_t)left > (int64_t)right;
    case LE: return (int64_t)left <= (int64_t)right;
    case LT: return (int64_t)left < (int64_t)right;
    default: state->code.failed = true; return 0;
    }
}

static uint64_t produce(machine *state, uint8_t opcode, const pf2c_registers *registers, pf2c_cfi_stack *stack) {
    pf2c_cursor *code = &state->code;
    if (opcode >= LIT0 && opcode < LIT0 + NUMBERED_COUNT) return opcode - LIT0;
    if (opcode >= BREG0 && opcode < BREG0 + NUMBERED_COUNT) {
        return registers->values[opcode - BREG0] + pf2c_cursor_sleb(code);
    }
    uint64_t top = opcode == DEREF || opcode == DUP || opcode == PLUS_UCONST ? pop(state) : 0;
    switch (opcode) {
    case DEREF: return code->failed ? 0 : pf2c_cfi_fetch(stack, top);
    case DUP: push(state, top); return top;
    case PLUS_UCONST: return top + pf2c_cursor_uleb(code);
    case CONST1U: return pf2c_cursor_byte(code);
    case CONST1S: return (uint64_t)(int8_t)pf2c_cursor_byte(code);
    case CONST2U: return pf2c_cursor_number(code, PF2C_POINTER_U16);
    case CONST2S: return pf2c_cursor_number(code, PF2C_POINTER_S16);
    case CONST4U: return pf2c_cursor_number(code, PF2C_POINTER_U32);
    case CONST4S: return pf2c_cursor_number(code, PF2C_POINTER_S32);
    case CONST8U:
    case CONST8S: return pf2c_cursor_number(code, PF2C_POINTER_U64);
    case CONSTU: return pf2c_cursor_uleb(code);
    case CONSTS: return pf2c_cursor_sleb(code);
    default: return combine(state, opcode);
    }
}

bool pf2c_cfi_evaluate(pf2c_cursor expression, const pf2c_registers *registers, pf2c_cfi_stack *stack,
                       uintptr_t *value) {
    if (expression.end - expression.at > EXPRESSION_SIZE_LIMIT) return false;
    machine state = {.code = expression, .stack = {*value}, .depth = 1};
    while (pf2c_cursor_has_more(&state.code)) {
        uint8_t opcode = pf2c_cursor_byte(&state.code);
        if (opcode == DROP) {
            pop(&state);
        } else if (opcode != NOP) {
            push(&state, produce(&state, opcode, registers, stack));
        }
    }
    *value = pop(&state);
    return !state.code.failed;
}
