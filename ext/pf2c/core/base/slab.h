/* A pool of equal objects that are reused but never freed, so that a late signal which names one always finds memory
 * of the right type. The holder serializes taking and giving; pf2c_slab_at runs anywhere. */
#ifndef PF2C_CORE_BASE_SLAB_H
#define PF2C_CORE_BASE_SLAB_H

#include <stdatomic.h>
#include <stdint.h>

#include "core/base/vector.h"

enum { PF2C_SLAB_INDEX_BITS = 18, PF2C_SLAB_BLOCK_OBJECTS = 64, PF2C_SLAB_CAPACITY = 1 << PF2C_SLAB_INDEX_BITS };

typedef struct {
    size_t object_size;
    _Atomic uint32_t count; /* indexes below it are valid, whether in use or not */
    _Atomic uint32_t epoch; /* how often everything has been given back */
    PF2C_VECTOR(uint32_t) unused;
    char *blocks[PF2C_SLAB_CAPACITY / PF2C_SLAB_BLOCK_OBJECTS];
} pf2c_slab;

/* An object as it was given back, or zeroed if it is new. NULL when the slab or memory runs out. */
void *pf2c_slab_take(pf2c_slab *slab, size_t object_size, uint32_t *index);
void pf2c_slab_give(pf2c_slab *slab, uint32_t index);
void pf2c_slab_give_all(pf2c_slab *slab);

/* NULL past the last object. */
static inline void *pf2c_slab_at(pf2c_slab *slab, uint32_t index) {
    /* Acquire: the block was stored before the count. */
    if (index >= atomic_load_explicit(&slab->count, memory_order_acquire)) return NULL;
    return slab->blocks[index / PF2C_SLAB_BLOCK_OBJECTS] + index % PF2C_SLAB_BLOCK_OBJECTS * slab->object_size;
}

#endif
