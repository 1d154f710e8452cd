#include "engine/recording/windows.h"

#include <stdatomic.h>
#include <string.h>

static pf2c_buffer take(pf2c_taps *taps, size_t at) {
    pf2c_buffer chunks = taps->items[at].chunks;
    memmove(&taps->items[at], &taps->items[at + 1], (--taps->count - at) * sizeof *taps->items);
    return chunks;
}

static void drop_oldest(pf2c_taps *taps) {
    pf2c_buffer chunks = take(taps, 0);
    pf2c_buffer_free(&chunks);
}

uint64_t pf2c_taps_open(pf2c_taps *taps) {
    static _Atomic uint64_t last_id;
    if (taps->count == PF2C_MOST_TAPS) drop_oldest(taps);
    pf2c_tap tap = {.id = ++last_id};
    return pf2c_vector_push(taps, tap) ? tap.id : 0;
}

void pf2c_taps_feed(pf2c_taps *taps, const uint8_t *bytes, size_t size) {
    size_t total = 0;
    for (size_t at = 0; at < taps->count; at++) total += taps->items[at].chunks.size + size;
    while (total > PF2C_MOST_TAPPED_BYTES && taps->count > 0) {
        total -= taps->items[0].chunks.size + size;
        drop_oldest(taps);
    }
    for (size_t at = 0; at < taps->count; at++) pf2c_buffer_append(&taps->items[at].chunks, bytes, size);
}

static size_t position_of(const pf2c_taps *taps, uint64_t id) {
    size_t at = 0;
    while (at < taps->count && taps->items[at].id != id) at++;
    return at;
}

bool pf2c_taps_has(const pf2c_taps *taps, uint64_t id) {
    return position_of(taps, id) < taps->count;
}

bool pf2c_taps_close(pf2c_taps *taps, uint64_t id, pf2c_buffer *chunks) {
    if (!pf2c_taps_has(taps, id)) return false;
    *chunks = take(taps, position_of(taps, id));
    if (!chunks->failed) return true;
    pf2c_buffer_free(chunks);
    return false;
}

void pf2c_taps_free(pf2c_taps *taps) {
    while (taps->count) drop_oldest(taps);
    pf2c_vector_free(taps);
}
