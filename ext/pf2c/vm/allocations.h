/* Samples Ruby objects as they are made, at geometric gaps: a fixed gap would favour one of two lines that take turns.
 * Everything needs the GVL, in the main Ractor. */
#ifndef PF2C_VM_ALLOCATIONS_H
#define PF2C_VM_ALLOCATIONS_H

#include <stdbool.h>
#include <stdint.h>

void pf2c_allocations_start(int64_t interval, bool retains);
/* It may not have started. */
void pf2c_allocations_stop(void);
/* By the VM's own count, since the process began. */
int64_t pf2c_allocations_made(void);
/* The profiler's own objects, made between a call with true and one with false, are left out. */
void pf2c_allocations_ignore(bool ignores);
/* Before 4.0 the hook does not run in other Ractors. This counts what it has missed as lost. */
void pf2c_allocations_account_for_unseen(void);

#endif
