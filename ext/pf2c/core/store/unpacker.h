/* Parses untrusted MessagePack through msgpack-c, which allocates whatever a length declares and so must only see
 * what has been measured. The caller destroys the result, which points into the bytes. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_UNPACKER_H
#define PF2C_CORE_STORE_UNPACKER_H

#include <msgpack.h>

#include "core/base/error.h"

/* The bytes must be one value, within the limits of a chunk's body. `result` is initialized by the caller. */
bool pf2c_unpack(const uint8_t *bytes, size_t size, msgpack_unpacked *result, pf2c_error *error);
/* NULL if `map` is NULL, is not a map or has no such key. */
const msgpack_object *pf2c_unpack_find(const msgpack_object *map, const char *key);

#endif
