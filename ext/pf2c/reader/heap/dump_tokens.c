#include "reader/heap/dump_tokens.h"

#include <string.h>

enum { END = PF2C_DUMP_INPUT_END };

static void append(pf2c_dump_text *text, const void *bytes, size_t size) {
    if (!text) return;
    if (size > PF2C_DUMP_TEXT_BYTES - text->length) size = PF2C_DUMP_TEXT_BYTES - text->length;
    memcpy(text->bytes + text->length, bytes, size);
    text->length += size;
    text->bytes[text->length] = '\0';
}

static int hex_value(int byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    byte |= 'a' - 'A';
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

/* Gives the number of digits that it took. */
static int read_hex(pf2c_dump_input *input, int most, uint64_t *value) {
    int count = 0;
    *value = 0;
    for (int digit = 0; count < most && (digit = hex_value(pf2c_dump_input_peek(input))) >= 0; count++, input->at++) {
        *value = *value << 4 | (uint64_t)digit;
    }
    return count;
}

static void append_code_point(pf2c_dump_text *text, uint64_t code) {
    const uint8_t one[] = {(uint8_t)code};
    const uint8_t two[] = {(uint8_t)(0xc0 | code >> 6), 0x80 | (code & 0x3f)};
    const uint8_t three[] = {(uint8_t)(0xe0 | code >> 12), 0x80 | (code >> 6 & 0x3f), 0x80 | (code & 0x3f)};
    if (code == 0) return append(text, "\\x00", strlen("\\x00"));
    if (code < 0x80) return append(text, one, sizeof one);
    if (code < 0x800) return append(text, two, sizeof two);
    append(text, three, sizeof three);
}

/* dump_all does not escape the names of files, so a backslash that starts no escape stands for itself. */
static void read_escape(pf2c_dump_input *input, pf2c_dump_text *text) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    int byte = pf2c_dump_input_peek(input);
    const char *letter = byte > 0 ? strchr(letters, byte) : NULL;
    if (!letter && byte != 'u') return append(text, "\\", 1);
    input->at++;
    if (letter) return append(text, &meanings[letter - letters], 1);
    uint64_t code = 0;
    if (read_hex(input, 4, &code) == 4) return append_code_point(text, code);
    append(text, "\\u", 2);
}

/* dump_all does not escape quotes in the names of files, so a quote ends a string only before punctuation. */
static bool follows_a_string(int byte) {
    return byte == ',' || byte == ':' || byte == '}' || byte == ']' || byte == END;
}

bool pf2c_dump_tokens_string(pf2c_dump_input *input, pf2c_dump_text *text) {
    if (!pf2c_dump_tokens_take(input, '"')) return false;
    if (text) text->bytes[text->length = 0] = '\0';
    while (pf2c_dump_input_peek(input) != END) {
        const uint8_t *at = input->at;
        while (at < input->end && *at != '"' && *at != '\\' && *at != '\n' && *at != '\0') at++;
        append(text, input->at, (size_t)(at - input->at));
        input->at = at;
        if (at == input->end) continue;
        uint8_t byte = *at;
        if (byte == '\n' || byte == '\0') return false;
        input->at++;
        if (byte == '\\') {
            read_escape(input, text);
            continue;
        }
        bool before_a_blank = pf2c_dump_input_peek(input) == ' ';
        if (follows_a_string(pf2c_dump_tokens_peek(input))) return true;
        append(text, "\" ", before_a_blank ? 2 : 1);
    }
    return false;
}

static bool take_at_once(pf2c_dump_input *input, int byte) {
    if (pf2c_dump_input_peek(input) != byte) return false;
    input->at++;
    return true;
}

bool pf2c_dump_tokens_address(pf2c_dump_input *input, uint64_t *address) {
    return pf2c_dump_tokens_take(input, '"') && take_at_once(input, '0') && take_at_once(input, 'x') &&
           read_hex(input, 16, address) > 0 && take_at_once(input, '"');
}

bool pf2c_dump_tokens_number(pf2c_dump_input *input, uint64_t *number) {
    int byte = pf2c_dump_tokens_peek(input);
    if (byte < '0' || byte > '9') return false;
    for (*number = 0; byte >= '0' && byte <= '9'; byte = pf2c_dump_input_peek(input)) {
        if (__builtin_mul_overflow(*number, 10, number) || __builtin_add_overflow(*number, byte - '0', number)) {
            return false;
        }
        input->at++;
    }
    return true;
}

/* A counter in place of recursion, so nesting needs no limit. */
bool pf2c_dump_tokens_skip_value(pf2c_dump_input *input) {
    bool has_begun = false;
    for (uint64_t depth = 0;; has_begun = true) {
        int byte = pf2c_dump_tokens_peek(input);
        bool closes = byte == '}' || byte == ']';
        if (byte == END || byte == '\n') return false;
        if (depth == 0 && (closes || byte == ',')) return has_begun;
        if (byte == '"') {
            if (!pf2c_dump_tokens_string(input, NULL)) return false;
            continue;
        }
        if (byte == '{' || byte == '[') depth++;
        if (closes) depth--;
        input->at++;
    }
}
