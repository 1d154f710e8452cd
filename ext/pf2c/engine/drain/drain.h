/* Moves records from the ring into the current recording. As a rule the
 * postponed job does it. The background thread stands in (engine/drain/background.h), and whoever asks for a result
 * drains what is left. Not for signal handlers.
 *
 * Marking takes the recording lock. So whoever holds that, and finds no collection running, may read the ring's objects
 * without the GVL: none will move or die. */
#ifndef PF2C_ENGINE_DRAIN_DRAIN_H
#define PF2C_ENGINE_DRAIN_DRAIN_H

#include "engine/drain/frame_names.h"
#include "engine/sampler/sampler.h"

typedef struct pf2c_drain pf2c_drain;

/* It borrows the sampler, and that one's recording. NULL when memory runs out. */
pf2c_drain *pf2c_drain_new(pf2c_sampler *sampler, const char *stdlib_directory);
void pf2c_drain_free(pf2c_drain *drain);

/* These run under the recording lock. */

/* Makes it the current drain, and its sampler the current one. NULL detaches both. */
void pf2c_drain_attach(pf2c_drain *drain);
bool pf2c_drain_is_attached(const pf2c_drain *drain);
/* Brings the threads' rows, the losses and the stats up to date, before a chunk is cut. */
void pf2c_drain_settle(void);
/* Has every frame's name read again when it is next needed. */
void pf2c_drain_forget_names(pf2c_drain *drain);
/* Whether a collection waits for the lock to mark. No object moves or dies meanwhile, as when none runs. */
bool pf2c_drain_holds_up_marking(void);
/* Installs or removes the fault guard, if no object can move while the lock is held; else it does nothing, and is
 * false. A compaction handles the same signals for its own length, and then restores the handlers that it found. */
bool pf2c_drain_set_guard(bool is_wanted);

/* The next two are for the background thread. They let go of the lock to read symbols, so the drain may be detached
 * when they return. */

/* Names the native addresses that are in the ring, since the job may not wait for a disk. Returns how far it came. */
uint64_t pf2c_drain_look_up_symbols(pf2c_drain *drain);
/* False if it stopped early: at a collection, or at a frame that only a Ruby thread can name. It then asks for the job,
 * unless it `may_guess`, and gives that frame a placeholder. */
bool pf2c_drain_without_gvl(pf2c_drain *drain, bool may_guess);
/* Whether it has stopped at a frame of an unknown Ruby. That lasts for as long as no Ruby thread runs. */
bool pf2c_drain_awaits_ruby(const pf2c_drain *drain);

/* As pf2c_drain_catch_up, for a caller that has the engine lock instead. False if a collection outlasts its patience.
 */
bool pf2c_drain_catch_up_without_gvl(bool reports_waits);

/* These need the GVL, and take the lock themselves. */

void pf2c_drain_in_job(void);
/* Drains everything, for a caller that wants a result. With `reports_waits`, also the waits and the marks that are
 * still going on. */
void pf2c_drain_catch_up(bool reports_waits);
/* The steps of engine/drain/collections.h. */
void pf2c_drain_mark(void);
void pf2c_drain_let_go(pf2c_marking marking);
void pf2c_drain_follow_moves(void);

#endif
