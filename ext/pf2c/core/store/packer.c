#include "core/store/packer.h"

#include <msgpack.h>
#include <string.h>

static int append(void *out, const char *bytes, size_t size) {
    pf2c_buffer_append(out, bytes, size);
    return 0;
}

static msgpack_packer packer_for(pf2c_buffer *out) {
    return (msgpack_packer){.data = out, .callback = append};
}

void pf2c_pack_integer(pf2c_buffer *out, int64_t value) {
    msgpack_packer packer = packer_for(out);
    msgpack_pack_int64(&packer, value);
}

void pf2c_pack_unsigned(pf2c_buffer *out, uint64_t value) {
    msgpack_packer packer = packer_for(out);
    msgpack_pack_uint64(&packer, value);
}

void pf2c_pack_text(pf2c_buffer *out, const char *text) {
    msgpack_packer packer = packer_for(out);
    msgpack_pack_str(&packer, strlen(text));
    pf2c_buffer_append_text(out, text);
}

void pf2c_pack_binary(pf2c_buffer *out, const uint8_t *bytes, size_t size) {
    msgpack_packer packer = packer_for(out);
    msgpack_pack_bin(&packer, size);
    pf2c_buffer_append(out, bytes, size);
}

void pf2c_pack_array(pf2c_buffer *out, size_t count) {
    msgpack_packer packer = packer_for(out);
    msgpack_pack_array(&packer, count);
}

pf2c_map_packer pf2c_pack_map(pf2c_buffer *out) {
    pf2c_map_packer map = {out, out->size};
    msgpack_packer packer = packer_for(out);
    msgpack_pack_map(&packer, 0);
    return map;
}

/* A map of up to 15 entries has its count in the low bits of its first byte, and a larger one in the next two. */
static void count_entry(pf2c_map_packer map) {
    enum { FULL_SMALL_MAP = 0x8f, LARGER_MAP = 0xde };
    if (map.out->bytes[map.opening] == FULL_SMALL_MAP) {
        pf2c_buffer_append(map.out, "\0", 2);
        if (map.out->failed) return;
        uint8_t *opening = map.out->bytes + map.opening;
        memmove(opening + 3, opening + 1, map.out->size - map.opening - 3);
        memcpy(opening, (const uint8_t[]){LARGER_MAP, 0, 15}, 3);
    }
    uint8_t *opening = map.out->bytes + map.opening;
    if (*opening != LARGER_MAP) {
        ++*opening;
    } else if (++opening[2] == 0) {
        opening[1]++;
    }
}

pf2c_buffer *pf2c_pack_key(pf2c_map_packer map, const char *key) {
    if (!map.out->failed) count_entry(map);
    pf2c_pack_text(map.out, key);
    return map.out;
}

static bool is_all_zeros(const pf2c_buffer *column) {
    for (size_t at = 0; at < column->size; at++) {
        if (column->bytes[at]) return false;
    }
    return true;
}

void pf2c_pack_column(pf2c_buffer *out, const pf2c_buffer *column) {
    out->failed |= column->failed;
    pf2c_pack_binary(out, column->bytes, is_all_zeros(column) ? 0 : column->size);
}

void pf2c_pack_column_entry(pf2c_map_packer map, const char *key, const pf2c_buffer *column) {
    if (column->failed || !is_all_zeros(column)) pf2c_pack_column(pf2c_pack_key(map, key), column);
}
