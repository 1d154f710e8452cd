/* The hooks on malloc and its kin. They count each thread's calls, and while sampling is on they pick bytes at random
 * gaps and follow the blocks that hold them. A realloc counts for what it adds to its block, so a buffer from before
 * the start is charged only for its growth. The state is static; starting and stopping are for one thread at a time. */
#ifndef PF2C_ENGINE_HOOKS_MALLOC_HOOKS_H
#define PF2C_ENGINE_HOOKS_MALLOC_HOOKS_H

#include <stdint.h>

#include "engine/hooks/import_hooks.h"

extern const pf2c_import_group pf2c_malloc_hooks;

typedef struct {
    int64_t calls;
    int64_t bytes;
} pf2c_malloc_totals;

/* The calling thread's, which only grow, unless it sets them back to an earlier reading. */
pf2c_malloc_totals pf2c_malloc_hooks_totals(void);
void pf2c_malloc_hooks_rewind_totals(pf2c_malloc_totals earlier);

/* Runs inside the hook, and is told what the sample stands for. `zeroed` is the size of a calloc(1, size), else zero.
 * Unless `allocation` is NULL it puts an id there, by which the free will be reported. False if the sample is not
 * wanted. */
typedef bool pf2c_malloc_sink(pf2c_malloc_totals weight, size_t zeroed, uint64_t *allocation);

typedef struct {
    double interval;   /* the mean gap in bytes; at 1 every call is a sample */
    uint32_t capacity; /* of the live samples: a power of two, or zero for what suits the interval */
    uint64_t seed;
    pf2c_malloc_sink *sink;
} pf2c_malloc_sampling;

/* False when memory runs out. */
bool pf2c_malloc_hooks_start(pf2c_malloc_sampling wanted);
/* The frees up to here can still be taken. */
void pf2c_malloc_hooks_stop(void);
/* Stops, and forgets the live samples. */
void pf2c_malloc_hooks_forget(bool is_child);

/* These are for one thread at a time, which also keeps pf2c_malloc_hooks_forget out. */
void pf2c_malloc_hooks_take_frees(void (*report)(uint64_t allocation, int64_t time, void *), void *argument);
size_t pf2c_malloc_hooks_resident_bytes(void);
/* The samples that there was no room to follow, as `calls`, and their weight, since this was last asked. */
pf2c_malloc_totals pf2c_malloc_hooks_take_overflow(void);

#endif
