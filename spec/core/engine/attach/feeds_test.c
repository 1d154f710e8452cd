#include <criterion/criterion.h>
#include <pthread.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/metrics.h"
#include "engine/attach/feeds.h"
#include "engine/guest.h"
#include "engine/live/live_threads.h"
#include "engine/os/fault_guard.h"
#include "engine/sampler/gvl_hooks.h"
#include "support/fake_vm.h"

static const pf2c_settings WALL = {.interval_ms = 1, .records_wall = true};

/* What a client's thread is to do, while the caller keeps the GVL. */
typedef struct {
    pf2c_settings settings;
    pf2c_feed feed;
    pf2c_feed_source source;
    pf2c_feed_step step;
    pf2c_buffer chunks;
    pf2c_error error;
    bool is_read;
} client;

static pf2c_profile profile;

static void stand_by(void) {
    fake_boot();
    pf2c_gvl_hooks_install();
    pf2c_live_threads_add(pf2c_vm_current_thread(), 0, false);
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_guest_admit(&(pf2c_process_facts){pf2c_vm_main_thread(), 100000, "ruby app.rb", "fake", "/fake/"}, "");
    pf2c_unlock(PF2C_LOCK_ENGINE);
}

static void shut_down(void) {
    pf2c_profile_free(&profile);
    fake_shut_down();
}

TestSuite(feeds, .init = stand_by, .fini = shut_down, .timeout = 120);

static void *open_feed(void *argument) {
    client *asker = argument;
    asker->feed = pf2c_feeds_open(&asker->settings, (const char *[]){"by", "me"}, 1, &asker->source, &asker->error);
    return NULL;
}

static void *read_feed(void *argument) {
    client *asker = argument;
    asker->is_read = pf2c_feeds_read(asker->feed, asker->step, &asker->chunks, &asker->error);
    return NULL;
}

static void *tend(void *unused) {
    pf2c_feeds_tend();
    return NULL;
}

static void from_outside(void *(*act)(void *), client *asker) {
    pthread_t thread;
    cr_assert(pf2c_os_start_thread(&thread, act, asker));
    pthread_join(thread, NULL);
}

static void read_into_profile(client *asker, pf2c_feed_step step) {
    asker->step = step;
    from_outside(read_feed, asker);
    cr_assert(asker->is_read, "%s", asker->error.message);
    pf2c_profile_free(&profile);
    cr_assert(fake_load(&asker->chunks, &profile));
    pf2c_buffer_free(&asker->chunks);
}

/* With the GVL, and with no check for interrupts. */
static void spin_in(const char *method, int64_t milliseconds) {
    fake_call(fake_method(method), 1);
    int64_t end = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) + milliseconds * PF2C_MILLISECOND;
    while (pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) < end) continue;
    fake_return();
}

static bool has_time_in(const char *method) {
    return fake_weight(&profile, PF2C_METRIC_CPU, method) > 0;
}

static void check_stuck_holder(pf2c_settings settings) {
    client asker = {settings};
    from_outside(open_feed, &asker);
    cr_assert(asker.feed && !asker.source.is_shared && !pf2c_engine_is_running());
    spin_in("stuck", 60);
    read_into_profile(&asker, PF2C_FEED_ENDS);
    cr_assert(has_time_in("stuck"));
    cr_assert(!pf2c_is_sampling);
    cr_assert_null(strstr(fake_source.calls, "prepare"));
}

Test(feeds, record_a_holder_that_never_runs_a_hook) {
    check_stuck_holder(WALL);
    check_stuck_holder((pf2c_settings){.interval_ms = 5});
    check_stuck_holder((pf2c_settings){.interval_ms = 1, .is_portable = true});
}

Test(feeds, see_an_adopted_holder_release_the_gvl) {
    client asker = {WALL};
    from_outside(open_feed, &asker);
    fake_call(fake_method("nap"), 1);
    fake_sleep(30000);
    fake_return();
    read_into_profile(&asker, PF2C_FEED_ENDS);
    cr_assert_geq(fake_weight(&profile, PF2C_METRIC_WALL, "nap"), 25000);
}

Test(feeds, leave_the_sources_to_the_job) {
    client asker = {WALL};
    from_outside(open_feed, &asker);
    cr_assert_not(fake_allocate(0, NULL));
    fake_sleep(1);
    cr_assert(fake_check_interrupts());
    cr_assert(fake_allocate(0, NULL));
    read_into_profile(&asker, PF2C_FEED_ENDS);
    cr_assert_str_eq(fake_source.calls, "prepare refresh start");
    cr_assert_not(fake_allocate(0, NULL));
    fake_collect(FAKE_MAJOR);
    cr_assert(fake_check_interrupts());
    cr_assert_str_eq(fake_source.calls, "prepare refresh start stop");
}

Test(feeds, go_on_through_a_recording_of_the_program) {
    client asker = {WALL};
    pf2c_error error;
    from_outside(open_feed, &asker);
    spin_in("before", 40);
    cr_assert(fake_start(WALL, &error));
    spin_in("during", 40);
    cr_assert(fake_stop(&profile));
    cr_assert(has_time_in("during") && !has_time_in("before"));
    from_outside(tend, NULL);
    spin_in("after", 40);
    read_into_profile(&asker, PF2C_FEED_ENDS);
    cr_assert(has_time_in("before") && has_time_in("during") && has_time_in("after"));
}

Test(feeds, take_a_window_of_a_recording_that_is_on) {
    client asker = {{.interval_ms = 50}};
    pf2c_error error;
    cr_assert(fake_start(WALL, &error));
    spin_in("before", 40);
    from_outside(open_feed, &asker);
    cr_assert(asker.source.is_shared && asker.source.settings.records_wall);
    spin_in("first", 40);
    read_into_profile(&asker, PF2C_FEED_STARTS_AFRESH);
    cr_assert(has_time_in("first") && !has_time_in("before"));
    spin_in("second", 40);
    read_into_profile(&asker, PF2C_FEED_ENDS);
    cr_assert(has_time_in("second") && !has_time_in("first"));
    pf2c_profile_free(&profile);
    cr_assert(fake_stop(&profile));
    cr_assert(has_time_in("before") && has_time_in("first") && has_time_in("second"));
}

Test(feeds, are_refused_once_the_process_is_leaving) {
    client asker = {WALL};
    pf2c_lock(PF2C_LOCK_ENGINE);
    pf2c_guest_bar();
    pf2c_unlock(PF2C_LOCK_ENGINE);
    from_outside(open_feed, &asker);
    cr_assert_eq(asker.feed, 0);
    cr_assert_str_eq(asker.error.message, "the process is exiting");
}

static client in_collection = {{.interval_ms = 5}};

static void on_guarded_page(int number) {
}

/* As CRuby's does, it has a handler of its own meanwhile. */
static void attach_in_compaction(void) {
    struct sigaction found;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_guarded_page}, &found);
    from_outside(open_feed, &in_collection);
    sigaction(SIGSEGV, &found, NULL);
}

Test(feeds, have_the_fault_guard_after_a_start_in_a_compaction) {
    fake_while_moving = attach_in_compaction;
    fake_collect(FAKE_COMPACTING);
    read_into_profile(&in_collection, PF2C_FEED_GOES_ON);
    cr_assert(pf2c_fault_guard_is_first());
    read_into_profile(&in_collection, PF2C_FEED_ENDS);
    cr_assert_not(pf2c_fault_guard_is_first());
}

static atomic_int rounds_left;

static void *come_and_go(void *argument) {
    client *asker = argument;
    for (asker->step = PF2C_FEED_ENDS; rounds_left > 0; rounds_left--) {
        asker->settings = (pf2c_settings){rounds_left % 2 ? 0.2 : 5, .records_wall = rounds_left % 3};
        open_feed(asker);
        pf2c_clock_pause(rounds_left % 4 * PF2C_MILLISECOND);
        read_feed(asker);
        if (!asker->is_read) rounds_left = 0;
    }
    return NULL;
}

static void *live_briefly(void *thread) {
    fake_thread_begin((pf2c_object)thread);
    fake_call(fake_method("young"), 1);
    fake_sleep(200);
    fake_thread_end();
    return NULL;
}

static void run_a_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, live_briefly, (void *)fake_thread());
    fake_release_gvl();
    pthread_join(thread, NULL);
    fake_take_gvl();
}

Test(feeds, come_and_go_while_threads_start_collect_and_record) {
    client asker = {0};
    pthread_t outsider;
    pf2c_error error;
    rounds_left = 100;
    cr_assert(pf2c_os_start_thread(&outsider, come_and_go, &asker));
    for (uint64_t random = 16; rounds_left > 0;) {
        pf2c_object method = fake_method("work");
        fake_call(method, 1);
        fake_allocate(0, NULL);
        int64_t chance = pf2c_random_below(&random, 20);
        if (chance < 4) run_a_thread();
        if (chance == 4) fake_collect((fake_collection)pf2c_random_below(&random, FAKE_COLLECTION_KINDS - 1));
        if (chance == 5 && fake_start(WALL, &error)) {
            cr_assert(fake_stop(&profile));
            pf2c_profile_free(&profile);
        }
        fake_sleep(100);
        fake_check_interrupts();
        fake_source.calls[0] = '\0';
        fake_return();
        fake_drop(method);
    }
    pthread_join(outsider, NULL);
    cr_assert(asker.is_read, "%s", asker.error.message);
    cr_assert(fake_load(&asker.chunks, &profile));
    cr_assert_gt(fake_weight(&profile, PF2C_METRIC_WALL, "work"), 0);
    pf2c_buffer_free(&asker.chunks);
}
