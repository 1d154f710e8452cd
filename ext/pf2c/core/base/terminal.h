/* The user's text, made fit for a terminal: escaped, measured in columns, and cut. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_BASE_TERMINAL_H
#define PF2C_CORE_BASE_TERMINAL_H

#include "core/base/buffer.h"

typedef enum { PF2C_CUT_END, PF2C_CUT_MIDDLE, PF2C_CUT_START } pf2c_cut;

/* Appends the text with control characters, direction overrides and stray bytes as \xNN or \uNNNN. */
void pf2c_terminal_append_escaped(pf2c_buffer *out, const char *text, size_t length);
/* The columns that escaped text takes. */
size_t pf2c_terminal_width(const char *text, size_t length);
/* Appends escaped text, with an ellipsis for what does not fit `width`. Gives the columns that it took.
 * A cut at the start also drops the text up to a nearby "/" or "::". */
size_t pf2c_terminal_append_cut(pf2c_buffer *out, const char *text, size_t length, size_t width, pf2c_cut cut);

#endif
