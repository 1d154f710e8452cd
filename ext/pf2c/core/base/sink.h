/* Where an exporter's bytes go: a buffer in front of a function. The caller owns the sink and its context.
 * A failed write sets `failed` for good and later writes do nothing, so an exporter checks now and then, to stop early.
 * Not for signal handlers. */
#ifndef PF2C_CORE_BASE_SINK_H
#define PF2C_CORE_BASE_SINK_H

#include "core/base/buffer.h"

typedef bool (*pf2c_sink_writer)(void *context, const uint8_t *bytes, size_t size);

typedef struct {
    pf2c_sink_writer write;
    void *context;
    pf2c_buffer pending;
    bool failed;
} pf2c_sink;

pf2c_sink pf2c_sink_to_function(pf2c_sink_writer write, void *context);
pf2c_sink pf2c_sink_to_buffer(pf2c_buffer *buffer);

void pf2c_sink_write(pf2c_sink *sink, const void *bytes, size_t size);
void pf2c_sink_text(pf2c_sink *sink, const char *text);
void pf2c_sink_integer(pf2c_sink *sink, int64_t value);
void pf2c_sink_format(pf2c_sink *sink, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Writes what is pending and frees the sink. False if anything failed. */
bool pf2c_sink_close(pf2c_sink *sink);

#endif
