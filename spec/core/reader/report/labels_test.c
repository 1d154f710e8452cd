/* The reports for a service: by label, and of markers. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "support/sketch.h"

#define LABELS(...) sketch_labels(&profile, (const char *const[]){__VA_ARGS__, NULL})

static const int64_t MS = 1000;

static pf2c_profile profile;

static void start(void) {
    sketch_init(&profile, "wall");
}

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(text_labels, .init = start, .fini = finish);

/* `route` may be NULL. */
static const char *report(const char *route, pf2c_export_options options) {
    pf2c_selection selection = pf2c_select_all(&profile);
    cr_assert(!route || pf2c_select_label(&selection, "route", route));
    options.working_directory = "/app";
    const char *text = sketch_squeeze(sketch_export(&selection, "text", options));
    pf2c_select_free(&selection);
    return text;
}

static void serve(const char *route, const char *stack, pf2c_state state, int64_t milliseconds) {
    pf2c_sample sample = {.duration = milliseconds * MS, .thread = profile.threads.count - 1, .state = state};
    sample.node = sketch_stack(&profile, stack);
    sample.labels = LABELS("route", "(unknown)", "method", "GET", "route", route);
    sketch_add(&profile, sample);
}

static void sketch_service(void) {
    sketch_wait(&profile, 0, "pool:1;pop", 5000 * MS);
    serve("/orders", "index:4;step", PF2C_STATE_BLOCKED, 600);
    serve("/orders", "index:4;step;[gvl wait]", PF2C_STATE_WAITING_FOR_GVL, 150);
    serve("/report", "show:9;gsub", PF2C_STATE_RUNNING, 200);
    serve("/report", "show:9;gsub;[gc mark]", PF2C_STATE_RUNNING, 50);
}

Test(text_labels, give_each_value_its_times_and_its_methods) {
    sketch_service();
    const char *text = report(NULL, (pf2c_export_options){.group_by = "label"});
    assert_includes(text, "1,000 ms of wall time with the label route; 5,000 ms without it\n"
                          "Total ms % CPU Blocked GVL wait CPU wait GC route From\n"
                          "750 75.0% 0 600 150 0 0 /orders\n600 in step app.rb:4\n"
                          "250 25.0% 250 0 0 0 50 /report\n200 in gsub app.rb:9\n50 in [gc mark] app.rb:9\n\n");
    assert_includes(text, "1,000 100.0% 250 600 150 0 50 GET\n\n");
    assert_lacks(text, "unknown");
}

Test(text_labels, have_columns_that_add_up) {
    serve("/orders", "index:4", PF2C_STATE_RUNNING, 100);
    pf2c_sample starved = {.duration = 200 * MS, .node = sketch_stack(&profile, "index:4;[cpu wait]")};
    pf2c_sample asleep_with_gvl = {.duration = 400 * MS, .node = sketch_stack(&profile, "index:4;fsync")};
    starved.labels = asleep_with_gvl.labels = LABELS("route", "/orders");
    pf2c_sample_set_weight(&starved, SKETCH_WALL, starved.duration);
    pf2c_sample_set_weight(&asleep_with_gvl, SKETCH_WALL, asleep_with_gvl.duration);
    pf2c_profile_add_sample(&profile, &starved);
    pf2c_profile_add_sample(&profile, &asleep_with_gvl);
    const char *text = report(NULL, (pf2c_export_options){.group_by = "label:route"});
    assert_includes(text, "700 100.0% 100 400 0 200 0 /orders\n");
    assert_lacks(text, "[cpu wait]");
}

Test(text_labels, can_be_chosen_by_key) {
    sketch_service();
    assert_includes(report(NULL, (pf2c_export_options){.group_by = "label:method"}), "GET\n600 in step");
    assert_includes(report(NULL, (pf2c_export_options){.group_by = "label:route,method"}), "600 10.0% /orders step\n");
    assert_includes(report(NULL, (pf2c_export_options){.group_by = "label:job"}), "has the label job.");
    assert_includes(report(NULL, (pf2c_export_options){0}), "--group-by label ");
}

Test(text_labels, keep_the_threads_that_only_waited_for_an_endpoint) {
    serve("/orders", "index:3", PF2C_STATE_RUNNING, 10);
    for (int at = 0; at < 5; at++) {
        sketch_thread(&profile, "");
        serve("/orders", "index:4;step", PF2C_STATE_BLOCKED, 198);
    }
    assert_includes(report("/orders", (pf2c_export_options){0}), "990 99.0% 990 99.0% step");
}

static pf2c_marker *mark(const char *name, int64_t from, int64_t to, uint32_t data) {
    pf2c_marker marker = {SKETCH_START + from * MS, (to - from) * MS, .category = PF2C_CATEGORY_MARK, .data = data};
    marker.name = pf2c_profile_intern_text(&profile, name);
    pf2c_profile_add_marker(&profile, marker);
    return (pf2c_marker *)pf2c_list_row(&profile.markers, profile.markers.count - 1);
}

Test(text_labels, rank_nested_markers_by_self_time) {
    mark("require", 10, 70, LABELS("path", "/app/slow.rb"));
    mark("minor GC", 20, 30, 0)->category = PF2C_CATEGORY_GC;
    mark("require", 80, 85, LABELS("path", "json"));
    mark("require", 0, 100, LABELS("path", "boot"));
    mark("require", 5, 15, LABELS("path", "json"))->thread = sketch_thread(&profile, "other");
    const char *text = report(NULL, (pf2c_export_options){.markers = true});
    assert_includes(text, "4 110.00 100.00 10.00 43.75 100.00 require\n1 10.00 10.00 10.00 10.00 minor GC\n");
    assert_includes(text, "require, by self time\nCount Total ms Self ms GC ms Mean ms Slowest ms Data\n"
                          "1 60.00 50.00 10.00 60.00 60.00 path=slow.rb\n1 100.00 35.00 10.00 100.00 100.00 path=boot\n"
                          "2 15.00 15.00 7.50 10.00 path=json\n");
}

Test(text_labels, gather_the_names_that_open_with_one_word) {
    for (int64_t at = 0; at < 12; at++) {
        char name[32];
        (void)snprintf(name, sizeof name, "require file%c", (char)('a' + at));
        mark(name, at, at == 11 ? 80 : 100 - at, 0);
    }
    mark("GET /a", 200, 210, 0);
    mark("PUT /b", 300, 305, 0);
    mark("poll", 0, 900, 0)->category = PF2C_CATEGORY_IO;
    const char *text = report(NULL, (pf2c_export_options){.markers = true});
    assert_includes(text, "Name\n12 100.00 100.00 88.25 100.00 require …\n1 10.00 10.00 10.00 10.00 GET /a\n");
    assert_includes(text,
                    "require, by self time\nCount Total ms Self ms Name\n1 69.00 69.00 filel\n1 80.00 11.00 filek\n");
}

Test(text_labels, take_overlapping_markers_from_their_parent_once) {
    mark("sql", 10, 50, 0);
    mark("sql", 30, 70, 0);
    mark("job", 0, 100, 0);
    mark("retry", 90, 90, 0);
    assert_includes(report(NULL, (pf2c_export_options){.markers = true}),
                    "1 100.00 40.00 100.00 100.00 job\n2 80.00 80.00 40.00 40.00 sql\n1 retry\n");
}

Test(text_labels, filter_markers) {
    assert_includes(report(NULL, (pf2c_export_options){.markers = true}), "The profile has no markers.");
    mark("sql", 0, 5, LABELS("sql", "SELECT 1", "rows", "1"))->labels = LABELS("route", "/a");
    mark("read", 6, 9, 0)->node = sketch_stack(&profile, "load:7;read");
    assert_includes(report(NULL, (pf2c_export_options){.markers = true}), "1 3.00 app.rb:7\n");
    const char *text = report("/a", (pf2c_export_options){.markers = true});
    assert_includes(text, "1 5.00 sql=SELECT 1 rows=1\n");
    assert_lacks(text, "read");
    assert_includes(report("/b", (pf2c_export_options){.markers = true}), "No markers match the filters.");
}

Test(text_labels, do_not_blame_a_marker_for_a_pause_that_fell_in_it) {
    mark("major GC", 5, 85, 0)->category = PF2C_CATEGORY_GC;
    mark("require unlucky", 0, 90, 0);
    mark("require slow", 100, 130, 0);
    mark("minor GC", 110, 120, 0)->category = PF2C_CATEGORY_GC;
    ((pf2c_marker *)pf2c_list_row(&profile.markers, 3))->thread = sketch_thread(&profile, "other");
    assert_includes(report(NULL, (pf2c_export_options){.markers = true}),
                    "Self ms GC ms Name\n1 30.00 30.00 slow\n1 90.00 10.00 80.00 unlucky\n");
    assert_includes(report(NULL, (pf2c_export_options){.markers = true, .order = PF2C_BY_TOTAL}), "unlucky\n1 30.00");
}

/* A hundred requests of 1 to 100 ms. The first has 500 ms in the queue, and the last has not ended. */
static void sketch_requests(void) {
    serve("/orders", "index:4", PF2C_STATE_RUNNING, 5000);
    uint32_t labels = LABELS("route", "(unknown)", "method", "GET", "route", "/orders");
    mark("queue", -500, 0, 0)->category = PF2C_CATEGORY_QUEUE;
    for (int64_t at = 0; at < 100; at++)
        mark("GET /orders", at * 200, at * 201 + 1, at == 99 ? LABELS("unfinished", "true") : 0)->labels = labels;
}

Test(text_labels, give_units_their_percentiles) {
    sketch_requests();
    const char *text = report(NULL, (pf2c_export_options){.markers = true});
    assert_includes(text, "1 500.00 500.00 500.00 500.00 queue\n");
    assert_includes(text, "Count Total ms Queue ms p50 ms p95 ms p99 ms Unfinished Name\n"
                          "100 5,550.00 500.00 51.00 96.00 100.00 1 GET /orders\n");
    assert_includes(report(NULL, (pf2c_export_options){.markers = true, .json = true}), "\"p99_");

    text = report(NULL, (pf2c_export_options){.group_by = "label"});
    assert_includes(text, "GC Count p50 ms p95 ms p99 ms Unfinished route From\n"
                          "5,000 100.0% 5,000 0 0 0 0 100 51.00 96.00 100.00 1 /orders\n");
    assert_lacks(text, "unknown");
    assert_includes(report(NULL, (pf2c_export_options){.group_by = "label:route", .width = 80}),
                    "\n\nCount p50 ms p95 ms p99 ms Unfinished route\n100 51.00 96.00 100.00 1 /orders\n");
}

Test(text_labels, show_a_test_suite_by_test_file_and_source) {
    serve("/", "boot:1", PF2C_STATE_RUNNING, 10);
    mark("let user", 1, 9, LABELS("source", "/app/spec/a_spec.rb:3"));
    mark("let cart", 11, 12, LABELS("source", "/app/spec/a_spec.rb:4"));
    mark("test adds", 0, 10, 0)->labels = LABELS("test", "adds", "file", "spec/a_spec.rb");
    mark("test sums", 10, 15, 0)->labels = LABELS("test", "sums", "file", "spec/a_spec.rb");
    const char *text = report(NULL, (pf2c_export_options){.markers = true});
    assert_includes(text, "Count Total ms Name\n1 10.00 test adds\n1 5.00 test sums\n");
    assert_includes(text, "Count Total ms Name From\n1 8.00 user spec/a_spec.rb:3\n");
    assert_includes(report(NULL, (pf2c_export_options){.group_by = "label:file"}), "2 5.00 10.00 10.00 spec/a_spec.rb");
}
