/* Follows threads as they start, take and release the GVL, and end. The hooks run inside the VM's scheduler: they call
 * no Ruby and allocate no object. They are never removed, because a thread that sleeps through the end of a recording
 * must still unblock its signal, and because on Ruby 3 removing one after a fork can hang. */
#ifndef PF2C_ENGINE_SAMPLER_GVL_HOOKS_H
#define PF2C_ENGINE_SAMPLER_GVL_HOOKS_H

#include "engine/sampler/native_threads.h"

/* These three need the GVL. */
void pf2c_gvl_hooks_install(void);
/* Brings in a thread from before the recording: the caller, or one that waits on the native thread `tid` (or 0). */
void pf2c_gvl_hooks_adopt(VALUE value, pid_t tid, bool is_ready);
/* A label block or nil, for the samples to come. */
void pf2c_gvl_hooks_set_labels(VALUE value, VALUE block);

/* The caller's carrier with its thread, both latched; NULL if it has none. Not for signal handlers. */
pf2c_carrier *pf2c_gvl_hooks_enter(void);
/* The same, but false if a latch stays held for that many tries. */
bool pf2c_gvl_hooks_try_enter(pf2c_carrier **entered, unsigned tries);
void pf2c_gvl_hooks_leave(pf2c_carrier *carrier);

/* On the carrier, latched, also in its handler: its monotonic timer's signal is blocked until it next takes the GVL. */
void pf2c_gvl_hooks_note_blocked(pf2c_carrier_state *state);
/* The carrier that last took a GVL, or NULL. */
pf2c_carrier *pf2c_gvl_hooks_last_holder(void);
/* Records the running time that no tick has claimed. Both are latched. */
void pf2c_gvl_hooks_settle(pf2c_carrier *carrier, pf2c_vm_thread *thread, int64_t now);
/* In the child of a fork. */
void pf2c_gvl_hooks_forget(void);

#endif
