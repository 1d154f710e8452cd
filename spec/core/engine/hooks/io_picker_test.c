#include "engine/hooks/io_picker.h"

#include <criterion/criterion.h>

#include "core/base/clock.h"

static pf2c_io_runs runs;
static pf2c_io_budget budget;
static int64_t now = PF2C_SECOND;

static unsigned call(int64_t gap, int64_t duration, int64_t bytes) {
    now += gap + duration;
    return pf2c_io_picker_weigh(&runs, &budget, now, duration, bytes);
}

static void exhaust_budget(void) {
    for (int at = 0; at < 100000; at++) call(100, 300, 1);
}

Test(io_picker, picks_every_call_while_there_are_few) {
    for (int at = 0; at < 1000; at++) cr_assert_eq(call(100, 300, 1), 1);
    for (int at = 0; at < 5000; at++) cr_assert_eq(call(3 * PF2C_MILLISECOND, 300, 1), 1);
}

Test(io_picker, takes_few_stacks_of_a_flood_and_is_off_by_less_than_a_run) {
    int64_t picked = 0, estimate = 0;
    for (int at = 0; at < 500000; at++) {
        unsigned weight = call(100, 300, 1);
        picked += weight > 0;
        estimate += weight;
    }
    cr_assert_lt(picked, 2500);
    cr_assert_lt(llabs(estimate - 500000), 512);
}

Test(io_picker, favours_neither_of_two_callers_that_take_turns) {
    int64_t estimates[2] = {0};
    for (int at = 0; at < 2000000; at++) estimates[at % 2] += call(100, 300, 1);
    cr_assert_float_eq((double)estimates[0], 1e6, 5e4);
    cr_assert_float_eq((double)estimates[1], 1e6, 5e4);
}

Test(io_picker, always_picks_a_slow_or_huge_call) {
    exhaust_budget();
    cr_assert_eq(call(0, PF2C_SLOW_CALL_NS, 0), 1);
    cr_assert_eq(call(0, 300, 1 << 20), 1);
}

Test(io_picker, takes_heavy_calls_in_shorter_runs_of_their_own) {
    exhaust_budget();
    int64_t estimate = 0;
    for (int at = 0; at < 640; at++) {
        estimate += call(0, 300, 1 << 16);
        call(0, 300, 1);
    }
    cr_assert_eq(estimate, 640);
}

Test(io_picker, picks_every_call_again_after_a_pause) {
    exhaust_budget();
    now += PF2C_SECOND;
    for (int at = 0; at < 100; at++) cr_assert_eq(call(100, 300, 1), 1);
}
