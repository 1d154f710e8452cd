/* One module's functions, sorted by address. A zeroed table is empty, and its holder frees it. Addresses are those of
 * the module's file. Runs under PF2C_LOCK_SYMBOLS. */
#ifndef PF2C_ENGINE_SYMBOLS_SYMBOL_TABLE_H
#define PF2C_ENGINE_SYMBOLS_SYMBOL_TABLE_H

#include "core/base/buffer.h"
#include "core/base/vector.h"
#include "engine/unwind/modules.h"

typedef struct {
    uintptr_t start;
    uint32_t size;
    uint32_t name : 31; /* its place in `names` */
    uint32_t is_exported : 1;
} pf2c_symbol_row;

typedef struct {
    PF2C_VECTOR(pf2c_symbol_row) rows;
    pf2c_buffer names;
} pf2c_symbol_table;

/* Once all rows have been added. */
void pf2c_symbol_table_sort(pf2c_symbol_table *table);
/* The last function that starts at or before the address, or NULL. */
const pf2c_symbol_row *pf2c_symbol_table_before(const pf2c_symbol_table *table, uintptr_t address);
size_t pf2c_symbol_table_bytes(const pf2c_symbol_table *table);
void pf2c_symbol_table_free(pf2c_symbol_table *table);

static inline const char *pf2c_symbol_table_name(const pf2c_symbol_table *table, const pf2c_symbol_row *row) {
    return (const char *)table->names.bytes + row->name;
}

/* `info` is a symbol's st_info. */
void pf2c_symbol_table_add(pf2c_symbol_table *table, uintptr_t start, uint64_t size, const char *name, uint8_t info);
/* These two are in symbol_file.c and symbol_exports.c. */
void pf2c_symbol_table_add_from_file(pf2c_symbol_table *table, const pf2c_module_facts *facts, const char *path);
void pf2c_symbol_table_add_exported(pf2c_symbol_table *table, const pf2c_module_facts *facts);

#endif
