/* Adds up samples of single objects or calls that differ only in their time, within a millisecond: counting every
 * object would otherwise make a sample of each. The ledger owns it, and empties it before it lets go of the drain lock.
 */
#ifndef PF2C_ENGINE_DRAIN_MERGER_H
#define PF2C_ENGINE_DRAIN_MERGER_H

#include "engine/recording/recording.h"

enum { PF2C_TALLY_SLOTS = 64 };

typedef struct {
    struct {
        pf2c_sample sample;
        pf2c_amount amount; /* of nothing, in a free slot */
    } slots[PF2C_TALLY_SLOTS];
    bool is_used;
} pf2c_tally;

/* The sample has all but its weights. */
void pf2c_tally_add(pf2c_tally *tally, pf2c_recording *recording, pf2c_sample *sample, const pf2c_amount *amount);
void pf2c_tally_empty(pf2c_tally *tally, pf2c_recording *recording);

#endif
