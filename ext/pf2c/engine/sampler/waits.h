/* Wall time off the CPU: blocked, waiting for the GVL, or asleep while holding it. Nothing here runs for a thread
 * between the moments at which it sleeps and wakes, but for one record a flush. Not for signal handlers. */
#ifndef PF2C_ENGINE_SAMPLER_WAITS_H
#define PF2C_ENGINE_SAMPLER_WAITS_H

#include "engine/sampler/native_threads.h"

/* On the thread itself, latched, as it takes the GVL or ends. */
void pf2c_waits_end(pf2c_vm_thread *thread, int64_t now);

/* Records the wait so far of another thread, under the drain lock. `generation` names the current tables. Unless it
 * is `final`, a thread that is busy just now is left for next time. */
void pf2c_waits_report(pf2c_vm_thread *thread, uint32_t generation, bool final);

/* CPU timers cannot see a thread that sleeps with the GVL, and any other timer would wake it: so the collector looks.
 * The look stands for `elapsed`. True if it found one. Under the drain lock. */
bool pf2c_waits_poll_stall(pf2c_carrier *carrier, int64_t elapsed);

#endif
