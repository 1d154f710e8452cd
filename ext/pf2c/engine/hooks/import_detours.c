#include "engine/hooks/import_detours.h"

#include <dlfcn.h>

#include "core/base/vector.h"
#include "engine/os/own_calls.h"

/* A detour lets CHOOSE see and change the first four arguments, and jumps to the function that it returns. That leaves
 * no frame, which C cannot promise: dlsym works out its scope from its return address. */
#if defined(__x86_64__) && defined(__LP64__)
#define DETOUR_CODE(choose)                                                                                            \
    "endbr64\n sub $40, %rsp\n .cfi_adjust_cfa_offset 40\n"                                                            \
    "mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n mov %rdx, 16(%rsp)\n mov %rcx, 24(%rsp)\n"                                 \
    "mov %rsp, %rdi\n call " #choose "\n"                                                                              \
    "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n mov 16(%rsp), %rdx\n mov 24(%rsp), %rcx\n"                                 \
    "add $40, %rsp\n .cfi_adjust_cfa_offset -40\n jmp *%rax\n"
#elif defined(__AARCH64EL__) && defined(__LP64__)
/* The hint is `bti c`, and a branch through x16 may land on another. */
#define DETOUR_CODE(choose)                                                                                            \
    "hint #34\n stp x29, x30, [sp, #-48]!\n .cfi_adjust_cfa_offset 48\n .cfi_offset 29, -48\n .cfi_offset 30, -40\n"   \
    "mov x29, sp\n stp x0, x1, [sp, #16]\n stp x2, x3, [sp, #32]\n"                                                    \
    "add x0, sp, #16\n bl " #choose "\n mov x16, x0\n"                                                                 \
    "ldp x0, x1, [sp, #16]\n ldp x2, x3, [sp, #32]\n"                                                                  \
    "ldp x29, x30, [sp], #48\n .cfi_adjust_cfa_offset -48\n .cfi_restore 29\n .cfi_restore 30\n br x16\n"
#else
#define DETOUR_CODE(choose) ""
#endif

#define DETOUR(name, choose)                                                                                           \
    __attribute__((visibility("hidden"))) void name(void);                                                             \
    __attribute__((visibility("hidden"), used)) void *choose(void **arguments);                                        \
    __asm__(".pushsection .text\n .p2align 4\n .globl " #name "\n .hidden " #name "\n"                                 \
            ".type " #name ", %function\n" #name                                                                       \
            ":\n .cfi_startproc\n" DETOUR_CODE(choose) ".cfi_endproc\n .size " #name ", . - " #name "\n .popsection")

DETOUR(pf2c_detour_dlsym, pf2c_detour_choose_dlsym);
DETOUR(pf2c_detour_ffi_call, pf2c_detour_choose_ffi_call);

static void *(*real_dlsym)(void *, const char *);
static void *real_ffi_call;

static void *look_up_hook(void *library, const char *name) {
    return pf2c_import_hooks_substitute(real_dlsym(library, name));
}

void *pf2c_detour_choose_dlsym(void **arguments) {
    if (pf2c_own_calls_are_under_way()) return (void *)real_dlsym;
    pf2c_import_hooks_follow();
    /* Whoever asks for the next definition wraps the function, and its callers are hooked already. */
    if (arguments[0] == RTLD_NEXT) return (void *)real_dlsym;
    /* A library in which pf2c has looked something up can no longer be unloaded. */
    if (!pf2c_import_hooks_has_hook(arguments[1])) return (void *)real_dlsym;
    void *found = real_dlsym(arguments[0], arguments[1]);
    return pf2c_import_hooks_substitute(found) == found ? (void *)real_dlsym : (void *)look_up_hook;
}

void *pf2c_detour_choose_ffi_call(void **arguments) {
    arguments[1] = pf2c_import_hooks_substitute(arguments[1]);
    return real_ffi_call;
}

static const pf2c_import imports[] = {
    {"dlsym", (void *)pf2c_detour_dlsym, (void **)&real_dlsym, NULL},
    {"ffi_call", (void *)pf2c_detour_ffi_call, &real_ffi_call, "LIBFFI_BASE_8.0"},
};

const pf2c_import_group pf2c_import_detours = {imports, PF2C_COUNT_OF(imports)};
