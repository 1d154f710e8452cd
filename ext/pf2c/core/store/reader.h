/* Reads profile files (docs/reference/file-format.md), plain or gzipped, into a profile, from bytes in pieces of any
 * size. The holder frees it; the profile stays the caller's. Not for signal handlers.
 *
 * Damage becomes a notice in the profile. An error (another kind of file, a newer version, a limit) is final for
 * its input, and starts with the input's name. Whatever the input, the profile keeps to the limits in
 * core/store/chunk.h.
 */
#ifndef PF2C_CORE_STORE_READER_H
#define PF2C_CORE_STORE_READER_H

#include "core/store/decoder.h"

typedef struct pf2c_reader pf2c_reader;
/* One file. Several may be open at once, to follow files that are still growing. */
typedef struct pf2c_reader_input pf2c_reader_input;

/* NULL when memory runs out. A chunk that several inputs hold counts once. */
pf2c_reader *pf2c_reader_new(pf2c_profile *profile);
/* Frees its inputs too. */
void pf2c_reader_free(pf2c_reader *reader);

/* To set its filters or its limit. It stays the reader's. */
pf2c_decoder *pf2c_reader_decoder(pf2c_reader *reader);

/* `name` goes into messages. NULL when memory runs out. */
pf2c_reader_input *pf2c_reader_open(pf2c_reader *reader, const char *name);
/* Adds every chunk that is now whole to the profile, which is fit to report on between calls. */
bool pf2c_reader_feed(pf2c_reader_input *input, const uint8_t *bytes, size_t size, pf2c_error *error);
/* The input has ended: what is left over is a cut chunk. Fails if it held no profile at all. */
bool pf2c_reader_finish(pf2c_reader_input *input, pf2c_error *error);

/* One line for each kind of damage met in each input, and for each kind of overflow, for stderr. */
size_t pf2c_reader_warning_count(const pf2c_reader *reader);
const char *pf2c_reader_warning(const pf2c_reader *reader, size_t position);

#endif
