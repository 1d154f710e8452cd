/* The reports on memory, and the comparison of snapshots. */
#include <criterion/criterion.h>
#include <string.h>

#include "core/profile/stat_names.h"
#include "reader/compare/compare.h"
#include "support/sketch.h"

static const int64_t SECOND = 1000000;
static const int64_t MB = 1000000;

static pf2c_profile profile;

static void finish(void) {
    pf2c_profile_free(&profile);
}

TestSuite(counted, .fini = finish);

static pf2c_selection up_to(const char *metric, int64_t end) {
    pf2c_selection selection = pf2c_select_all(&profile);
    pf2c_error error;
    cr_assert(pf2c_select_metric(&selection, metric, &error), "%s", error.message);
    if (end) pf2c_select_window(&selection, (pf2c_span){INT64_MIN, SKETCH_START + end});
    return selection;
}

static const char *report(pf2c_selection selection, const char *group_by) {
    pf2c_export_options options = {.working_directory = "/app", .group_by = group_by};
    return sketch_squeeze(sketch_export(&selection, "text", options));
}

static void free_now(uint64_t allocation) {
    pf2c_profile_add_free(&profile, (pf2c_free){pf2c_profile_process(&profile, 0)->end, allocation, 0});
}

static void keep_strings(int samples) {
    while (samples--) sketch_allocation(&profile, "main:1;keep:5;String#*", "String", 1000, 40000);
}

static void sketch_leaks(void) {
    sketch_init(&profile, "cpu");
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 20 * MB);
    keep_strings(100);
    sketch_allocation(&profile, "main:1;keep:5;String#*;c/str_alloc;c/ruby_xmalloc", "malloc", 1, 2 * MB);
    sketch_allocation(&profile, "main:2;grow:8;String#<<;c/vm_call_cfunc;c/str_expand;c/ruby_xrealloc", "malloc", 1,
                      8 * MB);
    uint64_t garbage = sketch_allocation(&profile, "main:3;churn:12", "Array", 1, 50 * MB);
    sketch_run(&profile, "main:3;churn:12", SECOND);
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 90 * MB);
    free_now(garbage);
    sketch_run(&profile, "main:3;churn:12", SECOND);
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 40 * MB);
}

Test(counted, leads_with_the_lines_that_hold_memory) {
    sketch_leaks();
    const char *text = report(up_to("live-bytes", 0), NULL);
    assert_includes(text, "14.0 MB still live, of what was allocated in 2,000 ms\n"
                          "All figures are estimates, from 102 samples. The total is good to ±6%.\n\n"
                          "Total % Error Count Line Method Class\n"
                          "8.0 MB 57.1% 1 app.rb:8 grow malloc\n8.0 MB 57.1% 1 in str_expand malloc\n"
                          "6.0 MB 42.9% ±14% 100,001 app.rb:5 keep String, …\n"
                          "4.0 MB 28.6% 100,000 in String#* String\n2.0 MB 14.3% 1 in str_alloc malloc\n\n");
    assert_lacks(text, "churn");
}

Test(counted, takes_live_to_mean_at_the_end_of_the_window) {
    sketch_leaks();
    assert_includes(report(up_to("live-bytes", SECOND), NULL), "50.0 MB 78.1% 1 app.rb:12 churn Array\n");
    assert_lacks(report(up_to("live-bytes", SECOND + 1), NULL), "churn");
}

Test(counted, accounts_for_the_growth_in_rss) {
    sketch_leaks();
    assert_includes(report(up_to("live-bytes", 0), NULL),
                    "RSS grew by 20.0 MB, from 20.0 MB to 40.0 MB\n4.0 MB 20.0% objects still live (retained-bytes)\n"
                    "10.0 MB 50.0% malloc still live (malloc-live-bytes)\n6.0 MB 30.0% not explained\n");
    assert_includes(report(up_to("objects", 0), NULL), "20.0 MB 40.0 MB +20.0 MB 90.0 MB rss\n");

    pf2c_selection late = up_to("live-bytes", 0);
    pf2c_select_window(&late, (pf2c_span){SKETCH_START + SECOND + 5, INT64_MAX});
    assert_includes(report(late, NULL), "RSS did not grow: it went from 90.0 MB to 40.0 MB\n");
}

Test(counted, says_when_more_is_live_than_rss_grew) {
    sketch_init(&profile, "cpu");
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 20 * MB);
    keep_strings(104);
    sketch_run(&profile, "main:1", SECOND);
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 24 * MB);
    assert_includes(report(up_to("retained-bytes", 0), NULL),
                    "104.0% objects still live (retained-bytes)\nThat is more than RSS grew");
}

Test(counted, names_the_option_that_would_explain_more) {
    sketch_init(&profile, "cpu");
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 20 * MB);
    keep_strings(4);
    sketch_run(&profile, "main:1", SECOND);
    sketch_counter(&profile, PF2C_COUNTER_RSS, PF2C_UNIT_BYTES, 30 * MB);
    const char *text = report(up_to("retained-bytes", 0), NULL);
    assert_includes(text, "For the rest, record with --malloc");
    assert_includes(text, "too few samples to trust. Record for longer, or lower --allocation-interval.");
}

Test(counted, stay_out_of_a_report_of_time_which_points_to_them) {
    sketch_leaks();
    const char *text = report(up_to("cpu", 0), NULL);
    assert_includes(text, "Duration 2,000 ms 2 samples");
    assert_includes(text, "RSS 40.0 MB at the end (+20.0 MB), peak 90.0 MB\n");
    assert_includes(text, "--metric objects, retained-bytes, live-bytes, malloc-calls, malloc-live-bytes\n");
}

Test(counted, gives_the_profilers_whole_memory_for_a_later_file) {
    sketch_leaks();
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_MEMORY_BYTES, 300000);
    sketch_counter(&profile, PF2C_COUNTER_OWN_MEMORY, PF2C_UNIT_BYTES, 5 * MB);
    assert_includes(report(up_to("cpu", 0), NULL), "5.0 MB of memory");
}

Test(counted, groups_by_several_keys) {
    sketch_init(&profile, "cpu");
    for (int at = 0; at < 3; at++) sketch_allocation(&profile, "main:1;a:5;new", "Hash", 1, 160);
    sketch_allocation(&profile, "main:2;a:5", "Hash", 1, 160);
    sketch_allocation(&profile, "main:2;a:5", "Array", 1, 40);
    assert_includes(report(up_to("objects", 0), "line,class"),
                    "5 objects, by line,class\nTotal % Line Class\n4 80.0% app.rb:5 Hash\n1 20.0% app.rb:5 Array\n");
    assert_includes(report(up_to("retained-bytes", 0), "class"), "Total % Count Class\n640 B 94.1% 4 Hash\n");
    assert_includes(report(up_to("objects", 0), NULL), "From 5 samples, each of which stands only for itself.");
}

static const char *compare(int64_t before_end, pf2c_text_diff_request *request) {
    pf2c_selection before = up_to("live-bytes", before_end);
    pf2c_selection after = up_to("live-bytes", 0);
    pf2c_buffer text = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&text);
    pf2c_error error;
    cr_assert(pf2c_text_compare(&before, &after, &(pf2c_export_options){.working_directory = "/app"}, request, &sink,
                                &error));
    pf2c_sink_write(&sink, "", 1);
    cr_assert(pf2c_sink_close(&sink));
    const char *squeezed = sketch_squeeze((const char *)text.bytes);
    pf2c_buffer_free(&text);
    return squeezed;
}

/* Both lines go from 400 samples to 425, but only one has kept its first 400. */
Test(counted, tells_growth_from_churn) {
    sketch_init(&profile, "cpu");
    keep_strings(400);
    for (int at = 0; at < 400; at++) sketch_allocation(&profile, "cache:9", "Hash", 1000, 40000);
    sketch_run(&profile, "main:1", SECOND);
    for (uint64_t allocation = 401; allocation <= 800; allocation++) free_now(allocation);
    keep_strings(25);
    for (int at = 0; at < 425; at++) sketch_allocation(&profile, "cache:9", "Hash", 1000, 40000);

    pf2c_text_diff_request request = {.gated = true, .fail_over = 3};
    const char *text = compare(SECOND, &request);
    assert_includes(text, "live-bytes: 32.0 MB before, 34.0 MB after (+2.0 MB)\nEstimates, from 800 and 850 samples.");
    assert_includes(text, "Grew\nChange Noise Before After Line Method Class\n"
                          "+1.0 MB ±599.7 kB 16.0 MB 17.0 MB app.rb:5 keep String\n\nWithin the noise");
    assert_includes(text, "+1.0 MB ±3.4 MB 16.0 MB 17.0 MB app.rb:9 cache Hash\n");
    cr_assert(request.failed);
    cr_assert_str_eq(request.failure.message, "app.rb:5 adds 1.0 MB to 32.0 MB of live-bytes");
    request.fail_over = 4;
    compare(SECOND, &request);
    cr_assert_not(request.failed);
}

Test(counted, compares_with_a_snapshot_that_holds_nothing) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "main:1", SECOND);
    sketch_allocation(&profile, "grow:8", "malloc", 1, 8 * MB);
    assert_includes(compare(SECOND, &(pf2c_text_diff_request){0}), "+8.0 MB 0 B 8.0 MB app.rb:8 grow malloc\n");
}
