/* Follows garbage collection: its phase, its pauses as markers, and the stack for the ticks that fell inside it.
 * These need the GVL. */
#ifndef PF2C_ENGINE_SOURCES_GC_H
#define PF2C_ENGINE_SOURCES_GC_H

#include <stdbool.h>

void pf2c_gc_hooks_install(void);
void pf2c_gc_hooks_remove(void);
/* While marking: whether the hooks will be told if it ends in this pause. Before 4.0, not in every Ractor. */
bool pf2c_gc_hooks_see_marking(void);

#endif
