/* The whole engine on the fake VM, with each back end: threads come and go, pass the GVL, collect and run the job,
 * while recordings start, flush, take snapshots and stop around them. Every object that the engine accepts must be in
 * the profile, under a stack or as lost. Then a client comes and goes as well. */
#include <stdio.h>

#include "core/base/random.h"
#include "engine/attach/feeds.h"
#include "engine/cruby/vm.h"
#include "engine/guest.h"
#include "engine/live/live_threads.h"
#include "engine/sampler/gvl_hooks.h"
#include "support/fake_vm.h"

enum { WORKERS = 3, RECORDINGS = 12, ROUNDS = 60, STEPS = 40, VISITS = 60 };

static atomic_bool is_over;
static _Atomic int64_t accepted;

static void step(uint64_t *random) {
    pf2c_object method = (pf2c_random_below(random, 20) ? fake_method : fake_locked_method)("work");
    pf2c_object labels = fake_labels("kind", "work");
    fake_call(method, 1);
    pf2c_gvl_hooks_set_labels(pf2c_vm_current_thread(), labels);
    accepted += fake_allocate(0, NULL);
    for (int64_t until = pf2c_clock_now() + 30 * PF2C_MICROSECOND; pf2c_clock_now() < until;) continue;
    int64_t chance = pf2c_random_below(random, 20);
    if (chance == 0) fake_collect((fake_collection)pf2c_random_below(random, FAKE_COLLECTION_KINDS));
    if (chance < 5) fake_sleep(50 * chance);
    fake_check_interrupts();
    pf2c_gvl_hooks_set_labels(pf2c_vm_current_thread(), 0);
    fake_return();
    fake_drop(method);
    fake_drop(labels);
}

/* Each ends by making the Ruby thread of the next. */
static void *work(void *thread) {
    uint64_t random = (uintptr_t)thread;
    fake_thread_begin((pf2c_object)thread);
    for (int count = 0; count < STEPS; count++) step(&random);
    pf2c_object next = is_over ? 0 : fake_thread();
    fake_thread_end();
    return (void *)next;
}

static void *run_workers(void *thread) {
    for (pthread_t native; thread && pthread_create(&native, NULL, work, thread) == 0;) pthread_join(native, &thread);
    return NULL;
}

/* Like a C library's own thread, it calls in at any time, also while a recording is being freed. */
static void *allocate_outside_ruby(void *unused) {
    while (!is_over) {
        pf2c_native_stack no_frames = {0};
        fake_allocate(0, &no_frames);
        nanosleep(&(struct timespec){.tv_nsec = 100 * PF2C_MICROSECOND}, NULL);
    }
    return NULL;
}

/* ThreadSanitizer now and then leaves every signal blocked after a handler, and the engine takes none that is. */
static void unblock_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

static bool record(int number, uint64_t *random) {
    pf2c_error error;
    pf2c_profile profile;
    pf2c_vm.yjit_is_on = number & 4;
    accepted = 0;
    pf2c_settings settings = {.interval_ms = number & 1 ? 0.5 : 5, .records_wall = number & 2, .flush_s = 0.03};
    settings.is_portable = number >= 8;
    unblock_signals();
    bool is_right = fake_start(settings, &error);
    for (int round = 0; is_right && round < ROUNDS; round++) {
        step(random);
        fake_sleep(2000);
        if (round % 10 == 3) pf2c_engine_open_window();
        if (round % 20 != 7) continue;
        is_right = fake_snapshot(&profile);
        pf2c_profile_free(&profile);
    }
    if (!is_right || !fake_stop(&profile)) return false;
    int64_t named = fake_weight(&profile, PF2C_METRIC_OBJECTS, ":1");
    int64_t lost = fake_weight(&profile, PF2C_METRIC_OBJECTS, "[lost]");
    int64_t cpu = fake_weight(&profile, PF2C_METRIC_CPU, ":1");
    printf("engine: %lld objects accepted, %lld under a stack, %lld lost; %lld us sampled\n", (long long)accepted,
           (long long)named, (long long)lost, (long long)cpu);
    pf2c_profile_free(&profile);
    return (cpu > 0 || settings.interval_ms > 1) && named > 0 && named <= accepted && named + lost >= accepted;
}

static atomic_int visits_left = VISITS;

/* Gives NULL if a feed failed. */
static void *visit(void *success) {
    for (int left = 0; (left = visits_left) > 0; visits_left--) {
        pf2c_settings settings = {left % 2 ? 0.5 : 5, .records_wall = left % 3, .is_portable = left % 5 == 0};
        pf2c_buffer chunks = {0};
        pf2c_error error;
        pf2c_feed feed = pf2c_feeds_open(&settings, NULL, 0, &(pf2c_feed_source){0}, &error);
        for (int reads = 0; feed && reads < 3; reads++) {
            pf2c_clock_pause(left % 4 * PF2C_MILLISECOND);
            pf2c_feeds_tend();
            if (!pf2c_feeds_read(feed, reads < 2 ? PF2C_FEED_GOES_ON : PF2C_FEED_ENDS, &chunks, &error)) feed = 0;
        }
        pf2c_buffer_free(&chunks);
        if (!feed) printf("engine: a client failed: %s\n", error.message);
        if (!feed) success = NULL;
    }
    return success;
}

static bool serve_client(uint64_t *random) {
    pf2c_lock(PF2C_LOCK_ENGINE);
    unblock_signals();
    pf2c_guest_admit(&(pf2c_process_facts){pf2c_vm_main_thread(), 100000, "ruby app.rb", "fake", "/fake/"}, "");
    pf2c_unlock(PF2C_LOCK_ENGINE);
    pthread_t client;
    void *result = NULL;
    if (!pf2c_os_start_thread(&client, visit, random)) return false;
    for (int round = 0; visits_left > 0; round++) {
        step(random);
        fake_sleep(500);
        pf2c_profile profile;
        unblock_signals();
        if (round % 50 == 49 && fake_start((pf2c_settings){1}, &(pf2c_error){0}) && fake_stop(&profile))
            pf2c_profile_free(&profile);
    }
    pthread_join(client, &result);
    return result != NULL;
}

int main(void) {
    pthread_t threads[WORKERS + 1];
    uint64_t random = 1;
    fake_boot();
    pf2c_gvl_hooks_install();
    for (int at = 0; at <= WORKERS; at++) {
        void *(*run)(void *) = at < WORKERS ? run_workers : allocate_outside_ruby;
        if (pthread_create(&threads[at], NULL, run, at < WORKERS ? (void *)fake_thread() : NULL) != 0) return 1;
    }
    bool is_right = true;
    for (int number = 0; number < RECORDINGS; number++) is_right &= record(number, &random);
    pf2c_live_threads_add(pf2c_vm_current_thread(), 0, false);
    is_right &= serve_client(&random);
    is_over = true;
    fake_release_gvl();
    for (int at = 0; at <= WORKERS; at++) pthread_join(threads[at], NULL);
    return !is_right;
}
