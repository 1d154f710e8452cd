#include "engine/recording/ring.h"

#include <stdbool.h>
#include <string.h>

/* A slot opens with its own length, or with zero until it is committed. Padding fills the end of the memory when a
 * record would not fit there. */
typedef _Atomic uint64_t slot_header;
enum { IS_PADDING = 1 };

static uint64_t slot_size(size_t record_size) {
    return sizeof(slot_header) + ((record_size + 7) & ~(uint64_t)7);
}

static slot_header *header_at(const pf2c_ring *ring, uint64_t position) {
    return (slot_header *)(void *)(ring->bytes + (position & (ring->capacity - 1)));
}

static uint64_t bytes_to_end(const pf2c_ring *ring, uint64_t position) {
    return ring->capacity - (position & (ring->capacity - 1));
}

void pf2c_ring_init(pf2c_ring *ring, void *bytes, size_t capacity) {
    *ring = (pf2c_ring){.bytes = bytes, .capacity = capacity};
}

void *pf2c_ring_reserve(pf2c_ring *ring, size_t size) {
    uint64_t needed = slot_size(size);
    for (;;) {
        /* Acquire: the consumer zeroed what it released. The tail comes first, so that it is never past the head. */
        uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        uint64_t head = pf2c_ring_head(ring);
        uint64_t padding = needed > bytes_to_end(ring, head) ? bytes_to_end(ring, head) : 0;
        if (head + padding + needed - tail > ring->capacity) return NULL;
        /* Relaxed: the head only shares out space; the header publishes what is in it. */
        if (atomic_compare_exchange_weak_explicit(&ring->head, &head, head + padding + needed, memory_order_relaxed,
                                                  memory_order_relaxed)) {
            if (padding) atomic_store_explicit(header_at(ring, head), padding | IS_PADDING, memory_order_release);
            return header_at(ring, head + padding) + 1;
        }
    }
}

void pf2c_ring_commit(void *record, size_t size) {
    /* Release: whoever sees the length sees the record. */
    atomic_store_explicit((slot_header *)record - 1, slot_size(size), memory_order_release);
}

void *pf2c_ring_next(pf2c_ring *ring, uint64_t *position) {
    while (*position != pf2c_ring_head(ring)) {
        slot_header *header = header_at(ring, *position);
        uint64_t length = atomic_load_explicit(header, memory_order_acquire);
        if (length == 0) break;
        *position += length & ~(uint64_t)IS_PADDING;
        if (!(length & IS_PADDING)) return header + 1;
    }
    return NULL;
}

void pf2c_ring_release(pf2c_ring *ring, uint64_t position) {
    /* Any word may be a header on the next lap. */
    for (uint64_t at = pf2c_ring_tail(ring); at < position;) {
        uint64_t length = position - at < bytes_to_end(ring, at) ? position - at : bytes_to_end(ring, at);
        memset((void *)header_at(ring, at), 0, length);
        at += length;
    }
    atomic_store_explicit(&ring->tail, position, memory_order_release);
}
