#include "core/profile/idle.h"

#include <criterion/criterion.h>

#include "support/sketch.h"

enum { SECOND = 1000000 };

static pf2c_profile profile;

static void start(void) {
    sketch_init(&profile, "wall");
    sketch_wait(&profile, 0, "g/main:1;Kernel#sleep", SECOND);
}

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(idle, .init = start, .fini = finish);

static int64_t idle_time_of(const pf2c_selection *selection) {
    pf2c_idle idle;
    cr_assert(pf2c_idle_find(&idle, selection));
    pf2c_selection part = pf2c_idle_select(&idle, selection, true);
    int64_t sum = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&part, &cursor));) sum += sample->duration;
    pf2c_idle_free(&idle);
    return sum;
}

static int64_t idle_time(void) {
    pf2c_selection all = pf2c_select_all(&profile);
    return idle_time_of(&all);
}

static uint32_t wait_in(const char *stack) {
    uint32_t thread = sketch_thread(&profile, "");
    sketch_wait(&profile, thread, stack, SECOND);
    return thread;
}

static void add(uint32_t thread, const char *stack, pf2c_state state, int64_t duration, uint32_t labels) {
    sketch_add(&profile, (pf2c_sample){.thread = thread,
                                       .node = sketch_stack(&profile, stack),
                                       .state = state,
                                       .duration = duration,
                                       .labels = labels});
}

Test(idle, is_never_the_main_thread_the_application_or_a_unit) {
    wait_in("consume:3;g/take:1;Kernel#sleep");
    wait_in("g/serve:1;checkout:3;g/query:1;read");
    wait_in("g/serve:1;Pf2c.label;g/query:1;Kernel#sleep");
    wait_in("g/serve:1;Pf2c.mark;g/query:1;read");
    wait_in("[lost]");
    uint32_t poller = wait_in("g/poll:1;read");
    pf2c_profile_add_marker(
        &profile,
        (pf2c_marker){.start = SKETCH_START, .duration = SECOND, .thread = poller, .category = PF2C_CATEGORY_MARK});
    cr_assert_eq(idle_time(), 0);
}

Test(idle, is_the_main_thread_of_a_server_while_it_waits_in_a_library) {
    sketch_wait(&profile, 0, "<main>:2@/app/bin/serve;Kernel#load;g/run:1;Thread#join", SECOND);
    sketch_wait(&profile, 0, "<main>:2@/app/bin/serve;Kernel#load;g/run:1;boot:3;Kernel#sleep", SECOND);
    uint32_t worker = wait_in("g/serve:1;checkout:3;read");
    cr_assert_eq(idle_time(), 0);
    pf2c_profile_add_marker(
        &profile, (pf2c_marker){.start = SKETCH_START,
                                .duration = SECOND,
                                .thread = worker,
                                .category = PF2C_CATEGORY_MARK,
                                .labels = sketch_labels(&profile, (const char *const[]){"job", "Pay", NULL})});
    cr_assert_eq(idle_time(), 2 * SECOND);
}

Test(idle, is_no_less_so_for_having_waited_for_a_core) {
    uint32_t poller = wait_in("g/poll:1;read");
    add(poller, "g/poll:1;read;[cpu wait]", PF2C_STATE_RUNNING_WITHOUT_GVL, SECOND / 10, 0);
    cr_assert_eq(idle_time(), SECOND + SECOND / 10);
}

Test(idle, is_all_of_a_single_librarys_thread_that_hardly_ran) {
    uint32_t reaper = wait_in("g/reap:1;Kernel#sleep");
    add(reaper, "g/reap:1;Kernel#sleep;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 2 * (int64_t)SECOND, 0);
    add(reaper, "g/reap:2", PF2C_STATE_RUNNING, 1000, 0);
    cr_assert_eq(idle_time(), (3 * SECOND) + 1000);
}

Test(idle, is_only_the_parked_time_of_a_library_that_works) {
    uint32_t worker = wait_in("g/work:1;IO.select");
    add(worker, "g/work:2;read", PF2C_STATE_BLOCKED, SECOND, 0);
    add(worker, "g/work:3", PF2C_STATE_RUNNING, SECOND / 10, 0);
    cr_assert_eq(idle_time(), SECOND);
}

Test(idle, is_not_a_wait_for_the_request_whose_labels_were_inherited) {
    wait_in("g/watch:1;read");
    uint32_t route = sketch_labels(&profile, (const char *[]){"route", "/cart", NULL});
    add(sketch_thread(&profile, ""), "g/fetch:1;read", PF2C_STATE_BLOCKED, 5, route);
    cr_assert_eq(idle_time(), SECOND);
}

Test(idle, takes_in_a_librarys_fibers_on_any_thread) {
    sketch_wait(&profile, 0, "g/accept:1;read;[fiber wait]", SECOND);
    sketch_wait(&profile, 0, "g/accept:1;checkout:3;Kernel#sleep;[fiber wait]", 5);
    cr_assert_eq(idle_time(), SECOND);
}

Test(idle, is_nothing_where_it_was_asked_for_or_is_all_there_is) {
    wait_in("g/reap:1;Kernel#sleep");
    pf2c_selection selection = pf2c_select_all(&profile);
    selection.keeps_idle = true;
    cr_assert_eq(idle_time_of(&selection), 0);

    selection.keeps_idle = false;
    selection.window.from = SKETCH_START + SECOND;
    cr_assert_eq(idle_time_of(&selection), 0);
}
