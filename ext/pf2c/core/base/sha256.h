/* SHA-256 (FIPS 180-4), for telling whether a source file is the one that was profiled. It is written out here
 * because a crypto library would be loaded into every profiled program. No state. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_SHA256_H
#define PF2C_CORE_BASE_SHA256_H

#include "core/base/buffer.h"

enum { PF2C_SHA256_BYTES = 32, PF2C_SHA256_MAX_FILE_BYTES = 8 << 20 };

void pf2c_sha256(const void *bytes, size_t size, uint8_t digest[PF2C_SHA256_BYTES]);
/* False unless `path` is a readable regular file within the limit. The second also appends the bytes that it hashed. */
bool pf2c_sha256_file(const char *path, uint8_t digest[PF2C_SHA256_BYTES]);
bool pf2c_sha256_read_file(const char *path, uint8_t digest[PF2C_SHA256_BYTES], pf2c_buffer *contents);

#endif
