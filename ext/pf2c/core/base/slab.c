#include "core/base/slab.h"

void *pf2c_slab_take(pf2c_slab *slab, size_t object_size, uint32_t *index) {
    if (slab->unused.count) {
        *index = slab->unused.items[--slab->unused.count];
        return pf2c_slab_at(slab, *index);
    }
    *index = atomic_load_explicit(&slab->count, memory_order_relaxed);
    /* Reserving now means that giving back cannot fail. */
    if (*index == PF2C_SLAB_CAPACITY || !pf2c_vector_reserve(&slab->unused, (size_t)*index + 1)) return NULL;
    if (*index == 0) slab->object_size = object_size;
    char **block = &slab->blocks[*index / PF2C_SLAB_BLOCK_OBJECTS];
    if (!*block) *block = pf2c_memory_zeroed(PF2C_SLAB_BLOCK_OBJECTS, object_size);
    if (!*block) return NULL;
    atomic_store_explicit(&slab->count, *index + 1, memory_order_release);
    return pf2c_slab_at(slab, *index);
}

void pf2c_slab_give(pf2c_slab *slab, uint32_t index) {
    slab->unused.items[slab->unused.count++] = index;
}

void pf2c_slab_give_all(pf2c_slab *slab) {
    slab->epoch++;
    slab->unused.count = 0;
    for (uint32_t index = atomic_load_explicit(&slab->count, memory_order_relaxed); index > 0; index--) {
        pf2c_slab_give(slab, index - 1);
    }
}
