#include "engine/live/fiber_table.h"

#include <stdatomic.h>

#include "core/base/random.h"

enum { FIRST_BUCKET_COUNT = 16 };

/* One count for all tables, since a fiber's open unit takes its serial from one recording into the next. Relaxed: it
 * orders nothing. */
static _Atomic uint64_t rows_added;

static uint32_t *bucket_of(const pf2c_fiber_table *table, pf2c_vm_fiber fiber) {
    return &table->buckets[pf2c_random_mix((uintptr_t)fiber) & (table->bucket_count - 1)];
}

static uint32_t *link_to(const pf2c_fiber_table *table, pf2c_vm_fiber fiber) {
    uint32_t *link = bucket_of(table, fiber);
    while (*link && table->rows.items[*link - 1].fiber != fiber) link = &table->rows.items[*link - 1].next;
    return link;
}

static void push(const pf2c_fiber_table *table, uint32_t *list, pf2c_fiber *row) {
    row->next = *list;
    *list = (uint32_t)(row - table->rows.items) + 1;
}

pf2c_fiber *pf2c_fiber_table_find(const pf2c_fiber_table *table, pf2c_vm_fiber fiber) {
    uint32_t found = table->buckets ? *link_to(table, fiber) : 0;
    return found ? &table->rows.items[found - 1] : NULL;
}

/* Every row is in use, or one of those would be taken. */
static bool add_free_row(pf2c_fiber_table *table) {
    if (!pf2c_vector_reserve(&table->rows, table->rows.count + 1) || !table->rows.items) return false;
    if (table->rows.count == table->bucket_count) {
        size_t count = table->bucket_count ? 2 * table->bucket_count : FIRST_BUCKET_COUNT;
        uint32_t *buckets = pf2c_memory_zeroed(count, sizeof *buckets);
        if (!buckets) return false;
        pf2c_memory_free(table->buckets);
        table->buckets = buckets;
        table->bucket_count = count;
        for (size_t at = 0; at < table->rows.count; at++)
            push(table, bucket_of(table, table->rows.items[at].fiber), &table->rows.items[at]);
    }
    table->rows.items[table->rows.count++] = (pf2c_fiber){0};
    table->first_free = (uint32_t)table->rows.count;
    return true;
}

pf2c_fiber *pf2c_fiber_table_add(pf2c_fiber_table *table, pf2c_vm_fiber fiber) {
    pf2c_fiber *row = pf2c_fiber_table_find(table, fiber);
    if (row) return row;
    if ((!table->rows.items || !table->first_free) && !add_free_row(table)) return NULL;
    row = &table->rows.items[table->first_free - 1];
    table->first_free = row->next;
    uint64_t earlier = atomic_fetch_add_explicit(&rows_added, 1, memory_order_relaxed);
    *row = (pf2c_fiber){.fiber = fiber, .serial = (uint32_t)(earlier % UINT32_MAX) + 1};
    push(table, bucket_of(table, fiber), row);
    return row;
}

void pf2c_fiber_table_remove(pf2c_fiber_table *table, pf2c_fiber *row) {
    *link_to(table, row->fiber) = row->next;
    *row = (pf2c_fiber){0};
    push(table, &table->first_free, row);
}

void pf2c_fiber_table_free(pf2c_fiber_table *table) {
    pf2c_vector_free(&table->rows);
    pf2c_memory_free(table->buckets);
    *table = (pf2c_fiber_table){0};
}
