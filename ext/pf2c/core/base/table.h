/* Interning of fixed-size rows: equal keys get the same dense id. A row's key is its first `key_size` bytes, which
 * must hold no padding; the rest is the holder's to change. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_TABLE_H
#define PF2C_CORE_BASE_TABLE_H

#include "core/base/index.h"

typedef struct {
    void *rows;
    uint32_t count;
    uint32_t row_size;
    uint32_t key_size;
    size_t capacity;
    pf2c_index index;
} pf2c_table;

/* Empty tables: of rows that are all key, and of rows whose key ends before `first_value`. */
#define PF2C_TABLE_OF(type) ((pf2c_table){.row_size = sizeof(type), .key_size = sizeof(type)})
#define PF2C_TABLE_KEYED(type, first_value)                                                                            \
    ((pf2c_table){.row_size = sizeof(type), .key_size = offsetof(type, first_value)})

/* The id of the row with this key, or PF2C_NO_ID. */
uint32_t pf2c_table_find(const pf2c_table *table, const void *key);
/* The same, adding a copy of `row` if its key is new. PF2C_NO_ID when memory runs out. */
uint32_t pf2c_table_intern(pf2c_table *table, const void *row);
/* Leaves the table empty and usable. */
void pf2c_table_free(pf2c_table *table);

/* Valid until the next row is added. */
static inline void *pf2c_table_row(const pf2c_table *table, uint32_t id) {
    return (char *)table->rows + (size_t)id * table->row_size;
}

#endif
