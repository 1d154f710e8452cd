/* Wall time off the CPU: blocked, waiting for the GVL, or asleep while holding it. Nothing here runs for a thread
 * between the moments at which it sleeps and wakes, but for one record a flush. Not for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_WAITS_H
#define PF2C_ENGINE_SAMPLER_WAITS_H

#include "engine/sampler/native_threads.h"

/* On the thread itself, locked, as it takes the GVL or ends. */
void pf2c_waits_end(pf2c_native_thread *native, pf2c_ruby_thread *thread, int64_t now);

/* Records the waits that are still going on, from the thread at index `*next`, under the recording lock. False if it
 * stopped to have the ring drained. Unless it is `final`, a thread that is busy just now is left for next time. */
bool pf2c_waits_report(pf2c_sampler *sampler, uint32_t *next, bool final);

/* CPU timers cannot see a thread that sleeps with the GVL, and any other timer would wake it: so the background thread
 * looks. The look stands for `elapsed`. True if it found one. Under the recording lock. */
bool pf2c_waits_poll_stall(pf2c_native_thread *native, int64_t elapsed);

#endif
