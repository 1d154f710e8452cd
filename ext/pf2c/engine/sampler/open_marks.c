#include "engine/sampler/open_marks.h"

#include "engine/cruby/vm.h"
#include "engine/sampler/records.h"

/* Each costs a row of the file at every flush. One past the cap gets its marker only when it ends. */
enum { MOST_PER_THREAD = 1 << 14 };

/* Relaxed: an id need only be unique, and greater than those before it on its thread. */
static _Atomic uint64_t last_id;
static uint64_t last_inherited_id;

static uint32_t serial_of(uint64_t id) {
    return (uint32_t)(id % PF2C_MAX_MARKER_SERIAL) + 1;
}

/* How many rows have an id below this one. */
static size_t count_below(const pf2c_thread_open_marks *marks, uint64_t id) {
    size_t low = 0, high = marks->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (marks->rows.items[middle].id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static pf2c_open_mark *find(pf2c_mark_ticket ticket) {
    pf2c_thread_open_marks *marks = &ticket.thread->open_marks;
    size_t at = count_below(marks, ticket.id);
    return at < marks->rows.count && marks->rows.items[at].id == ticket.id ? &marks->rows.items[at] : NULL;
}

bool pf2c_open_marks_has_use(void) {
    if (pf2c_is_sampling) return true;
    pf2c_live_thread *live = pf2c_live_threads_find(pf2c_vm_current_thread());
    return live && !pf2c_live_units_of(&live->units, live->units.present, &(pf2c_open_mark){0});
}

/* NULL if it is in no recording. */
static pf2c_ruby_thread *lock_recorded(pf2c_object value) {
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (!thread) return NULL;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && thread->value == value) return thread;
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    return NULL;
}

static bool push(pf2c_thread_open_marks *marks, const pf2c_open_mark *row) {
    return marks->rows.count - marks->gaps < MOST_PER_THREAD && pf2c_vector_push(&marks->rows, *row);
}

pf2c_mark_ticket pf2c_open_marks_add(pf2c_object mark, pf2c_object labels, int64_t start) {
    pf2c_mark_ticket ticket = {.id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1};
    pf2c_object value = pf2c_vm_current_thread();
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    /* A recording that adopts the thread meanwhile must not give the fiber a second serial. */
    bool bars_adoption = live && live->units.present;
    if (bars_adoption) pf2c_spin_lock(&live->lock, PF2C_LOCK_LIVE_THREAD);
    pf2c_ruby_thread *thread = lock_recorded(value);
    if (!labels && (thread || live)) labels = thread ? thread->labels : live->labels;
    pf2c_open_mark row = {ticket.id, start, mark, labels, thread ? thread->fibers.serial : 0};
    if (live) ticket.unit = pf2c_live_units_open(&live->units, &row);
    if (thread) {
        thread->live = live; /* the list of live threads may have begun during the recording */
        if (!ticket.unit.units && push(&thread->open_marks, &row)) ticket.thread = thread;
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
    }
    if (bars_adoption) pf2c_spin_unlock(&live->lock, PF2C_LOCK_LIVE_THREAD);
    return ticket;
}

void pf2c_open_marks_rename(pf2c_mark_ticket ticket, pf2c_object mark) {
    if (ticket.unit.units) pf2c_live_units_rename(ticket.unit, ticket.id, mark);
    if (!ticket.thread) return;
    pf2c_spin_lock(&ticket.thread->lock, PF2C_LOCK_THREAD);
    pf2c_open_mark *row = find(ticket);
    if (row && row->mark) row->mark = mark;
    pf2c_spin_unlock(&ticket.thread->lock, PF2C_LOCK_THREAD);
}

/* Fibers end their marks in any order. Gaps are closed once they are half of the rows, so a removal costs little. */
static void leave_gap(pf2c_thread_open_marks *marks, pf2c_open_mark *row) {
    row->mark = row->labels = 0;
    if (++marks->gaps * 2 < marks->rows.count) return;
    size_t kept = 0;
    for (size_t at = 0; at < marks->rows.count; at++) {
        if (marks->rows.items[at].mark) marks->rows.items[kept++] = marks->rows.items[at];
    }
    marks->rows.count = kept;
    marks->gaps = 0;
}

uint32_t pf2c_open_marks_remove(pf2c_mark_ticket ticket) {
    if (!pf2c_open_marks_is_listed(ticket) || pf2c_open_marks_is_inherited(ticket)) return 0;
    if (ticket.unit.units) return pf2c_live_units_close(ticket.unit, ticket.id) ? 0 : serial_of(ticket.id);
    pf2c_spin_lock(&ticket.thread->lock, PF2C_LOCK_THREAD);
    pf2c_open_mark *row = find(ticket);
    bool may_be_in_a_file = !row || row->is_reported;
    if (row && row->mark) leave_gap(&ticket.thread->open_marks, row);
    pf2c_spin_unlock(&ticket.thread->lock, PF2C_LOCK_THREAD);
    return may_be_in_a_file ? serial_of(ticket.id) : 0;
}

bool pf2c_open_marks_is_inherited(pf2c_mark_ticket ticket) {
    return ticket.id && ticket.id <= last_inherited_id;
}

void pf2c_open_marks_disown(void) {
    last_inherited_id = last_id;
}

static pf2c_open_mark *find_outermost(const pf2c_ruby_thread *thread, uint32_t fiber) {
    for (size_t at = 0; at < thread->open_marks.rows.count; at++) {
        pf2c_open_mark *row = &thread->open_marks.rows.items[at];
        if (row->mark && row->fiber == fiber) return row;
    }
    return NULL;
}

bool pf2c_open_marks_note(pf2c_ruby_thread *thread, uint32_t hash) {
    bool was_seen = false;
    if (thread->live && pf2c_live_units_note(&thread->live->units, hash, &was_seen)) return was_seen;
    pf2c_open_mark *unit = find_outermost(thread, thread->fibers.serial);
    return pf2c_seen_hashes_add(unit ? &unit->seen : &thread->open_marks.seen, hash);
}

static void report(pf2c_ruby_thread *thread, pf2c_open_mark *row) {
    int64_t now = pf2c_clock_now();
    pf2c_event event = {thread, now, {0, now - row->start}, .counted = &(pf2c_counted){.subject = row->mark}};
    pf2c_records_push_mark(PF2C_RECORD_OPEN_MARK, &event,
                           (pf2c_mark_place){row->labels, row->fiber, serial_of(row->id)});
    row->is_reported = true;
}

/* Newest first, as they would end: of two markers with the same span, a reader takes the later for the outer. False if
 * the thread has no more. */
static bool report_next(pf2c_ruby_thread *thread, pf2c_open_marks_cursor *next) {
    size_t left = count_below(&thread->open_marks, next->last_id ? next->last_id : UINT64_MAX);
    if (left > 0) {
        pf2c_open_mark *row = &thread->open_marks.rows.items[left - 1];
        next->last_id = row->id;
        if (row->mark) report(thread, row);
        return true;
    }
    pf2c_open_mark unit;
    if (!thread->live || !pf2c_live_units_report(&thread->live->units, &next->next_unit, &unit)) return false;
    report(thread, &unit);
    return true;
}

bool pf2c_open_marks_report(pf2c_sampler *sampler, pf2c_open_marks_cursor *next) {
    for (pf2c_ruby_thread *thread = NULL; (thread = pf2c_threads_at(next->thread));) {
        pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
        bool has_more = thread->value && report_next(thread, next);
        pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
        if (!has_more) *next = (pf2c_open_marks_cursor){next->thread + 1};
        if (has_more && pf2c_sampler_ring_passes(sampler, 1)) return false;
    }
    return true;
}
