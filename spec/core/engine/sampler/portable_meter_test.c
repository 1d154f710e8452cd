#include <criterion/criterion.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/sampler/portable_meter.h"

#define MS PF2C_MILLISECOND
#define US PF2C_MICROSECOND
#define PERIOD (8886 * US)

static pf2c_cadence cadence = {.period = PERIOD, .kernel_tick = 4 * MS};
static pf2c_portable_meter meter;
static pf2c_weight clocks = {0, 1000 * MS};
static int64_t next_tick = 1000 * MS;

static void assert_near(int64_t actual, int64_t expected, int64_t percent) {
    cr_assert_leq(llabs(actual - expected) * 100, expected * percent, "%lld is not near %lld", (long long)actual,
                  (long long)expected);
}

static void pass(int64_t cpu, int64_t wall) {
    clocks = (pf2c_weight){clocks.cpu + cpu, clocks.wall + wall};
}

static pf2c_weight tick_late_by(int64_t lateness) {
    return pf2c_portable_meter_tick(&meter, &cadence, clocks, (pf2c_tick_timing){PERIOD, lateness});
}

/* Runs with the GVL, and returns what the ticks in that time weigh. */
static int64_t run(int64_t time) {
    int64_t end = clocks.wall + time, weight = 0;
    for (; next_tick < end; next_tick += PERIOD) {
        if (next_tick < clocks.wall) continue;
        pass(next_tick - clocks.wall, next_tick - clocks.wall);
        weight += tick_late_by(0).cpu;
    }
    pass(end - clocks.wall, end - clocks.wall);
    return weight;
}

static void begin_thread(void) {
    meter = pf2c_portable_meter_new(clocks);
    pf2c_portable_meter_taken(&meter, clocks);
}

static void sleep_for(int64_t time) {
    pf2c_portable_meter_released(&meter, clocks);
    pass(0, time);
    pf2c_portable_meter_taken(&meter, clocks);
}

Test(portable_meter, is_fair_to_each_part_of_short_runs_and_loses_nothing) {
    uint64_t random = 1;
    int64_t early = 0, late = 0;
    begin_thread();
    for (int round = 0; round < 100000; round++) {
        early += run(1 * MS);
        late += run(3 * MS);
        sleep_for(pf2c_random_below(&random, 20 * MS));
    }
    assert_near(early, 100000 * MS, 3);
    assert_near(late, 300000 * MS, 3);
    int64_t left = pf2c_portable_meter_remainder(&meter, &cadence, clocks).cpu;
    cr_assert_eq(early + late + left + cadence.young_balance, clocks.cpu);
}

Test(portable_meter, keeps_the_total_of_threads_that_live_for_less_than_a_period) {
    uint64_t random = 1;
    int64_t seen = 0;
    for (int round = 0; round < 5000; round++) {
        begin_thread();
        seen += run(400 * US);
        cr_assert_eq(pf2c_portable_meter_remainder(&meter, &cadence, clocks).cpu, 0);
        pass(0, pf2c_random_below(&random, 2 * MS));
    }
    assert_near(seen, clocks.cpu, 3);
}

Test(portable_meter, leaves_what_ran_before_a_tick_that_waited_for_a_core_to_the_next) {
    begin_thread();
    pass(PERIOD, PERIOD);
    tick_late_by(0);
    pass(2 * MS, 20 * MS);
    pf2c_weight late = tick_late_by(11 * MS);
    cr_assert(late.cpu == 0 && late.wall == 18 * MS);
    pass(5 * MS, 5 * MS);
    cr_assert_eq(tick_late_by(0).cpu, 7 * MS);
}

Test(portable_meter, gives_a_long_run_little_of_what_ticks_have_missed_of_short_ones) {
    begin_thread();
    run(2 * PERIOD);
    for (int round = 0; round < 100; round++) {
        pass(1 * MS, 1 * MS);
        sleep_for(3 * MS);
    }
    assert_near(run(10 * PERIOD), 10 * PERIOD, 15);
}

Test(portable_meter, counts_no_stall_twice) {
    begin_thread();
    pass(PERIOD, 3 * PERIOD);
    pf2c_portable_meter_stall(&meter, 2 * PERIOD);
    cr_assert_eq(tick_late_by(0).wall, PERIOD);
}

Test(portable_meter, gives_a_call_only_what_was_used_after_the_release) {
    begin_thread();
    pass(2 * MS, 2 * MS);
    pf2c_portable_meter_released(&meter, (pf2c_weight){PF2C_UNREAD, clocks.wall});
    pass(30 * MS, 50 * MS);
    cr_assert_eq(pf2c_portable_meter_without_gvl(&meter, clocks), 30 * MS);
    cr_assert_eq(pf2c_portable_meter_without_gvl(&meter, clocks), 0);
}

Test(portable_meter, gives_a_call_the_time_of_earlier_ones_that_ended_with_no_reading) {
    begin_thread();
    for (int call = 0; call < 3; call++) {
        pass(1 * MS, 1 * MS);
        pf2c_portable_meter_released(&meter, (pf2c_weight){PF2C_UNREAD, clocks.wall});
        pass(4 * MS, 5 * MS);
        pf2c_weight read = {call < 2 ? PF2C_UNREAD : clocks.cpu, clocks.wall};
        cr_assert_eq(pf2c_portable_meter_without_gvl(&meter, read), call < 2 ? 0 : 12 * MS);
        pf2c_portable_meter_taken(&meter, read);
    }
}
