#include "core/base/sink.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FLUSH_BYTES = 64 * 1024 };

pf2c_sink pf2c_sink_to_function(pf2c_sink_writer write, void *context) {
    return (pf2c_sink){.write = write, .context = context};
}

static bool append_to_buffer(void *context, const uint8_t *bytes, size_t size) {
    pf2c_buffer *buffer = context;
    pf2c_buffer_append(buffer, bytes, size);
    return !buffer->failed;
}

pf2c_sink pf2c_sink_to_buffer(pf2c_buffer *buffer) {
    return pf2c_sink_to_function(append_to_buffer, buffer);
}

static void flush_from(pf2c_sink *sink, size_t threshold) {
    sink->failed |= sink->pending.failed;
    if (sink->pending.size < threshold) return;
    sink->failed = sink->failed || !sink->write(sink->context, sink->pending.bytes, sink->pending.size);
    sink->pending.size = 0;
}

void pf2c_sink_write(pf2c_sink *sink, const void *bytes, size_t size) {
    if (sink->failed) return;
    pf2c_buffer_append(&sink->pending, bytes, size);
    flush_from(sink, FLUSH_BYTES);
}

void pf2c_sink_text(pf2c_sink *sink, const char *text) {
    pf2c_sink_write(sink, text, strlen(text));
}

/* By hand: exporters write tens of millions of these, and printf takes several times as long. */
void pf2c_sink_integer(pf2c_sink *sink, int64_t value) {
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits;
    char *at = end;
    uint64_t left = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        *--at = (char)('0' + left % 10);
        left /= 10;
    } while (left);
    if (value < 0) *--at = '-';
    pf2c_sink_write(sink, at, (size_t)(end - at));
}

void pf2c_sink_format(pf2c_sink *sink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *room = length < 0 ? NULL : (char *)pf2c_buffer_room(&sink->pending, (size_t)length + 1);
    sink->failed |= !room;
    if (sink->failed) return;
    va_start(arguments, format);
    sink->pending.size += (size_t)vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    flush_from(sink, FLUSH_BYTES);
}

bool pf2c_sink_close(pf2c_sink *sink) {
    flush_from(sink, 1);
    pf2c_buffer_free(&sink->pending);
    return !sink->failed;
}
