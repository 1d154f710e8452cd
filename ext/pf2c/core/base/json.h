/* JSON values, written to a sink. No state. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_JSON_H
#define PF2C_CORE_BASE_JSON_H

#include "core/base/sink.h"

/* A quoted string that is also safe inside an HTML script element: <, >, &, U+2028 and U+2029 are escaped.
 * A byte that is not UTF-8 becomes U+FFFD. */
void pf2c_json_bytes(pf2c_sink *sink, const char *text, size_t length);
void pf2c_json_text(pf2c_sink *sink, const char *text);
/* `thousandths` / 1000, exactly, whatever the locale: microseconds as milliseconds. */
void pf2c_json_thousandths(pf2c_sink *sink, int64_t thousandths);

/* The comma before every element but the first. */
static inline void pf2c_json_comma(pf2c_sink *sink, size_t position) {
    if (position > 0) pf2c_sink_write(sink, ",", 1);
}

#endif
