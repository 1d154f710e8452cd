#include "core/store/unpacker.h"

#include <string.h>

#include "core/store/chunk.h"

/* What follows a type byte: a length `width` bytes wide, `fixed` more bytes, and then for each unit of the length
 * either a byte or `values` values. */
typedef struct {
    uint8_t width;
    uint8_t fixed;
    uint8_t values;
} shape;

enum { FIXMAP = 0x80, FIXARRAY = 0x90, FIXSTR = 0xa0, FIRST_TAGGED = 0xc0, NEGATIVE_FIXINT = 0xe0 };

static const shape tagged_shapes[NEGATIVE_FIXINT - FIRST_TAGGED] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

/* Steps over one value, but not over the `*children` values inside it. False if it runs past the end. */
static bool step(const uint8_t **at, const uint8_t *end, uint64_t *children, bool *is_map) {
    if (*at == end) return false;
    uint8_t type = *(*at)++;
    shape form = {0};
    uint64_t length = 0;
    if (type >= FIRST_TAGGED && type < NEGATIVE_FIXINT) {
        form = tagged_shapes[type - FIRST_TAGGED];
    } else if (type >= FIXSTR && type < FIRST_TAGGED) {
        length = type - FIXSTR;
    } else if (type >= FIXMAP && type < FIXSTR) {
        length = type & 0x0f;
        form.values = type < FIXARRAY ? 2 : 1;
    }
    if (end - *at < form.width) return false;
    for (unsigned byte = 0; byte < form.width; byte++) length = length << 8 | *(*at)++;

    uint64_t skipped = form.fixed + (form.values ? 0 : length);
    if ((uint64_t)(end - *at) < skipped) return false;
    *at += skipped;
    *children = length * form.values;
    *is_map = form.values == 2;
    return true;
}

static bool malformed(pf2c_error *error) {
    return pf2c_error_set(error, "the body of a chunk is not one MessagePack value");
}

static bool measure(const uint8_t *at, const uint8_t *end, pf2c_error *error) {
    uint64_t awaited[PF2C_MAX_BODY_NESTING + 1] = {1};
    uint64_t values = 1;
    for (int depth = 0; depth >= 0;) {
        uint64_t children = 0;
        bool is_map = false;
        if (!step(&at, end, &children, &is_map)) return malformed(error);
        if (is_map && children / 2 > PF2C_MAX_MAP_ENTRIES) {
            return pf2c_error_set(error, "a chunk is past the limit of %d entries in a map", PF2C_MAX_MAP_ENTRIES);
        }
        awaited[depth]--;
        values += children;
        if (values > PF2C_MAX_BODY_VALUES) {
            return pf2c_error_set(error, "a chunk is past the limit of %d values", PF2C_MAX_BODY_VALUES);
        }
        if (children && depth == PF2C_MAX_BODY_NESTING) {
            return pf2c_error_set(error, "a chunk is past the limit of %d levels of nesting", PF2C_MAX_BODY_NESTING);
        }
        if (children) awaited[++depth] = children;
        while (depth >= 0 && awaited[depth] == 0) depth--;
    }
    return at == end || malformed(error);
}

bool pf2c_unpack(const uint8_t *bytes, size_t size, msgpack_unpacked *result, pf2c_error *error) {
    if (!measure(bytes, bytes + size, error)) return false;
    size_t offset = 0;
    msgpack_unpack_return outcome = msgpack_unpack_next(result, (const char *)bytes, size, &offset);
    if (outcome == MSGPACK_UNPACK_NOMEM_ERROR) return pf2c_error_no_memory(error);
    return outcome == MSGPACK_UNPACK_SUCCESS || malformed(error);
}

const msgpack_object *pf2c_unpack_find(const msgpack_object *map, const char *key) {
    if (!map || map->type != MSGPACK_OBJECT_MAP) return NULL;
    size_t length = strlen(key);
    for (uint32_t position = 0; position < map->via.map.size; position++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[position];
        if (entry->key.type != MSGPACK_OBJECT_STR || entry->key.via.str.size != length) continue;
        if (memcmp(entry->key.via.str.ptr, key, length) == 0) return &entry->val;
    }
    return NULL;
}
