/* The envelope of a chunk, whose layout is the same in every version, and the limits of the format
 * (docs/reference/file-format.md). No state. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_CHUNK_H
#define PF2C_CORE_STORE_CHUNK_H

#include "core/base/buffer.h"

/* Every chunk starts with these bytes: a MessagePack array of eight, and its first element. */
#define PF2C_CHUNK_MARKER "\x98\xa4pf2c"
/* What Marshal.dump puts before the length and the chunks of a Pf2c::Profile. */
#define PF2C_MARSHAL_PREFIX "\x04\x08u:\x12Pf2c::Profile"

enum { PF2C_CHUNK_MARKER_BYTES = sizeof PF2C_CHUNK_MARKER - 1, PF2C_CHUNK_HEADER_BYTES = 29, PF2C_CHUNK_VERSION = 1 };
enum { PF2C_CODEC_NONE = 0, PF2C_CODEC_ZLIB = 1 };
enum { PF2C_CHUNK_RESET = 1 };

enum {
    PF2C_MIB = 1024 * 1024,
    PF2C_MAX_BODY_BYTES = 8 * PF2C_MIB,
    PF2C_MAX_BODY_VALUES = 262144,
    PF2C_MAX_BODY_NESTING = 16,
    PF2C_MAX_MAP_ENTRIES = 256,
    PF2C_MAX_CHUNK_ROWS = 65536,
    PF2C_MAX_STACK_DEPTH = 32768,
    PF2C_MAX_LABEL_DEPTH = 1024,
};

/* Bounds times, counters and the total of each metric: exact in a double, and far from overflow in 64 bits. */
#define PF2C_MAX_QUANTITY (INT64_C(1) << 53)

typedef struct {
    uint8_t version;
    uint8_t codec;
    uint8_t flags;
    uint32_t size;   /* of the body before the codec */
    uint32_t stored; /* of the body as it follows the header */
    uint32_t checksum;
} pf2c_chunk_header;

uint32_t pf2c_chunk_checksum(const uint8_t *bytes, size_t size);
/* Both take PF2C_CHUNK_HEADER_BYTES bytes. Reading fails unless the header's own checksum is right. */
void pf2c_chunk_write_header(uint8_t *bytes, const pf2c_chunk_header *header);
bool pf2c_chunk_read_header(const uint8_t *bytes, pf2c_chunk_header *header);

/* Appends a finished chunk, working out its checksums. False when memory runs out. */
bool pf2c_chunk_append(pf2c_buffer *out, pf2c_chunk_header header, const uint8_t *stored);

#endif
