/* Books each thread's records into a recording, as samples and markers, and keeps the thread's row there. It owns each
 * thread's `drained` part. The drain calls it under its lock. */
#ifndef PF2C_VM_LEDGER_H
#define PF2C_VM_LEDGER_H

#include "vm/native_frames.h"

typedef struct {
    pf2c_recording *recording;
    pf2c_native_frames native_frames;
} pf2c_ledger;

/* `node` is the Ruby stack of a record that has one. */
void pf2c_ledger_book(pf2c_ledger *ledger, const pf2c_record *record, uint32_t node);
/* Books it as lost, since the recording has no room. */
void pf2c_ledger_refuse(pf2c_ledger *ledger, const pf2c_record *record);
/* Books the threads that have ended, and gives them back to the registry. */
void pf2c_ledger_retire_threads(pf2c_ledger *ledger);
/* Books lost time, and brings every thread's row up to date. */
void pf2c_ledger_settle(pf2c_ledger *ledger);

#endif
