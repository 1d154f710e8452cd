#include "core/base/table.h"

#include <string.h>

#include "core/base/vector.h"

static uint32_t find_hashed(const pf2c_table *table, const void *key, uint32_t hash) {
    uint32_t probes = 0;
    for (;;) {
        uint32_t id = pf2c_index_next(&table->index, hash, &probes);
        if (id == PF2C_NO_ID || memcmp(pf2c_table_row(table, id), key, table->key_size) == 0) return id;
    }
}

uint32_t pf2c_table_find(const pf2c_table *table, const void *key) {
    return find_hashed(table, key, pf2c_index_hash(key, table->key_size));
}

uint32_t pf2c_table_intern(pf2c_table *table, const void *row) {
    uint32_t hash = pf2c_index_hash(row, table->key_size);
    uint32_t id = find_hashed(table, row, hash);
    if (id != PF2C_NO_ID) return id;

    bool has_room = table->count < table->capacity ||
                    pf2c_vector_grow(&table->rows, &table->capacity, (size_t)table->count + 1, table->row_size);
    if (!has_room || !pf2c_index_add(&table->index, hash, table->count)) return PF2C_NO_ID;
    memcpy(pf2c_table_row(table, table->count), row, table->row_size);
    return table->count++;
}

void pf2c_table_free(pf2c_table *table) {
    pf2c_memory_free(table->rows);
    pf2c_index_free(&table->index);
    *table = (pf2c_table){.row_size = table->row_size, .key_size = table->key_size};
}
