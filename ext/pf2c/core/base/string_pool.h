/* Interning of byte strings: equal strings get the same dense id. A zeroed pool is empty, and its holder frees it.
 * Not for signal handlers. */
#ifndef PF2C_CORE_BASE_STRING_POOL_H
#define PF2C_CORE_BASE_STRING_POOL_H

#include "core/base/buffer.h"
#include "core/base/index.h"
#include "core/base/vector.h"

typedef struct {
    pf2c_buffer text;
    PF2C_VECTOR(size_t) starts;
    pf2c_index index;
} pf2c_string_pool;

/* PF2C_NO_ID if it is absent. */
uint32_t pf2c_string_pool_find(const pf2c_string_pool *pool, const char *text, size_t length);
/* PF2C_NO_ID when memory runs out. `text` must not point into the pool. */
uint32_t pf2c_string_pool_intern(pf2c_string_pool *pool, const char *text, size_t length);
void pf2c_string_pool_free(pf2c_string_pool *pool);

/* Ends in a NUL. Valid until the next string is added. */
static inline const char *pf2c_string_pool_text(const pf2c_string_pool *pool, uint32_t id) {
    return (const char *)pool->text.bytes + pool->starts.items[id];
}

static inline size_t pf2c_string_pool_length(const pf2c_string_pool *pool, uint32_t id) {
    size_t end = id + 1 < pool->starts.count ? pool->starts.items[id + 1] : pool->text.size;
    return end - pool->starts.items[id] - 1;
}

#endif
