/* A run of bytes that may outgrow memory: past a limit, what it holds moves to a temporary file that has no name. If
 * that file cannot be written, the bytes stay in memory. A zeroed spill is empty and has no limit. Its holder frees it
 * and keeps other threads out. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_SPILL_H
#define PF2C_CORE_BASE_SPILL_H

#include "core/base/buffer.h"

enum { PF2C_SPILL_LARGEST_VIEW = 4096 };

typedef struct {
    pf2c_buffer tail; /* the bytes that follow those in the file */
    uint64_t stored;  /* in the file */
    size_t limit;     /* of the tail; 0 for none */
    int trouble;      /* the errno that stopped the writing, or 0 */
    struct pf2c_spill_file *file;
} pf2c_spill;

static inline uint64_t pf2c_spill_size(const pf2c_spill *spill) {
    return spill->stored + spill->tail.size;
}

/* Room for a record of up to `size` bytes, or NULL. The caller adds what it used to `spill->tail.size`. */
uint8_t *pf2c_spill_room(pf2c_spill *spill, size_t size);
/* False when memory runs out. */
bool pf2c_spill_append(pf2c_spill *spill, const void *bytes, size_t size);
/* Replaces bytes within one record. */
void pf2c_spill_overwrite(pf2c_spill *spill, uint64_t offset, const void *bytes, size_t size);

/* Any range within the spill. False if the file cannot be read. */
bool pf2c_spill_copy(const pf2c_spill *spill, uint64_t offset, void *out, size_t size);
const uint8_t *pf2c_spill_view_stored(const pf2c_spill *spill, uint64_t offset);

/* Up to PF2C_SPILL_LARGEST_VIEW bytes of one record, valid until the next call on the spill. NULL if the file cannot be
 * read. */
static inline const uint8_t *pf2c_spill_view(const pf2c_spill *spill, uint64_t offset) {
    if (offset < spill->stored) return pf2c_spill_view_stored(spill, offset);
    return spill->tail.bytes + (offset - spill->stored);
}

/* Leaves it empty and usable, with its limit. */
void pf2c_spill_free(pf2c_spill *spill);

/* $TMPDIR; else /var/tmp, which is on a disk where /tmp is often in memory. */
const char *pf2c_spill_directory(void);
/* How often bytes in any spill's file were out of reach. Work during which this number rose has a wrong result. */
uint64_t pf2c_spill_faults(void);

#endif
