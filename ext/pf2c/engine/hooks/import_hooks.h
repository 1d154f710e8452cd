/* Sends the calls that the process's modules make of a function to a hook, by rewriting their import tables:
 *
 *     module -> its slot for malloc -> hook -> libc's or jemalloc's malloc
 *
 * pf2c's own module is left alone. A module may copy a slot, so a hook can be called at any time after it has been
 * taken out, and must then still do the function's work. The state is static. Runs on any thread, but not in a signal
 * handler, nor under a lock that a fork handler takes. */
#ifndef PF2C_ENGINE_HOOKS_IMPORT_HOOKS_H
#define PF2C_ENGINE_HOOKS_IMPORT_HOOKS_H

#include <stddef.h>

#include "core/base/error.h"

typedef struct {
    const char *name;
    void *hook;
    void **real;         /* set before the hook can be called, and for good; NULL while the process has none */
    const char *version; /* if a process may hold several that differ, the one that the hook is for */
} pf2c_import;

/* Static, and at most PF2C_IMPORT_LIMIT imports in all. */
typedef struct {
    const pf2c_import *imports;
    size_t count;
} pf2c_import_group;

enum { PF2C_IMPORT_LIMIT = 96 };

/* Puts these groups' hooks in, also for modules that are loaded later, and takes all others out. After a failure some
 * may be in. The hooks of engine/hooks/import_detours.h belong with any others. */
bool pf2c_import_hooks_set(const pf2c_import_group *const *groups, size_t count, pf2c_error *error);
/* Hooks what has been loaded since. A call of dlsym does so too. Nearly free if there is nothing to do. */
void pf2c_import_hooks_follow(void);
/* Whether a module could not be hooked since the last time that this was asked. Runs anywhere. */
bool pf2c_import_hooks_take_failure(void);

/* The rest runs anywhere. */

bool pf2c_import_hooks_has_hook(const char *name);
/* The hook that is in for the function at this address, or else the function. */
void *pf2c_import_hooks_substitute(void *function);

#endif
