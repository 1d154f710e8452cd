/* Which Mutex or Monitor a thread waits for, and who has it. A Ruby whose layout is not known tells only that a thread
 * is in a method that takes or releases one. All but the probe only read memory, and may run in the VM's hooks. */
#ifndef PF2C_ENGINE_CRUBY_MUTEXES_H
#define PF2C_ENGINE_CRUBY_MUTEXES_H

#include "engine/cruby/fiber_layout.h"

/* The VM's struct for a Mutex, or for the one inside a Monitor. It never moves. */
typedef const void *pf2c_vm_mutex;

/* Once, at load, with the GVL. */
void pf2c_vm_probe_mutexes(void);

/* Of a thread that stands still: whether it is in a method that takes a lock. The mutex is NULL if it is not known. */
bool pf2c_vm_is_locking(pf2c_object thread, pf2c_vm_mutex *mutex);
/* The same for a fiber that its scheduler has suspended. NULL if it is not. */
pf2c_vm_mutex pf2c_vm_mutex_awaited_by(pf2c_vm_fiber fiber);
/* Whether the caller, who wakes a waiter for that mutex, has released it rather than interrupted the wait. */
bool pf2c_vm_has_released(pf2c_object caller, pf2c_vm_mutex mutex);

/* Numbers for the fiber that has the mutex, for the one that a thread is in, and for any other. They are unique in a
 * Ractor, and 0 for none. */
uintptr_t pf2c_vm_mutex_owner(pf2c_vm_mutex mutex);
uintptr_t pf2c_vm_thread_as_owner(pf2c_object thread);
uintptr_t pf2c_vm_fiber_as_owner(pf2c_vm_fiber fiber);

#endif
