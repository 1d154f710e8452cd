/* Text as a user typed it: trimming, loose comparison, near misses, and quoting for a one-line message.
 * A text points into memory that stays the caller's, and may hold any bytes. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_TYPED_TEXT_H
#define PF2C_CORE_CONFIG_TYPED_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} pf2c_typed;

typedef struct {
    char text[256];
} pf2c_typed_quote;

static inline pf2c_typed pf2c_typed_of(const char *text) {
    return (pf2c_typed){text, strlen(text)};
}

static inline pf2c_typed pf2c_typed_after(pf2c_typed text, size_t skipped) {
    return (pf2c_typed){text.bytes + skipped, text.length - skipped};
}

pf2c_typed pf2c_typed_trim(pf2c_typed text);
/* Trimmed, and without the colon of a Ruby symbol. */
pf2c_typed pf2c_typed_word(pf2c_typed text);
/* Cuts `*text` at its first `separator`: `*before` is what precedes it. Without one, takes it all and is false. */
bool pf2c_typed_cut(pf2c_typed *text, char separator, pf2c_typed *before);

/* These take no notice of case, nor of - for _. */
bool pf2c_typed_is(pf2c_typed text, const char *word);
/* The slips (a letter added, dropped, changed, or swapped with the next) that make `word` into `text`. A name that
 * lacks only its last part, such as interval for interval_ms, is one slip away. SIZE_MAX for a very long text. */
size_t pf2c_typed_slips(pf2c_typed text, const char *word);
/* The word of a NULL-ended list that the user probably meant, or NULL. */
const char *pf2c_typed_nearest(pf2c_typed text, const char *const *words);

/* In double quotes, cut short, with control characters and stray bytes as \xNN. */
pf2c_typed_quote pf2c_typed_quoted(pf2c_typed text);

#endif
