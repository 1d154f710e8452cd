#include "engine/sampler/rhythm.h"

enum {
    SHORTEST_SLEEP = 200 * 1000,
    WAIT_MEMORY = 8, /* wake-ups */
    LONGEST_RUN_TICKS = 12,
    PHASES = 1 << 16,
    /* By chance one wake-up in seven is this near to a remembered one, which makes the evidence fall. */
    NEAR = PHASES / 200,
    FOR_STEP = 2,
    STRONGLY_FOR_STEP = 6, /* near to the very last one, which by chance is one in a hundred */
    AGAINST_STEP = -1,
    ENOUGH_EVIDENCE = 16,
    MOST_EVIDENCE = 40,
};

static int evidence_of(const pf2c_rhythm *rhythm, uint16_t phase) {
    for (unsigned age = 1; age <= PF2C_RHYTHM_MEMORY && age <= rhythm->count; age++) {
        uint16_t earlier = rhythm->phases[(rhythm->count - age) % PF2C_RHYTHM_MEMORY];
        if ((uint16_t)(phase - earlier + NEAR) <= 2 * NEAR) return age == 1 ? STRONGLY_FOR_STEP : FOR_STEP;
    }
    return AGAINST_STEP;
}

void pf2c_rhythm_wake(pf2c_rhythm *rhythm, int64_t slept_at, int64_t now, int64_t kernel_tick) {
    int64_t wait = now - slept_at;
    if (!slept_at || wait < SHORTEST_SLEEP) return;
    /* The long waits are the loop's own. The short ones, such as its queries, end at no set time. */
    bool is_long = wait >= rhythm->longest_wait / 4;
    rhythm->longest_wait -= rhythm->longest_wait / WAIT_MEMORY / (is_long ? 1 : WAIT_MEMORY);
    if (wait > rhythm->longest_wait) rhythm->longest_wait = wait;
    if (!is_long) return;

    uint16_t phase = (uint16_t)(now % kernel_tick * PHASES / kernel_tick);
    rhythm->evidence += evidence_of(rhythm, phase);
    if (rhythm->evidence < 0) rhythm->evidence = 0;
    if (rhythm->evidence > MOST_EVIDENCE) rhythm->evidence = MOST_EVIDENCE;
    rhythm->is_in_step = rhythm->evidence >= (rhythm->is_in_step ? 1 : ENOUGH_EVIDENCE);
    rhythm->phases[rhythm->count++ % PF2C_RHYTHM_MEMORY] = phase;
    rhythm->woke_at = now;
}

void pf2c_rhythm_run(pf2c_rhythm *rhythm, int64_t now, int64_t kernel_tick) {
    if (now - rhythm->woke_at > LONGEST_RUN_TICKS * kernel_tick) rhythm->is_in_step = false;
}
