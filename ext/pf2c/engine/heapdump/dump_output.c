#include "engine/heapdump/dump_output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "core/base/utf8.h"
#include "engine/os/os.h"

enum { BUFFER_BYTES = 1 << 18, ARENA_BYTES = 1 << 20, ARENA_ALIGNMENT = 64 };
/* The faster the dump is done, the fewer pages the program has to copy. */
enum { LEVEL = 1, MEMORY_LEVEL = 8, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

static const char hex_digits[] = "0123456789abcdef";

struct pf2c_dump_output {
    uint8_t arena[ARENA_BYTES]; /* zlib's memory */
    uint8_t text[BUFFER_BYTES];
    uint8_t zipped[BUFFER_BYTES];
    size_t arena_used;
    size_t size;
    z_stream stream;
    bool gzip;
    int descriptor;
    int failure;
    void (*on_flush)(void);
};

static void *carve(void *context, unsigned count, unsigned size) {
    pf2c_dump_output *output = context;
    size_t bytes = ((size_t)count * size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    if (bytes > ARENA_BYTES - output->arena_used) return NULL;
    output->arena_used += bytes;
    return output->arena + output->arena_used - bytes;
}

static void keep(void *context, void *block) {
}

pf2c_dump_output *pf2c_dump_output_open(int descriptor, bool gzip, void (*on_flush)(void)) {
    pf2c_dump_output *output = pf2c_os_map(sizeof *output);
    if (!output) return NULL;
    output->descriptor = descriptor;
    output->gzip = gzip;
    output->on_flush = on_flush;
    output->stream = (z_stream){.zalloc = carve, .zfree = keep, .opaque = output};
    if (gzip &&
        deflateInit2(&output->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        output->failure = ENOMEM;
    }
    return output;
}

void pf2c_dump_output_fail(pf2c_dump_output *output, int number) {
    if (!output->failure) output->failure = number;
}

bool pf2c_dump_output_has_failed(const pf2c_dump_output *output) {
    return output->failure != 0;
}

static void write_all(pf2c_dump_output *output, const uint8_t *bytes, size_t size) {
    while (size > 0 && !output->failure) {
        ssize_t written = write(output->descriptor, bytes, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return pf2c_dump_output_fail(output, written < 0 ? errno : EIO);
        bytes += written;
        size -= (size_t)written;
    }
}

static void write_zipped(pf2c_dump_output *output, int flush_mode) {
    output->stream.next_in = output->text;
    output->stream.avail_in = (unsigned)output->size;
    do {
        output->stream.next_out = output->zipped;
        output->stream.avail_out = BUFFER_BYTES;
        if (deflate(&output->stream, flush_mode) == Z_STREAM_ERROR) return pf2c_dump_output_fail(output, EIO);
        write_all(output, output->zipped, BUFFER_BYTES - output->stream.avail_out);
    } while (output->stream.avail_out == 0);
}

static void flush(pf2c_dump_output *output, bool is_last) {
    if (!output->gzip) {
        write_all(output, output->text, output->size);
    } else if (!output->failure) {
        write_zipped(output, is_last ? Z_FINISH : Z_NO_FLUSH);
    }
    output->size = 0;
    output->on_flush();
}

int pf2c_dump_output_close(pf2c_dump_output *output) {
    flush(output, true);
    int failure = output->failure;
    pf2c_os_unmap(output, sizeof *output);
    return failure;
}

static void put(pf2c_dump_output *output, const char *bytes, size_t size) {
    while (size > 0) {
        if (output->size == BUFFER_BYTES) flush(output, false);
        size_t part = size < BUFFER_BYTES - output->size ? size : BUFFER_BYTES - output->size;
        memcpy(output->text + output->size, bytes, part);
        output->size += part;
        bytes += part;
        size -= part;
    }
}

void pf2c_dump_output_text(pf2c_dump_output *output, const char *text) {
    put(output, text, strlen(text));
}

static inline void put_digits(pf2c_dump_output *output, uint64_t value, unsigned base) {
    char digits[sizeof "18446744073709551615"];
    size_t at = sizeof digits;
    do {
        digits[--at] = hex_digits[value % base];
        value /= base;
    } while (value);
    put(output, digits + at, sizeof digits - at);
}

static void put_number(pf2c_dump_output *output, int64_t number) {
    if (number < 0) pf2c_dump_output_text(output, "-");
    put_digits(output, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, 10);
}

void pf2c_dump_output_address(pf2c_dump_output *output, uint64_t address) {
    pf2c_dump_output_text(output, "\"0x");
    put_digits(output, address, 16);
    pf2c_dump_output_text(output, "\"");
}

static void put_escape(pf2c_dump_output *output, uint8_t byte) {
    if (byte == '"' || byte == '\\' || byte == '\n') {
        const char pair[] = {'\\', (char)(byte == '\n' ? 'n' : byte)};
        return put(output, pair, sizeof pair);
    }
    const char digits[] = {hex_digits[byte >> 4], hex_digits[byte & 15]};
    pf2c_dump_output_text(output, byte < 0x80 ? "\\u00" : "\\\\x");
    put(output, digits, sizeof digits);
}

void pf2c_dump_output_escaped(pf2c_dump_output *output, const char *text, size_t length) {
    size_t start = 0;
    for (size_t at = 0; at < length;) {
        uint8_t byte = (uint8_t)text[at];
        uint32_t code_point = 0;
        size_t plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
        if (byte >= 0x80) plain = pf2c_utf8_decode(text + at, length - at, &code_point);
        at += plain;
        if (plain) continue;
        put(output, text + start, at - start);
        put_escape(output, byte);
        start = ++at;
    }
    put(output, text + start, length - start);
}

static void put_key(pf2c_dump_output *output, const char *key) {
    pf2c_dump_output_text(output, ", \"");
    pf2c_dump_output_text(output, key);
    pf2c_dump_output_text(output, "\":");
}

void pf2c_dump_output_number_member(pf2c_dump_output *output, const char *key, int64_t number) {
    put_key(output, key);
    put_number(output, number);
}

void pf2c_dump_output_address_member(pf2c_dump_output *output, const char *key, uint64_t address) {
    put_key(output, key);
    pf2c_dump_output_address(output, address);
}

void pf2c_dump_output_string_member(pf2c_dump_output *output, const char *key, const char *text, size_t length) {
    put_key(output, key);
    pf2c_dump_output_text(output, "\"");
    pf2c_dump_output_escaped(output, text, length);
    pf2c_dump_output_text(output, "\"");
}

void pf2c_dump_output_text_member(pf2c_dump_output *output, const char *key, const char *text) {
    if (text) pf2c_dump_output_string_member(output, key, text, strlen(text));
}

void pf2c_dump_output_flag_member(pf2c_dump_output *output, const char *key, bool is_set) {
    if (!is_set) return;
    put_key(output, key);
    pf2c_dump_output_text(output, "true");
}
