#include "engine/live/live_units.h"

#include "engine/cruby/vm.h"

static void lock(pf2c_live_units *units) {
    pf2c_spin_lock(&units->lock, PF2C_LOCK_UNITS);
}

static void unlock(pf2c_live_units *units) {
    pf2c_spin_unlock(&units->lock, PF2C_LOCK_UNITS);
}

static size_t row_of(const pf2c_live_units *units, const pf2c_fiber *fiber) {
    return fiber ? (size_t)(fiber - units->fibers.rows.items) + 1 : 0;
}

static pf2c_open_mark *open_at(const pf2c_live_units *units, size_t row) {
    return row < units->rows.count && units->rows.items[row].mark ? &units->rows.items[row] : NULL;
}

static pf2c_open_mark *find(const pf2c_live_units *units, pf2c_vm_fiber fiber) {
    const pf2c_fiber *listed = fiber ? pf2c_fiber_table_find(&units->fibers, fiber) : NULL;
    return fiber && !listed ? NULL : open_at(units, row_of(units, listed));
}

bool pf2c_live_units_of(pf2c_live_units *units, pf2c_vm_fiber fiber, pf2c_open_mark *unit) {
    lock(units);
    const pf2c_open_mark *found = find(units, fiber);
    if (found) *unit = *found;
    unlock(units);
    return found != NULL;
}

bool pf2c_live_units_present(pf2c_live_units *units, pf2c_open_mark *unit) {
    return pf2c_live_units_of(units, units->present, unit) || pf2c_live_units_of(units, NULL, unit);
}

bool pf2c_live_units_report(pf2c_live_units *units, size_t *next, pf2c_open_mark *unit) {
    lock(units);
    pf2c_open_mark *found = NULL;
    while (!found && *next < units->rows.count) found = open_at(units, (*next)++);
    if (found) {
        found->is_reported = true;
        *unit = *found;
    }
    unlock(units);
    return found != NULL;
}

bool pf2c_live_units_has_fibers(pf2c_live_units *units) {
    lock(units);
    bool has_fibers = units->fibers.rows.count > 0;
    unlock(units);
    return has_fibers;
}

/* NULL if the fiber has a unit, or memory runs out. */
static pf2c_open_mark *insert(pf2c_live_units *units, pf2c_vm_fiber fiber, const pf2c_open_mark *unit) {
    size_t most_rows = units->fibers.rows.count + (fiber ? 2 : 1);
    if (find(units, fiber) || !pf2c_vector_reserve(&units->rows, most_rows)) return NULL;
    const pf2c_fiber *listed = fiber ? pf2c_fiber_table_add(&units->fibers, fiber) : NULL;
    if (fiber && !listed) return NULL;
    size_t row = row_of(units, listed);
    while (units->rows.count <= row) units->rows.items[units->rows.count++].mark = 0;
    units->rows.items[row] = *unit;
    if (listed && !unit->fiber) units->rows.items[row].fiber = listed->serial;
    return &units->rows.items[row];
}

pf2c_unit_place pf2c_live_units_open(pf2c_live_units *units, const pf2c_open_mark *unit) {
    lock(units);
    const pf2c_open_mark *added = insert(units, units->present, unit);
    pf2c_unit_place place = {added ? units : NULL, added ? (uint32_t)(added - units->rows.items) : 0};
    unlock(units);
    return place;
}

void pf2c_live_units_rename(pf2c_unit_place place, uint64_t id, pf2c_object mark) {
    lock(place.units);
    pf2c_open_mark *unit = open_at(place.units, place.row);
    if (unit && unit->id == id) unit->mark = mark;
    unlock(place.units);
}

bool pf2c_live_units_close(pf2c_unit_place place, uint64_t id) {
    pf2c_live_units *units = place.units;
    lock(units);
    pf2c_open_mark *unit = open_at(units, place.row);
    bool is_there = unit && unit->id == id, is_unreported = is_there && !unit->is_reported;
    if (is_there) unit->mark = 0;
    if (is_there && place.row) pf2c_fiber_table_remove(&units->fibers, &units->fibers.rows.items[place.row - 1]);
    unlock(units);
    return is_unreported;
}

static bool set_bit(pf2c_seen_hashes *seen, uint32_t hash) {
    uint64_t *word = &seen->bits[hash / 64 % PF2C_COUNT_OF(seen->bits)], bit = UINT64_C(1) << hash % 64;
    bool was_set = *word & bit;
    *word |= bit;
    return was_set;
}

bool pf2c_seen_hashes_add(pf2c_seen_hashes *seen, uint32_t hash) {
    bool had_first = set_bit(seen, hash);
    return set_bit(seen, hash >> 16) && had_first;
}

bool pf2c_live_units_note(pf2c_live_units *units, uint32_t hash, bool *was_seen) {
    lock(units);
    pf2c_open_mark *unit = find(units, units->present);
    if (unit) *was_seen = pf2c_seen_hashes_add(&unit->seen, hash);
    unlock(units);
    return unit != NULL;
}

void pf2c_live_units_mark(pf2c_live_units *units) {
    lock(units);
    for (size_t row = 0; row < units->rows.count; row++) {
        const pf2c_open_mark *unit = open_at(units, row);
        if (!unit) continue;
        pf2c_vm_mark(unit->mark);
        pf2c_vm_mark(unit->labels);
    }
    unlock(units);
}

void pf2c_live_units_free(pf2c_live_units *units, bool is_child) {
    /* The fork may have caught another Ractor as it grew these, which then cannot be freed. */
    if (is_child && units->lock) *units = (pf2c_live_units){0};
    lock(units);
    pf2c_vector_free(&units->rows);
    pf2c_fiber_table_free(&units->fibers);
    units->present = NULL;
    unlock(units);
}
