/* The text of a profiled source file. It is given out only if its digest is in the profile, or it lies in a
 * directory that the user has named, so a profile from a stranger cannot pull in other files. The caller owns the
 * buffer. */
#ifndef PF2C_READER_EXPORT_SOURCE_H
#define PF2C_READER_EXPORT_SOURCE_H

#include "core/profile/profile.h"

typedef enum {
    PF2C_SOURCE_FOUND,
    PF2C_SOURCE_NOT_RECORDED, /* it is there, but the profile has no digest for it */
    PF2C_SOURCE_MISSING,      /* absent, unreadable, not a regular file, or too large */
    PF2C_SOURCE_CHANGED,
    PF2C_SOURCE_UNCHECKED, /* found in `directory`, though the profile has no digest for it, as pf2's have none */
} pf2c_source_status;

/* Replaces the contents of `text` with the bytes (in any encoding) of the file whose path is the string `file`, or
 * with nothing. With a `directory`, ever shorter endings of the path are also tried under it. */
pf2c_source_status pf2c_source_read(const pf2c_profile *profile, uint32_t file, const char *directory,
                                    pf2c_buffer *text);

#endif
