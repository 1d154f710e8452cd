#include "core/base/terminal.h"

#include <stdio.h>

#include "core/base/utf8.h"
#include "core/base/vector.h"

typedef struct {
    uint32_t first;
    uint32_t last;
} code_range;

static const code_range controls[] = {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

/* The main blocks only. wcwidth would need a UTF-8 locale, and the locale is the program's. */
static const code_range combining[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0x3099, 0x309a}, {0xfe00, 0xfe0f}};
static const code_range wide[] = {
    {0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},   {0xf900, 0xfaff},   {0xfe30, 0xfe6f},   {0xff00, 0xff60},
    {0xffe0, 0xffe6}, {0x1f300, 0x1f64f}, {0x1f680, 0x1f6ff}, {0x1f900, 0x1faff}, {0x20000, 0x3fffd},
};

static bool is_among(uint32_t point, const code_range *ranges, size_t count) {
    for (size_t at = 0; at < count && point >= ranges[at].first; at++) {
        if (point <= ranges[at].last) return true;
    }
    return false;
}

void pf2c_terminal_append_escaped(pf2c_buffer *out, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        uint32_t point = 0;
        size_t size = pf2c_utf8_decode(text + at, length - at, &point);
        if (size > 0 && !is_among(point, controls, PF2C_COUNT_OF(controls))) {
            pf2c_buffer_append(out, text + at, size);
        } else {
            char escape[sizeof "\\u00000000"];
            (void)snprintf(escape, sizeof escape, size > 1 ? "\\u%04X" : "\\x%02X",
                           size > 1 ? point : (uint8_t)text[at]);
            pf2c_buffer_append_text(out, escape);
        }
        at += size > 0 ? size : 1;
    }
}

/* Steps over one character, and gives its columns. */
static size_t step(const char *text, size_t length, size_t *at) {
    uint32_t point = 0;
    size_t size = pf2c_utf8_decode(text + *at, length - *at, &point);
    *at += size > 0 ? size : 1;
    if (is_among(point, combining, PF2C_COUNT_OF(combining))) return 0;
    return is_among(point, wide, PF2C_COUNT_OF(wide)) ? 2 : 1;
}

size_t pf2c_terminal_width(const char *text, size_t length) {
    size_t width = 0;
    for (size_t at = 0; at < length;) width += step(text, length, &at);
    return width;
}

static bool starts_part(const char *text, size_t length) {
    return text[0] == '/' || (length > 1 && text[0] == ':' && text[1] == ':');
}

size_t pf2c_terminal_append_cut(pf2c_buffer *out, const char *text, size_t length, size_t width, pf2c_cut cut) {
    size_t remaining = pf2c_terminal_width(text, length);
    if (remaining <= width) {
        if (length > 0) pf2c_buffer_append(out, text, length);
        return remaining;
    }
    if (width == 0) return 0;

    size_t room = width - 1;
    size_t head_room = cut == PF2C_CUT_END ? room : 0;
    if (cut == PF2C_CUT_MIDDLE) head_room = room / 3;
    size_t head = 0;
    size_t at = 0;
    for (size_t next = 0, columns; head + (columns = step(text, length, &next)) <= head_room; at = next) {
        head += columns;
    }
    if (at > 0) pf2c_buffer_append(out, text, at);
    pf2c_buffer_append_text(out, "…");
    if (cut == PF2C_CUT_END) return head + 1;

    for (remaining -= head; remaining > room - head;) remaining -= step(text, length, &at);
    for (size_t next = at, skipped = 0; cut == PF2C_CUT_START && next < length && skipped < remaining / 2;) {
        if (!starts_part(text + next, length - next)) {
            skipped += step(text, length, &next);
            continue;
        }
        at = next;
        remaining -= skipped;
        break;
    }
    if (at < length) pf2c_buffer_append(out, text + at, length - at);
    return head + 1 + remaining;
}
