/* Copies of the chunks that a recording cuts, each from the moment at which it was opened, so that a short part of a
 * long recording is read without its file. Zeroed windows are empty. The holder frees them and keeps other threads out.
 * Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_WINDOWS_H
#define PF2C_ENGINE_RECORDING_WINDOWS_H

#include "core/base/buffer.h"
#include "core/base/vector.h"

enum { PF2C_MOST_WINDOWS = 256, PF2C_MOST_WINDOW_BYTES = 16 << 20 };

typedef struct {
    uint64_t id;
    pf2c_buffer chunks;
} pf2c_window;

typedef PF2C_VECTOR(pf2c_window) pf2c_windows;

/* An id that no other window has had, or 0 when memory runs out. */
uint64_t pf2c_windows_open(pf2c_windows *windows);
/* Windows that nobody closes must not add up: past either limit the oldest are dropped. */
void pf2c_windows_feed(pf2c_windows *windows, const uint8_t *bytes, size_t size);
bool pf2c_windows_has(const pf2c_windows *windows, uint64_t id);
/* Hands what it holds to the caller. False if it has been dropped. */
bool pf2c_windows_close(pf2c_windows *windows, uint64_t id, pf2c_buffer *chunks);
/* The same, but it stays open, and what it hands over may have failed. */
bool pf2c_windows_empty(pf2c_windows *windows, uint64_t id, pf2c_buffer *chunks);
void pf2c_windows_free(pf2c_windows *windows);

#endif
