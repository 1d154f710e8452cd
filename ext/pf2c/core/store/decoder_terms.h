/* What the decoder is told and what it tells, shared by its interface and its parts. Types only. */
#ifndef PF2C_CORE_STORE_DECODER_TERMS_H
#define PF2C_CORE_STORE_DECODER_TERMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a string is for. Each purpose has a budget of its own, so that none can crowd out another. */
typedef enum { PF2C_FOR_CODE, PF2C_FOR_LABELS, PF2C_FOR_MARKERS, PF2C_FOR_THREADS, PF2C_PURPOSE_COUNT } pf2c_purpose;

typedef struct {
    size_t rows;         /* a measure of the work done */
    size_t text_bytes;   /* of its table of strings */
    bool lost_stacks;    /* some samples point into a chunk that has not been read */
    unsigned overflowed; /* a bit for each purpose for which something had to count as [overflow] */
} pf2c_decoded;

/* Microseconds after the start of the profile, which is the earliest start of a process. */
typedef struct {
    int64_t from;
    int64_t to;    /* INT64_MAX for no end */
    int64_t start; /* since the epoch, if an earlier reading has found it; else INT64_MAX */
} pf2c_read_times;

#endif
