/* Typed growable arrays. A zeroed vector is empty, and its holder frees it. Not for signal handlers.
 * The macros evaluate `vector` more than once, and yield false when memory runs out. */
#ifndef PF2C_CORE_BASE_VECTOR_H
#define PF2C_CORE_BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "core/base/memory.h"

#define PF2C_VECTOR(type)                                                                                              \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
        size_t capacity;                                                                                               \
    }

#define PF2C_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `items` is the address of the vector's pointer. */
bool pf2c_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define pf2c_vector_reserve(vector, wanted)                                                                            \
    ((wanted) <= (vector)->capacity ||                                                                                 \
     pf2c_vector_grow(&(vector)->items, &(vector)->capacity, (wanted), sizeof(*(vector)->items)))

#define pf2c_vector_push(vector, ...)                                                                                  \
    (pf2c_vector_reserve((vector), (vector)->count + 1) &&                                                             \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

#define pf2c_vector_free(vector)                                                                                       \
    (pf2c_memory_free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

#endif
