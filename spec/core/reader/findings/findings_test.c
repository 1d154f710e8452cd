/* Each finding on a profile that has its fault, and on near misses. Times are microseconds. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "core/profile/stat_names.h"
#include "reader/findings/statements.h"
#include "reader/why/why.h"
#include "support/sketch.h"

#define PAIRS(...) sketch_labels(&profile, (const char *const[]){__VA_ARGS__, NULL})
#define BY_ID "SELECT * FROM customers WHERE id = ?"

enum { MS = 1000, THREADS = 4, A_LOCK = 64, A_POOL = A_LOCK | PF2C_LOCK_IS_POOL, ANOTHER_POOL = A_POOL + A_LOCK };

static pf2c_profile profile;
static pf2c_why_answer answer;
static int64_t clocks[THREADS];

static void begin_in(const char *mode) {
    sketch_init(&profile, mode);
    for (int thread = 0; thread < THREADS; thread++) clocks[thread] = SKETCH_START;
    for (int thread = 1; thread < THREADS; thread++) sketch_thread(&profile, "worker");
}

static void begin(void) {
    begin_in("wall");
}

static void end(void) {
    pf2c_why_free(&answer);
    pf2c_profile_free(&profile);
    answer = (pf2c_why_answer){0};
}

static void start_over(const char *mode) {
    end();
    begin_in(mode);
}

TestSuite(findings, .init = begin, .fini = end);

/* Moves the thread's clock on. Running takes a sample each millisecond, and a wait is one sample. */
static void spend(uint32_t thread, const char *stack, pf2c_state state, int64_t time, uint32_t lock) {
    bool runs = state == PF2C_STATE_RUNNING;
    pf2c_sample sample = {.duration = runs ? MS : time, .thread = thread, .state = state, .lock = lock};
    sample.node = sketch_stack(&profile, stack);
    if (runs) pf2c_sample_set_weight(&sample, SKETCH_CPU, MS);
    if (pf2c_profile_find_metric(&profile, "wall") != PF2C_NO_ID)
        pf2c_sample_set_weight(&sample, SKETCH_WALL, sample.duration);
    for (int64_t left = time; left > 0; left -= sample.duration) {
        sample.start = clocks[thread];
        clocks[thread] += sample.duration;
        if (sample.metrics) pf2c_profile_add_sample(&profile, &sample);
    }
    pf2c_process *process = pf2c_profile_process(&profile, 0);
    if (clocks[thread] > process->end) process->end = clocks[thread];
}

static void compute(uint32_t thread, const char *stack, int64_t time) {
    spend(thread, stack, PF2C_STATE_RUNNING, time, 0);
}

static pf2c_marker marker_since(uint32_t thread, const char *name, int64_t since) {
    return (pf2c_marker){since, clocks[thread] - since, thread, pf2c_profile_intern_text(&profile, name),
                         PF2C_CATEGORY_MARK};
}

static void end_unit(uint32_t thread, const char *name, int64_t since) {
    pf2c_profile_add_marker(&profile, marker_since(thread, name, since));
}

static size_t count_findings(void) {
    pf2c_selection selection = pf2c_select_all(&profile);
    pf2c_why_free(&answer);
    cr_assert(pf2c_why_build(&answer, &selection, 0));
    pf2c_select_free(&selection);
    return answer.findings.rows.count;
}

static void expect_silence(void) {
    size_t count = count_findings();
    cr_assert_eq(count, 0, "%s", answer.findings.rows.items->sentence);
}

/* The cost may be off by a fiftieth, since waits are shared out by slots of time. */
static const pf2c_finding *expect_only(const char *kind, const char *unit, uint32_t line, int64_t cost) {
    size_t count = count_findings();
    cr_assert_eq(count, 1, "%zu findings", count);
    const pf2c_finding *finding = answer.findings.rows.items;
    cr_assert_str_eq(finding->kind, kind);
    cr_assert_str_eq(pf2c_profile_text(&profile, finding->unit), unit);
    cr_assert_eq(pf2c_profile_node(&profile, finding->node)->line, line);
    cr_assert_leq(llabs(finding->cost - cost), cost / 50, "%s", finding->sentence);
    return finding;
}

typedef struct {
    const char *sql;
    int repeats;
    int other_work; /* in each turn of the loop, at another line */
    bool lacks_units;
    bool lacks_stacks;
} loop;

/* Ten requests, each of whose queries takes 1 ms in Active Record and 1 ms in the database. */
static void query(loop plan) {
    for (int request = 0; request < 10; request++) {
        int64_t since = clocks[1];
        for (int turn = 0; turn < plan.repeats; turn++) {
            compute(1, "index:4;g/find:9", MS);
            clocks[1] += MS;
            pf2c_marker marker = marker_since(1, "sql Customer Load", clocks[1] - MS);
            marker.data = PAIRS("sql", plan.sql);
            if (turn == 1 && !plan.lacks_stacks) marker.node = sketch_stack(&profile, "index:4;g/find:9");
            pf2c_profile_add_marker(&profile, marker);
            compute(1, "index:5;String#upcase", plan.other_work);
        }
        if (!plan.lacks_units) end_unit(1, "GET /orders", since);
    }
}

Test(findings, an_n_plus_one_costs_its_queries_and_the_work_around_them_but_not_the_rest_of_the_loop) {
    query((loop){BY_ID, 30, .other_work = 3 * MS});
    const pf2c_finding *finding = expect_only("n_plus_one", "GET /orders", 4, 600 * MS);
    assert_includes(finding->sentence, "GET /orders runs " BY_ID " 30 times over: 600 ms, 40% of its time");
    assert_includes(finding->action, "includes");
}

Test(findings, an_n_plus_one_needs_no_units_nor_wall_time_nor_stacks) {
    query((loop){"INSERT INTO logs (a) VALUES (?)", 30, .lacks_units = true});
    assert_includes(expect_only("n_plus_one", "", 4, 600 * MS)->action, "insert_all");
    start_over("cpu");
    query((loop){BY_ID, 30});
    expect_only("n_plus_one", "GET /orders", 4, 600 * MS);
    start_over("wall");
    query((loop){BY_ID, 30, .lacks_stacks = true});
    assert_includes(expect_only("n_plus_one", "GET /orders", 0, 300 * MS)->sentence, "in SQL alone");
}

Test(findings, few_or_cheap_repeats_batches_and_polls_are_no_n_plus_one) {
    const loop plans[] = {{BY_ID, 4},
                          {BY_ID, 6, .other_work = 30 * MS},
                          {"SELECT * FROM orders WHERE id > ? ORDER BY id LIMIT ?", 30},
                          {BY_ID, 6, .other_work = 60 * MS, .lacks_units = true}};
    for (size_t at = 0; at < PF2C_COUNT_OF(plans); at++) {
        start_over("wall");
        query(plans[at]);
        expect_silence();
    }
}

Test(findings, statements_are_told_apart) {
    const struct {
        const char *sql;
        pf2c_statement_kind kind;
    } cases[] = {
        {"/* app */ (select 1 from a where a.id = ? and b_id <> ?)", PF2C_STATEMENT_READ},
        {"SELECT * FROM a WHERE state IN (?) AND id IN (SELECT id FROM b WHERE c = ?)", PF2C_STATEMENT_READ},
        {"SELECT COUNT(*) FROM a WHERE b_id = ?", PF2C_STATEMENT_COUNT},
        {"UPDATE a SET b = ? WHERE id = ?", PF2C_STATEMENT_CHANGE},
        {"SELECT * FROM \"a\" WHERE \"a\".\"b_id\" IN (?)", PF2C_STATEMENT_BATCH},
        {"DELETE FROM `a` WHERE `a`.`id` <= ?", PF2C_STATEMENT_BATCH},
        {"SELECT * FROM a LIMIT ? OFFSET ?", PF2C_STATEMENT_BATCH},
        {"INSERT INTO a VALUES (?), (?)", PF2C_STATEMENT_BATCH},
        {"BEGIN", PF2C_STATEMENT_OTHER},
        {"/* unended", PF2C_STATEMENT_OTHER},
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++)
        cr_expect_eq(pf2c_statement_kind_of("sql", cases[at].sql), cases[at].kind, "%s", cases[at].sql);
    cr_expect_eq(pf2c_statement_kind_of("sql SCHEMA", BY_ID), PF2C_STATEMENT_OTHER);
}

static void raise_at(const char *stack, int64_t count) {
    pf2c_sample sample = {clocks[0], .node = sketch_stack(&profile, stack)};
    sample.class_name = pf2c_profile_intern_text(&profile, "ArgumentError");
    pf2c_sample_set_weight(&sample, pf2c_profile_intern_metric(&profile, "exceptions", "count"), count);
    pf2c_profile_add_sample(&profile, &sample);
}

static void collect(const char *stack, const char *cause, int times) {
    for (int turn = 0; turn < times; turn++) {
        compute(0, stack, 10 * MS);
        pf2c_marker marker = marker_since(0, "minor GC", clocks[0] - 10 * MS);
        marker.category = PF2C_CATEGORY_GC;
        marker.data = cause ? PAIRS("by", cause) : 0;
        pf2c_profile_add_marker(&profile, marker);
    }
}

Test(findings, exceptions_cost_making_and_unwinding_them_and_their_garbage_is_no_second_finding) {
    raise_at("main:2;parse:7;Integer", 100000);
    compute(0, "main:2;parse:7;Integer", 100 * MS);
    compute(0, "main:2;parse:7;Bad#initialize:20;String#+", 50 * MS);
    collect("main:2;parse:7;Integer;[gc sweep]", "newobj", 30);
    compute(0, "main:2", 20 * MS);
    compute(0, "main:2;parse:7;other:30", 300 * MS);
    assert_includes(expect_only("exceptions", "", 7, 470 * MS)->sentence, "ArgumentError about 100,000 times");
}

Test(findings, exceptions_are_not_blamed_for_a_line_that_is_slow_anyway_nor_for_a_boot) {
    raise_at("main:2;JSON.parse", 600);
    compute(0, "main:2;JSON.parse", 600 * MS);
    raise_at("main:1;Kernel#require;boot:3", 100000);
    compute(0, "main:1;Kernel#require;boot:3", 400 * MS);
    expect_silence();
}

Test(findings, a_task_that_runs_inside_a_load_is_no_boot) {
    raise_at("g/rake:1;Kernel#load;task:3;Integer", 100000);
    compute(0, "g/rake:1;Kernel#load;task:3;Integer", 400 * MS);
    expect_only("exceptions", "", 3, 400 * MS);
}

Test(findings, gc_names_the_variable_of_its_main_cause) {
    const char *const cases[][2] = {{"newobj", "RUBY_GC_HEAP_FREE_SLOTS"},
                                    {"malloc", "RUBY_GC_MALLOC_LIMIT_MAX"},
                                    {"oldmalloc", "RUBY_GC_OLDMALLOC_LIMIT_MAX"},
                                    {"method", "Leave it to Ruby"},
                                    {NULL, "RUBY_GC_HEAP_FREE_SLOTS"}};
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        start_over("cpu");
        compute(0, "main:1", 600 * MS);
        collect("main:2;[gc mark]", "oldgen", 10);
        collect("main:3;[gc sweep]", cases[at][0], 30);
        assert_includes(expect_only("gc", "", 3, 400 * MS)->action, cases[at][1]);
    }
}

Test(findings, gc_is_found_in_one_kind_of_unit_but_not_at_its_usual_share_nor_in_a_boot) {
    collect("main:1;Kernel#require;[gc mark]", "newobj", 100);
    compute(0, "main:2;Array#sort", 3000 * MS);
    collect("main:2;[gc mark]", "newobj", 25);
    expect_silence();
    int64_t since = clocks[0];
    compute(0, "report:8;Array#map", 300 * MS);
    collect("report:8;[gc mark]", "newobj", 30);
    end_unit(0, "ReportJob", since);
    expect_only("gc", "ReportJob", 8, 550 * MS);
}

typedef struct {
    const char *holder_does;
    uint32_t lock;
    pf2c_state holder_state;
    int times;
    int other_work;
    bool lacks_holds;
} queue;

/* Thread 1 holds for 20 ms at a time, and thread 2 waits for all of that. */
static void contend(queue plan) {
    for (int turn = 0; turn < plan.times; turn++) {
        int64_t since = clocks[1] = clocks[2] = clocks[1] > clocks[2] ? clocks[1] : clocks[2];
        spend(1, plan.holder_does, plan.holder_state, 20 * MS, 0);
        pf2c_sample hold = {since, 20 * MS, 1, sketch_stack(&profile, "export:2"), .lock = plan.lock};
        if (!plan.lacks_holds) pf2c_profile_add_sample(&profile, &hold);
        end_unit(1, "GET /export", since);
        spend(2, plan.lock == A_POOL ? "show:6;ActiveRecord.lease" : "show:6;Monitor#enter", PF2C_STATE_BLOCKED,
              20 * MS, plan.lacks_holds ? 0 : plan.lock);
        spend(2, "show:7;IO#read", PF2C_STATE_BLOCKED, plan.other_work, 0);
        end_unit(2, "GET /show", since);
    }
}

Test(findings, a_lock_convoy_is_put_down_to_the_holders_line_or_else_the_waiters) {
    contend((queue){"export:2;upload:9;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 20});
    assert_includes(expect_only("lock_convoy", "GET /export", 9, 400 * MS)->sentence, "waits in Kernel#sleep");
    start_over("wall");
    contend((queue){"export:2;upload:9;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 20, .lacks_holds = true});
    expect_only("lock_convoy", "GET /show", 6, 400 * MS);
}

Test(findings, a_convoy_names_a_holder_that_the_filters_leave_out) {
    contend((queue){"export:2;upload:9;Net::HTTP#request;IO#read", A_LOCK, PF2C_STATE_BLOCKED, 20});
    pf2c_selection selection = pf2c_select_all(&profile);
    cr_assert(pf2c_select_threads(&selection, (bool[THREADS]){[2] = true}) && pf2c_why_build(&answer, &selection, 0));
    pf2c_select_free(&selection);
    cr_assert_eq(answer.findings.rows.count, 1);
    assert_includes(answer.findings.rows.items->sentence, "while GET /export holds it for an outside call");
}

Test(findings, idle_workers_do_not_hide_a_convoy) {
    spend(3, "work:20;Thread::Queue#pop", PF2C_STATE_BLOCKED, 20000 * MS, 0);
    for (int turn = 0; turn < 20; turn++) spend(2, "show:6;Monitor#enter", PF2C_STATE_BLOCKED, 20 * MS, 0);
    expect_only("lock_convoy", "", 6, 400 * MS);
}

Test(findings, a_convoy_also_costs_the_waits_for_the_gvl_on_waking) {
    contend((queue){"export:2;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 20});
    spend(2, "show:6;Monitor#enter;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 100 * MS, 0);
    spend(2, "show:7;IO#read;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 100 * MS, 0);
    expect_only("lock_convoy", "GET /export", 2, 500 * MS);
}

Test(findings, rare_or_slight_waits_and_those_that_a_holder_only_passes_on_are_no_convoy) {
    const queue plans[] = {{"export:2;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 4},
                           {"export:2;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 20, .other_work = 400 * MS},
                           {"export:2;IO#write;[gvl wait]", A_LOCK, PF2C_STATE_WAITING_FOR_GVL, 20},
                           {"export:2;Kernel#require;IO#read", A_LOCK, PF2C_STATE_BLOCKED, 20}};
    for (size_t at = 0; at < PF2C_COUNT_OF(plans); at++) {
        start_over("wall");
        compute(0, "main:1;Array#sort", 100 * MS);
        contend(plans[at]);
        expect_silence();
    }
}

Test(findings, a_small_pools_action_depends_on_what_its_holders_do) {
    contend((queue){"export:2;upload:9;IO#read", A_POOL, PF2C_STATE_BLOCKED, 20});
    assert_includes(expect_only("small_pool", "GET /export", 9, 400 * MS)->action, "Give the connection back");
    start_over("wall");
    contend((queue){"export:3;Trilogy#query", A_POOL, PF2C_STATE_BLOCKED, 20});
    assert_lacks(expect_only("small_pool", "GET /export", 3, 400 * MS)->action, "back");
    start_over("wall");
    contend((queue){"export:4;IO#read", ANOTHER_POOL, PF2C_STATE_BLOCKED, 20});
    assert_lacks(expect_only("small_pool", "GET /export", 4, 400 * MS)->action, "back");
}

Test(findings, a_small_pool_shows_in_the_markers_of_a_cpu_recording) {
    start_over("cpu");
    for (int turn = 0; turn < 10; turn++) {
        clocks[1] += 30 * MS;
        pf2c_marker marker = marker_since(1, "pool checkout", clocks[1] - 30 * MS);
        marker.data = PAIRS("pool", "primary", "size", "2");
        marker.node = sketch_stack(&profile, "show:6");
        pf2c_profile_add_marker(&profile, marker);
        end_unit(1, "GET /show", marker.start);
    }
    assert_includes(expect_only("small_pool", "GET /show", 6, 300 * MS)->sentence, "pool of 2");
}

/* Thread 1 runs 100 ms at a time, in units of `length` or in none, while thread 2 waits. */
static void share_gvl(const char *stack, int64_t length) {
    for (int turn = 0; turn < 10; turn++) {
        int64_t began = clocks[2] = clocks[1];
        while (clocks[1] - began < 100 * MS) {
            int64_t since = clocks[1];
            compute(1, stack, length ? length : MS);
            if (length) end_unit(1, "GET /report", since);
        }
        spend(2, "show:6;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 100 * MS, 0);
        if (length) end_unit(2, "GET /show", began);
        spend(1, "g/accept:1", PF2C_STATE_BLOCKED, MS, 0);
    }
}

Test(findings, a_gvl_hog_costs_the_waits_that_it_causes) {
    share_gvl("report:5;Array#sum", 100 * MS);
    expect_only("gvl_hog", "GET /report", 5, 1000 * MS);
    start_over("wall");
    share_gvl("report:5;Array#sum", 0);
    expect_only("gvl_hog", "", 5, 1000 * MS);
}

Test(findings, a_gvl_hog_costs_the_waits_of_the_servers_own_threads_too) {
    share_gvl("report:5;Array#sum", 100 * MS);
    clocks[3] = clocks[2] - 1000 * MS;
    spend(3, "g/react:1;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 500 * MS, 0);
    expect_only("gvl_hog", "GET /report", 5, 1500 * MS);
}

Test(findings, a_line_that_compiled_code_hides_is_taken_from_the_samples_that_saw_it) {
    share_gvl("report:0;c/[yjit]", 100 * MS);
    compute(1, "report:2;Time.now", 10 * MS);
    expect_only("gvl_hog", "GET /report", 0, 1000 * MS);
    compute(1, "report:5;Math.sqrt", 100 * MS);
    expect_only("gvl_hog", "GET /report", 5, 1000 * MS);
}

Test(findings, short_requests_and_pauses_of_the_collector_are_no_hogs) {
    share_gvl("report:5;Array#sum", 10 * MS);
    expect_silence();
    start_over("wall");
    share_gvl("report:5;[gc mark]", 100 * MS);
    expect_silence();
}

Test(findings, a_hog_that_is_busy_raising_is_one_finding) {
    share_gvl("report:5;Integer", 0);
    raise_at("report:5;Integer", 300000);
    expect_only("exceptions", "", 5, 1000 * MS);
}

Test(findings, throttling_costs_no_more_than_the_threads_waited_for_a_core) {
    compute(0, "main:4;Zlib.deflate", 1000 * MS);
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_CPU_WAIT_US, 700 * MS);
    sketch_counter(&profile, PF2C_COUNTER_CPU_QUOTA, "count", 500);
    sketch_counter(&profile, PF2C_COUNTER_THROTTLED, "microseconds", 20 * MS);
    expect_silence();
    sketch_counter(&profile, PF2C_COUNTER_THROTTLED, "microseconds", 480 * MS);
    assert_includes(expect_only("throttled", "", 4, 500 * MS)->sentence, "0.5 cores");
    sketch_counter(&profile, PF2C_COUNTER_THROTTLED, "microseconds", 900 * MS);
    expect_only("throttled", "", 4, 700 * MS);
}

static void interpret(int64_t time) {
    pf2c_profile_process(&profile, 0)->ruby = pf2c_profile_intern_text(&profile, "ruby 3.4.8");
    compute(0, "main:3;c/vm_exec", time);
}

Test(findings, a_jit_is_missed_only_in_a_long_run_of_interpreted_code) {
    interpret(1000 * MS);
    expect_silence();
    interpret(3000 * MS);
    assert_includes(expect_only("jit_off", "", 3, 1400 * MS)->sentence, "estimate");
    compute(0, "main:4;JSON.parse", 12000 * MS);
    expect_silence();
}

Test(findings, a_jit_that_is_absent_or_came_on_later_is_not_off_but_may_be_full) {
    interpret(4000 * MS);
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_LACKS_JIT, 1);
    expect_silence();
    start_over("cpu");
    interpret(4000 * MS);
    compute(0, "main:5;c/[yjit]", 5000 * MS);
    sketch_counter(&profile, PF2C_COUNTER_YJIT_CODE, "bytes", 1 << 20);
    expect_silence();
    sketch_counter(&profile, PF2C_COUNTER_JIT_FULL, "count", 1);
    assert_includes(expect_only("jit_full", "", 3, 1400 * MS)->action, "--yjit-mem-size");
}

Test(findings, the_costliest_comes_first) {
    query((loop){BY_ID, 10});
    contend((queue){"export:2;Kernel#sleep", A_LOCK, PF2C_STATE_BLOCKED, 20});
    cr_assert_eq(count_findings(), 2);
    cr_assert_str_eq(answer.findings.rows.items->kind, "lock_convoy");
}
