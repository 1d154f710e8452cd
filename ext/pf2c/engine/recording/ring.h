/* A lock-free queue of variable-length records: many producers, signal handlers among them, and one consumer at a
 * time. The caller owns the memory. Everything here is safe in a signal handler. */
#ifndef PF2C_ENGINE_RECORDING_RING_H
#define PF2C_ENGINE_RECORDING_RING_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    uint64_t capacity;
    _Atomic uint64_t head; /* positions count bytes from the first record ever, and never wrap */
    _Atomic uint64_t tail;
} pf2c_ring;

/* `bytes` is zeroed and aligned to 8; `capacity` is a power of two. */
void pf2c_ring_init(pf2c_ring *ring, void *bytes, size_t capacity);

/* Room for a record, aligned to 8, or NULL when the ring is full. Later records wait until it is committed. */
void *pf2c_ring_reserve(pf2c_ring *ring, size_t size);
void pf2c_ring_commit(void *record, size_t size);

/* The record at `*position`, which starts at the tail and moves past it; NULL if none is ready. */
void *pf2c_ring_next(pf2c_ring *ring, uint64_t *position);
/* Gives everything before `position` back to the producers. */
void pf2c_ring_release(pf2c_ring *ring, uint64_t position);

static inline uint64_t pf2c_ring_head(pf2c_ring *ring) {
    return atomic_load_explicit(&ring->head, memory_order_relaxed);
}

static inline uint64_t pf2c_ring_tail(pf2c_ring *ring) {
    return atomic_load_explicit(&ring->tail, memory_order_relaxed);
}

static inline uint64_t pf2c_ring_used(pf2c_ring *ring) {
    uint64_t tail = pf2c_ring_tail(ring);
    return pf2c_ring_head(ring) - tail;
}

#endif
