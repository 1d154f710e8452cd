/* Brings the threads that began before a recording into it. Later ones come through engine/sampler/gvl_hooks.h. */
#ifndef PF2C_ENGINE_ADOPTION_H
#define PF2C_ENGINE_ADOPTION_H

#include <sys/types.h>

#include "engine/cruby/facts.h"

/* With the GVL: the caller, or a thread that waits on the native thread `tid` (or 0). */
void pf2c_adopt_thread(pf2c_object value, pid_t tid, bool is_ready);
/* Without the GVL, under the engine lock: all those of engine/live/live_threads.h, while they go on running. */
void pf2c_adopt_live_threads(void);

#endif
