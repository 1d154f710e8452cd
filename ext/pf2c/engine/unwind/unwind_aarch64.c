#include "engine/unwind/unwind_registers.h"

#if defined(__AARCH64EL__) && defined(__LP64__)

enum { X19 = 19, X29 = 29, X30 = 30, SP = 31 };

const pf2c_processor_facts pf2c_processor = {
    .is_supported = true, .stack_pointer = SP, .return_address = X30, .frame_pointer = X29, .base_pointer = X19};

uintptr_t pf2c_registers_instruction(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

void pf2c_registers_load(const ucontext_t *context, pf2c_registers *registers) {
    registers->instruction = context->uc_mcontext.pc;
    for (unsigned number = 0; number < SP; number++) registers->values[number] = context->uc_mcontext.regs[number];
    registers->values[SP] = context->uc_mcontext.sp;
}

__attribute__((noinline)) void pf2c_registers_lend(void (*use)(pf2c_registers *, void *), void *argument) {
    pf2c_registers registers = {0};
    __asm__ volatile("str x19, %1; str x29, %2; str x30, %3; mov x9, sp; str x9, %4; adr x9, .; str x9, %0"
                     : "=m"(registers.instruction), "=m"(registers.values[X19]), "=m"(registers.values[X29]),
                       "=m"(registers.values[X30]), "=m"(registers.values[SP])
                     :
                     : "x9");
    use(&registers, argument);
}

/* XPACLRI, which leaves an unsigned address alone, and does nothing on a processor without pointer authentication. */
uintptr_t pf2c_registers_plain_address(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

#endif
