#include "core/base/index.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"

enum { SMALLEST_CAPACITY = 16, LARGEST_CAPACITY = 1 << 30 };

uint32_t pf2c_index_hash(const void *bytes, size_t size) {
    /* Seeded with an address, which differs between runs, so that nobody can build a file whose hashes collide. */
    uint64_t hash = (uintptr_t)&pf2c_index_hash ^ size;
    const uint8_t *at = bytes;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = pf2c_random_mix(hash ^ word);
    }
    for (word = 0; size > 0; size--) word = word << 8 | *at++;
    return (uint32_t)pf2c_random_mix(hash ^ word);
}

static void place(pf2c_index *index, pf2c_index_slot slot) {
    uint32_t position = slot.hash;
    while (index->slots[position & (index->capacity - 1)].id_plus_one) position++;
    index->slots[position & (index->capacity - 1)] = slot;
    index->count++;
}

static bool grow(pf2c_index *index) {
    if (index->capacity >= LARGEST_CAPACITY) return false;
    pf2c_index grown = {.capacity = index->capacity ? index->capacity * 2 : SMALLEST_CAPACITY};
    grown.slots = pf2c_memory_zeroed(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (uint32_t position = 0; position < index->capacity; position++) {
        if (index->slots[position].id_plus_one) place(&grown, index->slots[position]);
    }
    pf2c_memory_free(index->slots);
    *index = grown;
    return true;
}

bool pf2c_index_add(pf2c_index *index, uint32_t hash, uint32_t id) {
    if (index->count >= index->capacity / 4 * 3 && !grow(index)) return false;
    place(index, (pf2c_index_slot){hash, id + 1});
    return true;
}

void pf2c_index_free(pf2c_index *index) {
    pf2c_memory_free(index->slots);
    *index = (pf2c_index){0};
}
