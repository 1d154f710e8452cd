#include "engine/sampler/fiber_waits.h"

#include "core/base/random.h"
#include "engine/cruby/vm.h"
#include "engine/sampler/holds.h"
#include "engine/sampler/records.h"

/* Ten thousand fibers wait ten thousand seconds in each second, so a thread's waits have a budget of records. */
enum { RECORDS_PER_PERIOD = 8, RECORDS_IN_A_BURST = 4096 };

static int64_t cost_of_record(const pf2c_ruby_thread *thread) {
    return thread->sampler->cadence.period / RECORDS_PER_PERIOD;
}

/* Sampled at this period, the fibers that wait just now take no more than the budget. */
static int64_t coarse_period(const pf2c_ruby_thread *thread) {
    uint32_t waiting = thread->fibers.waiting;
    return waiting > RECORDS_PER_PERIOD ? waiting * cost_of_record(thread) : thread->sampler->cadence.period;
}

static int64_t meter(int64_t *credit, int64_t period, int64_t length) {
    /* Random credit gives the first wait a fair chance, and no more. */
    if (*credit == 0) *credit = pf2c_random_below(&(uint64_t){(uint64_t)length}, period);
    return pf2c_meter_wait(credit, period, length);
}

/* Waits are sampled as those of threads are while the budget lasts, and coarsely past it. Both ways are fair. */
static int64_t weigh(pf2c_ruby_thread *thread, int64_t length, int64_t now) {
    pf2c_thread_fibers *fibers = &thread->fibers;
    if (fibers->spent_until > now || pf2c_sampler_ring_passes(thread->sampler, 2))
        return meter(&fibers->coarse_credit, coarse_period(thread), length);

    int64_t weight = meter(&fibers->credit, thread->sampler->cadence.period, length);
    int64_t earliest = now - RECORDS_IN_A_BURST * cost_of_record(thread);
    if (fibers->spent_until < earliest) fibers->spent_until = earliest;
    if (weight) fibers->spent_until += cost_of_record(thread);
    return weight;
}

static uint32_t serial_of(const pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    const pf2c_fiber *owner = pf2c_fiber_table_find(&thread->fibers.table, pf2c_vm_fiber_owner(fiber));
    return owner ? owner->serial : 0;
}

/* False if the stack cannot be taken just now. */
static bool record(pf2c_ruby_thread *thread, const pf2c_fiber *row, int64_t weight, int64_t now) {
    pf2c_holds_on_fiber_waited(thread, row, now);
    if (!weight) return true;
    pf2c_event event = {thread, now, {0, weight}, PF2C_STATE_BLOCKED, PF2C_LEAF_FIBER_WAIT, .lock = row->lock};
    pf2c_fiber_wait wait = {row->fiber, row->labels, serial_of(thread, row->fiber), now - row->wait_start};
    return pf2c_records_take_fiber_wait(&event, &wait);
}

static void stop_waiting(pf2c_ruby_thread *thread, pf2c_fiber *row) {
    thread->fibers.waiting -= row->wait_start != 0;
    row->wait_start = 0;
    row->labels = 0;
}

static void end_wait(pf2c_ruby_thread *thread, pf2c_fiber *row, int64_t now) {
    int64_t weight = weigh(thread, now - row->wait_start, now);
    if (!record(thread, row, weight, now)) pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, (pf2c_weight){0, weight});
    if (weight) pf2c_sampler_count_cost(thread->sampler, now);
    stop_waiting(thread, row);
}

static bool is_waiting(const pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    return thread->sampler->settings.records_wall &&
           pf2c_vm_fiber_awaits_scheduler(fiber, pf2c_vm_current_fiber(thread->value));
}

static void begin_wait(pf2c_ruby_thread *thread, pf2c_fiber *row, pf2c_object labels, int64_t now) {
    thread->fibers.waiting += row->wait_start == 0;
    row->wait_start = now;
    row->labels = labels;
}

/* Zero if it has no unit that outlasts recordings. */
static uint32_t serial_of_unit(const pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    pf2c_open_mark unit;
    return thread->live && pf2c_live_units_of(&thread->live->units, fiber, &unit) ? unit.fiber : 0;
}

uint32_t pf2c_fiber_waits_serial(const pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    const pf2c_fiber *row = fiber ? pf2c_fiber_table_find(&thread->fibers.table, fiber) : NULL;
    return row ? row->serial : serial_of_unit(thread, fiber);
}

/* A fiber whose unit began before the recording has a serial already. */
static pf2c_fiber *find_or_add(pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    pf2c_fiber *row = pf2c_fiber_table_find(&thread->fibers.table, fiber);
    if (row || !(row = pf2c_fiber_table_add(&thread->fibers.table, fiber))) return row;
    uint32_t serial = serial_of_unit(thread, fiber);
    if (serial) row->serial = serial;
    return row;
}

/* The root fiber has no row. */
static pf2c_fiber *row_for(pf2c_ruby_thread *thread, pf2c_vm_fiber fiber) {
    return pf2c_vm_fiber_is_root(fiber) ? NULL : find_or_add(thread, fiber);
}

void pf2c_fiber_waits_switch(pf2c_ruby_thread *thread) {
    pf2c_thread_fibers *fibers = &thread->fibers;
    pf2c_vm_fiber entered = pf2c_vm_current_fiber(thread->value);
    if (!entered) return;
    int64_t now = 0;
    pf2c_fiber *left = fibers->current ? pf2c_fiber_table_find(&fibers->table, fibers->current) : NULL;
    if (left && !pf2c_vm_fiber_has_stack(left->fiber)) {
        pf2c_fiber_waits_forget(thread, left);
    } else if (left && is_waiting(thread, left->fiber) && !pf2c_vm_fiber_is_in_enumerator(entered)) {
        begin_wait(thread, left, thread->labels, now = pf2c_clock_now());
        pf2c_holds_on_fiber_suspended(thread, left);
    }

    pf2c_vm_fiber owner = pf2c_vm_fiber_owner(entered);
    pf2c_fiber *row = row_for(thread, owner);
    fibers->serial = row ? row->serial : 0;
    if (owner != entered) row = row_for(thread, entered);
    if (row && row->wait_start) {
        end_wait(thread, row, now ? now : pf2c_clock_now());
        pf2c_holds_on_fiber_resumed(thread, row);
    }
    fibers->current = row ? entered : NULL;
    fibers->is_in_task = !pf2c_vm_fiber_is_blocking(entered);
    if (fibers->setter && row && fibers->is_in_task && fibers->setter != entered) {
        fibers->call = pf2c_vm_find_scheduler_call(entered, fibers->setter);
        if (fibers->call.task) fibers->setter = NULL;
    }
    atomic_store_explicit(&fibers->are_followed, true, memory_order_relaxed);
}

void pf2c_fiber_waits_expect_scheduler(pf2c_ruby_thread *thread) {
    pf2c_thread_fibers *fibers = &thread->fibers;
    pf2c_fiber_waits_switch(thread);
    pf2c_vm_fiber own = pf2c_vm_current_fiber(thread->value);
    /* One that has no row could be freed unnoticed, unless it is the root. */
    fibers->setter = own && (fibers->current || pf2c_vm_fiber_is_root(own)) ? own : NULL;
}

void pf2c_fiber_waits_adopt(pf2c_ruby_thread *thread, pf2c_vm_fiber fiber, pf2c_object labels) {
    if (!is_waiting(thread, fiber) || pf2c_fiber_table_find(&thread->fibers.table, fiber)) return;
    row_for(thread, pf2c_vm_fiber_owner(fiber));
    pf2c_fiber *row = row_for(thread, fiber);
    if (!row) return;
    begin_wait(thread, row, labels, thread->start);
    pf2c_holds_on_fiber_suspended(thread, row);
}

static void adopt_listed_wait(pf2c_ruby_thread *thread, const pf2c_fiber *listed) {
    pf2c_fiber *row = pf2c_fiber_table_find(&thread->fibers.table, listed->fiber);
    /* A collection may be moving objects, and then none may be read: neither the Thread, nor the lock. */
    bool may_read = !pf2c_vm_is_collecting();
    if (!row || (may_read && !pf2c_fiber_still_waits(listed, thread->value))) return;
    begin_wait(thread, row, listed->labels, thread->start);
    if (!listed->lock && may_read) pf2c_holds_on_fiber_suspended(thread, row);
    if (listed->lock) row->lock = listed->lock;
}

void pf2c_fiber_waits_adopt_listed(pf2c_ruby_thread *thread) {
    pf2c_live_thread *live = thread->live;
    pf2c_thread_fibers *fibers = &thread->fibers;
    if (!live || fibers->are_followed || !(live->fibers.are_followed || pf2c_live_units_has_fibers(&live->units)))
        return;
    fibers->are_followed = !pf2c_vm.is_unknown;
    const pf2c_fiber_table *listed = &live->fibers.table;
    /* All of them first, since one may have the lock that another waits for. */
    for (size_t at = 0; at < listed->rows.count; at++) {
        if (listed->rows.items[at].fiber) find_or_add(thread, listed->rows.items[at].fiber);
    }
    uint32_t own_pool = thread->holds.pool;
    thread->holds.pool = 0;
    for (size_t at = 0; at < listed->rows.count && thread->sampler->settings.records_wall; at++) {
        if (listed->rows.items[at].wait_start) adopt_listed_wait(thread, &listed->rows.items[at]);
    }
    thread->holds.pool = own_pool;
    pf2c_vm_fiber current = live->fibers.current;
    fibers->current = current && pf2c_fiber_table_find(&fibers->table, current) ? current : NULL;
    fibers->is_in_task = current && !pf2c_vm_fiber_is_blocking(current);
    fibers->serial = pf2c_fiber_waits_serial(thread, live->units.present);
}

void pf2c_fiber_waits_forget(pf2c_ruby_thread *thread, pf2c_fiber *row) {
    stop_waiting(thread, row);
    pf2c_thread_fibers *fibers = &thread->fibers;
    if (fibers->current == row->fiber) fibers->current = NULL;
    if (fibers->setter == row->fiber) fibers->setter = NULL;
    if (fibers->call.task == row->fiber || fibers->call.caller == row->fiber)
        fibers->call = (pf2c_vm_scheduler_call){0};
    pf2c_fiber_table_remove(&fibers->table, row);
}

void pf2c_fiber_waits_end(pf2c_ruby_thread *thread, int64_t now) {
    pf2c_fiber_table *table = &thread->fibers.table;
    for (size_t at = 0; at < table->rows.count; at++) {
        pf2c_fiber *row = &table->rows.items[at];
        if (pf2c_fiber_still_waits(row, thread->value)) end_wait(thread, row, now);
        if (row->fiber) pf2c_fiber_waits_forget(thread, row);
    }
}

bool pf2c_fiber_waits_cover(const pf2c_ruby_thread *thread) {
    return thread->fibers.waiting && !thread->fibers.is_in_task &&
           pf2c_vm_fiber_is_in_scheduler(pf2c_vm_current_fiber(thread->value));
}

/* Reports one wait, from the row at `*next` on. False if there are no more. Should the fiber be resumed meanwhile, it
 * gets no further than the hook, which waits for the thread's lock: so its stack stays as it is. */
static bool report_next(pf2c_ruby_thread *thread, size_t *next, pf2c_fiber_report extent) {
    pf2c_thread_fibers *fibers = &thread->fibers;
    if (!thread->value || !fibers->waiting) return false;
    int64_t now = pf2c_clock_now();
    int64_t shortest = extent == PF2C_REPORT_LONG_WAITS ? coarse_period(thread) : 0;
    while (*next < fibers->table.rows.count) {
        pf2c_fiber *row = &fibers->table.rows.items[(*next)++];
        if (now - row->wait_start < shortest || !pf2c_fiber_still_waits(row, thread->value)) continue;
        int64_t weight = meter(&fibers->credit, thread->sampler->cadence.period, now - row->wait_start);
        if (!record(thread, row, weight, now)) {
            if (extent != PF2C_REPORT_FINAL) return true;
            pf2c_records_lose(thread, PF2C_LOSS_NO_STACK, (pf2c_weight){0, weight});
        }
        row->wait_start = now;
        return true;
    }
    return false;
}

bool pf2c_fiber_waits_report(pf2c_sampler *sampler, pf2c_fiber_cursor *next, pf2c_fiber_report extent) {
    for (pf2c_ruby_thread *thread = NULL; (thread = pf2c_threads_at(next->thread));) {
        bool has_more = false;
        if (thread->fibers.are_followed) {
            if (extent != PF2C_REPORT_FINAL && pf2c_vm_is_collecting()) return false;
            pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
            has_more = report_next(thread, &next->row, extent);
            pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
        }
        if (!has_more) *next = (pf2c_fiber_cursor){next->thread + 1, 0};
        if (has_more && pf2c_sampler_ring_passes(sampler, 1)) return false;
    }
    return true;
}
