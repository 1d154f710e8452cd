/* Sees whether a thread wakes in step with the kernel tick, as a loop that sleeps until a deadline does. Ticks would
 * then always find it at the same few points of its work. Pure arithmetic on monotonic nanoseconds; a zeroed one is
 * ready. Safe in a signal handler. */
#ifndef PF2C_ENGINE_SAMPLER_RHYTHM_H
#define PF2C_ENGINE_SAMPLER_RHYTHM_H

#include <stdbool.h>
#include <stdint.h>

enum { PF2C_RHYTHM_MEMORY = 16 };

typedef struct {
    uint16_t phases[PF2C_RHYTHM_MEMORY]; /* of the last wake-ups, in 65,536ths of the kernel tick */
    unsigned count;
    int evidence;
    bool is_in_step;
    int64_t longest_wait; /* of late */
    int64_t woke_at;
} pf2c_rhythm;

void pf2c_rhythm_wake(pf2c_rhythm *rhythm, int64_t slept_at, int64_t now, int64_t kernel_tick);
/* The thread is running. If it has been for many kernel ticks, those are fair to it. */
void pf2c_rhythm_run(pf2c_rhythm *rhythm, int64_t now, int64_t kernel_tick);

#endif
