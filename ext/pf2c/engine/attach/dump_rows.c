#include "engine/attach/dump_rows.h"

#include "core/base/clock.h"
#include "core/profile/dump_terms.h"
#include "engine/cruby/calls.h"
#include "engine/cruby/label_blocks.h"
#include "engine/cruby/mutexes.h"
#include "engine/os/fault_guard.h"
#include "engine/sources/leases.h"

enum { MOST_OWNERS = 16, MOST_LESSEES = 256 };

typedef struct {
    pf2c_dump_party party;
    size_t row;
} known_party;

/* A mutex may have changed hands between two of its waiters, so each holder gives it another number. */
typedef struct {
    uint64_t object;
    pf2c_dump_party holder;
} known_lock;

typedef struct {
    pf2c_vm_fiber fiber;
    bool is_blocked;
    pf2c_dump_wait wait;
    uintptr_t owners[MOST_OWNERS];
    size_t owner_count;
} lock_reading;

void pf2c_dump_rows_init(pf2c_dump_rows *rows, pf2c_recording *recording) {
    *rows = (pf2c_dump_rows){recording, .parties = PF2C_TABLE_KEYED(known_party, row)};
    pf2c_label_sets_init(&rows->label_sets, recording);
    rows->label_sets.is_momentary = true;
}

void pf2c_dump_rows_free(pf2c_dump_rows *rows) {
    pf2c_label_sets_free(&rows->label_sets);
    pf2c_vector_free(&rows->all);
    pf2c_table_free(&rows->parties);
}

void pf2c_dump_rows_set_labels(pf2c_dump_rows *rows, size_t at, pf2c_object block) {
    pf2c_dump_row *row = &rows->all.items[at];
    /* Another block may have the last one's address by now. */
    pf2c_label_sets_forget_recent(&rows->label_sets);
    row->labels = pf2c_label_sets_intern(&rows->label_sets, pf2c_label_block_in_force(block, row->time));
}

void pf2c_dump_rows_set_unit(pf2c_dump_rows *rows, size_t at, const pf2c_open_mark *unit) {
    pf2c_dump_row *row = &rows->all.items[at];
    if (unit->start > row->time) return;
    pf2c_marker marker = {.is_unfinished = true};
    pf2c_label_sets_describe_mark(&rows->label_sets, unit->mark, &marker);
    row->unit_start = unit->start;
    row->unit_name = marker.name;
    row->unit_data = marker.data;
}

static void read_locks(void *argument) {
    lock_reading *reading = argument;
    if (!pf2c_vm_fiber_has_stack(reading->fiber)) return;
    for (pf2c_vm_fiber fiber = reading->fiber; fiber && reading->owner_count < MOST_OWNERS;) {
        reading->owners[reading->owner_count++] = pf2c_vm_fiber_as_owner(fiber);
        fiber = pf2c_vm_fiber_caller(fiber);
    }
    if (!reading->is_blocked) return;
    pf2c_vm_mutex mutex = pf2c_vm_mutex_awaited_by(reading->fiber);
    uintptr_t owner = mutex ? pf2c_vm_mutex_owner(mutex) : 0;
    if (owner && owner != reading->owners[0])
        reading->wait = (pf2c_dump_wait){PF2C_DUMP_LOCK, (uintptr_t)mutex, {.owner = owner}};
    pf2c_vm_join join = pf2c_vm_join_of(reading->fiber);
    const char *kind = join.has_timeout ? PF2C_DUMP_TIMED_JOIN : PF2C_DUMP_JOIN;
    if (join.thread) reading->wait = (pf2c_dump_wait){kind, join.thread, {.thread = join.thread}};
}

static void add_party(pf2c_dump_rows *rows, size_t at, pf2c_dump_party party) {
    rows->recording->profile.failed |= pf2c_table_intern(&rows->parties, &(known_party){party, at}) == PF2C_NO_ID;
}

void pf2c_dump_rows_set_locks(pf2c_dump_rows *rows, size_t at, pf2c_dump_fiber found) {
    pf2c_dump_row *row = &rows->all.items[at];
    if (!row->fiber) add_party(rows, at, (pf2c_dump_party){.thread = found.thread});
    if (found.owner) add_party(rows, at, (pf2c_dump_party){.thread = found.thread, found.owner});
    lock_reading reading = {found.fiber, row->state == PF2C_STATE_BLOCKED};
    if (reading.is_blocked && found.pool) row->wait = (pf2c_dump_wait){PF2C_DUMP_POOL, found.pool, .is_pool = true};
    if (!found.fiber || !pf2c_fault_guard_run(read_locks, &reading)) return;
    uintptr_t ractor = pf2c_vm_ractor_of(found.thread);
    for (size_t owner = 0; owner < reading.owner_count; owner++)
        add_party(rows, at, (pf2c_dump_party){ractor, reading.owners[owner]});
    if (reading.wait.holder.owner) reading.wait.holder.ractor = ractor;
    if (reading.wait.kind) row->wait = reading.wait;
}

static const pf2c_dump_row *row_of(const pf2c_dump_rows *rows, pf2c_dump_party party) {
    uint32_t id = pf2c_table_find(&rows->parties, &party);
    return id == PF2C_NO_ID ? NULL : &rows->all.items[((const known_party *)pf2c_table_row(&rows->parties, id))->row];
}

static void add_hold(pf2c_dump_rows *rows, const pf2c_dump_row *holder, uint32_t lock) {
    if (!holder) return;
    pf2c_sample hold = {pf2c_clock_microseconds(holder->time), .thread = holder->thread, .fiber = holder->fiber, lock};
    pf2c_profile_add_sample(&rows->recording->profile, &hold);
}

/* A thread may keep a connection after the fiber that leased it has ended. */
static void add_leases(pf2c_dump_rows *rows, uint32_t pool, uint32_t lock) {
    pf2c_lessee lessees[MOST_LESSEES];
    for (size_t count = pf2c_leases_lessees(pool, lessees, MOST_LESSEES); count-- > 0;) {
        const pf2c_dump_row *holder =
            row_of(rows, (pf2c_dump_party){.thread = lessees[count].thread, lessees[count].fiber});
        add_hold(rows, holder ? holder : row_of(rows, (pf2c_dump_party){.thread = lessees[count].thread}), lock);
    }
}

/* Gives the number of what the row waits for. Its first waiter adds the holds. */
static uint32_t add_lock(pf2c_dump_rows *rows, pf2c_table *locks, const pf2c_dump_row *waiter) {
    const pf2c_dump_wait *wait = &waiter->wait;
    uint32_t known_count = locks->count, id = pf2c_table_intern(locks, &(known_lock){wait->object, wait->holder});
    rows->recording->profile.failed |= id == PF2C_NO_ID;
    uint32_t lock = PF2C_LEAST_LOCK + 2 * id + (wait->is_pool ? PF2C_LOCK_IS_POOL : 0);
    if (id != known_count) return lock;
    if (wait->is_pool) {
        add_leases(rows, (uint32_t)wait->object, lock);
    } else {
        add_hold(rows, row_of(rows, wait->holder), lock);
    }
    return lock;
}

static void write_row(pf2c_dump_rows *rows, pf2c_table *locks, const pf2c_dump_row *row, uint32_t node) {
    pf2c_profile *profile = &rows->recording->profile;
    int64_t end = pf2c_clock_microseconds(row->time);
    pf2c_sample sample = {end, .thread = row->thread, node, row->labels, .state = row->state, .fiber = row->fiber};
    if (row->since) sample.duration = row->since < row->time ? pf2c_clock_microseconds(row->time - row->since) + 1 : 1;
    sample.start -= sample.duration;
    pf2c_sample_set_weight(&sample, rows->recording->wall_metric, sample.duration);
    if (row->wait.kind) sample.class_name = pf2c_profile_intern_text(profile, row->wait.kind);
    if (row->wait.object) sample.lock = add_lock(rows, locks, row);
    pf2c_profile_add_sample(profile, &sample);
    if (!row->unit_start) return;

    int64_t start = pf2c_clock_microseconds(row->unit_start);
    pf2c_profile_add_marker(profile, (pf2c_marker){start, end - start, row->thread, row->unit_name, PF2C_CATEGORY_MARK,
                                                   row->unit_data, row->labels, .fiber = row->fiber});
}

void pf2c_dump_rows_write(pf2c_dump_rows *rows, const uint32_t *nodes) {
    pf2c_table locks = PF2C_TABLE_OF(known_lock);
    for (size_t at = 0; at < rows->all.count && !rows->recording->profile.failed; at++) {
        const pf2c_dump_row *row = &rows->all.items[at];
        if (row->is_seen) write_row(rows, &locks, row, nodes[row->stack]);
    }
    pf2c_table_free(&locks);
}
