#include "engine/symbols/symbol_table.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_LIMIT = 1024, NAMES_BUDGET = 12 << 20, ROW_LIMIT = 1 << 18 };

void pf2c_symbol_table_add(pf2c_symbol_table *table, uintptr_t start, uint64_t size, const char *name, uint8_t info) {
    if (ELF64_ST_TYPE(info) != STT_FUNC || start == 0 || size > UINT32_MAX || !name[0]) return;
    if (table->names.size > NAMES_BUDGET || table->rows.count == ROW_LIMIT) return;
    pf2c_symbol_row row = {start, (uint32_t)size, (uint32_t)table->names.size, ELF64_ST_BIND(info) != STB_LOCAL};
    pf2c_buffer_append(&table->names, name, strnlen(name, NAME_LIMIT));
    pf2c_buffer_append(&table->names, "", 1);
    if (!table->names.failed) (void)pf2c_vector_push(&table->rows, row);
}

static int by_start(const void *left, const void *right) {
    uintptr_t one = ((const pf2c_symbol_row *)left)->start, other = ((const pf2c_symbol_row *)right)->start;
    return (one > other) - (one < other);
}

/* Of a function's aliases, the one that a programmer would call it by: malloc, not __libc_malloc. */
static bool is_better_name(const pf2c_symbol_table *table, const pf2c_symbol_row *row, const pf2c_symbol_row *other) {
    const char *name = pf2c_symbol_table_name(table, row), *other_name = pf2c_symbol_table_name(table, other);
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other_name, "_");
    if (underscores != other_underscores) return underscores < other_underscores;
    if (row->is_exported != other->is_exported) return row->is_exported;
    size_t length = strcspn(name, "@"), other_length = strcspn(other_name, "@");
    return length != other_length ? length < other_length : strcmp(name, other_name) < 0;
}

static void merge_aliases(pf2c_symbol_table *table) {
    pf2c_symbol_row *rows = table->rows.items;
    size_t last = 0;
    for (size_t at = 1; at < table->rows.count; at++) {
        if (rows[at].start != rows[last].start) {
            rows[++last] = rows[at];
            continue;
        }
        uint32_t size = rows[at].size > rows[last].size ? rows[at].size : rows[last].size;
        if (is_better_name(table, &rows[at], &rows[last])) rows[last] = rows[at];
        rows[last].size = size;
    }
    table->rows.count = last + 1;
}

void pf2c_symbol_table_sort(pf2c_symbol_table *table) {
    if (table->rows.count == 0) return;
    qsort(table->rows.items, table->rows.count, sizeof(pf2c_symbol_row), by_start);
    merge_aliases(table);
}

const pf2c_symbol_row *pf2c_symbol_table_before(const pf2c_symbol_table *table, uintptr_t address) {
    size_t low = 0, high = table->rows.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->rows.items[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? &table->rows.items[low - 1] : NULL;
}

size_t pf2c_symbol_table_bytes(const pf2c_symbol_table *table) {
    return table->rows.capacity * sizeof(pf2c_symbol_row) + table->names.capacity;
}

void pf2c_symbol_table_free(pf2c_symbol_table *table) {
    pf2c_vector_free(&table->rows);
    pf2c_buffer_free(&table->names);
}
