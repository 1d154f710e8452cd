#include "core/store/chunk.h"

#include <arpa/inet.h>
#include <string.h>
#include <zlib.h>

/* Every field has one width, so a reader finds them without parsing. Each word follows its MessagePack type byte. */
enum { VERSION_AT = 6, CODEC_AT = 7, FLAGS_AT = 8, SIZE_AT = 9, BODY_SUM_AT = 14, HEADER_SUM_AT = 19, STORED_AT = 24 };
enum { TYPE_UINT32 = 0xce, TYPE_BIN32 = 0xc6 };

uint32_t pf2c_chunk_checksum(const uint8_t *bytes, size_t size) {
    return (uint32_t)crc32(0, bytes, (unsigned)size);
}

static void put_word(uint8_t *at, uint8_t type, uint32_t value) {
    uint32_t big_endian = htonl(value);
    *at = type;
    memcpy(at + 1, &big_endian, sizeof big_endian);
}

static uint32_t get_word(const uint8_t *at) {
    uint32_t big_endian = 0;
    memcpy(&big_endian, at + 1, sizeof big_endian);
    return ntohl(big_endian);
}

void pf2c_chunk_write_header(uint8_t *bytes, const pf2c_chunk_header *header) {
    static const uint8_t marker[] = PF2C_CHUNK_MARKER;
    memcpy(bytes, marker, PF2C_CHUNK_MARKER_BYTES);
    bytes[VERSION_AT] = header->version;
    bytes[CODEC_AT] = header->codec;
    bytes[FLAGS_AT] = header->flags;
    put_word(bytes + SIZE_AT, TYPE_UINT32, header->size);
    put_word(bytes + BODY_SUM_AT, TYPE_UINT32, header->checksum);
    put_word(bytes + HEADER_SUM_AT, TYPE_UINT32, 0);
    put_word(bytes + STORED_AT, TYPE_BIN32, header->stored);
    put_word(bytes + HEADER_SUM_AT, TYPE_UINT32, pf2c_chunk_checksum(bytes, PF2C_CHUNK_HEADER_BYTES));
}

bool pf2c_chunk_read_header(const uint8_t *bytes, pf2c_chunk_header *header) {
    *header = (pf2c_chunk_header){
        .version = bytes[VERSION_AT],
        .codec = bytes[CODEC_AT],
        .flags = bytes[FLAGS_AT],
        .size = get_word(bytes + SIZE_AT),
        .stored = get_word(bytes + STORED_AT),
        .checksum = get_word(bytes + BODY_SUM_AT),
    };
    uint8_t expected[PF2C_CHUNK_HEADER_BYTES];
    pf2c_chunk_write_header(expected, header);
    return memcmp(bytes, expected, sizeof expected) == 0;
}

bool pf2c_chunk_append(pf2c_buffer *out, pf2c_chunk_header header, const uint8_t *stored) {
    uint8_t *room = pf2c_buffer_room(out, PF2C_CHUNK_HEADER_BYTES + (size_t)header.stored);
    if (!room) return false;
    header.checksum = pf2c_chunk_checksum(stored, header.stored);
    pf2c_chunk_write_header(room, &header);
    out->size += PF2C_CHUNK_HEADER_BYTES;
    pf2c_buffer_append(out, stored, header.stored);
    return true;
}
