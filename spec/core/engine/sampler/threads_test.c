#include "core/base/random.h"
#include "engine/cruby/vm.h"
#include "engine/sampler/gvl_hooks.h"
#include "support/fake_recording.h"

TestSuite(threads, .init = fake_boot, .fini = end_recording_test);

/* The registry never looks inside a thread, and the collector passes over odd numbers. */
static pf2c_object made_up(int64_t number) {
    return (pf2c_object)number * 2 + 3;
}

static uint32_t slots(void) {
    uint32_t count = 0;
    while (pf2c_threads_at(count)) count++;
    return count;
}

Test(threads, finds_exactly_those_that_were_added_and_have_not_ended) {
    enum { THREADS = 4000 };
    static pf2c_ruby_thread *added[THREADS];
    uint64_t random = 5;
    uint32_t last_serial = 1;
    start_recording((pf2c_settings){0});
    for (int step = 0; step < 10 * THREADS; step++) {
        int64_t at = pf2c_random_below(&random, THREADS);
        cr_assert_eq(pf2c_threads_find(made_up(at)), added[at]);
        if (added[at]) {
            cr_assert_null(pf2c_threads_add(made_up(at), false));
            pf2c_threads_end(made_up(at), pf2c_clock_now());
            added[at] = NULL;
        } else {
            added[at] = pf2c_threads_add(made_up(at), false);
            cr_assert_gt(added[at]->serial, last_serial);
            last_serial = added[at]->serial;
        }
    }
    stop_recording();
    for (int at = 0; at < THREADS; at++) cr_assert_null(pf2c_threads_find(made_up(at)));
    cr_assert_null(pf2c_threads_add(made_up(0), true));
}

Test(threads, takes_only_the_listed_if_asked) {
    start_recording((pf2c_settings){.only_listed = true});
    cr_assert_null(pf2c_threads_add(made_up(1), false));
    cr_assert_not_null(pf2c_threads_add(made_up(1), true));
    cr_assert_eq(pf2c_threads_find(pf2c_vm_current_thread())->serial, 1);
    stop_recording();
}

static void *work_briefly(void *thread) {
    fake_thread_begin((pf2c_object)thread);
    pf2c_threads_rename((pf2c_object)thread, "worker", 6);
    allocate_in(fake_method("work"));
    fake_thread_end();
    return NULL;
}

static void run_thread(void) {
    pthread_t native;
    cr_assert_eq(pthread_create(&native, NULL, work_briefly, (void *)fake_thread()), 0);
    fake_release_gvl();
    pthread_join(native, NULL);
    fake_take_gvl();
}

Test(threads, reuses_a_slot_only_once_its_records_are_drained) {
    fake_source.holds_background = true;
    start_recording((pf2c_settings){0});
    uint32_t before = slots();
    for (int round = 0; round < 5; round++) {
        for (int count = 0; count < 3; count++) run_thread();
        cr_assert_eq(slots(), before + 3);
        pf2c_profile_free(&profile);
        cr_assert(fake_snapshot(&profile));
    }
    stop_recording();

    int workers = 0;
    for (uint32_t id = 0; id < profile.threads.count; id++) {
        const pf2c_thread *thread = pf2c_profile_thread(&profile, id);
        workers += strcmp(pf2c_profile_text(&profile, thread->name), "worker") == 0 && thread->end >= thread->start;
    }
    cr_assert_eq(workers, 15);
    cr_assert_eq(objects_under("work"), 15);
}

static void *allocate_outside_ruby(void *unused) {
    return fake_allocate(0, NULL) ? &profile : NULL;
}

Test(threads, has_one_thread_for_all_that_run_no_ruby) {
    start_recording((pf2c_settings){0});
    for (int count = 0; count < 3; count++) {
        pthread_t native;
        void *is_recorded = NULL;
        cr_assert_eq(pthread_create(&native, NULL, allocate_outside_ruby, NULL), 0);
        pthread_join(native, &is_recorded);
        cr_assert(is_recorded);
    }
    stop_recording();
    cr_assert_eq(objects_under("[native thread]"), 3);
}

Test(threads, records_a_wait_under_the_stack_that_waited) {
    start_recording((pf2c_settings){.interval_ms = 5, .records_wall = true});
    fake_call(fake_method("wait"), 3);
    int64_t before = pf2c_clock_now();
    fake_sleep(50000);
    int64_t waited = pf2c_clock_microseconds(pf2c_clock_now() - before);
    fake_return();
    stop_recording();
    int64_t recorded = fake_weight(&profile, PF2C_METRIC_WALL, "wait:3");
    cr_assert(recorded >= 50000 && recorded <= waited + 20000, "%lld of %lld", (long long)recorded, (long long)waited);
}
