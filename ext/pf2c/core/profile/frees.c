#include "core/profile/frees.h"

#include <string.h>

enum { PAGE_SLOTS = 16 };

typedef struct {
    uint64_t number; /* an allocation's id, divided by PAGE_SLOTS */
    uint32_t process;
    uint32_t filled; /* a bit for each slot */
} page;

pf2c_frees pf2c_frees_new(void) {
    return (pf2c_frees){.pages = PF2C_TABLE_KEYED(page, filled)};
}

void pf2c_frees_clear(pf2c_frees *frees) {
    pf2c_table_free(&frees->pages);
    pf2c_spill_free(&frees->times);
    frees->count = 0;
}

static uint64_t offset_of(uint32_t id, unsigned slot) {
    return ((uint64_t)id * PAGE_SLOTS + slot) * sizeof(int64_t);
}

static int64_t time_at(const pf2c_frees *frees, uint32_t id, unsigned slot) {
    int64_t time = PF2C_NEVER_FREED;
    const uint8_t *bytes = pf2c_spill_view(&frees->times, offset_of(id, slot));
    if (bytes) memcpy(&time, bytes, sizeof time);
    return time;
}

bool pf2c_frees_add(pf2c_frees *frees, pf2c_free freed) {
    static const int64_t no_times[PAGE_SLOTS];
    page empty = {.number = freed.allocation / PAGE_SLOTS, .process = freed.process};
    uint32_t id = pf2c_table_intern(&frees->pages, &empty);
    if (id == PF2C_NO_ID) return false;
    while (pf2c_spill_size(&frees->times) <= offset_of(id, 0)) {
        if (!pf2c_spill_append(&frees->times, no_times, sizeof no_times)) return false;
    }
    page *own = pf2c_table_row(&frees->pages, id);
    unsigned slot = freed.allocation % PAGE_SLOTS;
    bool is_new = !(own->filled >> slot & 1);
    if (is_new || freed.time < time_at(frees, id, slot)) {
        pf2c_spill_overwrite(&frees->times, offset_of(id, slot), &freed.time, sizeof freed.time);
    }
    own->filled |= 1U << slot;
    frees->count += is_new;
    return true;
}

int64_t pf2c_frees_find(const pf2c_frees *frees, uint32_t process, uint64_t allocation) {
    struct {
        uint64_t number;
        uint32_t process;
    } key = {allocation / PAGE_SLOTS, process};
    uint32_t id = pf2c_table_find(&frees->pages, &key);
    if (id == PF2C_NO_ID) return PF2C_NEVER_FREED;
    const page *own = pf2c_table_row(&frees->pages, id);
    unsigned slot = allocation % PAGE_SLOTS;
    return own->filled >> slot & 1 ? time_at(frees, id, slot) : PF2C_NEVER_FREED;
}

bool pf2c_frees_next(const pf2c_frees *frees, size_t *position, pf2c_free *freed) {
    while (*position / PAGE_SLOTS < frees->pages.count) {
        uint32_t id = (uint32_t)(*position / PAGE_SLOTS);
        const page *own = pf2c_table_row(&frees->pages, id);
        unsigned slot = (*position)++ % PAGE_SLOTS;
        if (!(own->filled >> slot & 1)) continue;
        *freed = (pf2c_free){time_at(frees, id, slot), own->number * PAGE_SLOTS + slot, own->process};
        return true;
    }
    return false;
}
