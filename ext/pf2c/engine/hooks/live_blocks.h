/* The sampled blocks that have not been freed, and the frees that have not been reported. A block has a sample for each
 * sampled step of its growth. Its size is capped. Nothing takes a lock, so it runs anywhere; a block is for one thread
 * at a time, as malloc's rules already demand. There is one table in use at a time, since the filter is static. */
#ifndef PF2C_ENGINE_HOOKS_LIVE_BLOCKS_H
#define PF2C_ENGINE_HOOKS_LIVE_BLOCKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t allocation; /* or zero, if it is not to be reported */
    size_t from;         /* the bytes of the block that it was drawn from */
    size_t to;
    union {
        int64_t bytes; /* that it stands for */
        int64_t freed_at;
    };
    _Atomic uint32_t next;
} pf2c_live_sample;

/* A block's samples, the last drawn first. Zero is the empty list. */
typedef uint32_t pf2c_live_list;
typedef struct pf2c_live_blocks pf2c_live_blocks;

enum { PF2C_LIVE_COARSE_CELLS = 1 << 11, PF2C_LIVE_FINE_CELLS = 1 << 16 };

/* Counts the blocks by a hash of their address. The coarse cells stay in the processor's cache, and answer for most
 * frees until there are thousands of blocks. */
typedef struct {
    _Atomic uint16_t coarse[PF2C_LIVE_COARSE_CELLS];
    _Atomic uint8_t fine[PF2C_LIVE_FINE_CELLS];
} pf2c_live_counts;

extern pf2c_live_counts pf2c_live_filter;

/* Neighbouring blocks share a cache line, and blocks of whole pages still spread. */
static inline size_t pf2c_live_filter_cell(const void *block) {
    return ((uintptr_t)block >> 4 ^ (uintptr_t)block >> 20) % PF2C_LIVE_FINE_CELLS;
}

/* Relaxed: whatever handed the block to this thread has ordered the two. */
static inline bool pf2c_live_blocks_may_hold(const void *block) {
    size_t cell = pf2c_live_filter_cell(block);
    return atomic_load_explicit(&pf2c_live_filter.coarse[cell % PF2C_LIVE_COARSE_CELLS], memory_order_relaxed) &&
           atomic_load_explicit(&pf2c_live_filter.fine[cell], memory_order_relaxed);
}

/* `capacity`, in samples, is a power of two. NULL when memory runs out. */
pf2c_live_blocks *pf2c_live_blocks_new(uint32_t capacity);
/* Empties the filter. The memory stays unless `is_unused`. */
void pf2c_live_blocks_discard(pf2c_live_blocks *blocks, bool is_unused);
/* Not for signal handlers. */
size_t pf2c_live_blocks_resident_bytes(pf2c_live_blocks *blocks);

/* A new first sample of the list, for the caller to fill; NULL if the table is full. */
pf2c_live_sample *pf2c_live_blocks_prepend(pf2c_live_blocks *blocks, pf2c_live_list *list);
/* NULL for the empty list. */
pf2c_live_sample *pf2c_live_blocks_first(pf2c_live_blocks *blocks, pf2c_live_list list);
/* Frees the first sample. */
void pf2c_live_blocks_end_first(pf2c_live_blocks *blocks, pf2c_live_list *list, int64_t now);

/* The block must not be in the table. False if there is no room near its place. */
bool pf2c_live_blocks_put(pf2c_live_blocks *blocks, const void *block, pf2c_live_list list);
/* Removes the block, if it is there. */
pf2c_live_list pf2c_live_blocks_take(pf2c_live_blocks *blocks, const void *block);

/* Reports each freed sample once, oldest first, which makes room for another. */
void pf2c_live_blocks_take_frees(pf2c_live_blocks *blocks, void (*report)(uint64_t allocation, int64_t time, void *),
                                 void *argument);

#endif
