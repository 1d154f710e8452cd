/* The places where the loader has written the addresses of what a module imports. It holds no memory. For a callback of
 * dl_iterate_phdr, on a module that has been relocated. */
#ifndef PF2C_ENGINE_HOOKS_IMPORT_TABLE_H
#define PF2C_ENGINE_HOOKS_IMPORT_TABLE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const struct dl_phdr_info *module;
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const ElfW(Verneed) * needed_versions;
    struct {
        const ElfW(Rela) * next;
        const ElfW(Rela) * end;
    } relocations[2];
    uintptr_t sealed_start; /* the pages that the loader made read-only */
    uintptr_t sealed_end;
    bool is_unsealed;
} pf2c_import_table;

typedef struct {
    const char *name;
    void **address;
    size_t symbol;
    bool is_for_calls; /* and so may be bound lazily */
    bool is_variable;  /* which the module may have changed */
} pf2c_import_slot;

/* False for a module that imports nothing, and on processors other than x86-64 and aarch64. */
bool pf2c_import_table_open(pf2c_import_table *table, const struct dl_phdr_info *module);
bool pf2c_import_table_next(pf2c_import_table *table, pf2c_import_slot *slot);
/* Makes the pages read-only again. */
void pf2c_import_table_close(pf2c_import_table *table);

/* NULL if the slot is not in writable data, or in what was until the loader sealed it. */
void *pf2c_import_table_read(const pf2c_import_table *table, const pf2c_import_slot *slot);
/* Does nothing if the slot no longer holds `old`. False, with errno set, if its page cannot be written. */
bool pf2c_import_table_replace(pf2c_import_table *table, const pf2c_import_slot *slot, void *old, void *new);

/* Whether the slot, which holds `value`, waits for its first call to be bound. */
bool pf2c_import_table_is_unbound(const pf2c_import_table *table, const pf2c_import_slot *slot, const void *value);
/* Whether the whole process takes the module's stub for the function's address, as it does when a program that is not
 * position-independent takes that address. */
bool pf2c_import_table_stands_in(const pf2c_import_table *table, const pf2c_import_slot *slot);
/* The version that the slot asks for, or "". */
const char *pf2c_import_table_version(const pf2c_import_table *table, const pf2c_import_slot *slot);

bool pf2c_import_table_module_holds(const struct dl_phdr_info *module, const void *address);

#endif
