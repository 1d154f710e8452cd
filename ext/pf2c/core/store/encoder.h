/* Turns one process of a growing profile into chunks (docs/reference/file-format.md). The holder frees it.
 * Not for signal handlers. */
#ifndef PF2C_CORE_STORE_ENCODER_H
#define PF2C_CORE_STORE_ENCODER_H

#include "core/profile/profile.h"

typedef struct pf2c_encoder pf2c_encoder;

/* One moment on the wall clock and on the profile's own, in microseconds. */
typedef struct {
    int64_t wall;
    int64_t monotonic;
} pf2c_clock_pair;

/* A new recording, whose first chunk is a reset. No other may have its id. NULL when memory runs out. */
pf2c_encoder *pf2c_encoder_new(uint64_t recording);
void pf2c_encoder_free(pf2c_encoder *encoder);
/* The profile's tables have started afresh, or a chunk was dropped: the next chunk is a reset. */
void pf2c_encoder_reset(pf2c_encoder *encoder);

/* Appends chunks to `out` that hold the table rows that are new or changed since the last call, and all the events of a
 * profile that has one process. It writes one chunk unless a limit of the format takes more. The caller then clears the
 * events. This step neither compresses nor checksums, so it is short enough to run under a lock.
 * False when memory runs out. */
bool pf2c_encoder_encode(pf2c_encoder *encoder, const pf2c_profile *profile, pf2c_clock_pair clocks, pf2c_buffer *out);

/* The same, but with every row of the tables, and the encoder stays as it was. With these chunks before them, any since
 * the last reset can be read. */
bool pf2c_encoder_encode_whole(const pf2c_encoder *encoder, const pf2c_profile *profile, pf2c_clock_pair clocks,
                               pf2c_buffer *out);

/* Appends the finished form of what pf2c_encoder_encode gave to `out`; each chunk is one gzip member if asked.
 * False when memory runs out. */
bool pf2c_encoder_seal(const pf2c_buffer *encoded, bool gzip, pf2c_buffer *out);

#endif
