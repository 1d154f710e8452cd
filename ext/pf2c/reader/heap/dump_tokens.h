/* The JSON values of a dump, read as they pass: a line can be as long as the largest string or array. Each function
 * first passes over blanks, but never over the end of a line, and yields false for bad syntax. No state. */
#ifndef PF2C_READER_HEAP_DUMP_TOKENS_H
#define PF2C_READER_HEAP_DUMP_TOKENS_H

#include "reader/heap/dump_input.h"

enum { PF2C_DUMP_TEXT_BYTES = 1024 };

/* Ends in a NUL, and holds no other. What does not fit is dropped. */
typedef struct {
    size_t length;
    char bytes[PF2C_DUMP_TEXT_BYTES + 1];
} pf2c_dump_text;

/* The next byte, which it leaves, or PF2C_DUMP_INPUT_END. */
static inline int pf2c_dump_tokens_peek(pf2c_dump_input *input) {
    for (;; input->at++) {
        int byte = pf2c_dump_input_peek(input);
        if (byte != ' ' && byte != '\t' && byte != '\r') return byte;
    }
}

/* Takes the byte if it is next. */
static inline bool pf2c_dump_tokens_take(pf2c_dump_input *input, int byte) {
    if (pf2c_dump_tokens_peek(input) != byte) return false;
    input->at++;
    return true;
}

/* `text` may be NULL. */
bool pf2c_dump_tokens_string(pf2c_dump_input *input, pf2c_dump_text *text);
bool pf2c_dump_tokens_address(pf2c_dump_input *input, uint64_t *address);
bool pf2c_dump_tokens_number(pf2c_dump_input *input, uint64_t *number);
bool pf2c_dump_tokens_skip_value(pf2c_dump_input *input);

#endif
