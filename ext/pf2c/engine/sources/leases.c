#include "engine/sources/leases.h"

#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/holds.h"
#include "engine/sampler/source.h"
#include "engine/sources/fibers.h"

enum { MOST_LEASES = 1024, MOST_POOLS = 64 };
/* A lease that goes on is recorded in pieces of about this length. */
static const int64_t PIECE = 250 * PF2C_MILLISECOND;

typedef struct {
    uint64_t connection;
    pf2c_ruby_thread *thread; /* whose struct is another's by now, unless it still has this serial */
    uint32_t serial;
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
static demand demands[MOST_POOLS];
static size_t demand_count;

bool pf2c_leases_are_followed(void) {
    return is_on;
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

static lease lease_of(pf2c_ruby_thread *thread, uint64_t pool, uint64_t connection, int64_t start) {
    return (lease){connection, thread, thread->serial, {pf2c_holds_number(pool, true), thread->fibers.serial, start}};
}

void pf2c_leases_begin(uint64_t pool, uint64_t connection) {
    pf2c_fibers_tell_apart();
    pf2c_native_thread *own = pf2c_gvl_hooks_enter();
    if (!own) return;
    lease fresh = lease_of(own->thread, pool, connection, pf2c_clock_now());
    own->thread->holds.may_have_lease = false;
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    lease *slot = find_lease(&fresh);
    if (!slot && lease_count < MOST_LEASES) slot = &leases[lease_count++];
    if (slot) *slot = fresh;
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    pf2c_gvl_hooks_leave(own);
}

static bool is_alive(const lease *held) {
    return held->thread->value && held->thread->serial == held->serial;
}

/* Under no thread's lock. */
static void record_for_other(const lease *held) {
    pf2c_spin_lock(&held->thread->lock, PF2C_LOCK_THREAD);
    if (is_alive(held)) pf2c_holds_record(held->thread, held->span, false);
    pf2c_spin_unlock(&held->thread->lock, PF2C_LOCK_THREAD);
}

void pf2c_leases_end(uint64_t pool, uint64_t connection) {
    pf2c_native_thread *own = pf2c_gvl_hooks_enter();
    if (!own) return;
    pf2c_ruby_thread *caller = own->thread;
    lease ended = lease_of(caller, pool, connection, caller->start);
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    lease *known = find_lease(&ended);
    if (known) {
        ended = *known;
        *known = leases[--lease_count];
    }
    bool is_due = (known || caller->holds.may_have_lease) && was_wanted(&ended);
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    caller->holds.may_have_lease = false;

    bool is_own = ended.serial == caller->serial;
    if (is_due) ended.span.end = pf2c_clock_now();
    if (is_due && is_own) pf2c_holds_record(caller, ended.span, ended.span.fiber == caller->fibers.serial);
    pf2c_gvl_hooks_leave(own);
    if (!is_due || is_own) return;
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (pf2c_is_sampling) record_for_other(&ended);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

void pf2c_leases_set_waiting(uint64_t pool, bool is_waiting) {
    pf2c_native_thread *own = pf2c_gvl_hooks_enter();
    if (!own) return;
    uint32_t number = pf2c_holds_number(pool, true);
    own->thread->holds.pool = is_waiting ? number : 0;
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    demand *wanted = need_demand(number);
    if (is_waiting) wanted->waiters++;
    if (!is_waiting && wanted->waiters) wanted->waiters--;
    wanted->wanted_at = pf2c_clock_now();
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    pf2c_gvl_hooks_leave(own);
}

/* Takes the next piece that is due, from the lease at `*next` on, and forgets the leases of threads that have ended. */
static bool take_piece(size_t *next, int64_t shortest, lease *piece) {
    int64_t now = pf2c_clock_now();
    bool is_due = false;
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    while (!is_due && *next < lease_count) {
        lease *held = &leases[*next];
        if (!is_alive(held)) {
            *held = leases[--lease_count];
            continue;
        }
        ++*next;
        if (now - held->span.start < shortest) continue;
        is_due = was_wanted(held);
        *piece = *held;
        piece->span.end = held->span.start = now;
    }
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    return is_due;
}

static void poll(bool has_gvl) {
    if (!is_on) return;
    pf2c_lock(PF2C_LOCK_RECORDING);
    lease piece;
    for (size_t next = 0; pf2c_is_sampling && take_piece(&next, has_gvl ? 0 : PIECE, &piece);) record_for_other(&piece);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static void start(pf2c_sampler *sampler) {
    pf2c_spin_lock(&table_lock, PF2C_LOCK_LEASES);
    lease_count = demand_count = 0;
    pf2c_spin_unlock(&table_lock, PF2C_LOCK_LEASES);
    is_on = sampler->settings.records_wall;
}

static void stop(void) {
    is_on = false;
}

static void after_fork_in_child(void) {
    is_on = table_lock = false;
}

const pf2c_sample_source pf2c_leases_source = {
    .start = start, .poll = poll, .stop = stop, .after_fork_in_child = after_fork_in_child};
