#include "core/config/typed_text.h"

#include <stdint.h>
#include <stdio.h>

#include "core/base/utf8.h"

enum { LONGEST_WORD = 40, QUOTED_CHARACTERS = 60 };

static bool is_space(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static int folded(char character) {
    if (character == '-') return '_';
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static bool same_letters(const char *one, const char *other, size_t length) {
    for (size_t at = 0; at < length; at++) {
        if (folded(one[at]) != folded(other[at])) return false;
    }
    return true;
}

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

pf2c_typed pf2c_typed_trim(pf2c_typed text) {
    while (text.length && is_space(text.bytes[0])) text = pf2c_typed_after(text, 1);
    while (text.length && is_space(text.bytes[text.length - 1])) text.length--;
    return text;
}

pf2c_typed pf2c_typed_word(pf2c_typed text) {
    text = pf2c_typed_trim(text);
    return text.length && text.bytes[0] == ':' ? pf2c_typed_after(text, 1) : text;
}

bool pf2c_typed_cut(pf2c_typed *text, char separator, pf2c_typed *before) {
    const char *found = memchr(text->bytes, separator, text->length);
    *before = (pf2c_typed){text->bytes, found ? (size_t)(found - text->bytes) : text->length};
    *text = pf2c_typed_after(*text, before->length + (found != NULL));
    return found != NULL;
}

bool pf2c_typed_is(pf2c_typed text, const char *word) {
    return text.length == strlen(word) && same_letters(text.bytes, word, text.length);
}

size_t pf2c_typed_slips(pf2c_typed text, const char *word) {
    size_t length = strlen(word);
    if (text.length > LONGEST_WORD || length > LONGEST_WORD) return SIZE_MAX;
    const char *last_part = strrchr(word, '_');
    if (last_part == word + smaller(text.length, length) && same_letters(text.bytes, word, text.length)) return 1;

    uint8_t slips[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t row = 0; row <= text.length; row++) {
        for (size_t column = 0; column <= length; column++) {
            size_t best = row + column;
            if (row && column) {
                const char *typed = text.bytes + row - 1;
                const char *meant = word + column - 1;
                best = smaller(slips[row - 1][column], slips[row][column - 1]) + 1;
                best = smaller(best, slips[row - 1][column - 1] + (size_t)!same_letters(typed, meant, 1));
                if (row > 1 && column > 1 && same_letters(typed, meant - 1, 1) && same_letters(typed - 1, meant, 1)) {
                    best = smaller(best, slips[row - 2][column - 2] + 1U);
                }
            }
            slips[row][column] = (uint8_t)best;
        }
    }
    return slips[text.length][length];
}

static bool contains(pf2c_typed whole, pf2c_typed part) {
    for (size_t at = 0; part.length >= 3 && at + part.length <= whole.length; at++) {
        if (same_letters(whole.bytes + at, part.bytes, part.length)) return true;
    }
    return false;
}

const char *pf2c_typed_nearest(pf2c_typed text, const char *const *words) {
    const char *nearest = NULL;
    size_t fewest = SIZE_MAX;
    for (; *words; words++) {
        pf2c_typed word = pf2c_typed_of(*words);
        size_t slips = pf2c_typed_slips(text, *words);
        bool plausible = slips <= (word.length + 2) / 3 || contains(text, word) || contains(word, text);
        if (plausible && slips < fewest) {
            nearest = *words;
            fewest = slips;
        }
    }
    return nearest;
}

pf2c_typed_quote pf2c_typed_quoted(pf2c_typed text) {
    pf2c_typed_quote quote = {"\""};
    _Static_assert(sizeof quote.text >= QUOTED_CHARACTERS * 4 + sizeof "\"...\"", "a character takes up to 4 bytes");
    size_t used = 1;
    for (size_t shown = 0; text.length && shown < QUOTED_CHARACTERS; shown++) {
        uint32_t code_point = 0;
        size_t size = pf2c_utf8_decode(text.bytes, text.length, &code_point);
        if (size == 0 || code_point < ' ' || (code_point >= 0x7f && code_point <= 0xa0)) {
            size = 1;
            used += (size_t)snprintf(quote.text + used, sizeof quote.text - used, "\\x%02X", (uint8_t)text.bytes[0]);
        } else {
            memcpy(quote.text + used, text.bytes, size);
            used += size;
        }
        text = pf2c_typed_after(text, size);
    }
    (void)snprintf(quote.text + used, sizeof quote.text - used, "%s\"", text.length ? "..." : "");
    return quote;
}
