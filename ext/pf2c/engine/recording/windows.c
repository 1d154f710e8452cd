#include "engine/recording/windows.h"

#include <stdatomic.h>
#include <string.h>

static pf2c_buffer take(pf2c_windows *windows, size_t at) {
    pf2c_buffer chunks = windows->items[at].chunks;
    memmove(&windows->items[at], &windows->items[at + 1], (--windows->count - at) * sizeof *windows->items);
    return chunks;
}

static void drop_oldest(pf2c_windows *windows) {
    pf2c_buffer chunks = take(windows, 0);
    pf2c_buffer_free(&chunks);
}

uint64_t pf2c_windows_open(pf2c_windows *windows) {
    static _Atomic uint64_t last_id;
    if (windows->count == PF2C_MOST_WINDOWS) drop_oldest(windows);
    pf2c_window window = {.id = ++last_id};
    return pf2c_vector_push(windows, window) ? window.id : 0;
}

void pf2c_windows_feed(pf2c_windows *windows, const uint8_t *bytes, size_t size) {
    size_t total = 0;
    for (size_t at = 0; at < windows->count; at++) total += windows->items[at].chunks.size + size;
    while (total > PF2C_MOST_WINDOW_BYTES && windows->count > 0) {
        total -= windows->items[0].chunks.size + size;
        drop_oldest(windows);
    }
    for (size_t at = 0; at < windows->count; at++) pf2c_buffer_append(&windows->items[at].chunks, bytes, size);
}

static size_t position_of(const pf2c_windows *windows, uint64_t id) {
    size_t at = 0;
    while (at < windows->count && windows->items[at].id != id) at++;
    return at;
}

bool pf2c_windows_has(const pf2c_windows *windows, uint64_t id) {
    return position_of(windows, id) < windows->count;
}

bool pf2c_windows_empty(pf2c_windows *windows, uint64_t id, pf2c_buffer *chunks) {
    if (!pf2c_windows_has(windows, id)) return false;
    pf2c_window *window = &windows->items[position_of(windows, id)];
    *chunks = window->chunks;
    window->chunks = (pf2c_buffer){0};
    return true;
}

bool pf2c_windows_close(pf2c_windows *windows, uint64_t id, pf2c_buffer *chunks) {
    if (!pf2c_windows_has(windows, id)) return false;
    *chunks = take(windows, position_of(windows, id));
    if (!chunks->failed) return true;
    pf2c_buffer_free(chunks);
    return false;
}

void pf2c_windows_free(pf2c_windows *windows) {
    while (windows->count) drop_oldest(windows);
    pf2c_vector_free(windows);
}
