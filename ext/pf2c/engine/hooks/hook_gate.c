#include "engine/hooks/hook_gate.h"

#include "core/base/clock.h"
#include "engine/os/fault_guard.h"
#include "engine/os/own_calls.h"

#define PATIENCE (500 * PF2C_MILLISECOND)
#define POLL (50 * PF2C_MICROSECOND)
enum { VISIT_STACK_BYTES = 4096, TOUCH_STEP = 1024 };

/* Ruby recovers from a stack overflow by a long jump, which must not find anything held. The steps are too short to
 * pass over a guard page. */
static void touch_stack(void *unused) {
    volatile char room[VISIT_STACK_BYTES];
    for (size_t at = sizeof room; at > 0; at -= TOUCH_STEP) room[at - TOUCH_STEP] = 0;
}

bool pf2c_hook_gate_enter(pf2c_hook_gate *gate) {
    if (!gate->is_open || !pf2c_fault_guard_run(touch_stack, NULL)) return false;
    pf2c_own_calls_begin();
    /* Sequentially consistent: either the closer sees this visitor, or the visitor sees the gate closed. */
    gate->visitors++;
    if (gate->is_open) return true;
    pf2c_hook_gate_leave(gate);
    return false;
}

void pf2c_hook_gate_leave(pf2c_hook_gate *gate) {
    gate->visitors--;
    pf2c_own_calls_end();
}

void pf2c_hook_gate_open(pf2c_hook_gate *gate) {
    gate->is_open = true;
}

bool pf2c_hook_gate_close(pf2c_hook_gate *gate) {
    gate->is_open = false;
    int64_t deadline = pf2c_clock_now() + PATIENCE;
    struct timespec pause = pf2c_clock_timespec(POLL);
    while (gate->visitors > 0) {
        if (pf2c_clock_now() > deadline) return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

void pf2c_hook_gate_reset(pf2c_hook_gate *gate) {
    gate->is_open = false;
    gate->visitors = 0;
}
