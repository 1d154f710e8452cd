#include "core/base/string_pool.h"

#include <string.h>

static uint32_t find_hashed(const pf2c_string_pool *pool, const char *text, size_t length, uint32_t hash) {
    uint32_t probes = 0;
    for (;;) {
        uint32_t id = pf2c_index_next(&pool->index, hash, &probes);
        if (id == PF2C_NO_ID) return id;
        if (pf2c_string_pool_length(pool, id) != length) continue;
        if (length == 0 || memcmp(pf2c_string_pool_text(pool, id), text, length) == 0) return id;
    }
}

uint32_t pf2c_string_pool_find(const pf2c_string_pool *pool, const char *text, size_t length) {
    return find_hashed(pool, text, length, pf2c_index_hash(text, length));
}

uint32_t pf2c_string_pool_intern(pf2c_string_pool *pool, const char *text, size_t length) {
    uint32_t hash = pf2c_index_hash(text, length);
    uint32_t id = find_hashed(pool, text, length, hash);
    if (id != PF2C_NO_ID) return id;

    id = (uint32_t)pool->starts.count;
    if (!pf2c_buffer_room(&pool->text, length + 1) || !pf2c_vector_reserve(&pool->starts, (size_t)id + 1) ||
        !pf2c_index_add(&pool->index, hash, id)) {
        return PF2C_NO_ID;
    }
    pool->starts.items[pool->starts.count++] = pool->text.size;
    pf2c_buffer_append(&pool->text, text, length);
    pf2c_buffer_append(&pool->text, "", 1);
    return id;
}

void pf2c_string_pool_free(pf2c_string_pool *pool) {
    pf2c_buffer_free(&pool->text);
    pf2c_vector_free(&pool->starts);
    pf2c_index_free(&pool->index);
}
