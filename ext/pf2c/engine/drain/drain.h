/* Moves records from the ring into the current recording, and keeps their frames alive until then. The collector does
 * this as a rule; the postponed job does when the ring is filling or a name needs the GVL. Not for signal handlers.
 *
 * The drain lock guards every recording's profile. Marking takes it too, so whoever holds it and finds no collection
 * running may read pinned Ruby objects: none will move or die. It is never held while waiting for a disk. */
#ifndef PF2C_ENGINE_DRAIN_DRAIN_H
#define PF2C_ENGINE_DRAIN_DRAIN_H

#include "engine/recording/recording.h"

void pf2c_drain_lock(void);
void pf2c_drain_unlock(void);

/* Under the lock, down to pf2c_drain_mark. The recording stays the caller's. */
bool pf2c_drain_attach(pf2c_recording *recording, const char *stdlib_directory);
void pf2c_drain_detach(void);
/* NULL between recordings. */
pf2c_recording *pf2c_drain_recording(void);
/* Without the GVL. It lets go of the lock to read symbols, so the recording may be detached when it returns.
 * False if it stopped early: at a collection, or at a frame that only a Ruby thread can name. It then asks for the job,
 * unless it `may_stand_in` for that name. */
bool pf2c_drain_run(bool may_stand_in);
/* Brings threads' rows and lost time up to date, before a chunk is encoded. */
void pf2c_drain_settle(void);
/* Lets go of the frames that are pinned only to save naming them again. */
void pf2c_drain_unpin(void);

/* These take the lock themselves, and need the GVL. */
void pf2c_drain_mark(void);
/* Unless it `may_read_symbols` from a disk, a sample with a new native address goes without native frames. */
void pf2c_drain_run_with_gvl(bool may_read_symbols);

/* For tests: a prompt drain would hide a frame that is not marked. */
void pf2c_drain_hold(bool held);

#endif
