#include "core/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "core/base/memory.h"

/* The default level takes three times as long for a tenth less, in the profiled process too. */
enum { LEVEL = 3, MEMORY_LEVEL = 8, GZIP_WINDOW_FLAG = 16, STEP_BYTES = 16 * 1024 };

typedef struct {
    z_stream stream;
    pf2c_sink *target;
} compressor;

static void *allocate(void *unused, unsigned count, unsigned size) {
    return pf2c_memory_resize(NULL, (size_t)count * size);
}

static void release(void *unused, void *block) {
    pf2c_memory_free(block);
}

static int window_bits(pf2c_gzip_wrap wrap) {
    return MAX_WBITS + (wrap == PF2C_WRAP_GZIP ? GZIP_WINDOW_FLAG : 0);
}

static bool start_deflating(z_stream *stream, pf2c_gzip_wrap wrap) {
    *stream = (z_stream){.zalloc = allocate, .zfree = release};
    return deflateInit2(stream, LEVEL, Z_DEFLATED, window_bits(wrap), MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

static bool pump(compressor *gzip, int flush) {
    uint8_t step[STEP_BYTES];
    do {
        gzip->stream.next_out = step;
        gzip->stream.avail_out = sizeof step;
        if (deflate(&gzip->stream, flush) == Z_STREAM_ERROR) return false;
        pf2c_sink_write(gzip->target, step, sizeof step - gzip->stream.avail_out);
    } while (gzip->stream.avail_out == 0);
    return !gzip->target->failed;
}

static bool write_compressed(void *context, const uint8_t *bytes, size_t size) {
    compressor *gzip = context;
    /* In steps, because zlib counts in 32 bits. */
    for (size_t at = 0; at < size; at += STEP_BYTES) {
        gzip->stream.next_in = bytes + at;
        gzip->stream.avail_in = (unsigned)(size - at < STEP_BYTES ? size - at : STEP_BYTES);
        if (!pump(gzip, Z_NO_FLUSH)) return false;
    }
    return true;
}

pf2c_sink pf2c_gzip_open(pf2c_sink *target) {
    compressor *gzip = pf2c_memory_zeroed(1, sizeof *gzip);
    if (!gzip || !start_deflating(&gzip->stream, PF2C_WRAP_GZIP)) {
        pf2c_memory_free(gzip);
        return (pf2c_sink){.failed = true};
    }
    gzip->target = target;
    return pf2c_sink_to_function(write_compressed, gzip);
}

bool pf2c_gzip_close(pf2c_sink *sink) {
    compressor *gzip = sink->context;
    bool written = pf2c_sink_close(sink) && pump(gzip, Z_FINISH);
    if (gzip) deflateEnd(&gzip->stream);
    pf2c_memory_free(gzip);
    *sink = (pf2c_sink){.failed = true};
    return written;
}

bool pf2c_gzip_compress(pf2c_gzip_wrap wrap, const uint8_t *bytes, size_t size, size_t plain_tail, pf2c_buffer *out) {
    enum { EXTRA_BLOCK_BYTES = 16 };
    z_stream stream;
    if (size > INT32_MAX || !start_deflating(&stream, wrap)) return false;
    stream.next_in = bytes;
    stream.avail_in = (unsigned)(size - plain_tail);
    stream.avail_out = (unsigned)deflateBound(&stream, size) + EXTRA_BLOCK_BYTES;
    stream.next_out = pf2c_buffer_room(out, stream.avail_out);
    bool done = stream.next_out != NULL;
    if (done && plain_tail > 0) {
        done =
            deflate(&stream, Z_BLOCK) == Z_OK && deflateParams(&stream, Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY) == Z_OK;
        stream.avail_in = (unsigned)plain_tail;
    }
    done = done && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (done) out->size += stream.total_out;
    deflateEnd(&stream);
    return done;
}

z_stream *pf2c_gzip_inflater_new(pf2c_gzip_wrap wrap) {
    z_stream *stream = pf2c_memory_zeroed(1, sizeof *stream);
    if (!stream) return NULL;
    *stream = (z_stream){.zalloc = allocate, .zfree = release};
    if (inflateInit2(stream, window_bits(wrap)) == Z_OK) return stream;
    pf2c_memory_free(stream);
    return NULL;
}

void pf2c_gzip_inflater_free(z_stream *stream) {
    if (stream) inflateEnd(stream);
    pf2c_memory_free(stream);
}
