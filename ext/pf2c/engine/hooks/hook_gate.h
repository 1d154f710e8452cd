/* Lets hooks, which run on any thread at any time, share something that is later taken away. It takes no lock, so
 * neither a signal nor a fork can leave a hook waiting. A zeroed gate is closed. One thread at a time opens and closes.
 */
#ifndef PF2C_ENGINE_HOOKS_HOOK_GATE_H
#define PF2C_ENGINE_HOOKS_HOOK_GATE_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool is_open;
    atomic_int visitors;
} pf2c_hook_gate;

/* False if it is closed, or the stack is nearly used up. Until the caller leaves, its calls are pf2c's own. */
bool pf2c_hook_gate_enter(pf2c_hook_gate *gate);
void pf2c_hook_gate_leave(pf2c_hook_gate *gate);

void pf2c_hook_gate_open(pf2c_hook_gate *gate);
/* Waits a little for the visitors to leave. False if one has not: what it may be using must then stay for good. */
bool pf2c_hook_gate_close(pf2c_hook_gate *gate);
/* In the child of a fork, which has none of the visitors. */
void pf2c_hook_gate_reset(pf2c_hook_gate *gate);

#endif
