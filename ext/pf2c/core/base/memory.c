#include "core/base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_MAPPED_BYTES = 128 << 10 };

/* Relaxed throughout: a statistic that orders nothing. */
static atomic_size_t in_use;

static void count_bytes(size_t taken, size_t returned) {
    atomic_fetch_add_explicit(&in_use, taken - returned, memory_order_relaxed);
}

void *pf2c_memory_zeroed(size_t count, size_t size) {
    void *block = calloc(count ? count : 1, size ? size : 1);
    count_bytes(malloc_usable_size(block), 0);
    return block;
}

void *pf2c_memory_resize(void *block, size_t size) {
    size_t before = malloc_usable_size(block);
    void *resized = realloc(block, size ? size : 1);
    if (resized) count_bytes(malloc_usable_size(resized), before);
    return resized;
}

char *pf2c_memory_copy_text(const char *text, size_t length) {
    char *copy = pf2c_memory_zeroed(length + 1, 1);
    if (copy) memcpy(copy, text, length);
    return copy;
}

void pf2c_memory_free(void *block) {
    size_t size = malloc_usable_size(block);
    count_bytes(0, size);
    /* Once glibc has freed a mapped block, it takes blocks up to that size from the heap, where they stay resident
     * after they are freed. That would change how the program's own memory behaves, so a large block is shrunk first.
     */
    void *shrunk = size >= SMALLEST_MAPPED_BYTES ? realloc(block, 1) : NULL;
    free(shrunk ? shrunk : block);
}

size_t pf2c_memory_in_use(void) {
    return atomic_load_explicit(&in_use, memory_order_relaxed);
}
