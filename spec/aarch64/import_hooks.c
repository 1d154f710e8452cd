/* Hooks libc's own imports of malloc and realloc, and goes through the detour of dlsym. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/hooks/import_detours.h"
#include "engine/hooks/malloc_hooks.h"
#include "engine/unwind/unwind.h"

static int frames;

static bool sink(pf2c_malloc_totals weight, size_t zeroed, uint64_t *allocation) {
    pf2c_native_stack stack;
    if (pf2c_unwind_hooked_call(&stack)) frames = stack.depth;
    return false;
}

static int64_t calls_in_libc(void) {
    static char *(*volatile copy)(const char *) = strdup;
    int64_t before = pf2c_malloc_hooks_totals().calls;
    free(reallocarray(copy("text"), 100, 100));
    return pf2c_malloc_hooks_totals().calls - before;
}

int main(void) {
    pf2c_error error = {""};
    bool is_set =
        pf2c_import_hooks_set((const pf2c_import_group *[]){&pf2c_malloc_hooks, &pf2c_import_detours}, 2, &error) &&
        pf2c_malloc_hooks_start((pf2c_malloc_sampling){.interval = 1, .sink = sink});
    int64_t hooked = calls_in_libc();
    void *(*look_up)(void *, const char *) = pf2c_import_hooks_substitute((void *)dlsym);
    bool detours = look_up != dlsym && look_up(RTLD_NEXT, "puts") == (void *)puts &&
                   look_up(RTLD_DEFAULT, "malloc") == pf2c_import_hooks_substitute((void *)malloc);
    is_set &= pf2c_import_hooks_set(NULL, 0, &error);
    int64_t unhooked = calls_in_libc();
    printf("import hooks: %d calls seen, then %d, %d frames deep, %s %s\n", (int)hooked, (int)unhooked, frames,
           detours ? "detoured" : "NOT detoured", error.message);
    return !is_set || hooked != 2 || unhooked != 0 || frames < 2 || !detours;
}
