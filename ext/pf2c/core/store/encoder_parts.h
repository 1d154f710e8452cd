/* What the files of the encoder share. Each part packs the next of its rows into the chunk being made, and says
 * whether those were its last. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_ENCODER_PARTS_H
#define PF2C_CORE_STORE_ENCODER_PARTS_H

#include "core/base/varint.h"
#include "core/profile/profile.h"
#include "core/store/layout.h"
#include "core/store/packer.h"

/* With these, the largest rows of every table together stay under PF2C_MAX_BODY_BYTES. */
enum { PF2C_ROWS_PER_CHUNK = 8192, PF2C_NOTICES_PER_CHUNK = 64, PF2C_STRING_BYTES_PER_CHUNK = 1024 * 1024 };

/* How much has been written since the last reset. */
typedef struct {
    size_t strings;
    size_t frames;
    size_t nodes;
    size_t labels;
    size_t sources;
    size_t notices;
    PF2C_VECTOR(pf2c_thread) threads; /* as last written */
} pf2c_sent_tables;

/* One call of pf2c_encoder_encode. */
typedef struct {
    const pf2c_profile *profile;
    int64_t now; /* times are stored as differences from it */
    pf2c_sent_tables *sent;
    pf2c_map_packer body;
    pf2c_buffer columns[PF2C_MAX_COLUMNS];
    size_t noisy_tail; /* bytes at the end of the body that may not be worth compressing */
    size_t threads;
    size_t stats;
    size_t markers;
    size_t counters;
    size_t amendments;
    size_t frees;
    size_t frees_position;
    size_t collections;
    uint64_t last_allocation; /* among the samples of this chunk */
    pf2c_sample_cursor samples;
} pf2c_encoding;

/* Events point into the tables, so they are encoded only once all rows of the tables have been. */
bool pf2c_encode_tables(pf2c_encoding *encoding);
bool pf2c_encode_events(pf2c_encoding *encoding);

/* The caller may add entries of its own to a table's map. */
pf2c_map_packer pf2c_encode_open_table(pf2c_encoding *encoding, const pf2c_layout *layout, size_t count);
/* Packs the columns gathered so far, and empties them. */
void pf2c_encode_add_columns(pf2c_encoding *encoding, const pf2c_layout *layout, pf2c_map_packer map);
/* Opens the table and adds its columns. */
pf2c_map_packer pf2c_encode_columns(pf2c_encoding *encoding, const pf2c_layout *layout, size_t count);

static inline void pf2c_encode_cell(pf2c_encoding *encoding, int column, uint64_t value) {
    pf2c_buffer_append_varint(&encoding->columns[column], value);
}

/* How many of the rows from `done` to `total` go into this chunk. */
static inline size_t pf2c_encode_share(size_t done, size_t total, size_t most) {
    size_t left = total > done ? total - done : 0;
    return left < most ? left : most;
}

static inline uint64_t pf2c_encode_length(int64_t microseconds) {
    return microseconds > 0 ? (uint64_t)microseconds : 0;
}

#endif
