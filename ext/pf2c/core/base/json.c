#include "core/base/json.h"

#include <string.h>

#include "core/base/utf8.h"

enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029, REPLACEMENT = 0xfffd, DELETE = 0x7f };

static bool needs_escape(uint32_t point) {
    return point < ' ' || point == '"' || point == '\\' || point == '<' || point == '>' || point == '&' ||
           point == DELETE || point == LINE_SEPARATOR || point == PARAGRAPH_SEPARATOR;
}

static void write_escape(pf2c_sink *sink, uint32_t point) {
    switch (point) {
    case '"': pf2c_sink_text(sink, "\\\""); break;
    case '\\': pf2c_sink_text(sink, "\\\\"); break;
    case '\n': pf2c_sink_text(sink, "\\n"); break;
    case '\t': pf2c_sink_text(sink, "\\t"); break;
    default: pf2c_sink_format(sink, "\\u%04x", point);
    }
}

void pf2c_json_bytes(pf2c_sink *sink, const char *text, size_t length) {
    pf2c_sink_write(sink, "\"", 1);
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        uint32_t point = (uint8_t)text[at];
        size_t size = point <= DELETE ? 1 : pf2c_utf8_decode(text + at, length - at, &point);
        if (size > 0 && !needs_escape(point)) {
            at += size;
            continue;
        }
        if (at > written) pf2c_sink_write(sink, text + written, at - written);
        write_escape(sink, size > 0 ? point : REPLACEMENT);
        at += size > 0 ? size : 1;
        written = at;
    }
    if (length > written) pf2c_sink_write(sink, text + written, length - written);
    pf2c_sink_write(sink, "\"", 1);
}

void pf2c_json_text(pf2c_sink *sink, const char *text) {
    pf2c_json_bytes(sink, text, strlen(text));
}

void pf2c_json_thousandths(pf2c_sink *sink, int64_t thousandths) {
    char digits[sizeof "-9223372036854775.808"];
    char *end = digits + sizeof digits;
    char *at = end;
    uint64_t left = thousandths < 0 ? 0 - (uint64_t)thousandths : (uint64_t)thousandths;
    for (int place = 0; place < 3; place++, left /= 10) {
        if (at < end || left % 10 != 0) *--at = (char)('0' + left % 10);
    }
    if (at < end) *--at = '.';
    do {
        *--at = (char)('0' + left % 10);
        left /= 10;
    } while (left);
    if (thousandths < 0) *--at = '-';
    pf2c_sink_write(sink, at, (size_t)(end - at));
}
