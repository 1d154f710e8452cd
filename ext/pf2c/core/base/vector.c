#include "core/base/vector.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 8 };

bool pf2c_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = *capacity + *capacity / 2;
    if (grown < wanted) grown = wanted;
    if (grown < SMALLEST_CAPACITY) grown = SMALLEST_CAPACITY;

    size_t bytes = 0;
    if (__builtin_mul_overflow(grown, item_size, &bytes)) return false;
    void *block = NULL;
    memcpy(&block, items, sizeof block);
    block = pf2c_memory_resize(block, bytes);
    if (!block) return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}
