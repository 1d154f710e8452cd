/* Reads DWARF's numbers from a bounded run of memory. Going past the end sets `failed` for good and yields zeros, so a
 * reader checks once. Safe in a signal handler. */
#ifndef PF2C_ENGINE_UNWIND_DWARF_CURSOR_H
#define PF2C_ENGINE_UNWIND_DWARF_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uintptr_t at;
    uintptr_t end;
    bool failed;
} pf2c_cursor;

/* The low four bits of a pointer's encoding give its form, the next three what it is relative to. */
enum {
    PF2C_POINTER_WORD = 0x00,
    PF2C_POINTER_ULEB = 0x01,
    PF2C_POINTER_U16 = 0x02,
    PF2C_POINTER_U32 = 0x03,
    PF2C_POINTER_U64 = 0x04,
    PF2C_POINTER_SLEB = 0x09,
    PF2C_POINTER_S16 = 0x0a,
    PF2C_POINTER_S32 = 0x0b,
    PF2C_POINTER_S64 = 0x0c,
    PF2C_POINTER_FORM = 0x0f,
    PF2C_POINTER_FROM_HERE = 0x10,
    PF2C_POINTER_FROM_INDEX = 0x30,
    PF2C_POINTER_BASE = 0x70,
};

static inline bool pf2c_cursor_has_more(const pf2c_cursor *cursor) {
    return !cursor->failed && cursor->at < cursor->end;
}

static inline bool pf2c_cursor_skip(pf2c_cursor *cursor, uint64_t size) {
    if (!cursor->at || cursor->at > cursor->end || size > cursor->end - cursor->at) cursor->failed = true;
    if (!cursor->failed) cursor->at += size;
    return !cursor->failed;
}

/* Little-endian, as both processors are. `size` is at most 8. */
static inline uint64_t pf2c_cursor_unsigned(pf2c_cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (pf2c_cursor_skip(cursor, size)) memcpy(&value, (const void *)(cursor->at - size), size);
    return value;
}

static inline uint8_t pf2c_cursor_byte(pf2c_cursor *cursor) {
    return (uint8_t)pf2c_cursor_unsigned(cursor, 1);
}

/* Signed numbers come in two's complement, so that arithmetic on them may wrap. */
static inline uint64_t pf2c_cursor_leb(pf2c_cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = pf2c_cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t pf2c_cursor_uleb(pf2c_cursor *cursor) {
    return pf2c_cursor_leb(cursor, false);
}

static inline uint64_t pf2c_cursor_sleb(pf2c_cursor *cursor) {
    return pf2c_cursor_leb(cursor, true);
}

static inline uint64_t pf2c_cursor_number(pf2c_cursor *cursor, uint8_t encoding) {
    switch (encoding & PF2C_POINTER_FORM) {
    case PF2C_POINTER_ULEB: return pf2c_cursor_uleb(cursor);
    case PF2C_POINTER_SLEB: return pf2c_cursor_sleb(cursor);
    case PF2C_POINTER_U16: return pf2c_cursor_unsigned(cursor, 2);
    case PF2C_POINTER_U32: return pf2c_cursor_unsigned(cursor, 4);
    case PF2C_POINTER_S16: return (uint64_t)(int16_t)pf2c_cursor_unsigned(cursor, 2);
    case PF2C_POINTER_S32: return (uint64_t)(int32_t)pf2c_cursor_unsigned(cursor, 4);
    case PF2C_POINTER_WORD:
    case PF2C_POINTER_U64:
    case PF2C_POINTER_S64: return pf2c_cursor_unsigned(cursor, 8);
    default: cursor->failed = true; return 0;
    }
}

static inline uintptr_t pf2c_cursor_pointer(pf2c_cursor *cursor, uint8_t encoding) {
    uint8_t base = encoding & PF2C_POINTER_BASE;
    if (base != 0 && base != PF2C_POINTER_FROM_HERE) cursor->failed = true;
    uintptr_t origin = base == PF2C_POINTER_FROM_HERE ? cursor->at : 0;
    return origin + pf2c_cursor_number(cursor, encoding);
}

#endif
