/* Books each thread's records into a recording, as samples and markers, and keeps the thread's row there. It owns each
 * thread's `drained` part. The drain calls it under its lock. */
#ifndef PF2C_ENGINE_DRAIN_BUILDER_H
#define PF2C_ENGINE_DRAIN_BUILDER_H

#include "engine/drain/label_sets.h"
#include "engine/drain/merger.h"
#include "engine/drain/native_frames.h"

typedef struct {
    pf2c_recording *recording;
    pf2c_native_frames native_frames;
    pf2c_label_sets label_sets;
    pf2c_tally tally;
} pf2c_ledger;

/* `node` is the Ruby stack of a record that has one. */
void pf2c_ledger_book(pf2c_ledger *ledger, const pf2c_record *record, uint32_t node);
/* Books it as lost, since the recording has no room. */
void pf2c_ledger_refuse(pf2c_ledger *ledger, const pf2c_record *record);
/* After a run of records: books what was held back, and gives the threads that have ended back to the registry. */
void pf2c_ledger_close_batch(pf2c_ledger *ledger);
/* Books lost time, and brings every thread's row up to date. */
void pf2c_ledger_settle(pf2c_ledger *ledger);

#endif
