/* Adds the bodies of chunks to a profile, checking all that they say. The holder frees it; the profile stays the
 * caller's. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_DECODER_H
#define PF2C_CORE_STORE_DECODER_H

#include "core/base/error.h"
#include "core/profile/profile.h"

typedef struct pf2c_decoder pf2c_decoder;

typedef struct {
    size_t rows;      /* a measure of the work done */
    bool lost_stacks; /* some samples point into a chunk that has not been read */
} pf2c_decoded;

/* NULL when memory runs out. */
pf2c_decoder *pf2c_decoder_new(pf2c_profile *profile);
void pf2c_decoder_free(pf2c_decoder *decoder);
/* The most that the profile and the decoder may take together. */
void pf2c_decoder_limit_memory(pf2c_decoder *decoder, size_t bytes);

/* Passes over a chunk that it has seen before. After a failure the profile is sound, but may hold a part of the chunk.
 */
bool pf2c_decoder_add(pf2c_decoder *decoder, const uint8_t *body, size_t size, pf2c_decoded *decoded,
                      pf2c_error *error);

#endif
