/* Follows garbage collection: its phase, its pauses as markers, and the stack for the ticks that fell inside it.
 * These need the GVL. */
#ifndef PF2C_VM_GC_HOOKS_H
#define PF2C_VM_GC_HOOKS_H

void pf2c_gc_hooks_install(void);
void pf2c_gc_hooks_remove(void);

#endif
