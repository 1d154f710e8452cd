#include "engine/hooks/io_picker.h"

#include "core/base/clock.h"
#include "core/base/random.h"

enum {
    HUGE_BYTES = 1 << 20,
    HEAVY_BYTES = 1 << 15,
    HEAVY_NS = 16000,
    MOST_LIGHT_DOUBLINGS = 9,
    MOST_HEAVY_DOUBLINGS = 6,
    TICK_BITS = 24,
    RUN_TICKS = 16, /* a long run from a burst must not swallow the sparse calls that follow */
};

/* 500 stacks a second, after the first 1,000. */
#define STACK_PRICE (2 * PF2C_MILLISECOND)
#define CREDIT (1000 * STACK_PRICE)
#define DEBT_PER_DOUBLING (32 * STACK_PRICE)

/* Relaxed, and not one step: two threads may share a payment. */
static unsigned pay_for_run(pf2c_io_budget *budget, int64_t now, unsigned most_doublings) {
    int64_t owed = atomic_load_explicit(budget, memory_order_relaxed) - now;
    if (owed < 0) owed = 0;
    int64_t doublings = owed < CREDIT ? 0 : (owed - CREDIT) / DEBT_PER_DOUBLING + 1;
    if (doublings <= MOST_LIGHT_DOUBLINGS)
        atomic_store_explicit(budget, now + owed + STACK_PRICE, memory_order_relaxed);
    return 1U << (doublings < most_doublings ? doublings : most_doublings);
}

unsigned pf2c_io_picker_weigh(pf2c_io_runs *runs, pf2c_io_budget *budget, int64_t now, int64_t duration,
                              int64_t bytes) {
    if (duration >= PF2C_SLOW_CALL_NS || bytes >= HUGE_BYTES) return 1;
    int is_heavy = duration >= HEAVY_NS || bytes >= HEAVY_BYTES;
    struct pf2c_io_run *run = is_heavy ? &runs->heavy : &runs->light;
    uint16_t tick = (uint16_t)(now >> TICK_BITS);
    /* Where a run ends has nothing to do with its pick, so each call's chance is one in the run's length. */
    if (!run->left || (uint16_t)(tick - run->began) > RUN_TICKS) {
        uint16_t length = (uint16_t)pay_for_run(budget, now, is_heavy ? MOST_HEAVY_DOUBLINGS : MOST_LIGHT_DOUBLINGS);
        uint16_t picked = (uint16_t)(pf2c_random_mix((uint64_t)now ^ (uintptr_t)run) % length);
        *run = (struct pf2c_io_run){.left = length, .picked = picked, .length = length, .began = tick};
    }
    return --run->left == run->picked ? run->length : 0;
}
