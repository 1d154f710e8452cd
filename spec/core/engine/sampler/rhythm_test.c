#include <criterion/criterion.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/sampler/rhythm.h"

#define MS PF2C_MILLISECOND
#define US PF2C_MICROSECOND

enum { FRAMES = 10000 };

/* How many frames begin in step. Each wakes up to `jitter` late, and then makes queries that take a random time. */
static int frames_in_step(pf2c_rhythm *rhythm, int64_t period, int64_t jitter, int queries) {
    uint64_t random = 1;
    int count = 0;
    int64_t now = MS;
    for (int64_t frame = 1; frame <= FRAMES; frame++) {
        int64_t slept_at = now;
        now = frame * period + pf2c_random_below(&random, jitter);
        pf2c_rhythm_wake(rhythm, slept_at, now, 4 * MS);
        count += rhythm->is_in_step;
        for (int query = 0; query < queries; query++) {
            slept_at = now;
            now += pf2c_random_below(&random, 600 * US);
            pf2c_rhythm_wake(rhythm, slept_at, now, 4 * MS);
        }
    }
    return count;
}

Test(rhythm, soon_finds_loops_that_wake_on_the_clock) {
    const int64_t rates[] = {1, 10, 30, 50, 60, 100, 120, 1000};
    for (size_t at = 0; at < sizeof rates / sizeof *rates; at++)
        cr_assert_gt(frames_in_step(&(pf2c_rhythm){0}, PF2C_SECOND / rates[at], 30 * US, 0), FRAMES - 60);
}

Test(rhythm, is_not_put_off_by_short_waits_within_a_frame) {
    cr_assert_gt(frames_in_step(&(pf2c_rhythm){0}, 20 * MS, 30 * US, 10), FRAMES - 60);
}

Test(rhythm, leaves_alone_a_thread_that_wakes_at_random) {
    cr_assert_lt(frames_in_step(&(pf2c_rhythm){0}, 20 * MS, 8 * MS, 3), FRAMES / 100);
}

Test(rhythm, leaves_a_long_run_to_the_kernel_tick) {
    pf2c_rhythm rhythm = {0};
    frames_in_step(&rhythm, 20 * MS, US, 0);
    pf2c_rhythm_run(&rhythm, rhythm.woke_at + 15 * MS, 4 * MS);
    cr_assert(rhythm.is_in_step);
    pf2c_rhythm_run(&rhythm, rhythm.woke_at + 100 * MS, 4 * MS);
    cr_assert_not(rhythm.is_in_step);
}
