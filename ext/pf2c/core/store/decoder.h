/* Adds the bodies of chunks to a profile, checking all that they say. The holder frees it; the profile stays the
 * caller's. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_DECODER_H
#define PF2C_CORE_STORE_DECODER_H

#include "core/base/error.h"
#include "core/profile/profile.h"
#include "core/store/decoder_terms.h"

typedef struct pf2c_decoder pf2c_decoder;

/* NULL when memory runs out. From now on the profile's events spill. */
pf2c_decoder *pf2c_decoder_new(pf2c_profile *profile);
void pf2c_decoder_free(pf2c_decoder *decoder);
/* The most that the profile and the decoder may take together, of which every cap is a share. */
void pf2c_decoder_limit_memory(pf2c_decoder *decoder, size_t bytes);
/* Raises that limit in step with the input, for the few tables that have no cap, such as that of processes. */
void pf2c_decoder_count_input(pf2c_decoder *decoder, size_t bytes);

/* These two leave out samples and markers, and come before the first chunk. They may leave in some that do not match,
 * so the selection needs the same filters. The second is false when memory runs out. */
void pf2c_decoder_keep_times(pf2c_decoder *decoder, pf2c_read_times times);
bool pf2c_decoder_keep_label(pf2c_decoder *decoder, const char *key, const char *value);
/* Leaves out all but the processes: a quick first reading, to find where the profile ends. */
void pf2c_decoder_skim(pf2c_decoder *decoder);
/* Has those two leave in the wall samples and the marks that tell who held what; one with other labels loses them. */
void pf2c_decoder_keep_holders(pf2c_decoder *decoder);
/* The latest start that `from` was counted from, or 0. If the profile turns out to start earlier, events are missing,
 * and it has to be read again with that start. */
int64_t pf2c_decoder_assumed_start(const pf2c_decoder *decoder);

/* Passes over a chunk that it has seen before. After a failure the profile is sound, but may hold a part of the chunk.
 */
bool pf2c_decoder_add(pf2c_decoder *decoder, const uint8_t *body, size_t size, pf2c_decoded *decoded,
                      pf2c_error *error);

#endif
