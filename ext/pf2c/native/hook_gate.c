#include "native/hook_gate.h"

#include "base/clock.h"
#include "native/own_calls.h"

#define PATIENCE (500 * PF2C_MILLISECOND)
#define POLL (50 * PF2C_MICROSECOND)
enum { VISIT_STACK_BYTES = 4096 };

/* Ruby recovers from a stack overflow by a long jump, so one had better come before anything is held. */
__attribute__((noinline)) static void touch_stack(void) {
    volatile char room[VISIT_STACK_BYTES];
    room[0] = 0;
    (void)room[0];
}

bool pf2c_hook_gate_enter(pf2c_hook_gate *gate) {
    if (!gate->is_open) return false;
    touch_stack();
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
