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

size_t pf2c_memory_in_use(void);

#endif
