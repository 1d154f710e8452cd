/* UTF-8 checking and repair. No state. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_UTF8_H
#define PF2C_CORE_BASE_UTF8_H

#include "core/base/buffer.h"

/* The length of the character at `text`, with its code point, or 0 if the bytes there are not one. */
size_t pf2c_utf8_decode(const char *text, size_t length, uint32_t *code_point);
/* Whether the text is UTF-8 without a NUL. */
bool pf2c_utf8_is_clean(const char *text, size_t length);
/* Appends the text with each NUL or stray byte as \xNN, cut between characters to add at most `limit` bytes. */
void pf2c_utf8_append_clean(pf2c_buffer *out, const char *text, size_t length, size_t limit);

#endif
