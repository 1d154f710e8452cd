#include "core/timeline/holders.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/names.h"
#include "core/store/reader.h"
#include "core/timeline/delays.h"
#include "reader/formats.h"
#include "support/sketch.h"

enum { MS = 1000, LOCK = 4, OTHER_LOCK = 12, POOL = 5 };

static pf2c_profile profile;
static uint32_t threads[5];

static void start(void) {
    sketch_init(&profile, "wall");
    for (size_t at = 1; at < PF2C_COUNT_OF(threads); at++) threads[at] = sketch_thread(&profile, "");
    pf2c_profile_process(&profile, 0)->end = SKETCH_START + 60000 * MS;
}

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(holders, .init = start, .fini = finish);

static pf2c_sample sample_of(uint32_t thread, const char *stack, double from_ms, double to_ms, pf2c_state state) {
    int64_t from = (int64_t)(from_ms * MS), duration = (int64_t)(to_ms * MS) - from;
    pf2c_sample sample = {SKETCH_START + from, duration, thread, *stack ? sketch_stack(&profile, stack) : 0};
    sample.state = state;
    pf2c_sample_set_weight(&sample, SKETCH_WALL, duration);
    return sample;
}

static void add(uint32_t thread, const char *stack, double from_ms, double to_ms, pf2c_state state) {
    pf2c_sample sample = sample_of(thread, stack, from_ms, to_ms, state);
    pf2c_profile_add_sample(&profile, &sample);
}

static void run(uint32_t thread, const char *stack, double from_ms, double to_ms) {
    add(thread, stack, from_ms, to_ms, PF2C_STATE_RUNNING);
}

static void wait_for_gvl(uint32_t thread, double from_ms, double to_ms) {
    add(thread, "ping:1", from_ms, to_ms, PF2C_STATE_WAITING_FOR_GVL);
}

static void wait_for(uint32_t lock, uint32_t thread, double from_ms, double to_ms) {
    pf2c_sample sample = sample_of(thread, "read:1;Thread::Mutex#synchronize", from_ms, to_ms, PF2C_STATE_BLOCKED);
    sample.lock = lock;
    pf2c_profile_add_sample(&profile, &sample);
}

static void hold(uint32_t lock, uint32_t thread, const char *stack, double from_ms, double to_ms) {
    pf2c_sample sample = sample_of(thread, stack, from_ms, to_ms, PF2C_STATE_RUNNING);
    sample.metrics = 0;
    sample.lock = lock;
    pf2c_profile_add_sample(&profile, &sample);
}

static void add_delays(pf2c_profile *into) {
    pf2c_selection all = pf2c_select_all(into);
    pf2c_samples found = {0};
    pf2c_error error;
    cr_assert(pf2c_delays_find(&all, &found, &error) && pf2c_delays_add(into, &found, &error));
    cr_assert(!pf2c_delays_are_due(into));
    pf2c_samples_free(&found);
}

/* Milliseconds under the method, or in all. */
static double delay_in(pf2c_profile *from, const char *metric, const char *method) {
    if (pf2c_delays_are_due(from)) add_delays(from);
    int64_t sum = 0;
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&from->samples, &cursor);) {
        uint32_t node = cursor.sample.node;
        while (method && node && !pf2c_names_is_among(from, node, (const char *[]){method, NULL}))
            node = pf2c_profile_node(from, node)->parent;
        if (node) sum += pf2c_sample_weight(&cursor.sample, pf2c_profile_find_metric(from, metric));
    }
    return (double)sum / MS;
}

#define assert_near(found, wanted, within)                                                                             \
    cr_assert_float_eq(found, wanted, within, "%f, not %f", found, (double)(wanted))
#define assert_gvl(method, ms) assert_near(delay_in(&profile, "gvl-delay", method), ms, 1.5)
#define assert_lock(method, ms) assert_near(delay_in(&profile, "lock-delay", method), ms, 1.5)

Test(holders, charges_each_holder_of_the_gvl_with_all_who_waited_meanwhile) {
    wait_for_gvl(threads[1], 0, 300);
    wait_for_gvl(threads[2], 100, 300);
    run(0, "alone:1", 400, 500);
    run(0, "second:1", 100, 200);
    run(0, "first:1", 0, 100);
    run(0, "third:1;[gc mark]", 200, 300);
    add(threads[3], "deflate:1", 0, 300, PF2C_STATE_RUNNING_WITHOUT_GVL);
    assert_gvl("first", 100);
    assert_gvl("second", 200);
    assert_gvl("[gc mark]", 200);
    assert_gvl(NULL, 500);
    assert_lock(NULL, 0);
}

Test(holders, keeps_processes_and_ractors_apart) {
    uint32_t process = pf2c_profile_intern_process(&profile, &(pf2c_process){.key = 99, .interval = SKETCH_INTERVAL});
    run(pf2c_profile_intern_thread(&profile, &(pf2c_thread){process, 1}), "child:1", 0, 100);
    pf2c_profile_thread(&profile, threads[2])->ractor = 7;
    run(threads[2], "ractor:1", 0, 100);
    run(0, "hog:1", 0, 100);
    wait_for_gvl(threads[1], 0, 100);
    assert_gvl("hog", 100);
}

Test(holders, does_not_blame_the_waiter_for_a_holder_that_was_not_recorded) {
    for (int at = 0; at < 10; at++) {
        wait_for_gvl(0, at * 100, at * 100 + 99);
        run(0, "ping:1", at * 100 + 99, at * 100 + 100);
    }
    cr_assert_gt(delay_in(&profile, "gvl-delay", PF2C_FRAME_UNKNOWN_HOLDER), 950);
    assert_gvl(NULL, 990);
}

Test(holders, shares_out_sampled_waits_among_sampled_bursts_that_they_never_meet) {
    uint64_t random = 1;
    for (int at = 0; at < 4000; at++) {
        run(0, pf2c_random_below(&random, 4) ? "long:1" : "short:1", at * 8, at * 8 + 1);
        if (at % 2) wait_for_gvl(threads[1], at * 8 + 4, at * 8 + 5);
    }
    assert_near(delay_in(&profile, "gvl-delay", "long"), 1500, 60);
    assert_near(delay_in(&profile, "gvl-delay", "short"), 500, 60);
    assert_gvl(NULL, 2000);
}

Test(holders, charges_each_holder_in_a_convoy_and_shows_what_it_did) {
    wait_for(LOCK, threads[1], 0, 100);
    wait_for(LOCK, threads[2], 0, 300);
    hold(LOCK, 0, "first:1;Thread::Mutex#synchronize", 0, 100);
    add(0, "first:1;Thread::Mutex#synchronize;upload:2", 0, 75, PF2C_STATE_BLOCKED);
    run(0, "first:1;Thread::Mutex#synchronize;parse:3", 75, 100);
    run(0, "later:1", 95, 110);
    hold(LOCK, threads[1], "second:1;Thread::Mutex#unlock", 100, 300);
    add(threads[1], "second:1;query:4", 100, 300, PF2C_STATE_BLOCKED);
    run(threads[1], "later:1", 280, 310);
    hold(OTHER_LOCK, threads[3], "unrelated:1;Thread::Mutex#synchronize", 0, 300);
    assert_lock("upload", 150);
    assert_lock("parse", 50);
    assert_lock("query", 200);
    assert_lock(NULL, 400);
}

Test(holders, charges_the_releaser_until_its_waiter_has_the_gvl) {
    wait_for(LOCK, threads[1], 0, 20);
    pf2c_sample woken = sample_of(threads[1], "read:1", 20, 50, PF2C_STATE_WAITING_FOR_GVL);
    woken.lock = LOCK;
    pf2c_profile_add_sample(&profile, &woken);
    hold(LOCK, 0, "write:1;Thread::Mutex#synchronize", 0, 20);
    run(threads[2], "hog:1", 0, 50);
    assert_lock("write", 50);
    assert_gvl("hog", 30);
}

Test(holders, shares_a_wait_for_a_pool_among_the_leases_of_its_time) {
    wait_for(POOL, threads[2], 20, 40);
    hold(POOL, 0, "", 0, 60);
    run(0, "before:1", 0, 20);
    add(0, "upload:1", 20, 40, PF2C_STATE_BLOCKED);
    run(0, "after:1", 40, 60);
    hold(POOL, threads[1], "job:1;g/checkin:1", 0, 40);
    assert_lock("upload", 10);
    assert_lock("job", 10);
    assert_lock(NULL, 20);
}

Test(holders, lets_the_brief_leases_that_were_sampled_stand_for_the_rest) {
    wait_for(POOL, threads[1], 0, 40);
    for (int at = 0; at < 20; at++) {
        hold(POOL, 0, "g/checkin:1", at, at + 0.9);
        if (at % 5 == 2) run(0, "show:1", at - 0.5, at + 0.5);
    }
    hold(POOL, 0, "g/checkin:1", 20, 40);
    add(0, "upload:1", 20, 40, PF2C_STATE_BLOCKED);
    assert_lock("show", 20);
    assert_lock("upload", 20);
}

Test(holders, knows_a_wait_that_has_no_number_by_its_stack) {
    wait_for(0, threads[1], 0, 100);
    add(threads[2], "a:1;g/ConnectionPool::TimedStack#pop:1;Thread::ConditionVariable#wait;Thread::Mutex#sleep", 0, 10,
        PF2C_STATE_BLOCKED);
    add(threads[3], "a:1;Thread::Mutex#synchronize;a:2;Thread::ConditionVariable#wait;Thread::Mutex#sleep", 0, 500,
        PF2C_STATE_BLOCKED);
    add(threads[4], "a:1;Thread::Queue#pop", 0, 500, PF2C_STATE_BLOCKED);
    assert_lock(PF2C_FRAME_UNKNOWN_HOLDER, 110);
    assert_lock(NULL, 110);
}

static void sum_by_group(void *sums, const pf2c_holder *holder) {
    ((int64_t(*)[2])sums)[holder->group][holder->thread != 0] += holder->waited;
}

Test(holders, follows_only_the_waits_that_it_is_given_and_keeps_their_groups) {
    run(0, "first:1", 0, 512);
    run(threads[1], "second:1", 512, 1024);
    wait_for_gvl(threads[4], 0, 1024);
    pf2c_sample waits[] = {sample_of(threads[2], "a:1", 0, 100, PF2C_STATE_WAITING_FOR_GVL),
                           sample_of(threads[3], "a:1", 412, 812, PF2C_STATE_WAITING_FOR_GVL)};
    pf2c_selection all = pf2c_select_all(&profile);
    pf2c_holders *holders = pf2c_holders_new(&all);
    for (uint32_t at = 0; at < 2; at++) pf2c_holders_add_wait(holders, &waits[at], PF2C_WAIT_GVL, at);
    int64_t sums[2][2] = {0};
    cr_assert(pf2c_holders_follow(holders, sum_by_group, sums));
    pf2c_holders_free(holders);
    cr_assert(llabs(sums[0][0] - 100 * MS) < MS && sums[0][1] == 0);
    cr_assert(llabs(sums[1][0] - 100 * MS) < MS && llabs(sums[1][1] - 300 * MS) < MS);
}

Test(holders, keeps_the_total_in_bounded_memory_however_long_the_waits) {
    for (int at = 0; at < 70000; at++) {
        wait_for_gvl(threads[1], at * 40.0, at * 40.0 + 10);
        run(0, "hog:1", at * 40.0, at * 40.0 + 10);
    }
    assert_near(delay_in(&profile, "gvl-delay", "hog"), 700000, 5);
    size_t before = pf2c_memory_in_use();
    wait_for(LOCK, threads[1], 0, 4e12);
    cr_assert(fabs(delay_in(&profile, "lock-delay", NULL) / 4e12 - 1) < 1e-6);
    cr_assert_lt(pf2c_memory_in_use() - before, 64 << 20);
    assert_near(delay_in(&profile, "gvl-delay", NULL), 700000, 5);
}

static void copy_through_file(const pf2c_selection *selection, pf2c_profile *copy) {
    pf2c_buffer file = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&file);
    pf2c_error error;
    cr_assert(pf2c_formats_write(pf2c_formats_find("msgpack"), selection, &(pf2c_export_options){0}, &sink, &error));
    cr_assert(pf2c_sink_close(&sink) && pf2c_profile_init(copy));
    pf2c_reader *reader = pf2c_reader_new(copy);
    pf2c_reader_input *input = pf2c_reader_open(reader, "copy");
    cr_assert(pf2c_reader_feed(input, file.bytes, file.size, &error) && pf2c_reader_finish(input, &error));
    pf2c_reader_free(reader);
    pf2c_buffer_free(&file);
}

Test(holders, a_file_keeps_its_holds_or_its_delays_and_is_not_charged_twice) {
    wait_for(LOCK, threads[1], 0, 100);
    hold(LOCK, 0, "write:1;Thread::Mutex#synchronize", 0, 100);
    for (int is_charged = 0; is_charged < 2; is_charged++) {
        if (is_charged) add_delays(&profile);
        pf2c_selection all = pf2c_select_all(&profile);
        pf2c_profile copy;
        copy_through_file(&all, &copy);
        add_delays(&copy);
        assert_near(delay_in(&copy, "lock-delay", "write"), 100, 0.01);
        assert_near(delay_in(&copy, "lock-delay", NULL), 100, 0.01);
        pf2c_profile_free(&copy);
    }
}
