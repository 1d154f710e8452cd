#include "engine/sources/leases.h"

#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/holds.h"
#include "engine/sampler/source.h"
#include "engine/sources/fibers.h"

enum { MOST_LEASES = 1024, MOST_POOLS = 64 };
/* A lease that goes on is recorded in pieces of about this length. */
static const int64_t PIECE = 250 * PF2C_MILLISECOND;

typedef struct {
    uint64_t connection;
    pf2c_object thread;  /* these two are only compared */
    pf2c_vm_fiber fiber; /* as in engine/live/live_units.h */
    uint32_t serial;     /* of its thread in the recording; zero if it is older than that */
    pf2c_held_span span; /* what has not been recorded; its `end` is not used */
} lease;

/* A pool that has been waited for. */
typedef struct {
    uint32_t pool;
    uint32_t waiters;
    int64_t wanted_at; /* when a wait last began or ended */
} demand;

static atomic_bool is_on;
static pf2c_spinlock table_lock;
static lease leases[MOST_LEASES];
static size_t lease_count;
static size_t evictions;
static demand demands[MOST_POOLS];
static size_t demand_count;

bool pf2c_leases_are_followed(void) {
    return is_on || pf2c_live_threads_are_on;
}

static demand *find_demand(uint32_t pool) {
    for (size_t at = 0; at < demand_count; at++) {
        if (demands[at].pool == pool) return &demands[at];
    }
    return NULL;
}

static demand *need_demand(uint32_t pool) {
    demand *found = find_demand(pool);
    if (found) return found;
    bool is_full = demand_count == MOST_POOLS;
    found = &demands[is_full ? 0 : demand_count++];
    for (size_t at = 0; is_full && at < demand_count; at++) {
        if (demands[at].wanted_at < found->wanted_at) found = &demands[at];
    }
    *found = (demand){.pool = pool};
    return found;
}

static bool was_wanted(const lease *held) {
    const demand *wanted = find_demand(held->span.lock);
    return wanted && (wanted->waiters || wanted->wanted_at > held->span.start);
}

static lease *find_lease(const lease *wanted) {
    for (lease *each = leases; each < leases + lease_count; each++) {
        if (each->connection == wanted->connection && each->span.lock == wanted->span.lock) return each;
    }
    return NULL;
}

/* The caller's native thread, locked, if a recording in wall mode has it. */
static pf2c_native_thread *enter(void) {
    pf2c_native_thread *own = pf2c_is_sampling ? pf2c_gvl_hooks_enter() : NULL;
    if (!own || own->thread->sampler->settings.records_wall) return own;
    pf2c_gvl_hooks_leave(own);
    return NULL;
}

static lease lease_of(uint64_t pool, uint64_t connection) {
    return (lease){connection, pf2c_vm_current_thread(), .span.lock = pf2c_holds_number(pool, true)};
}

static void place(lease *held, const pf2c_ruby_thread *thread, int64_t start) {
    held->serial = thread->serial;
    held->span.fiber = thread->fibers.serial;
    held->span.start = start;
}

void pf2c_leases_begin(uint64_t pool, uint64_t connection) {
    pf2c_fibers_tell_apart();
    lease fresh = lease_of(pool, connection);
    const pf2c_live_thread *live = pf2c_live_threads_find(fresh.thread);
    if (live) fresh.fiber = live->units.present;
    pf2c_native_thread *own = enter();
    if (!own && !live) return;
    if (own) {
        place(&fresh, own->thread, pf2c_clock_now());
        own->thread->holds.may_have_lease = false;
    }
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    lease *slot = find_lease(&fresh);
    /* Those that are never given back must not keep the table full for good. */
    if (!slot) slot = &leases[lease_count < MOST_LEASES ? lease_count++ : evictions++ % MOST_LEASES];
    *slot = fresh;
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    if (own) pf2c_gvl_hooks_leave(own);
}

/* Under the holder's lock. `is_at_hand` if that is the caller. */
static void record(pf2c_ruby_thread *holder, lease held, bool is_at_hand) {
    if (!held.serial) held.span.fiber = pf2c_fiber_waits_serial(holder, held.fiber);
    if (held.span.start < holder->start) held.span.start = holder->start;
    pf2c_holds_record(holder, held.span, is_at_hand && held.span.fiber == holder->fibers.serial);
}

/* A new Thread may have the address of one that has ended. */
static bool is_of(const lease *held, const pf2c_ruby_thread *thread) {
    return thread->value == held->thread && (!held->serial || thread->serial == held->serial);
}

/* Under the recording lock, and no thread's. */
static void record_for_other(const lease *held) {
    pf2c_ruby_thread *thread = pf2c_threads_find(held->thread);
    if (!thread) return;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && is_of(held, thread)) record(thread, *held, false);
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

void pf2c_leases_end(uint64_t pool, uint64_t connection) {
    lease ended = lease_of(pool, connection);
    pf2c_native_thread *own = enter();
    pf2c_ruby_thread *caller = own ? own->thread : NULL;
    if (caller) place(&ended, caller, caller->start);
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    lease *known = find_lease(&ended);
    if (known) {
        ended = *known;
        *known = leases[--lease_count];
    }
    bool is_due = caller && (known || caller->holds.may_have_lease) && was_wanted(&ended);
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    if (!caller) return;
    caller->holds.may_have_lease = false;

    bool is_own = is_of(&ended, caller);
    if (is_due) ended.span.end = pf2c_clock_now();
    if (is_due && is_own) record(caller, ended, true);
    pf2c_gvl_hooks_leave(own);
    if (!is_due || is_own) return;
    pf2c_lock(PF2C_LOCK_RECORDING);
    record_for_other(&ended);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

/* The live thread first: a recording that begins meanwhile copies from that, as it does the labels. */
static void set_awaited(uint32_t pool) {
    pf2c_object value = pf2c_vm_current_thread();
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    if (live) live->fibers.pool = pool;
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (!thread) return;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && thread->value == value && thread->sampler->settings.records_wall) thread->holds.pool = pool;
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

void pf2c_leases_set_waiting(uint64_t pool, bool is_waiting) {
    uint32_t number = pf2c_holds_number(pool, true);
    set_awaited(is_waiting ? number : 0);
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    demand *wanted = need_demand(number);
    if (is_waiting) wanted->waiters++;
    if (!is_waiting && wanted->waiters) wanted->waiters--;
    wanted->wanted_at = pf2c_clock_now();
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
}

size_t pf2c_leases_lessees(uint32_t pool, pf2c_lessee *lessees, size_t most) {
    size_t count = 0;
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    for (const lease *each = leases; each < leases + lease_count && count < most; each++) {
        if (each->span.lock == pool) lessees[count++] = (pf2c_lessee){each->thread, each->fiber};
    }
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    return count;
}

/* Takes the next piece that is due, from the lease at `*next` on. */
static bool take_piece(size_t *next, int64_t shortest, lease *piece) {
    int64_t now = pf2c_clock_now();
    bool is_due = false;
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    while (!is_due && *next < lease_count) {
        lease *held = &leases[(*next)++];
        if (now - held->span.start < shortest) continue;
        is_due = was_wanted(held);
        *piece = *held;
        piece->span.end = held->span.start = now;
    }
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    return is_due;
}

static void poll(bool has_gvl) {
    if (!pf2c_leases_are_followed()) return;
    pf2c_lock(PF2C_LOCK_RECORDING);
    bool is_wanted = pf2c_is_sampling && pf2c_current_sampler->settings.records_wall;
    /* A result for a client is taken without the GVL, and must be up to date as well. */
    int64_t shortest = has_gvl || pf2c_live_threads_are_on ? 0 : PIECE;
    lease piece;
    for (size_t next = 0; is_wanted && take_piece(&next, shortest, &piece);) record_for_other(&piece);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

/* Where there are live threads, the table has been kept between recordings too. */
static void reset(void) {
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    if (!pf2c_live_threads_are_on) lease_count = demand_count = 0;
    for (size_t at = 0; at < lease_count; at++) leases[at].serial = 0;
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
}

static void start(pf2c_sampler *sampler) {
    is_on = sampler->settings.records_wall;
}

static void stop(void) {
    is_on = false;
}

static void after_fork_in_child(void) {
    is_on = table_lock = false;
    lease_count = demand_count = 0;
}

const pf2c_sample_source pf2c_leases_source = {
    .reset = reset, .start = start, .poll = poll, .stop = stop, .after_fork_in_child = after_fork_in_child};
