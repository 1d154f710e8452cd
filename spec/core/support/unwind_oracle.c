#include "support/unwind_oracle.h"

#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#include "engine/os/fault_guard.h"
#include "engine/unwind/modules.h"
#include "engine/unwind/unwind.h"
#include "engine/unwind/unwind_registers.h"

#define SHAPE __attribute__((noinline, no_sanitize_address, no_sanitize_undefined))

typedef struct {
    uintptr_t leaf;
    int depth;
    uintptr_t addresses[PF2C_UNWIND_DEPTH];
} trace;

static volatile unwind_verdict verdict;
static volatile long sink;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument) {
    trace *expected = argument;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (address == 0 || expected->depth == PF2C_UNWIND_DEPTH) return _URC_END_OF_STACK;
    if (expected->depth > 0 || (was_interrupted && address == expected->leaf)) {
        expected->addresses[expected->depth++] = address - !was_interrupted;
    }
    return _URC_NO_REASON;
}

static void compare(int number, siginfo_t *info, void *context) {
    pf2c_native_stack stack;
    pf2c_unwind(context, &stack);
    trace expected = {.leaf = pf2c_registers_instruction(context)};
    _Unwind_Backtrace(collect, &expected);

    bool agrees = stack.depth == expected.depth;
    for (int at = 0; agrees && at < stack.depth; at++) agrees = stack.addresses[at] == expected.addresses[at];
    if (!agrees) {
        pf2c_module module = {0};
        pf2c_modules_find(expected.leaf, &module);
        dprintf(STDERR_FILENO, "at +0x%lx: %d frames and end %d, where libgcc has %d frames\n",
                expected.leaf - module.start, stack.depth, stack.end, expected.depth);
    }
    verdict.samples++;
    verdict.disagreements += !agrees;
    if (stack.depth > verdict.deepest && stack.end == PF2C_UNWIND_ROOT) verdict.deepest = stack.depth;
}

static SHAPE int by_value(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static SHAPE void call_libc(void) {
    int numbers[] = {5, 3, 8, 1, 9, 2};
    qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), by_value);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink = strtol("12345", NULL, 10) + numbers[0];
}

static SHAPE void realign_and_grow_frame(size_t size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *grown = alloca(size);
    aligned[0] = grown[0] = 1;
    call_libc();
    sink += aligned[0] + grown[0];
}

static SHAPE void use_large_frame(void) {
    volatile char large[70000];
    large[0] = 40;
    realign_and_grow_frame((size_t)large[0]);
    sink += large[0];
}

static SHAPE void recurse(int depth) {
    if (depth == 0) {
        use_large_frame();
    } else {
        recurse(depth - 1);
    }
    sink += depth;
}

static void watch(int number) {
    verdict = (unwind_verdict){0};
    pf2c_fault_guard_install();
    /* Lazy binding and libgcc's first look at the modules happen here, not in the handler. */
    recurse(0);
    _Unwind_Backtrace(collect, &(trace){0});
    pf2c_modules_refresh();
    sigaction(number, &(struct sigaction){.sa_sigaction = compare, .sa_flags = SA_SIGINFO}, NULL);
}

unwind_verdict unwind_oracle_sample(int samples) {
    watch(SIGALRM);
    while (verdict.samples < samples) {
        /* One signal at a time, so that a slow handler cannot starve the code. */
        int before = verdict.samples;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100 + before % 50}, NULL);
        while (verdict.samples == before) recurse(before % 12);
    }
    return verdict;
}

#ifdef __x86_64__
static __attribute__((naked)) void flip_trap_flag(void) {
    __asm__("pushfq; .cfi_adjust_cfa_offset 8; xorq $0x100, (%rsp); popfq; .cfi_adjust_cfa_offset -8; ret");
}

unwind_verdict unwind_oracle_step(void) {
    watch(SIGTRAP);
    flip_trap_flag();
    recurse(3);
    flip_trap_flag();
    return verdict;
}
#endif
