/* Sets `pf2c_vm.has_ractors` before the program's first Ractor makes the VM take its lock for names. The hook on new
 * threads hears of it too late for the background thread, which would fault on that lock in between. */
#ifndef PF2C_ENGINE_CRUBY_FIRST_RACTOR_H
#define PF2C_ENGINE_CRUBY_FIRST_RACTOR_H

/* With the GVL, before each recording. */
void pf2c_first_ractor_watch(void);

#endif
