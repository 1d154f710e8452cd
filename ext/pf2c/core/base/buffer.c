#include "core/base/buffer.h"

#include <string.h>

#include "core/base/varint.h"
#include "core/base/vector.h"

uint8_t *pf2c_buffer_room(pf2c_buffer *buffer, size_t size) {
    size_t wanted = 0;
    if (__builtin_add_overflow(buffer->size, size, &wanted)) buffer->failed = true;
    if (!buffer->failed && (wanted > buffer->capacity || !buffer->bytes)) {
        buffer->failed = !pf2c_vector_grow(&buffer->bytes, &buffer->capacity, wanted, 1);
    }
    return buffer->failed ? NULL : buffer->bytes + buffer->size;
}

void pf2c_buffer_append(pf2c_buffer *buffer, const void *bytes, size_t size) {
    uint8_t *room = size ? pf2c_buffer_room(buffer, size) : NULL;
    if (!room) return;
    memcpy(room, bytes, size);
    buffer->size += size;
}

void pf2c_buffer_append_text(pf2c_buffer *buffer, const char *text) {
    pf2c_buffer_append(buffer, text, strlen(text));
}

void pf2c_buffer_append_varint(pf2c_buffer *buffer, uint64_t value) {
    uint8_t *room = pf2c_buffer_room(buffer, PF2C_VARINT_MAX_BYTES);
    if (room) buffer->size += (size_t)(pf2c_varint_put(room, value) - room);
}

void pf2c_buffer_drop_front(pf2c_buffer *buffer, size_t size) {
    if (size == 0) return;
    buffer->size -= size;
    memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void pf2c_buffer_free(pf2c_buffer *buffer) {
    pf2c_memory_free(buffer->bytes);
    *buffer = (pf2c_buffer){0};
}
