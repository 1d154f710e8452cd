/* The digests of source files. They last as long as the process, or each recording and each period of one would read
 * the program's files again. */
#ifndef PF2C_ENGINE_RECORDING_DIGESTS_H
#define PF2C_ENGINE_RECORDING_DIGESTS_H

#include "core/profile/profile.h"

/* Under the recording lock, which it lets go of for the disk. False if the file cannot be read. With the same
 * `recording`, which is not zero, it gives the same digest again: a deploy does not change the code that is running. */
bool pf2c_digests_find(const char *path, uint64_t recording, uint8_t digest[PF2C_DIGEST_BYTES]);

#endif
