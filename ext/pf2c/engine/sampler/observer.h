/* The observer is a thread that does nothing but receive timers' signals, on the core of the thread to be sampled. Its
 * waking takes that core for a few microseconds, in which the other's stack stands still and can be read. The other
 * gets no signal, so none of its system calls can be interrupted. */
#ifndef PF2C_ENGINE_SAMPLER_OBSERVER_H
#define PF2C_ENGINE_SAMPLER_OBSERVER_H

#include <stdbool.h>
#include <sys/types.h>

/* These three are called under the registry lock. Starting returns once it is ready for `signal`. */
void pf2c_observer_start(int signal);
void pf2c_observer_change_signal(int signal);
void pf2c_observer_stop(bool is_child);

/* Zero if there is none. Safe in a signal handler. */
pid_t pf2c_observer_id(void);
/* Moves it to the caller's core. Under a native thread's lock, and not in a signal handler. */
void pf2c_observer_come_here(void);

#endif
