/* The words for the parts of an answer, which the text and the JSON share. They quote the program, so escape them.
 * No state. */
#ifndef PF2C_READER_WHY_PHRASES_H
#define PF2C_READER_WHY_PHRASES_H

#include "reader/why/answer.h"

/* Returned by value. It has room for two names of the longest kind. */
typedef struct {
    char text[2 * PF2C_MAX_STRING_BYTES + 256];
} pf2c_phrase;

/* "12 us", "0.42 ms", "6.1 ms", "1,204 ms" */
pf2c_phrase pf2c_phrase_time(int64_t microseconds);
/* "The slowest 1% of GET /cart take 470 ms more than a typical one" */
pf2c_phrase pf2c_phrase_explanation(const pf2c_profile *profile, const pf2c_explanation *explanation);
/* "in Rates.fetch, waiting on rates.internal" */
pf2c_phrase pf2c_phrase_cause(const pf2c_profile *profile, const pf2c_why_cause *cause);
/* "held by GET /export, waiting in Partner.upload" */
pf2c_phrase pf2c_phrase_holder(const pf2c_profile *profile, const pf2c_why_cause *cause, const pf2c_why_holder *holder);

/* The method of a site; empty for 0. */
const char *pf2c_phrase_method(const pf2c_profile *profile, uint32_t site);
/* A subject without the marker's first word: a host, or the name of a query. It may be empty. */
const char *pf2c_phrase_subject(const pf2c_profile *profile, pf2c_cause_kind kind, uint32_t subject);

#endif
