/* Follows threads as they start, take and release the GVL, and end. The hook stays in between recordings, because a
 * thread that sleeps through the end of one must still unblock its signal. */
#ifndef PF2C_ENGINE_SAMPLER_GVL_HOOKS_H
#define PF2C_ENGINE_SAMPLER_GVL_HOOKS_H

#include "engine/sampler/native_threads.h"

/* Before a recording starts. */
void pf2c_gvl_hooks_prepare(const pf2c_settings *settings);
/* For engine/adoption.c. The native thread and its Ruby thread are locked, and that one has a GVL. */
void pf2c_gvl_hooks_adopt_holder(pf2c_native_thread *native, pthread_t pthread);

/* These six need the GVL. */
void pf2c_gvl_hooks_install(void);
void pf2c_gvl_hooks_adopt_caller(pf2c_ruby_thread *thread);
/* At the edges of a window, which may be too short for a tick. Ending records the caller's running time since its last
 * sample, and beginning has its next milliseconds sampled closely. */
void pf2c_gvl_hooks_end_stretch(void);
void pf2c_gvl_hooks_begin_stretch(void);
/* Takes the caller's stack, if its last samples are waiting for one. */
void pf2c_gvl_hooks_take_deferred_stack(void);
/* Sets the label block, or zero, for the thread's samples to come. */
void pf2c_gvl_hooks_set_labels(pf2c_object value, pf2c_object block);

/* Locks the caller's native thread and its Ruby thread. NULL if it is not being sampled. Not for signal handlers. */
pf2c_native_thread *pf2c_gvl_hooks_enter(void);
/* The same, but false if a lock stays held for that many tries. */
bool pf2c_gvl_hooks_try_enter(pf2c_native_thread **entered, unsigned tries);
void pf2c_gvl_hooks_leave(pf2c_native_thread *native);

/* A signal that stays blocked on the calling thread until it next takes the GVL; zero for none. The last is for one
 * that is blocked already, and is safe in a signal handler. */
void pf2c_gvl_hooks_block(int signal);
int pf2c_gvl_hooks_blocked_signal(void);
void pf2c_gvl_hooks_note_blocked(int signal);

/* The native thread that last took a GVL, or NULL. */
pf2c_native_thread *pf2c_gvl_hooks_last_holder(void);
/* Once pf2c_is_sampling is clear: waits for every hook and tick that is under way, and records the running time that no
 * tick has claimed. What belongs to no thread is counted as lost on `stopper`. */
void pf2c_gvl_hooks_settle(pf2c_sampler *sampler, pf2c_object stopper);
/* In the child of a fork. */
void pf2c_gvl_hooks_forget(void);

#endif
