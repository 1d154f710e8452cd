/* Compression through zlib: a sink that gzips into another, and whole blocks. The holder closes what it opens.
 * Not for signal handlers. */
#ifndef PF2C_CORE_BASE_GZIP_H
#define PF2C_CORE_BASE_GZIP_H

#include "core/base/sink.h"

/* A sink whose bytes reach `target` as one gzip member. It has `failed` set if memory ran out. */
pf2c_sink pf2c_gzip_open(pf2c_sink *target);
/* Ends the member and frees the sink, in place of pf2c_sink_close; `target` stays open. False if anything failed. */
bool pf2c_gzip_close(pf2c_sink *sink);

typedef enum { PF2C_WRAP_ZLIB, PF2C_WRAP_GZIP } pf2c_gzip_wrap;

/* Appends the compressed bytes to `out`, the last `plain_tail` of them in a block that only stores them.
 * False when memory runs out. */
bool pf2c_gzip_compress(pf2c_gzip_wrap wrap, const uint8_t *bytes, size_t size, size_t plain_tail, pf2c_buffer *out);

/* A z_stream that is ready for inflate(), or NULL when memory runs out. */
struct z_stream_s *pf2c_gzip_inflater_new(pf2c_gzip_wrap wrap);
void pf2c_gzip_inflater_free(struct z_stream_s *stream);

#endif
