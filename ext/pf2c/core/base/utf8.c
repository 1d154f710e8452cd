#include "core/base/utf8.h"

#include <stdio.h>

size_t pf2c_utf8_decode(const char *text, size_t length, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (length == 0) return 0;
    *code_point = bytes[0];
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) return 0;

    size_t size = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (size > length) return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t at = 1; at < size; at++) {
        if ((bytes[at] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[at] & 0x3fU);
    }
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest[size] || value > 0x10ffff || is_surrogate) return 0;
    *code_point = value;
    return size;
}

static size_t clean_character_size(const char *text, size_t length) {
    uint32_t code_point = 0;
    size_t size = pf2c_utf8_decode(text, length, &code_point);
    return code_point == 0 ? 0 : size;
}

bool pf2c_utf8_is_clean(const char *text, size_t length) {
    for (size_t at = 0, size = 0; at < length; at += size) {
        size = clean_character_size(text + at, length - at);
        if (size == 0) return false;
    }
    return true;
}

void pf2c_utf8_append_clean(pf2c_buffer *out, const char *text, size_t length, size_t limit) {
    char escape[sizeof "\\xNN"];
    for (size_t at = 0; at < length;) {
        size_t size = clean_character_size(text + at, length - at);
        size_t added = size ? size : (size_t)snprintf(escape, sizeof escape, "\\x%02X", (uint8_t)text[at]);
        if (added > limit) return;
        pf2c_buffer_append(out, size ? text + at : escape, added);
        limit -= added;
        at += size ? size : 1;
    }
}
