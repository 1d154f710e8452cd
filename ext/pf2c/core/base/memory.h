/* The counting allocator: every byte that pf2c takes goes through it, so a profile can say what the profiler cost.
 * Callers own what they get. Runs on any thread, never in a signal handler. */
#ifndef PF2C_CORE_BASE_MEMORY_H
#define PF2C_CORE_BASE_MEMORY_H

#include <stddef.h>

/* These return NULL when memory runs out. */
void *pf2c_memory_zeroed(size_t count, size_t size);
void *pf2c_memory_resize(void *block, size_t size);
char *pf2c_memory_copy_text(const char *text, size_t length);
void pf2c_memory_free(void *block);

/* Zeroed pages, which take no RAM until they are touched, and so are measured rather than counted. */
void *pf2c_memory_map(size_t size);
void pf2c_memory_unmap(void *pages, size_t size);
size_t pf2c_memory_resident(void *pages, size_t size);

size_t pf2c_memory_in_use(void);

#endif
