/* Adds up samples of single objects or calls that differ only in their time, within a millisecond: counting every
 * object would otherwise make a sample of each. The builder owns it, and empties it before it lets go of the recording
 * lock.
 */
#ifndef PF2C_ENGINE_DRAIN_MERGER_H
#define PF2C_ENGINE_DRAIN_MERGER_H

#include "engine/recording/recording.h"

enum { PF2C_MERGER_SLOTS = 64 };

typedef struct {
    struct {
        pf2c_sample sample;
        pf2c_counts counts; /* zero in a free slot */
    } slots[PF2C_MERGER_SLOTS];
    bool is_used;
} pf2c_merger;

/* The sample has all but its weights. */
void pf2c_merger_add(pf2c_merger *merger, pf2c_recording *recording, pf2c_sample *sample, const pf2c_counts *counts);
void pf2c_merger_empty(pf2c_merger *merger, pf2c_recording *recording);

#endif
