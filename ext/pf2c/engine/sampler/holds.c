#include "engine/sampler/holds.h"

#include "core/base/random.h"
#include "engine/sampler/records.h"

enum { TURN_COUNT = 1024, MOST_FIBERS_SEARCHED = 1 << 14 };

/* The present holder's turn at a contended lock. Locks share these by hash, and one that has lost its own has its next
 * hold start with its waiter's wait. Relaxed throughout: a GVL orders the uses of one lock, and a race with another
 * Ractor or the background thread only moves the start of one hold. */
typedef struct {
    _Atomic uint32_t lock;
    _Atomic uint32_t fiber; /* 1 plus the holder's, if it is known; only under a scheduler */
    _Atomic int64_t start;  /* of what has not been recorded */
} turn;

static turn turns[TURN_COUNT];

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

uint32_t pf2c_holds_number(uint64_t identity, bool is_pool) {
    uint32_t number = (uint32_t)pf2c_random_mix(identity) | PF2C_LEAST_LOCK;
    return is_pool ? number | PF2C_LOCK_IS_POOL : number & ~(uint32_t)PF2C_LOCK_IS_POOL;
}

static turn *turn_of(uint32_t lock) {
    turn *found = &turns[lock / (2 * PF2C_LEAST_LOCK) % TURN_COUNT];
    if (LOAD(found->lock) == lock) return found;
    STORE(found->lock, lock);
    STORE(found->fiber, 0);
    STORE(found->start, 0);
    return found;
}

static int64_t later(int64_t one, int64_t other) {
    return one > other ? one : other;
}

/* What has not been recorded yet of a wait that began at `since`. */
static pf2c_held_span take_turn(uint32_t lock, int64_t since, int64_t now) {
    turn *present = turn_of(lock);
    pf2c_held_span span = {.lock = lock, .start = later(LOAD(present->start), since), .end = now};
    STORE(present->start, now);
    return span;
}

/* A thread's first in each period is recorded as it is, so that the rarest contention has its holder too. */
void pf2c_holds_record(pf2c_ruby_thread *holder, pf2c_held_span span, bool is_caller) {
    pf2c_thread_holds *holds = &holder->holds;
    int64_t period = holder->sampler->cadence.period, length = span.end - span.start;
    if (length <= 0) return;
    if (span.end - holds->exact_at >= period) {
        holds->exact_at = span.end;
    } else {
        length = pf2c_meter_wait(&holds->credit, period / 2, length);
    }
    pf2c_event event = {.thread = holder, .end = span.end, .weight.wall = length, .lock = span.lock};
    if (length) pf2c_records_add_hold(&event, span.fiber, is_caller);
    if (length && is_caller) pf2c_sampler_count_cost(holder->sampler, span.end);
}

/* Where the mutex is not known, a waiter counts as having a lock of its own until it is woken. */
void pf2c_holds_on_suspended(pf2c_ruby_thread *thread, int64_t now) {
    pf2c_thread_holds *holds = &thread->holds;
    pf2c_vm_mutex mutex = NULL;
    bool is_locking = pf2c_vm_is_locking(thread->value, &mutex);
    STORE(holds->as_owner, pf2c_vm_thread_as_owner(thread->value));
    STORE(holds->lock, is_locking ? pf2c_holds_number(mutex ? (uintptr_t)mutex : thread->serial, false) : 0);
    STORE(holds->mutex, mutex);
    STORE(holds->waits_since, now);
    STORE(holds->was_released, false);
}

void pf2c_holds_on_resumed(pf2c_ruby_thread *thread, int64_t now) {
    pf2c_thread_holds *holds = &thread->holds;
    if (!LOAD(holds->as_owner)) STORE(holds->as_owner, pf2c_vm_thread_as_owner(thread->value));
    if (!LOAD(holds->lock)) return;
    holds->taken_lock = LOAD(holds->lock);
    holds->taken_at = now;
    STORE(holds->lock, 0);
}

/* A waker that got a lock only after this wait began has passed that same one on. Any other held it all along. */
static void infer_lock(const pf2c_thread_holds *waker, pf2c_thread_holds *waiter) {
    if (waker->taken_lock && waker->taken_at > LOAD(waiter->waits_since)) STORE(waiter->lock, waker->taken_lock);
}

bool pf2c_holds_on_woken(pf2c_ruby_thread *waker, pf2c_ruby_thread *waiter, int64_t now) {
    pf2c_vm_mutex mutex = LOAD(waiter->holds.mutex);
    if (!pf2c_vm_has_released(waker->value, mutex)) return false;
    if (!mutex) infer_lock(&waker->holds, &waiter->holds);
    uint32_t lock = LOAD(waiter->holds.lock);
    STORE(waiter->holds.was_released, true);
    int64_t taken_at = waker->holds.taken_lock == lock ? waker->holds.taken_at : 0;
    pf2c_held_span span = take_turn(lock, later(LOAD(waiter->holds.waits_since), taken_at), now);
    span.fiber = waker->fibers.serial;
    pf2c_holds_record(waker, span, true);
    return true;
}

/* A thread that a release has woken has not got the lock until it has got the GVL. */
uint32_t pf2c_holds_awaited(const pf2c_ruby_thread *thread, pf2c_state state) {
    const pf2c_thread_holds *holds = &thread->holds;
    uint32_t lock = state == PF2C_STATE_BLOCKED || LOAD(holds->was_released) ? LOAD(holds->lock) : 0;
    return lock ? lock : holds->pool;
}

pf2c_open_hold pf2c_holds_find_open(const pf2c_ruby_thread *waiter, int64_t now) {
    uint32_t lock = LOAD(waiter->holds.lock);
    pf2c_vm_mutex mutex = lock ? LOAD(waiter->holds.mutex) : NULL;
    pf2c_open_hold hold = {.owner = mutex ? pf2c_vm_mutex_owner(mutex) : 0, .ractor = waiter->ractor};
    /* One waiter reports for all. */
    if (hold.owner && now - LOAD(turn_of(lock)->start) < waiter->sampler->cadence.period) hold.owner = 0;
    if (hold.owner) hold.span = take_turn(lock, LOAD(waiter->holds.waits_since), now);
    return hold;
}

void pf2c_holds_record_open(const pf2c_open_hold *hold) {
    pf2c_ruby_thread *thread = NULL;
    for (uint32_t index = 0; hold->owner && (thread = pf2c_threads_at(index)); index++) {
        if (LOAD(thread->holds.as_owner) != hold->owner || thread->ractor != hold->ractor) continue;
        pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
        pf2c_held_span span = hold->span;
        span.fiber = thread->fibers.serial;
        if (thread->value) pf2c_holds_record(thread, span, false);
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    }
}

/* 1 plus its serial, or 0. The last one found is the likeliest, and saves the search for all waiters but the first. */
static uint32_t find_fiber(pf2c_ruby_thread *thread, uintptr_t owner) {
    const pf2c_fiber_table *table = &thread->fibers.table;
    for (size_t step = 0; step < table->rows.count && step < MOST_FIBERS_SEARCHED; step++) {
        size_t at = (thread->holds.owner_row + step) % table->rows.count;
        const pf2c_fiber *row = &table->rows.items[at];
        if (!row->fiber || pf2c_vm_fiber_as_owner(row->fiber) != owner) continue;
        thread->holds.owner_row = at;
        return 1 + row->serial;
    }
    return 0;
}

void pf2c_holds_on_fiber_suspended(pf2c_ruby_thread *thread, pf2c_fiber *row) {
    pf2c_vm_mutex mutex = thread->holds.pool ? NULL : pf2c_vm_mutex_awaited_by(row->fiber);
    row->lock = mutex ? pf2c_holds_number((uintptr_t)mutex, false) : thread->holds.pool;
    thread->holds.pool = 0;
    if (mutex) STORE(turn_of(row->lock)->fiber, find_fiber(thread, pf2c_vm_mutex_owner(mutex)));
}

void pf2c_holds_on_fiber_waited(pf2c_ruby_thread *thread, const pf2c_fiber *row, int64_t now) {
    uint32_t holder = row->lock && !(row->lock & PF2C_LOCK_IS_POOL) ? LOAD(turn_of(row->lock)->fiber) : 0;
    if (!holder) return;
    pf2c_held_span span = take_turn(row->lock, row->wait_start, now);
    span.fiber = holder - 1;
    pf2c_holds_record(thread, span, false);
}

void pf2c_holds_on_fiber_resumed(pf2c_ruby_thread *thread, const pf2c_fiber *row) {
    if (row->lock & PF2C_LOCK_IS_POOL) {
        thread->holds.pool = row->lock;
    } else if (row->lock) {
        STORE(turn_of(row->lock)->fiber, 1 + row->serial);
    }
}
