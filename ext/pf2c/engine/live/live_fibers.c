#include "engine/live/live_fibers.h"

#include "core/base/clock.h"

/* The `wait_start` of a fiber that was suspended before the list began. */
enum { LONG_AGO = -1 };

bool pf2c_live_fibers_next(const pf2c_live_fibers *fibers, pf2c_object thread, size_t *next,
                           pf2c_suspended_fiber *found) {
    while (*next < fibers->table.rows.count) {
        const pf2c_fiber *row = &fibers->table.rows.items[(*next)++];
        if (!pf2c_fiber_still_waits(row, thread)) continue;
        pf2c_vm_fiber owner = pf2c_vm_fiber_owner(row->fiber);
        *found = (pf2c_suspended_fiber){row->fiber, pf2c_vm_fiber_is_root(owner) ? NULL : owner, row->labels,
                                        row->wait_start == LONG_AGO ? 0 : row->wait_start, row->lock};
        return true;
    }
    return false;
}

void pf2c_live_fibers_switch(pf2c_live_fibers *fibers, pf2c_object thread, pf2c_object labels) {
    pf2c_vm_fiber entered = pf2c_vm_current_fiber(thread);
    pf2c_fiber *left = fibers->current ? pf2c_fiber_table_find(&fibers->table, fibers->current) : NULL;
    if (left && !pf2c_vm_fiber_has_stack(left->fiber)) {
        pf2c_live_fibers_forget(fibers, left);
    } else if (left && pf2c_vm_fiber_awaits_scheduler(left->fiber, entered) &&
               !pf2c_vm_fiber_is_in_enumerator(entered)) {
        left->wait_start = pf2c_clock_roughly_now();
        left->labels = labels;
        left->lock = fibers->pool;
        if (left->lock) fibers->pool = 0;
    }
    pf2c_fiber *row = pf2c_vm_fiber_is_root(entered) ? NULL : pf2c_fiber_table_add(&fibers->table, entered);
    if (row) {
        if (row->lock) fibers->pool = row->lock;
        row->lock = 0;
        row->wait_start = 0;
        row->labels = 0;
    }
    fibers->current = row ? entered : NULL;
    atomic_store_explicit(&fibers->are_followed, true, memory_order_relaxed);
}

void pf2c_live_fibers_adopt(pf2c_live_fibers *fibers, pf2c_vm_fiber fiber, pf2c_object labels) {
    if (!fibers->are_followed || pf2c_fiber_table_find(&fibers->table, fiber) ||
        !pf2c_vm_fiber_awaits_scheduler(fiber, fibers->current))
        return;
    pf2c_fiber *row = pf2c_fiber_table_add(&fibers->table, fiber);
    if (!row) return;
    row->wait_start = LONG_AGO;
    row->labels = labels;
}

void pf2c_live_fibers_forget(pf2c_live_fibers *fibers, pf2c_fiber *row) {
    if (fibers->current == row->fiber) fibers->current = NULL;
    pf2c_fiber_table_remove(&fibers->table, row);
}

void pf2c_live_fibers_free(pf2c_live_fibers *fibers) {
    fibers->pool = 0;
    fibers->are_followed = false;
    fibers->current = NULL;
    pf2c_fiber_table_free(&fibers->table);
}
