/* The source for garbage collection: its phase, its pauses as markers, and the stack for the ticks that fell inside it.
 */
#ifndef PF2C_ENGINE_SOURCES_GC_H
#define PF2C_ENGINE_SOURCES_GC_H

#include <stdbool.h>

/* While marking: whether the hook will be told if it ends in this pause. On Ruby 3 it is not in other Ractors. */
bool pf2c_gc_hook_sees_marking(void);

#endif
