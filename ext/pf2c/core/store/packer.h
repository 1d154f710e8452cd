/* Writes the MessagePack of a chunk's body into the caller's buffer, whose `failed` tells of running out of memory.
 * Not for signal handlers. */
#ifndef PF2C_CORE_STORE_PACKER_H
#define PF2C_CORE_STORE_PACKER_H

#include "core/base/buffer.h"

void pf2c_pack_integer(pf2c_buffer *out, int64_t value);
void pf2c_pack_unsigned(pf2c_buffer *out, uint64_t value);
void pf2c_pack_text(pf2c_buffer *out, const char *text);
void pf2c_pack_binary(pf2c_buffer *out, const uint8_t *bytes, size_t size);
void pf2c_pack_array(pf2c_buffer *out, size_t count);

/* A map whose entries are counted as they come. */
typedef struct {
    pf2c_buffer *out;
    size_t opening;
} pf2c_map_packer;

pf2c_map_packer pf2c_pack_map(pf2c_buffer *out);
/* Starts an entry, and yields the buffer in which to pack its value. */
pf2c_buffer *pf2c_pack_key(pf2c_map_packer map, const char *key);

/* A column is a buffer of varints. One that holds only zeros is packed as empty, or as an entry left out. */
void pf2c_pack_column(pf2c_buffer *out, const pf2c_buffer *column);
void pf2c_pack_column_entry(pf2c_map_packer map, const char *key, const pf2c_buffer *column);

#endif
