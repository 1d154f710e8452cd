/* `pf2c why` on profiles whose truth is known. Times are microseconds, and a sample is taken each millisecond. */
#include "reader/why/why.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/terminal.h"
#include "core/profile/stat_names.h"
#include "support/random_profile.h"
#include "support/sketch.h"

#define DATA(...) sketch_labels(&profile, (const char *const[]){__VA_ARGS__, NULL})

enum { MS = 1000 };

static pf2c_profile profile;
static pf2c_selection selection;
static pf2c_why_answer answer;

/* Where the next event goes. */
static struct {
    int64_t now;
    int64_t until_tick;
    uint32_t thread;
    uint32_t fiber;
    uint32_t labels;
} at;

static void start_in(const char *mode) {
    sketch_init(&profile, mode);
    at.now = SKETCH_START;
    at.until_tick = SKETCH_INTERVAL;
}

static void start(void) {
    start_in("wall");
}

static void finish(void) {
    pf2c_why_free(&answer);
    pf2c_select_free(&selection);
    pf2c_profile_free(&profile);
    answer = (pf2c_why_answer){0};
}

static void start_over(void) {
    finish();
    selection = (pf2c_selection){0};
    start();
}

TestSuite(why, .init = start, .fini = finish);

static void add_sample(const char *stack, pf2c_state state, int64_t weight) {
    pf2c_sample sample = {at.now - weight, weight,         at.thread,        sketch_stack(&profile, stack),
                          at.labels,       .state = state, .fiber = at.fiber};
    if (state == PF2C_STATE_RUNNING) pf2c_sample_set_weight(&sample, SKETCH_CPU, weight);
    if (profile.metrics.count > SKETCH_WALL) pf2c_sample_set_weight(&sample, SKETCH_WALL, weight);
    if (sample.metrics) pf2c_profile_add_sample(&profile, &sample);
    pf2c_process *process = pf2c_profile_process(&profile, 0);
    if (at.now > process->end) process->end = at.now;
}

/* As the timer does: a sample whenever an interval of running is full, wherever that falls. */
static void run(const char *stack, int64_t time) {
    for (; time >= at.until_tick; at.until_tick = SKETCH_INTERVAL) {
        time -= at.until_tick;
        at.now += at.until_tick;
        add_sample(stack, PF2C_STATE_RUNNING, SKETCH_INTERVAL);
    }
    at.until_tick -= time;
    at.now += time;
}

static void wait_in(const char *stack, pf2c_state state, int64_t time) {
    at.now += time;
    add_sample(stack, state, time);
}

static void block(const char *stack, int64_t time) {
    wait_in(stack, PF2C_STATE_BLOCKED, time);
}

static void mark_as(pf2c_category category, const char *name, int64_t since, uint32_t data) {
    pf2c_marker marker = {since,    at.now - since, at.thread, pf2c_profile_intern_text(&profile, name),
                          category, data,           at.labels, .fiber = at.fiber};
    pf2c_profile_add_marker(&profile, marker);
}

static void mark(const char *name, int64_t since, uint32_t data) {
    mark_as(PF2C_CATEGORY_MARK, name, since, data);
}

/* 200 requests of 5 ms, of which one in twenty also does `extra`. */
static void serve(void (*extra)(void)) {
    for (int request = 0; request < 200; request++) {
        int64_t since = at.now;
        run("show:3", 5 * MS);
        if (request % 20 == 7) extra();
        mark("GET /cart", since, 0);
    }
}

static const pf2c_explanation *ask(void) {
    if (!selection.profile) selection = pf2c_select_all(&profile);
    cr_assert(pf2c_why_build(&answer, &selection, 0));
    for (size_t id = 0; id < answer.explanations.count; id++) {
        const pf2c_explanation *own = &answer.explanations.items[id];
        int64_t sum = own->rest;
        for (size_t cause = 0; cause < own->causes.count; cause++) sum += own->causes.items[cause].time;
        cr_assert_eq(sum, own->time);
    }
    return answer.explanations.items;
}

static const char *shown_in(uint32_t width) {
    if (!selection.profile) selection = pf2c_select_all(&profile);
    return sketch_export(&selection, "why", (pf2c_export_options){.working_directory = "/app", .width = width});
}

static const char *shown(void) {
    return sketch_squeeze(shown_in(0));
}

static void assert_cause(const pf2c_explanation *explanation, size_t position, pf2c_cause_kind kind, int64_t time,
                         uint32_t line) {
    cr_assert_gt(explanation->causes.count, position, "%s", shown());
    const pf2c_why_cause *cause = &explanation->causes.items[position];
    cr_assert_eq(cause->kind, kind, "%s", shown());
    cr_assert_leq(llabs(cause->time - time), time / 100, "%s", shown());
    cr_assert_eq(pf2c_profile_node(&profile, cause->site)->line, line, "%s", shown());
}

static void assert_only_cause(pf2c_cause_kind kind, int64_t time, uint32_t line) {
    const pf2c_explanation *tail = ask();
    cr_assert_eq(tail->kind, PF2C_EXPLAINS_TAIL);
    cr_assert_eq(tail->count, 10);
    cr_assert_eq(tail->time, time);
    cr_assert_eq(tail->causes.count, 1, "%s", shown());
    assert_cause(tail, 0, kind, time, line);
}

static void sort_slowly(void) {
    run("show:4;sort:9;g/compare:2", 40 * MS);
}

Test(why, names_the_applications_line_for_the_code_that_it_calls) {
    serve(sort_slowly);
    assert_only_cause(PF2C_CAUSE_CODE, 40 * MS, 9);
    assert_includes(shown(), "Count p50 p95 p99 Unit\n200 5.0 ms 5.0 ms 45 ms GET /cart\n");
    assert_includes(shown(),
                    "The 10 slowest of GET /cart take 40 ms more than a typical one:\n40 ms running sort app.rb:9\n");
}

static void fetch_rates(void) {
    block("show:4;fetch_rates:12;g/get:1;IO#wait_readable;c/poll", 80 * MS);
}

Test(why, names_a_wait_with_no_marker_by_its_method) {
    serve(fetch_rates);
    assert_only_cause(PF2C_CAUSE_WAIT, 80 * MS, 12);
    assert_includes(shown(), "80 ms in fetch_rates, waiting on IO#wait_readable app.rb:12\n");
}

static void mark_call(const char *stack, int64_t since) {
    pf2c_marker marker = {since,
                          at.now - since,
                          at.thread,
                          pf2c_profile_intern_text(&profile, "http rates.internal"),
                          PF2C_CATEGORY_MARK,
                          DATA("method", "GET")};
    marker.node = sketch_stack(&profile, stack);
    pf2c_profile_add_marker(&profile, marker);
}

static void call_outside(void) {
    int64_t since = at.now;
    run("show:4;fetch_rates:12;g/parse:1", 10 * MS);
    fetch_rates();
    mark("http rates.internal", since, DATA("method", "GET"));
}

Test(why, names_the_host_of_an_outside_call) {
    serve(call_outside);
    assert_only_cause(PF2C_CAUSE_HTTP, 90 * MS, 12);
    assert_includes(shown(), "90 ms in fetch_rates, waiting on rates.internal app.rb:12\n");
}

static void query_among_waits(void) {
    int64_t query = at.now;
    block("show:5;g/checkout:1;sleep", 50 * MS);
    mark("pool checkout", query, DATA("pool", "primary"));
    block("show:5;g/query:1;exec", 30 * MS);
    wait_in("show:5;g/query:1;exec;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 20 * MS);
    int64_t pause = at.now;
    run("show:5;g/query:2;[gc mark]", 10 * MS);
    mark_as(PF2C_CATEGORY_GC, "minor GC", pause, 0);
    mark("sql Order Load", query, DATA("sql", "SELECT 1"));
    mark("render show.erb", query, DATA("template", "show.erb"));
}

static void lose_the_core_in_a_pause(void) {
    int64_t pause = at.now;
    at.now += 40 * MS;
    mark_as(PF2C_CATEGORY_GC, "GC sweep", pause, 0);
    run("show:4", 20 * MS);
    add_sample("show:4;[cpu wait]", PF2C_STATE_BLOCKED, 40 * MS);
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_CPU_WAIT_US, 40 * MS);
}

Test(why, does_not_count_time_without_a_core_as_gc_too) {
    serve(lose_the_core_in_a_pause);
    const pf2c_explanation *tail = ask();
    assert_cause(tail, 0, PF2C_CAUSE_NO_CORE, 40 * MS, 4);
    assert_cause(tail, 1, PF2C_CAUSE_CODE, 20 * MS, 4);
}

Test(why, counts_nothing_twice_inside_a_query) {
    serve(query_among_waits);
    const pf2c_explanation *tail = ask();
    cr_assert_eq(tail->time, 110 * MS);
    assert_cause(tail, 0, PF2C_CAUSE_POOL, 50 * MS, 5);
    assert_cause(tail, 1, PF2C_CAUSE_SQL, 30 * MS, 5);
    assert_cause(tail, 2, PF2C_CAUSE_GVL, 20 * MS, 5);
    assert_cause(tail, 3, PF2C_CAUSE_GC, 10 * MS, 5);
    assert_includes(shown(), "30 ms in SQL: Order Load app.rb:5\n");
}

static void query_unsampled(void) {
    for (int query = 0; query < 100; query++) {
        at.now += 200;
        pf2c_marker marker = {
            at.now - 200,           200, 0, pf2c_profile_intern_text(&profile, "sql Item Load"), PF2C_CATEGORY_MARK,
            DATA("sql", "SELECT 2")};
        marker.node = query == 1 ? sketch_stack(&profile, "show:6;g/query:1") : 0;
        pf2c_profile_add_marker(&profile, marker);
    }
}

Test(why, takes_the_time_and_the_line_of_short_queries_from_their_markers) {
    serve(query_unsampled);
    assert_only_cause(PF2C_CAUSE_SQL, 20 * MS, 6);
}

static void take_lock(void) {
    block("show:4;read_rate:15;Thread::Mutex#synchronize", 25 * MS);
}

Test(why, tells_a_lock_from_other_waits) {
    serve(take_lock);
    assert_only_cause(PF2C_CAUSE_LOCK, 25 * MS, 15);
}

static void lack_a_core(void) {
    wait_in("show:3;[cpu wait]", PF2C_STATE_RUNNING_WITHOUT_GVL, 60 * MS);
}

Test(why, tells_the_lack_of_a_core_from_code) {
    serve(lack_a_core);
    assert_only_cause(PF2C_CAUSE_NO_CORE, 60 * MS, 3);
}

/* Half of the time has no core, and each tick that learns of 4 ms of that falls in a query of 2 ms. */
static void query_on_a_crowded_machine(void) {
    for (int query = 0; query < 8; query++) {
        int64_t since = at.now;
        at.now += MS;
        run("show:5;g/query:1", MS);
        if (query % 4 == 3) add_sample("show:5;g/query:1;[cpu wait]", PF2C_STATE_RUNNING_WITHOUT_GVL, 4 * MS + 100);
        mark("sql Order Load", since, DATA("sql", "SELECT 1"));
    }
}

Test(why, keeps_time_without_a_core_that_was_put_in_a_short_query) {
    serve(query_on_a_crowded_machine);
    const pf2c_explanation *tail = ask();
    assert_cause(tail, 0, PF2C_CAUSE_NO_CORE, 8100, 5);
    assert_cause(tail, 1, PF2C_CAUSE_SQL, 7900, 5);
}

Test(why, counts_the_servers_queue_although_it_overlaps_earlier_requests) {
    at.now += 100 * MS;
    for (int request = 0; request < 200; request++) {
        int64_t since = at.now;
        if (request % 20 == 7) mark_as(PF2C_CATEGORY_QUEUE, "queue", since - 70 * MS, 0);
        run("show:3", 5 * MS);
        mark("GET /cart", since, 0);
    }
    assert_only_cause(PF2C_CAUSE_QUEUE, 70 * MS, 0);
}

static void wait_for_report(void) {
    int64_t since = at.now;
    uint32_t labels = at.labels;
    at.thread = 1;
    at.labels = 0;
    run("report:20;crunch:21", 100 * MS);
    mark("GET /report", since, 0);
    at.thread = 0;
    at.labels = labels;
    at.now = since;
    wait_in("show:3;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 100 * MS);
}

Test(why, follows_the_gvl_to_a_unit_that_the_filter_leaves_out) {
    sketch_thread(&profile, "worker");
    at.labels = DATA("route", "/cart");
    serve(wait_for_report);
    selection = pf2c_select_all(&profile);
    cr_assert(pf2c_select_label(&selection, "route", "/cart"));
    assert_only_cause(PF2C_CAUSE_GVL, 100 * MS, 3);
    assert_includes(shown(), "100 ms waiting for the GVL\nheld by GET /report, running crunch app.rb:21\n");
}

static const char *export_does = "export:30;upload:31;write";

/* An export has the only connection, and gives it back in another method than the one that it spends its time in. */
static void wait_for_export(void) {
    const uint32_t pool = 1000 | PF2C_LOCK_IS_POOL;
    int64_t since = at.now;
    at.thread = 1;
    block(export_does, 60 * MS);
    if (strstr(export_does, "HTTP")) mark_call("export:30;upload:31", since);
    pf2c_profile_add_sample(&profile,
                            &(pf2c_sample){since, 60 * MS, 1, sketch_stack(&profile, "export:32"), .lock = pool});
    mark("GET /export", since, 0);
    at.thread = 0;
    pf2c_sample wait = {
        since,       60 * MS, 0, sketch_stack(&profile, "show:5;g/checkout:1;sleep"), .state = PF2C_STATE_BLOCKED,
        .lock = pool};
    pf2c_sample_set_weight(&wait, SKETCH_WALL, 60 * MS);
    pf2c_profile_add_sample(&profile, &wait);
    mark("pool checkout", since, DATA("pool", "primary"));
}

Test(why, follows_a_connection_to_what_its_holder_did) {
    sketch_thread(&profile, "worker");
    serve(wait_for_export);
    assert_only_cause(PF2C_CAUSE_POOL, 60 * MS, 5);
    assert_includes(shown(),
                    "60 ms waiting for a connection app.rb:5\nheld by GET /export, waiting in upload app.rb:31\n");
}

Test(why, says_what_a_holder_waited_for) {
    const char *const cases[][2] = {
        {"export:30;upload:31;Net::HTTP#request;read", "held by GET /export, waiting on rates.internal in upload"},
        {"export:30;upload:31;Trilogy#query", "held by GET /export, running a query in upload"},
        {"export:30;upload:31;Thread::Mutex#lock", "held by GET /export, waiting for a lock in upload"}};
    for (size_t id = 0; id < PF2C_COUNT_OF(cases); id++) {
        start_over();
        sketch_thread(&profile, "worker");
        export_does = cases[id][0];
        serve(wait_for_export);
        assert_includes(shown(), cases[id][1]);
    }
}

Test(why, names_threads_that_hold_the_gvl_at_one_line_together) {
    for (int worker = 0; worker < 4; worker++) {
        at.thread = sketch_thread(&profile, "worker");
        run("crunch:21", 50 * MS);
    }
    at.thread = 0;
    add_sample("ping:3;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 200 * MS);
    assert_includes(shown(), "\nheld by 4 threads, running crunch app.rb:21\n");
}

Test(why, tells_two_methods_on_one_line_apart) {
    block("get:2;sleep", 20 * MS);
    block("scan:2;sleep", 80 * MS);
    assert_includes(shown(), "80 ms in scan, waiting on sleep app.rb:2\n20 ms in get,");
}

Test(why, keeps_interleaved_fibers_apart) {
    for (at.fiber = 1; at.fiber <= 100; at.fiber++) {
        int64_t since = at.now = SKETCH_START + at.fiber;
        block(at.fiber % 10 ? "quick:1;read;[fiber wait]" : "slow:2;read;[fiber wait]",
              at.fiber % 10 ? 5 * MS : 50 * MS);
        mark("GET /cart", since, 0);
    }
    assert_cause(ask(), 0, PF2C_CAUSE_WAIT, 50 * MS, 2);
    assert_includes(shown(), "50 ms in slow, waiting on read app.rb:2\n-5.0 ms in all the rest\n");
}

Test(why, leaves_out_one_unit_that_would_outweigh_the_tail) {
    int64_t since = at.now;
    run("boot:1", 3000 * MS);
    mark("GET /cart", since, 0);
    serve(fetch_rates);
    assert_only_cause(PF2C_CAUSE_WAIT, 80 * MS, 12);
    assert_includes(shown(), "The 10 slowest of GET /cart (1 outlier aside) take");
}

static void do_nothing(void) {
}

Test(why, explains_the_mean_where_there_is_no_tail) {
    serve(do_nothing);
    assert_includes(shown(),
                    "GET /cart has no slow tail, and takes 5.0 ms on average:\n5.0 ms running show app.rb:3\n");
    assert_lacks(shown(), "Note");
}

static void serve_slowly(int count, int64_t wait) {
    for (int request = 0; request < count; request++) {
        int64_t since = at.now;
        run("show:3", 5 * MS);
        block("show:4;fetch_rates:12;read", wait);
        mark("GET /cart", since, 0);
    }
}

Test(why, makes_a_tail_of_three_units_only_if_they_are_far_out) {
    serve(do_nothing);
    serve_slowly(3, 12 * MS);
    assert_includes(shown(), "GET /cart takes 5.0 ms on average (3 outliers aside):\n5.0 ms running show");
    assert_includes(shown(), "see them with --slower-than");
    serve_slowly(3, 80 * MS);
    assert_includes(shown(), "The 3 slowest of GET /cart take 80 ms more");
}

Test(why, does_not_water_a_tail_down_with_units_that_are_a_little_slow) {
    serve(do_nothing);
    serve_slowly(6, 100 * MS);
    serve_slowly(6, 10 * MS);
    assert_includes(shown(), "The 6 slowest of GET /cart take 100 ms more");
}

Test(why, explains_the_worst_tail_although_other_names_take_more_time) {
    for (int job = 0; job < 4; job++) {
        int64_t since = at.now;
        block("perform:30;read", 5000 * MS);
        mark((const char *[]){"A", "B", "C", "D"}[job], since, 0);
    }
    serve(fetch_rates);
    assert_includes(shown(), "The 10 slowest of GET /cart take 80 ms more");
    assert_lacks(shown(), "D took");
}

Test(why, leaves_a_unit_that_the_window_cuts_out_of_a_tail) {
    serve_slowly(7, 100 * MS);
    serve(do_nothing);
    selection = pf2c_select_all(&profile);
    pf2c_select_window(&selection, (pf2c_span){SKETCH_START + 100 * MS, INT64_MAX});
    assert_includes(shown(), "The 6 slowest of GET /cart take 100 ms more");
    assert_lacks(shown(), "Note");
}

static void compress(void) {
    for (int tick = 1; tick <= 30; tick++) {
        pf2c_sample sample = {at.now + tick * MS, 0, 0, sketch_stack(&profile, "show:4;pack:8;Zlib.deflate;c/deflate"),
                              .state = PF2C_STATE_RUNNING_WITHOUT_GVL};
        pf2c_sample_set_weight(&sample, SKETCH_CPU, MS);
        pf2c_profile_add_sample(&profile, &sample);
    }
    block("show:4;pack:8;Zlib.deflate", 31 * MS);
}

Test(why, takes_work_without_the_gvl_for_code_and_not_for_a_wait) {
    serve(compress);
    assert_only_cause(PF2C_CAUSE_CODE, 31 * MS, 8);
}

Test(why, counts_every_unit_where_it_looks_at_only_some) {
    for (int request = 0; request < 10000; request++) {
        int64_t since = at.now;
        block("show:3;read", 50 * MS + request);
        mark("GET /cart", since, 0);
    }
    const pf2c_explanation *even = ask();
    cr_assert_eq(even->count, 10000);
    assert_cause(even, 0, PF2C_CAUSE_WAIT, 55 * MS, 3);
}

/* Twelve lines take a random time each, whatever the request, and one wait makes the tail. */
Test(why, blames_no_line_that_differs_only_by_chance) {
    int blamed = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        uint64_t random = seed;
        for (int request = 0; request < 300; request++) {
            int64_t since = at.now;
            for (int line = 1; line <= 12; line++) {
                char stack[32];
                (void)snprintf(stack, sizeof stack, "show:%d", line);
                run(stack, 100 + pf2c_random_below(&random, 200));
            }
            if (request % 30 == 0) block("show:20;sleep", 4 * MS);
            mark("GET /cart", since, 0);
        }
        const pf2c_explanation *tail = ask();
        assert_cause(tail, 0, PF2C_CAUSE_WAIT, 4 * MS, 20);
        for (size_t id = 1; id < tail->causes.count; id++) blamed += tail->causes.items[id].is_at_site;
        start_over();
    }
    cr_assert_eq(blamed, 0);
}

Test(why, says_when_there_is_too_little_to_go_on) {
    for (int request = 0; request < 3; request++) {
        int64_t since = at.now;
        run("show:3", 400);
        mark("GET /cart", since, 0);
    }
    cr_assert_eq(ask()->causes.count, 0);
    assert_includes(shown(),
                    "GET /cart ran 3 times, and took 0.40 ms on average, with too few samples to name a cause.");
    assert_includes(shown(), "it takes 20 units of a name");
    assert_includes(shown(), "too few samples to explain all of this. Record for longer");
}

Test(why, explains_a_unit_that_has_not_ended_apart_from_the_others) {
    serve(do_nothing);
    int64_t since = at.now;
    block("show:8;Thread::Queue#pop", 9000 * MS);
    mark("GET /cart", since, DATA("unfinished", "true"));
    assert_includes(shown(),
                    "One GET /cart has not ended after 9,000 ms:\n9,000 ms in show, waiting on Thread::Queue#pop");
    assert_includes(shown(), "GET /cart has no slow tail, and takes 5.0 ms");
}

Test(why, explains_only_the_part_of_a_job_that_is_in_the_window) {
    run("load:1", 100 * MS);
    block("save:2;write", 300 * MS);
    mark("ImportJob", SKETCH_START, 0);
    assert_includes(shown(), "ImportJob took 400 ms:\n300 ms in save, waiting on write app.rb:2\n100 ms running load");
    pf2c_select_window(&selection, (pf2c_span){SKETCH_START + 200 * MS, INT64_MAX});
    assert_cause(ask(), 0, PF2C_CAUSE_WAIT, 200 * MS, 2);
    assert_includes(shown(), "ImportJob took 400 ms, of which 200 ms is in the window:");
    assert_includes(shown(), "reach outside the window");
}

Test(why, explains_a_suite_by_its_lets_and_hooks) {
    for (int test = 0; test < 30; test++) {
        char name[32];
        (void)snprintf(name, sizeof name, "test number %d", test);
        at.labels = DATA("test", name);
        int64_t since = at.now;
        run("setup:2", 10 * MS);
        int64_t let = at.now;
        run("setup:3;users:7", 50 * MS);
        mark("let users", let, DATA("source", "/app/a_spec.rb:7"));
        mark("hook before", since, DATA("source", "/app/a_spec.rb:2"));
        run("example:9", test == 4 ? 100 * MS : MS);
        mark(name, since, 0);
    }
    assert_includes(shown(), "Time Unit\n160 ms test number 4\n");
    assert_includes(shown(), "The 30 tests took 1,929 ms in all:\n1,500 ms running users app.rb:7\n");
    assert_includes(shown(), "1,500 ms let users, 30 times a_spec.rb:7\n300 ms hook before, 30 times a_spec.rb:2\n");
    assert_includes(shown(), "test number 4 took 160 ms:\n100 ms running example app.rb:9\n");
}

Test(why, explains_a_program_without_units_and_sets_idle_time_aside) {
    uint32_t worker = sketch_thread(&profile, "worker");
    run("main:1", 100 * MS);
    int64_t since = at.now;
    block("main:2;g/query:1;exec", 200 * MS);
    mark("sql Order Load", since, DATA("sql", "SELECT 1"));
    block("main:3;Thread#join", 5000 * MS);
    at.thread = worker;
    block("g/work:1;Thread::Queue#pop", 5000 * MS);
    at.thread = sketch_thread(&profile, "own worker");
    block("work:7;Thread::Queue#pop", 5000 * MS);
    block("work:8;with_connection:11;Thread::Queue#pop", 50 * MS);
    const pf2c_explanation *whole = ask();
    cr_assert_eq(whole->kind, PF2C_EXPLAINS_PROGRAM);
    cr_assert_eq(whole->time, 350 * MS);
    assert_cause(whole, 0, PF2C_CAUSE_SQL, 200 * MS, 2);
    assert_cause(whole, 1, PF2C_CAUSE_CODE, 100 * MS, 1);
    assert_cause(whole, 2, PF2C_CAUSE_WAIT, 50 * MS, 11);
}

static void wait_and_call(void) {
    fetch_rates();
    call_outside();
    sort_slowly();
}

Test(why, gives_what_cpu_mode_can) {
    pf2c_profile_free(&profile);
    start_in("cpu");
    serve(wait_and_call);
    const pf2c_explanation *tail = ask();
    assert_cause(tail, 0, PF2C_CAUSE_HTTP, 90 * MS, 12);
    assert_cause(tail, 1, PF2C_CAUSE_OFF_CPU, 80 * MS, 0);
    assert_cause(tail, 2, PF2C_CAUSE_CODE, 40 * MS, 9);
    assert_includes(shown(), "Record with --time-mode wall");
}

Test(why, calls_a_programs_time_cpu_time_in_cpu_mode) {
    pf2c_profile_free(&profile);
    start_in("cpu");
    run("main:3", 500 * MS);
    assert_includes(shown(), "The program took 500 ms of CPU time:");
}

Test(why, takes_the_line_of_a_call_from_its_marker_where_only_typical_units_have_samples_there) {
    pf2c_profile_free(&profile);
    start_in("cpu");
    for (int request = 0; request < 200; request++) {
        int64_t since = at.now;
        (request % 20 == 7 ? block : run)("show:12", request % 20 == 7 ? 85 * MS : 5 * MS);
        mark_call("show:12", since);
        mark("GET /cart", since, 0);
    }
    assert_only_cause(PF2C_CAUSE_HTTP, 80 * MS, 12);
}

/* Each of twelve jobs has an N+1 query at a line of its own. */
Test(why, keeps_to_one_screen_and_still_names_each_finding) {
    for (int job = 0; job < 12 * 10; job++) {
        char name[16], stack[32];
        (void)snprintf(name, sizeof name, "Job%d", job % 12);
        (void)snprintf(stack, sizeof stack, "perform:%d", 100 + job % 12);
        int64_t since = at.now;
        for (int query = 0; query < 10; query++) {
            int64_t length = (20 - job % 12) * MS;
            block(stack, length);
            pf2c_marker marker = {at.now - length,
                                  length,
                                  0,
                                  pf2c_profile_intern_text(&profile, "sql Item Load"),
                                  PF2C_CATEGORY_MARK,
                                  DATA("sql", "SELECT * FROM items WHERE id = ?")};
            marker.node = sketch_stack(&profile, stack);
            pf2c_profile_add_marker(&profile, marker);
        }
        mark(name, since, 0);
    }
    size_t lines = 0;
    for (const char *text = shown_in(0); *text; text++) lines += *text == '\n';
    cr_assert_leq(lines, 40, "%s", shown());
    assert_includes(shown(), "N+1 at app.rb:100:\nJob0 runs SELECT");
    assert_includes(shown(), "N+1 at app.rb:109: about 1,100 ms, by Job9. Load them together");
    assert_includes(sketch_export(&selection, "why", (pf2c_export_options){.limit = 100}), "Job11 runs SELECT");
}

static void lose_samples(void) {
    wait_in("[lost]", PF2C_STATE_RUNNING, 30 * MS);
}

Test(why, says_what_was_lost) {
    serve(lose_samples);
    pf2c_profile_process(&profile, 0)->is_unfinished = true;
    assert_only_cause(PF2C_CAUSE_LOST, 30 * MS, 0);
    assert_includes(shown(), "300 ms of samples were lost");
    assert_includes(shown(), "the recording was not ended");
}

Test(why, fits_a_terminal_and_escapes_the_programs_text) {
    char name[200] = "Job \033[2J\"";
    memset(name + strlen(name), 'x', 150);
    block("a_method_with_a_name_that_goes_on_for_longer_than_any_terminal_is_wide_and_then_some:2;re\033ad", 300 * MS);
    mark(name, SKETCH_START, 0);
    for (uint32_t width = 20; width <= 80; width += 30) {
        const char *text = shown_in(width);
        assert_lacks(text, "\033");
        for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
            cr_assert_leq(pf2c_terminal_width(line, strcspn(line, "\n")), width, "%s", text);
    }
    assert_includes(shown_in(80), "app.rb:2\n");
    assert_includes(sketch_export(&selection, "why-json", (pf2c_export_options){0}),
                    "\"unit\":\"Job \\u001b[2J\\\"xxx");
}

Test(why, says_so_if_there_is_nothing) {
    cr_assert_str_eq(shown(), "Note: there are no samples. Record for longer.\n");
}

Test(why, adds_up_on_any_profile) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        finish();
        selection = (pf2c_selection){0};
        random_profile(&profile, seed, 3, 500);
        cr_assert_not_null(ask());
        assert_includes(sketch_export(&selection, "why-json", (pf2c_export_options){.limit = 1000}), "\"findings\":[");
    }
}
