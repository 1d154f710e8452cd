/* What the C method at the top of a fiber's stack is doing. All but the probe only read memory, wherever objects cannot
 * move; for a fiber that may run meanwhile, under the fault guard. */
#ifndef PF2C_ENGINE_CRUBY_CALLS_H
#define PF2C_ENGINE_CRUBY_CALLS_H

#include "engine/cruby/fiber_layout.h"

typedef struct {
    pf2c_object thread; /* zero if it waits for none */
    bool has_timeout;
} pf2c_vm_join;

/* Once, at load, with the GVL. */
void pf2c_vm_probe_calls(void);

/* The wait of a fiber that is in Thread#join or Thread#value. */
pf2c_vm_join pf2c_vm_join_of(pf2c_vm_fiber fiber);
/* A number that stays the same for as long as the fiber is in one call of a C method. Zero while it is in Ruby code. */
uint64_t pf2c_vm_c_call_of(pf2c_vm_fiber fiber);

#endif
