/* A hash index over rows that live elsewhere: it maps a hash to the ids of the rows that may match.
 * A zeroed index is empty, and its holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_INDEX_H
#define PF2C_CORE_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PF2C_NO_ID UINT32_MAX

typedef struct {
    uint32_t hash;
    uint32_t id_plus_one;
} pf2c_index_slot;

typedef struct {
    pf2c_index_slot *slots;
    uint32_t capacity;
    uint32_t count;
} pf2c_index;

uint32_t pf2c_index_hash(const void *bytes, size_t size);

/* The next id stored under `hash`, or PF2C_NO_ID. `*probes` starts at zero. */
static inline uint32_t pf2c_index_next(const pf2c_index *index, uint32_t hash, uint32_t *probes) {
    while (index->slots) {
        pf2c_index_slot slot = index->slots[(hash + (*probes)++) & (index->capacity - 1)];
        if (slot.id_plus_one == 0) break;
        if (slot.hash == hash) return slot.id_plus_one - 1;
    }
    return PF2C_NO_ID;
}

bool pf2c_index_add(pf2c_index *index, uint32_t hash, uint32_t id);
void pf2c_index_free(pf2c_index *index);

#endif
