#include "reader/report/text.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/stat_names.h"
#include "support/random_profile.h"
#include "support/sketch.h"

static pf2c_profile profile;

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(text, .fini = finish);

static const char *raw(const char *format, pf2c_export_options options) {
    pf2c_selection all = pf2c_select_all(&profile);
    options.working_directory = "/app";
    return sketch_export(&all, format, options);
}

static const char *report(pf2c_export_options options) {
    return sketch_squeeze(raw("text", options));
}

static const char *plain_report(void) {
    return report((pf2c_export_options){0});
}

static const char *full_report(void) {
    return report((pf2c_export_options){.limit = 8});
}

static void sketch_shop(void) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "main:1;run:10;each;run:11;price:20", 500000);
    sketch_run(&profile, "main:1;run:12;format:30;gsub", 300000);
    sketch_run(&profile, "main:1;run:12;format:30;gsub;[gc mark]", 150000);
    sketch_run(&profile, "[lost]", 50000);
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_LOST_RING_FULL, 50000);
}

Test(text, gives_the_totals_the_methods_the_lines_and_the_path) {
    sketch_shop();
    const char *text = full_report();
    assert_includes(text, "Duration 1,000 ms 4 samples, 1 thread\nCPU 1,000 ms 100.0% of one core\n"
                          "GC 150 ms 15.0% of CPU time\nLost 50 ms 5.0% of CPU time, ring_full\n");
    assert_includes(text, "500 50.0% 500 50.0% price app.rb:1\n300 30.0% 450 45.0% gsub from app.rb:30\n");
    assert_includes(text, "450 45.0% 450 45.0% app.rb:30 (in format)\n");
    assert_includes(text, "950 95.0% │ run app.rb:1\n500 50.0% 50.0% │ ├ price app.rb:1\n450 45.0% │ └ format");
    assert_lacks(text, "each");
    assert_lacks(text, "Note");
    assert_lacks(text, "\033");
}

Test(text, warns_of_too_few_samples_and_of_none) {
    sketch_init(&profile, "cpu");
    assert_includes(plain_report(), "Note: there are no samples.");
    for (int at = 0; at < 25; at++) sketch_run(&profile, "a:1", SKETCH_INTERVAL);
    assert_includes(plain_report(), "with 25 samples, a share can be off by 20 points");
}

Test(text, points_to_wall_mode_when_the_program_waited) {
    sketch_shop();
    pf2c_profile_process(&profile, 0)->end += 5000000;
    pf2c_profile_add_notice(&profile, "The rate was lowered.");
    assert_includes(plain_report(), "--time-mode wall");
    assert_includes(plain_report(), "Note: The rate was lowered.");
}

Test(text, sets_idle_threads_apart) {
    sketch_init(&profile, "wall");
    sketch_run(&profile, "main:1;render:2", 250000);
    sketch_wait(&profile, 0, "main:1;query:3;read", 750000);
    for (int at = 0; at < 100; at++) sketch_wait(&profile, sketch_thread(&profile, ""), "g/pool:9;pop", 1000000);
    const char *text = full_report();
    assert_includes(text, "93 other threads");
    assert_includes(text, "Where 100 idle threads waited\nSelf ms % Total ms % Method Location\n100,000 100.0%");
    assert_includes(text, "750 75.0% 750 75.0% read from app.rb:3");
    assert_includes(text, "250 100.0% 250 100.0% render");
}

Test(text, sets_a_servers_time_between_requests_apart) {
    sketch_init(&profile, "wall");
    uint32_t worker = sketch_thread(&profile, "worker");
    sketch_wait(&profile, worker, "g/pool:9;Kernel#sleep", 900000);
    sketch_wait(&profile, worker, "g/pool:12;query:3;read", 100000);
    const char *text = full_report();
    assert_includes(text, "Where 1 thread waited for work\nSelf ms % Total ms % Method Location\n900 100.0%");
    assert_includes(text, "100 100.0% 100 100.0% read from app.rb:3");
}

Test(text, gives_the_loss_and_the_samples_of_the_metric_that_it_shows) {
    sketch_init(&profile, "wall");
    sketch_run(&profile, "main:1", 300000);
    sketch_run(&profile, "[lost]", 100000);
    sketch_wait(&profile, 0, "[lost]", 600000);
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_LOST_RING_FULL, 700000);
    assert_includes(plain_report(), "3 samples, 1 thread");
    assert_includes(plain_report(), "Lost 700 ms 70.0% of wall time, ring_full\n");

    pf2c_selection by_cpu = pf2c_select_all(&profile);
    by_cpu.metric = SKETCH_CPU;
    const char *text = sketch_squeeze(sketch_export(&by_cpu, "text", (pf2c_export_options){0}));
    assert_includes(text, "2 samples, 1 thread");
    assert_includes(text, "Lost 100 ms 25.0% of CPU time, ring_full\n");
    assert_includes(text, "100 25.0% 100 25.0% [lost]");
}

Test(text, gives_the_loss_of_a_counted_metric) {
    sketch_init(&profile, "cpu");
    sketch_allocation(&profile, "main:1", "String", 300, 12000);
    sketch_allocation(&profile, "[lost]", "", 100, 4000);
    pf2c_selection by_objects = pf2c_select_all(&profile);
    by_objects.metric = pf2c_profile_find_metric(&profile, "objects");
    assert_includes(sketch_export(&by_objects, "text", (pf2c_export_options){0}), "Lost 100 (25.0%)");
}

Test(text, explains_a_method_by_a_telling_native_function) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;initialize;c/vm_call_cfunc;c/rb_reg_init;c/onig_new;c/malloc;c/_int_malloc", 400000);
    sketch_run(&profile, "a:1;initialize;c/vm_call_cfunc;c/rb_reg_init;c/onig_new;c/parse_tree", 100000);
    sketch_run(&profile, "a:1;fast:0;c/[yjit]", 300000);
    sketch_run(&profile, "a:1;slow:5", 200000);
    const char *text = full_report();
    assert_includes(text, "500 50.0% 500 50.0% initialize from app.rb:1\n500 50.0% in onig_new libruby.so\n300");
    assert_includes(text, "JIT: 60.0% of the time in Ruby methods was in compiled code. Mostly not compiled: slow\n");
    assert_includes(text, "(an unknown line of fast)");
    assert_lacks(text, "malloc");
    assert_includes(report((pf2c_export_options){.group_by = "function"}),
                    "400 40.0% 400 40.0% _int_malloc libruby.so");
}

Test(text, shows_callers_and_callees_without_a_methods_own_blocks) {
    sketch_shop();
    bool methods[16] = {0};
    methods[sketch_frame(&profile, "run")] = true;
    const char *text = report((pf2c_export_options){.methods = methods});
    assert_includes(text, "Caller Location\n950 100.0% main app.rb:1\n\n");
    assert_includes(text, "Callee Location\n500 52.6% price app.rb:1\n450 47.4% format app.rb:1\n\n");
    assert_includes(text, "450 47.4% app.rb:12");
}

Test(text, groups_by_gem_with_c_methods_under_their_caller) {
    sketch_init(&profile, "cpu");
    pf2c_frame rack = {.name = pf2c_profile_intern_text(&profile, "call"), .category = PF2C_CATEGORY_GEM};
    rack.file = pf2c_profile_intern_text(&profile, "/x/gems/rack-3.1.0/lib/rack.rb");
    uint32_t in_rack = pf2c_profile_intern_node(
        &profile, (pf2c_node){sketch_stack(&profile, "main:1"), pf2c_profile_intern_frame(&profile, rack), 4});
    sketch_add(&profile,
               (pf2c_sample){.duration = 600000,
                             .node = pf2c_profile_intern_own_node(&profile, in_rack, "gsub", PF2C_CATEGORY_C_METHOD)});
    sketch_run(&profile, "main:1", 400000);
    assert_includes(report((pf2c_export_options){.group_by = "gem"}),
                    "600 60.0% 600 60.0% rack\n400 40.0% 1,000 100.0% (application)\n");
    assert_includes(report((pf2c_export_options){.group_by = "file"}), "60.0% rack-3.1.0/lib/rack.rb\n");
    assert_includes(report((pf2c_export_options){.group_by = "line", .limit = 1}), "rack.rb:4 (in call)\n… and 1 more");
}

Test(text, groups_by_label_thread_and_process) {
    sketch_init(&profile, "cpu");
    pf2c_label route = {0, pf2c_profile_intern_text(&profile, "route"), pf2c_profile_intern_text(&profile, "/cart")};
    sketch_add(&profile, (pf2c_sample){.duration = 750000,
                                       .thread = sketch_thread(&profile, "web"),
                                       .labels = pf2c_profile_intern_label(&profile, route)});
    sketch_run(&profile, "main:1", 250000);
    assert_includes(
        report((pf2c_export_options){.group_by = "label"}),
        "750 ms of CPU time with the label route; 250 ms without it\nTotal ms % GC route\n750 100.0% 0 /cart\n");
    assert_includes(report((pf2c_export_options){.group_by = "thread"}), "750 75.0% web\n250 25.0% main\n");
    assert_includes(report((pf2c_export_options){.group_by = "process"}), "1,000 100.0% 100 ruby app.rb\n");
}

static void assert_fits(const char *text, size_t width) {
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        cr_assert_leq(pf2c_terminal_width(text, (size_t)(end - text)), width, "%.*s", (int)(end - text), text);
        for (const char *at = text; at < end; at++) cr_assert((unsigned char)*at >= ' ' && *at != 0x7f);
    }
}

Test(text, fits_any_terminal_and_sends_it_no_control_characters) {
    static const uint32_t widths[] = {1, 20, 59, 80, 131};
    random_profile(&profile, 3, 2, 300);
    sketch_add(&profile, (pf2c_sample){.duration = 9000000,
                                       .node = sketch_stack(
                                           &profile, "\033]0\a\r\n日本語のとても長い名前日本語のとても長い名前:1")});
    for (size_t at = 0; at < PF2C_COUNT_OF(widths) * profile.metrics.count; at++) {
        uint32_t width = widths[at % PF2C_COUNT_OF(widths)];
        pf2c_selection all = pf2c_select_all(&profile);
        all.metric = (uint32_t)(at / PF2C_COUNT_OF(widths));
        const pf2c_export_options views[] = {{.width = width},
                                             {.width = width, .markers = true},
                                             {.width = width, .group_by = "label"},
                                             {.width = width, .group_by = "line,class,label:job,process"}};
        for (size_t view = 0; view < PF2C_COUNT_OF(views); view++) {
            assert_fits(sketch_export(&all, "text", views[view]), width);
        }
        assert_fits(sketch_export(&all, "annotate", views[0]), width);
    }
    assert_includes(raw("text", (pf2c_export_options){.colour = true}), "\033[1m");
}

Test(text, gives_up_a_pair_of_figures_for_the_names_on_a_narrow_terminal) {
    sketch_shop();
    const char *text = report((pf2c_export_options){.width = 60, .limit = 8});
    assert_includes(text, "Self ms % Method Location\n500 50.0% price app.rb:1\n300 30.0% gsub from app.rb:30\n");
    assert_includes(text, "Self ms % Line Source\n500 50.0% app.rb:20");
    assert_includes(report((pf2c_export_options){.width = 80}), "300 30.0% 450 45.0% gsub");
}

Test(text, says_when_the_time_modes_differ) {
    sketch_init(&profile, "wall");
    sketch_run(&profile, "a:1", 1000000);
    assert_lacks(plain_report(), "differ");
    pf2c_process other = *pf2c_profile_process(&profile, 0);
    other.key++;
    other.default_metric = pf2c_profile_intern_text(&profile, "cpu");
    pf2c_profile_intern_process(&profile, &other);
    assert_includes(plain_report(), "Note: the recordings differ in their time mode.");
}

Test(text, gives_no_share_of_a_cpu_time_that_is_less_than_the_profilers) {
    sketch_init(&profile, "cpu");
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_SAMPLING_US, 20000);
    assert_includes(plain_report(), " ms on the CPU\n");
}

Test(text, cuts_at_the_parts_of_a_name) {
    pf2c_buffer out = {0};
    const char *name = "RDoc::Markup::AttributeManager#flow";
    cr_assert_eq(pf2c_terminal_append_cut(&out, name, strlen(name), 28, PF2C_CUT_START), 24);
    pf2c_terminal_append_cut(&out, "日本語です", strlen("日本語です"), 6, PF2C_CUT_END);
    pf2c_buffer_append(&out, "", 1);
    cr_assert_str_eq((const char *)out.bytes, "…::AttributeManager#flow日本…");
    pf2c_buffer_free(&out);
}

Test(text, reports_on_a_stack_far_deeper_than_the_machines) {
    sketch_init(&profile, "cpu");
    const uint32_t frames[] = {pf2c_profile_node(&profile, sketch_stack(&profile, "ping:1"))->frame,
                               pf2c_profile_node(&profile, sketch_stack(&profile, "pong:2"))->frame};
    uint32_t node = 0;
    for (uint32_t depth = 0; depth < 50000; depth++)
        node = pf2c_profile_intern_node(&profile, (pf2c_node){node, frames[depth % 2], 1});
    sketch_add(&profile, (pf2c_sample){.duration = 1000000, .node = node});
    assert_includes(full_report(), "… 49,997 calls");
    cr_assert_eq(strlen(raw("collapsed", (pf2c_export_options){0})), 50000 * strlen("ping;") + strlen("1000000\n"));
    assert_includes(raw("firefox", (pf2c_export_options){0}), "\"length\":50000}");
}
