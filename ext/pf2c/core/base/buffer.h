/* A growable run of bytes. A zeroed buffer is empty, and its holder frees it. Not for signal handlers.
 * Running out of memory sets `failed` for good, so a writer checks once, at its end. */
#ifndef PF2C_CORE_BASE_BUFFER_H
#define PF2C_CORE_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
} pf2c_buffer;

/* Room for `size` more bytes, or NULL. The caller adds what it used to `buffer->size`. */
uint8_t *pf2c_buffer_room(pf2c_buffer *buffer, size_t size);
void pf2c_buffer_append(pf2c_buffer *buffer, const void *bytes, size_t size);
void pf2c_buffer_append_text(pf2c_buffer *buffer, const char *text);
void pf2c_buffer_append_varint(pf2c_buffer *buffer, uint64_t value);
void pf2c_buffer_drop_front(pf2c_buffer *buffer, size_t size);
void pf2c_buffer_free(pf2c_buffer *buffer);

#endif
