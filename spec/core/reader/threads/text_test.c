/* What `pf2c threads` makes of exact dumps. Times are microseconds. */
#include <criterion/criterion.h>
#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/dump_terms.h"
#include "reader/threads/json.h"
#include "reader/threads/text.h"
#include "support/sketch.h"

#define LOCKING "main:3;transfer:7;Thread::Mutex#lock"

enum { SECOND = 1000000, FIRST_LOCK = 4, SECOND_LOCK = 6 };

static pf2c_profile profile;
static pf2c_buffer output;

static void begin(void) {
    sketch_init(&profile, "wall");
}

static void end(void) {
    pf2c_profile_free(&profile);
    pf2c_buffer_free(&output);
}

TestSuite(threads_text, .init = begin, .fini = end);

static void add(pf2c_sample sample, const char *stack, const char *class_name) {
    sample.start = SKETCH_START - sample.duration;
    sample.node = sketch_stack(&profile, stack);
    sample.class_name = pf2c_profile_intern_text(&profile, class_name);
    pf2c_profile_add_sample(&profile, &sample);
}

static uint32_t add_thread(const char *name, pf2c_state state, const char *stack) {
    uint32_t thread = sketch_thread(&profile, name);
    add((pf2c_sample){.duration = SECOND, thread, .state = state}, stack, "");
    return thread;
}

static uint32_t add_waiter(const char *name, uint32_t lock, int64_t duration) {
    uint32_t thread = sketch_thread(&profile, name);
    add((pf2c_sample){.duration = duration, thread, .state = PF2C_STATE_BLOCKED, .lock = lock}, LOCKING,
        PF2C_DUMP_LOCK);
    return thread;
}

static void add_hold(uint32_t thread, uint32_t fiber, uint32_t lock) {
    pf2c_profile_add_sample(&profile, &(pf2c_sample){SKETCH_START, .thread = thread, .fiber = fiber, lock});
}

static void add_unit(uint32_t thread, const char *name, int64_t age) {
    pf2c_profile_add_marker(&profile,
                            (pf2c_marker){SKETCH_START - age, age, thread, pf2c_profile_intern_text(&profile, name)});
}

static const char *written(pf2c_export_options options) {
    pf2c_buffer_free(&output);
    pf2c_sink sink = pf2c_sink_to_buffer(&output);
    pf2c_snapshot snapshot;
    pf2c_folds folds;
    cr_assert(pf2c_snapshot_build(&snapshot, &profile) && pf2c_folds_build(&folds, &snapshot, options.json));
    if (options.json) pf2c_threads_json_write(&snapshot, &folds, &sink);
    if (!options.json) pf2c_threads_text_write(&snapshot, &folds, false, &options, &sink);
    pf2c_folds_free(&folds);
    pf2c_snapshot_free(&snapshot);
    cr_assert(pf2c_sink_close(&sink));
    pf2c_buffer_append(&output, "", 1);
    return (const char *)output.bytes;
}

static const char *text(void) {
    return written((pf2c_export_options){0});
}

Test(threads_text, takes_no_wait_that_began_during_the_dump_for_part_of_a_deadlock) {
    add_hold(add_waiter("old", FIRST_LOCK, SECOND), 0, SECOND_LOCK);
    add_hold(add_waiter("young", SECOND_LOCK, 1), 0, FIRST_LOCK);

    assert_includes(text(), "held by young");
    assert_lacks(text(), "Deadlock");
}

Test(threads_text, finds_a_deadlock_through_a_fiber_whose_thread_is_blocked) {
    uint32_t reactor = add_waiter("reactor", FIRST_LOCK, SECOND);
    add((pf2c_sample){.thread = reactor, .state = PF2C_STATE_BLOCKED, .fiber = 1}, "task:9;Kernel#sleep", "");
    add_hold(reactor, 1, SECOND_LOCK);
    add_hold(add_waiter("worker", SECOND_LOCK, SECOND), 0, FIRST_LOCK);

    assert_includes(text(), "Deadlock: these 3 wait for each other\n");
    assert_includes(text(), "  fiber 1 of reactor: suspended, while its thread is blocked, at /app/app.rb:9\n");
    assert_includes(written((pf2c_export_options){.json = true}), "\"deadlocks\":[[0,2,1]]");
}

Test(threads_text, puts_the_holder_of_the_gvl_and_the_oldest_unit_first_and_idle_threads_last) {
    add_thread("reaper", PF2C_STATE_BLOCKED, "g/run:3;Kernel#sleep");
    add_thread("closer", PF2C_STATE_BLOCKED, "g/stop:3;IO#close");
    add_thread("ticker", PF2C_STATE_WAITING_FOR_GVL, "g/tick:3;Kernel#sleep");
    add_unit(add_thread("recent", PF2C_STATE_BLOCKED, "show:1;IO#read"), "GET /a", SECOND);
    add_unit(add_thread("oldest", PF2C_STATE_BLOCKED, "index:2;IO#read"), "GET /b", 300 * SECOND);
    add_thread("hog", PF2C_STATE_RUNNING, "hash:4;BCrypt.hash;c/crypt");

    const char *rest = text();
    const char *const parts[] = {"\nhog",
                                 "holds up 1 other\n",
                                 "crypt",
                                 "in GET /b for 5 min\n",
                                 "in GET /a for 1.0 s\n",
                                 "\ncloser",
                                 "Others (1)\n  ticker",
                                 "Idle (1)\n  reaper"};
    for (size_t at = 0; at < PF2C_COUNT_OF(parts); at++) {
        assert_includes(rest, parts[at]);
        rest = strstr(rest, parts[at]);
    }
}

Test(threads_text, fits_any_terminal) {
    add_thread("a thread with a long name", PF2C_STATE_RUNNING,
               "Admin::Reports::MonthlyController#show:4;g/a:1;g/b:2;g/c:3;g/d:4;g/e:5;g/f:6;g/g:7;c/crypt");
    for (uint32_t width = 10; width < 90; width++) {
        for (const char *line = written((pf2c_export_options){.width = width}); *line; line = strchr(line, '\n') + 1)
            cr_assert_leq(pf2c_terminal_width(line, strcspn(line, "\n")), width, "%s", line);
    }
}
