/* LEB128 integers and the zigzag mapping of signed ones. No state; runs anywhere. */
#ifndef PF2C_CORE_BASE_VARINT_H
#define PF2C_CORE_BASE_VARINT_H

#include <stdbool.h>
#include <stdint.h>

enum { PF2C_VARINT_MAX_BYTES = 10 };

/* Returns the byte after the last one written. */
static inline uint8_t *pf2c_varint_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reads three bytes, without a branch on the length, which the processor could not predict in a column of times.
 * False, and no step, if the number is longer. */
static inline bool pf2c_varint_get_uneven(const uint8_t **at, uint64_t *value) {
    uint32_t bytes = (*at)[0] | (uint32_t)(*at)[1] << 8 | (uint32_t)(*at)[2] << 16;
    uint32_t ends = ~bytes & 0x808080;
    if (ends == 0) return false;
    bytes &= ends ^ (ends - 1);
    *value = (bytes & 0x7f) | (bytes & 0x7f00) >> 1 | (bytes & 0x7f0000) >> 2;
    *at += (unsigned)__builtin_ctz(ends) / 8 + 1;
    return true;
}

/* Advances `*at`. False if the number runs past `end` or is too long. */
static inline bool pf2c_varint_get(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    uint64_t sum = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        if (shift == 63 && byte > 1) return false;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return false;
}

static inline uint64_t pf2c_zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t pf2c_unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

#endif
