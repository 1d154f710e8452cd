#include <criterion/criterion.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/sampler/meter.h"

#define MS PF2C_MILLISECOND
#define US PF2C_MICROSECOND

static pf2c_cadence cadence = {.period = 9 * MS, .kernel_tick = 4 * MS};

static void assert_near(int64_t actual, int64_t expected, int64_t percent) {
    cr_assert_leq(llabs(actual - expected) * 100, expected * percent, "%lld is not near %lld", (long long)actual,
                  (long long)expected);
}

Test(meter, weighs_a_cpu_tick_by_the_clocks) {
    pf2c_run_meter meter = {.cpu_at_start = 100 * MS, .is_looked_at = true};
    pf2c_meter_gvl_taken(&meter, 1000 * MS);
    pf2c_meter_gvl_released(&meter, 1004 * MS, 0);
    pf2c_meter_gvl_taken(&meter, 1500 * MS);
    pf2c_weight weight = pf2c_meter_cpu_tick(&meter, &cadence, (pf2c_weight){111 * MS, 1508 * MS}, 112 * MS);
    cr_assert_eq(weight.cpu, 11 * MS);
    cr_assert_eq(weight.wall, 12 * MS);

    weight = pf2c_meter_remainder(&meter, &cadence, (pf2c_weight){113 * MS, 1511 * MS});
    cr_assert_eq(weight.cpu, 2 * MS);
    cr_assert_eq(weight.wall, 3 * MS);
}

Test(meter, leaves_the_last_stack_only_the_looks_that_failed_and_the_time_off_the_cpu) {
    pf2c_run_meter meter = {0};
    pf2c_meter_gvl_taken(&meter, 1000 * MS);
    pf2c_meter_look(&meter, &cadence, (pf2c_weight){250 * US, 1000 * MS + 250 * US}, 250 * US, true);
    pf2c_weight weight = pf2c_meter_look_remainder(&meter, (pf2c_weight){700 * US, 1002 * MS}, 250 * US);
    cr_assert_eq(weight.cpu, 250 * US);
    cr_assert_eq(weight.wall, 250 * US + 1300 * US);
}

Test(meter, leaves_a_stall_out_of_the_next_tick) {
    pf2c_run_meter meter = {.is_looked_at = true};
    pf2c_meter_gvl_taken(&meter, 1000 * MS);
    pf2c_meter_stall(&meter, 45 * MS);
    cr_assert_eq(pf2c_meter_cpu_tick(&meter, &cadence, (pf2c_weight){9 * MS, 1054 * MS}, 8 * MS).wall, 9 * MS);
    pf2c_meter_stall(&meter, 18 * MS);
    cr_assert_eq(pf2c_meter_cpu_tick(&meter, &cadence, (pf2c_weight){17 * MS, 1080 * MS}, 16 * MS).wall, 8 * MS);
}

/* A server's thread: ten short bursts, then a long one, with waits between. The timer counts kernel ticks. The
 * thread is one of `crowd` that share its core, for a tick at a time. Ticks miss the first `unseen` of a burst. */
static void assert_bursts_share_fairly(int64_t length, int64_t kernel_tick, int64_t crowd, int64_t unseen,
                                       int64_t percent) {
    uint64_t random = 3;
    pf2c_cadence own = {.period = cadence.period, .kernel_tick = kernel_tick};
    pf2c_run_meter meter = {.is_looked_at = true};
    pf2c_weight seen[2] = {{0, 0}, {0, 0}};
    int64_t truth[2] = {0, 0};
    int64_t now = MS;
    int64_t ticked = 0;
    for (size_t count = 0; count < 1100000; count++) {
        bool is_long = count % 11 == 10;
        int64_t burst = is_long ? length : 400 * US;
        pf2c_meter_gvl_taken(&meter, now);
        for (int64_t into = own.kernel_tick - now % own.kernel_tick; into <= burst; into += own.kernel_tick) {
            if (into < unseen) continue;
            ticked += own.kernel_tick;
            now += (crowd - 1) * own.kernel_tick;
            if (ticked % own.period >= own.kernel_tick) continue;
            pf2c_weight weight =
                pf2c_meter_cpu_tick(&meter, &own, (pf2c_weight){truth[0] + truth[1] + into, now + into}, ticked);
            seen[is_long].cpu += weight.cpu;
            seen[is_long].wall += weight.wall;
        }
        pf2c_meter_gvl_released(&meter, now + burst, 0);
        truth[is_long] += burst;
        now += burst + pf2c_random_below(&random, 8 * MS);
    }
    for (size_t kind = 0; kind < 2; kind++) {
        assert_near(seen[kind].cpu, truth[kind], percent);
        assert_near(seen[kind].wall, crowd * truth[kind], percent);
    }
}

static void assert_long_bursts_are_fair(int64_t length, int64_t kernel_tick, int64_t crowd, int64_t percent) {
    assert_bursts_share_fairly(length, kernel_tick, crowd, 0, percent);
}

Test(meter, charges_short_bursts_with_what_ticks_miss_of_them) {
    assert_bursts_share_fairly(4 * MS, cadence.kernel_tick, 1, 80 * US, 4);
    assert_bursts_share_fairly(15 * MS, cadence.kernel_tick, 1, 80 * US, 4);
}

Test(meter, is_fair_to_short_and_long_bursts_at_a_coarse_interval) {
    assert_long_bursts_are_fair(4 * MS, cadence.kernel_tick, 1, 3);
    assert_long_bursts_are_fair(15 * MS, cadence.kernel_tick, 1, 3);
}

Test(meter, is_fair_to_them_on_a_crowded_core) {
    assert_long_bursts_are_fair(15 * MS, cadence.kernel_tick, 4, 4);
    assert_long_bursts_are_fair(30 * MS, cadence.kernel_tick, 4, 8);
}

Test(meter, is_fair_to_them_under_kernels_that_tick_at_1000_or_100_hz) {
    assert_long_bursts_are_fair(4 * MS, MS, 1, 5);
    assert_long_bursts_are_fair(15 * MS, MS, 1, 5);
    assert_long_bursts_are_fair(4 * MS, 10 * MS, 1, 5);
    assert_long_bursts_are_fair(15 * MS, 10 * MS, 1, 5);
}

Test(meter, counts_threads_that_live_for_less_than_a_kernel_tick) {
    uint64_t random = 1;
    int64_t machine_time = 0;
    int64_t seen[2] = {0, 0};
    int64_t truth[2] = {0, 0};
    for (size_t thread = 0; thread < 100000; thread++) {
        size_t kind = (size_t)pf2c_random_below(&random, 2);
        int64_t life = kind ? 600 * US : 200 * US;
        pf2c_run_meter meter = {0};
        int64_t until_tick = cadence.kernel_tick - machine_time % cadence.kernel_tick;
        if (until_tick <= life)
            seen[kind] += pf2c_meter_cpu_tick(&meter, &cadence, (pf2c_weight){until_tick, 0}, cadence.kernel_tick).cpu;
        cr_assert_eq(pf2c_meter_remainder(&meter, &cadence, (pf2c_weight){life, 0}).cpu, 0);
        truth[kind] += life;
        machine_time += life + pf2c_random_below(&random, 100 * US);
    }
    assert_near(seen[0], truth[0], 4);
    assert_near(seen[1], truth[1], 4);
    cr_assert_eq(seen[0] + seen[1] + cadence.young_balance, truth[0] + truth[1]);
}

Test(meter, samples_a_young_thread_often_and_then_ever_less) {
    pf2c_run_meter meter = {0};
    cr_assert_eq(pf2c_meter_cpu_period(&meter, &cadence, 5 * MS, 100 * MS), PF2C_EVERY_KERNEL_TICK);
    cr_assert_eq(pf2c_meter_cpu_period(&meter, &cadence, 20 * MS, 100 * MS), 20 * MS);
    cr_assert_eq(pf2c_meter_cpu_period(&meter, &cadence, 900 * MS, 100 * MS), 100 * MS);
}

Test(meter, spreads_what_ticks_have_missed_over_many_looks) {
    pf2c_run_meter meter = {0};
    int64_t seen = 0;
    for (int64_t cpu = 40 * MS; cpu <= 400 * MS; cpu += MS) {
        int64_t weight = pf2c_meter_look(&meter, &cadence, (pf2c_weight){cpu, 0}, MS, true).cpu;
        cr_assert_lt(weight, 2 * MS);
        seen += weight;
    }
    assert_near(seen, 400 * MS, 1);
}

/* Bursts whose first quarter is one phase and the rest another, between sleeps. */
static void assert_bursts_are_fair(int64_t burst) {
    uint64_t random = 2;
    pf2c_run_meter meter = {0};
    int64_t seen[2] = {0, 0};
    int64_t now = MS;
    int64_t cpu = 0;
    while (cpu < 20 * PF2C_SECOND) {
        pf2c_meter_gvl_taken(&meter, now);
        for (int64_t into = MS - now % MS; into < burst; into += MS) {
            seen[into >= burst / 4] +=
                pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){cpu + into, now + into}, MS, 0).cpu;
        }
        pf2c_meter_gvl_released(&meter, now + burst, MS);
        cpu += burst;
        now += burst + pf2c_random_below(&random, 3 * MS);
    }
    assert_near(seen[0], cpu / 4, 5);
    assert_near(seen[0] + seen[1], cpu, 1);
}

Test(meter, is_fair_to_every_part_of_a_burst) {
    assert_bursts_are_fair(100 * US);
    assert_bursts_are_fair(1500 * US);
    assert_bursts_are_fair(5 * MS);
}

Test(meter, invents_little_cpu_for_a_thread_that_sleeps_with_the_gvl) {
    pf2c_run_meter meter = {0};
    int64_t seen = 0;
    for (int64_t now = MS; now < 1000 * MS; now += 2 * MS) {
        pf2c_meter_gvl_taken(&meter, now);
        seen += pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){0, now + MS / 2}, MS, 0).cpu;
        pf2c_meter_gvl_released(&meter, now + MS, MS);
    }
    cr_assert_leq(seen, 10 * MS);
}

Test(meter, gives_no_cpu_to_the_place_where_a_thread_was_descheduled) {
    pf2c_run_meter meter = {0};
    pf2c_meter_gvl_taken(&meter, MS);
    pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){MS, 2 * MS}, MS, 0);
    pf2c_weight late = pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){1700 * US, 6500 * US}, MS, 3500 * US);
    cr_assert_eq(late.cpu, 0);
    cr_assert_eq(late.wall, 4500 * US);
    cr_assert_eq(pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){2200 * US, 7 * MS}, MS, 0).cpu, 1200 * US);
    /* A long system call makes a tick late too, but it ran. */
    cr_assert_eq(pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){5200 * US, 10 * MS}, MS, 2 * MS).cpu, 3 * MS);
}

Test(meter, measures_cpu_without_the_gvl_from_its_second_tick) {
    pf2c_run_meter meter = {0};
    cr_assert_eq(pf2c_meter_released_tick(&meter, &cadence, 4 * MS), cadence.kernel_tick);
    cr_assert_eq(pf2c_meter_released_tick(&meter, &cadence, 7 * MS), 3 * MS);
}

/* Bursts of 40 us between system calls that take 60 us, of which the CPU timer misses a third of the ticks. */
Test(meter, is_fair_to_short_system_calls_and_the_work_between_them) {
    uint64_t random = 4;
    pf2c_run_meter meter = {0};
    int64_t work = 0;
    int64_t calls = 0;
    for (int64_t now = MS; now < 10 * PF2C_SECOND; now += 100 * US) {
        pf2c_meter_gvl_taken(&meter, now);
        if (pf2c_random_below(&random, MS) < 40 * US)
            work += pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){now + 20 * US, now + 20 * US}, MS, 0).cpu;
        pf2c_meter_gvl_released(&meter, now + 40 * US, MS);
        if (pf2c_random_below(&random, 4 * MS) < 40 * US)
            calls += pf2c_meter_released_tick(&meter, &cadence, now + 70 * US);
    }
    assert_near(work, 4 * PF2C_SECOND, 2);
    assert_near(calls, 6 * PF2C_SECOND, 2);
}

Test(meter, does_not_make_up_for_ticks_that_fell_in_a_hook) {
    pf2c_run_meter meter = {0};
    for (int64_t now = MS; now < 100 * MS; now += 2 * MS) {
        pf2c_meter_gvl_taken(&meter, now);
        cr_assert_eq(pf2c_meter_dropped_tick(&meter, MS), MS);
        pf2c_meter_gvl_released(&meter, now + MS, MS);
    }
    pf2c_meter_gvl_taken(&meter, 200 * MS);
    cr_assert_eq(pf2c_meter_fine_tick(&meter, &cadence, (pf2c_weight){50 * MS, 200 * MS + US}, MS, 0).cpu, MS);
}

/* Each sample takes 30 us, which a thread that lives for 100 us must count too. */
Test(meter, keeps_the_total_of_very_short_threads_at_a_fine_interval) {
    uint64_t random = 5;
    pf2c_cadence own = {.period = MS, .kernel_tick = cadence.kernel_tick};
    int64_t seen = 0;
    int64_t truth = 0;
    for (size_t thread = 0; thread < 20000; thread++) {
        pf2c_run_meter meter = {0};
        pf2c_meter_inherit_bursts(&meter, &own);
        pf2c_meter_gvl_taken(&meter, MS);
        int64_t life = 100 * US;
        int64_t until_tick = pf2c_random_below(&random, MS);
        if (until_tick < life) {
            seen += pf2c_meter_fine_tick(&meter, &own, (pf2c_weight){until_tick, MS + until_tick}, MS, 0).cpu;
            life += 30 * US;
        }
        pf2c_meter_gvl_released(&meter, MS + life, MS);
        pf2c_meter_bequeath_bursts(&meter, &own);
        truth += life;
    }
    assert_near(seen, truth, 1);
}

Test(meter, keeps_long_waits_whole_and_the_sum_of_short_ones) {
    int64_t credit = 3 * MS;
    cr_assert_eq(pf2c_meter_wait(&credit, 9 * MS, 123 * MS), 123 * MS);
    int64_t seen = 0;
    for (size_t wait = 0; wait < 9000; wait++) seen += pf2c_meter_wait(&credit, 9 * MS, 100 * US);
    cr_assert_eq(seen, 900 * MS);
}

Test(meter, slows_down_for_costly_samples_and_recovers) {
    pf2c_throttle throttle = {0};
    int64_t period = pf2c_meter_throttle(&throttle, 100 * US, PF2C_SECOND);
    cr_assert_eq(period, 100 * US, "one slow sample is not a trend");
    for (size_t sample = 0; sample < 500; sample++) period = pf2c_meter_throttle(&throttle, 100 * US, 300 * US);
    cr_assert_eq(period, 1600 * US);
    for (size_t sample = 0; sample < 500; sample++) period = pf2c_meter_throttle(&throttle, 100 * US, 2 * US);
    cr_assert_eq(period, 100 * US);
}

Test(meter, samples_a_process_that_mostly_waits_more_densely) {
    cr_assert_eq(pf2c_meter_density(60 * MS, 100 * MS), 1);
    cr_assert_eq(pf2c_meter_density(40 * MS, 100 * MS), 2);
    cr_assert_eq(pf2c_meter_density(0, 100 * MS), 32);
    cr_assert_eq(pf2c_meter_dense_period(&(pf2c_throttle){0}, 8 * MS, 32), 2 * MS);
    cr_assert_eq(pf2c_meter_look_period(&(pf2c_throttle){0}, 8 * MS, 32), 250 * US);
    cr_assert_eq(pf2c_meter_dense_period(&(pf2c_throttle){.mean_cost = 5 * US}, MS, 4), 250 * US);
    cr_assert_eq(pf2c_meter_dense_period(&(pf2c_throttle){.mean_cost = 25 * US}, MS, 4), 500 * US);
    cr_assert_eq(pf2c_meter_dense_period(&(pf2c_throttle){.mean_cost = 5 * US}, 100 * US, 4), 100 * US);
}
