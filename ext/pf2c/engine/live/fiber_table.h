/* Some fibers of one thread. It keeps none alive, so its owner takes out those that die. A zeroed table is empty. It is
 * used under its owner's lock. Not for signal handlers. */
#ifndef PF2C_ENGINE_LIVE_FIBER_TABLE_H
#define PF2C_ENGINE_LIVE_FIBER_TABLE_H

#include "core/base/vector.h"
#include "engine/cruby/fiber_layout.h"

typedef struct {
    pf2c_vm_fiber fiber; /* NULL in a free row */
    pf2c_object labels;  /* the block that it waits in, pinned; or zero */
    int64_t wait_start;  /* of the part of its wait that is not yet accounted for; zero unless it waits */
    uint32_t serial;     /* a sample's `fiber`: never zero, and never reused in the process */
    uint32_t lock;       /* the lock or pool that it waits for, or 0 */
    uint32_t next;       /* in its bucket, or among the free rows: a position plus one */
} pf2c_fiber;

typedef struct {
    PF2C_VECTOR(pf2c_fiber) rows; /* a row keeps its position */
    uint32_t *buckets;
    size_t bucket_count;
    uint32_t first_free;
} pf2c_fiber_table;

/* NULL if it is not there. A row's address holds until the next is added. */
pf2c_fiber *pf2c_fiber_table_find(const pf2c_fiber_table *table, pf2c_vm_fiber fiber);
/* Finds it, or else adds it. NULL when memory runs out. */
pf2c_fiber *pf2c_fiber_table_add(pf2c_fiber_table *table, pf2c_vm_fiber fiber);
void pf2c_fiber_table_remove(pf2c_fiber_table *table, pf2c_fiber *row);
void pf2c_fiber_table_free(pf2c_fiber_table *table);

/* The VM calls no hook for a switch if an interrupt raises first, so a row can seem to wait and not do so. */
static inline bool pf2c_fiber_still_waits(const pf2c_fiber *row, pf2c_object thread) {
    return row->wait_start && row->fiber != pf2c_vm_current_fiber(thread) && pf2c_vm_fiber_has_stack(row->fiber);
}

#endif
