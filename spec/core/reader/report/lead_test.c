#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/application.h"
#include "support/sketch.h"

#define LINT "/gems/lint-1.0/lib/"
#define WALKING "<main>:9@/gems/lint-1.0/exe/lint;run:2@" LINT "cli.rb;walk:3@" LINT "walker.rb;"
#define TESTING "g/run:1;around:2@/app/helper.rb;g/example:2;"

static pf2c_profile profile;

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(lead, .fini = finish);

static const char *raw(pf2c_export_options options) {
    pf2c_selection all = pf2c_select_all(&profile);
    options.working_directory = "/app";
    return sketch_export(&all, "text", options);
}

static const char *report(pf2c_export_options options) {
    return sketch_squeeze(raw(options));
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++) count++;
    return count;
}

static void sketch_linter(void) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, WALKING "send", 80000);
    for (int rule = 0; rule < 92; rule++) {
        char stack[256];
        int file = rule < 3 ? 0 : rule;
        (void)snprintf(stack, sizeof stack, WALKING "send;Rule%d#check:%d@" LINT "rule%d.rb;g/match:1", file, rule + 1,
                       file);
        sketch_run(&profile, stack, 10000);
    }
}

Test(lead, names_the_slowest_of_the_rules_that_a_gem_calls_in_turn) {
    sketch_linter();
    const char *text = report((pf2c_export_options){0});
    assert_includes(text, "lint's lines by CPU time");
    assert_includes(text, "920 92.0% [90 files, called in turn] from lint-1.0/lib/walker.rb:3\n"
                          "30 3.0% in Rule0#check lint-1.0/lib/rule0.rb:1\n");
    assert_includes(text, "lint-1.0/lib/rule0.rb:1 Rule0#check\n\nHottest");
    assert_includes(report((pf2c_export_options){.width = 80}), "30 3.0% in Rule0 ");
    cr_assert_leq(count_lines(text), 40);
}

static void sketch_suite(void) {
    sketch_init(&profile, "wall");
    sketch_wait(&profile, 0,
                TESTING "users:3@/app/spec.rb;create:4@/app/factory.rb;wait:5@/usr/lib/ruby/3.4.0/monitor.rb;sleep",
                750000);
    sketch_run(&profile, TESTING "finds:8@/app/spec.rb;g/query:1", 150000);
    sketch_run(&profile, "g/run:2;[gc mark]", 100000);
}

Test(lead, puts_a_wait_at_the_applications_line_and_ends_the_path_there) {
    sketch_suite();
    const char *text = report((pf2c_export_options){0});
    assert_includes(text,
                    "Self ms % Total ms CPU ms Line Source\n750 75.0% 750 0 factory.rb:4 create\n"
                    "150 15.0% 150 150 spec.rb:8 finds\n100 10.0% [outside the application] much of it in [gc mark]\n");
    assert_includes(text, "900 90.0% helper.rb:2 around\n750 75.0% spec.rb:3 users\n750 75.0% factory.rb:4 create\n"
                          "750 75.0% in sleep\n\n");
    assert_lacks(text, "monitor.rb");
    assert_includes(text, "pf2c why");
    assert_includes(report((pf2c_export_options){.limit = 5}), "sleep from factory.rb:4\n");
}

Test(lead, shows_where_the_time_divides_and_not_the_chain_above) {
    sketch_init(&profile, "cpu");
    for (int step = 0; step < 40; step++) {
        char stack[128];
        (void)snprintf(stack, sizeof stack, "main:1;start:2;run:3;%s:%d;step%d:%d", step < 30 ? "parse" : "print",
                       10 + step, step, 100 + step);
        sketch_run(&profile, stack, 25000);
    }
    const char *text = report((pf2c_export_options){0});
    assert_includes(text, "Method Location\n750 75.0% 0 parse app.rb:1\n250 25.0% 0 print app.rb:1\n\n");
    assert_lacks(text, "pf2c why");
    assert_includes(report((pf2c_export_options){.order = PF2C_BY_TOTAL, .group_by = "line", .limit = 1}),
                    "0 0.0% 1,000 100.0% app.rb:1");
}

Test(lead, has_every_line_where_none_is_the_applications) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "g/serve:1;g/parse:7;gsub", 500000);
    assert_includes(report((pf2c_export_options){0}),
                    "none is the application's\nSelf ms % Total ms Line Source\n500 100.0% 500 pool-1.0/lib/pool.rb:7");
}

Test(lead, keeps_only_the_applications_frames_and_all_the_totals) {
    sketch_suite();
    pf2c_selection mine = pf2c_select_all(&profile);
    mine.stand_in_count = profile.nodes.count;
    mine.stand_ins = pf2c_application_add_stacks(&profile);
    const char *stacks = sketch_export(&mine, "collapsed", (pf2c_export_options){0});
    assert_includes(stacks, "around;users;create 750000\n");
    assert_includes(stacks, "around;finds 150000\n");
    assert_includes(stacks, "[outside the application] 100000\n");
    cr_assert_eq(count_lines(stacks), 3);
    assert_includes(sketch_squeeze(sketch_export(&mine, "text", (pf2c_export_options){0})), "GC 100 ms");
    pf2c_select_free(&mine);
}

Test(lead, gives_json_the_numbers_unrounded_and_the_paths_whole) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a\"\033:12@/app/a b.rb", 1234567);
    const char *json = raw((pf2c_export_options){.json = true, .group_by = "line"});
    assert_includes(json, "{\"self_ms\":1234.567,\"self_percent\":100,\"total_ms\":1234.567,\"total_percent\":100,"
                          "\"file\":\"/app/a b.rb\",\"line\":12,\"method\":\"a\\\"\\u001b\"}");
}

Test(lead, lets_a_long_row_of_a_piped_table_overflow_by_itself) {
    char name[200] = {0};
    memset(name, 'x', 150);
    memcpy(name + 150, ":3", 3);
    sketch_init(&profile, "cpu");
    sketch_run(&profile, name, 300000);
    sketch_run(&profile, "short:1", 200000);
    sketch_run(&profile, "brief:2", 100000);
    const char *text = raw((pf2c_export_options){.group_by = "method"});
    assert_includes(text, "short   app.rb:1\n");
    name[150] = '\0';
    assert_includes(text, name);
    assert_includes(text, "x  app.rb:1\n");
}
