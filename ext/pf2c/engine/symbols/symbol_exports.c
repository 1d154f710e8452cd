/* A module's exported functions, from its dynamic section in memory: for the vdso, for a module whose file is gone,
 * and for everything when there is no libdw. The module may be unloaded at any moment, so each read is guarded. */
#include <link.h>
#include <string.h>

#include "engine/os/fault_guard.h"
#include "engine/symbols/symbol_table.h"

enum { NAME_SIZE = 1024 };

typedef struct {
    const pf2c_module_facts *facts;
    const ElfW(Sym) * symbols;
    const char *names;
    size_t count;
    size_t position;
    ElfW(Sym) symbol; /* the one at `position` */
    char name[NAME_SIZE];
} exports;

/* glibc relocates the dynamic section in place, except where it is read-only; musl never does. */
static const void *pointer_in(const pf2c_module_facts *facts, const ElfW(Dyn) * entry) {
    uintptr_t value = entry->d_un.d_ptr;
    return (const void *)(value < facts->module.start ? value + facts->bias : value);
}

/* This table does not say how many symbols there are: the last chain ends at the last one. */
static size_t count_by_gnu_hash(const uint32_t *header) {
    uint32_t bucket_count = header[0], first = header[1], last = 0;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(header + 4) + header[2]);
    for (uint32_t at = 0; at < bucket_count; at++) last = buckets[at] > last ? buckets[at] : last;
    if (last < first) return 0;
    while (last < UINT32_MAX && !(buckets[bucket_count + (last - first)] & 1)) last++;
    return (size_t)last + 1;
}

static void find_tables(void *argument) {
    exports *found = argument;
    if (!pf2c_modules_is_in_place(&found->facts->module)) return;
    for (const ElfW(Dyn) *entry = (const void *)found->facts->dynamic; entry->d_tag != DT_NULL; entry++) {
        const void *pointer = pointer_in(found->facts, entry);
        if (entry->d_tag == DT_SYMTAB) found->symbols = pointer;
        if (entry->d_tag == DT_STRTAB) found->names = pointer;
        if (entry->d_tag == DT_HASH) found->count = ((const uint32_t *)pointer)[1];
        if (entry->d_tag == DT_GNU_HASH && !found->count) found->count = count_by_gnu_hash(pointer);
    }
}

static void copy_symbol(void *argument) {
    exports *found = argument;
    found->symbol = found->symbols[found->position];
    const char *name = found->names + found->symbol.st_name;
    size_t length = strnlen(name, NAME_SIZE - 1);
    memcpy(found->name, name, length);
    found->name[length] = '\0';
    if (!pf2c_modules_is_in_place(&found->facts->module)) found->count = found->symbol.st_shndx = SHN_UNDEF;
}

void pf2c_symbol_table_add_exported(pf2c_symbol_table *table, const pf2c_module_facts *facts) {
    exports found = {.facts = facts};
    if (!facts->dynamic || !pf2c_fault_guard_run(find_tables, &found) || !found.symbols || !found.names) return;
    for (; found.position < found.count && pf2c_fault_guard_run(copy_symbol, &found); found.position++) {
        if (found.symbol.st_shndx == SHN_UNDEF) continue;
        pf2c_symbol_table_add(table, found.symbol.st_value, found.symbol.st_size, found.name, found.symbol.st_info);
    }
}
