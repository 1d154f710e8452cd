#include "core/profile/select.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "support/random_profile.h"
#include "support/sketch.h"

static pf2c_profile profile;
static pf2c_selection selection;

static void finish(void) {
    pf2c_select_free(&selection);
    pf2c_profile_free(&profile);
}

TestSuite(select, .fini = finish);

static int64_t total(const pf2c_selection *chosen) {
    int64_t sum = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(chosen, &cursor));)
        sum += pf2c_sample_weight(sample, chosen->metric);
    return sum;
}

static const char *collapsed(void) {
    return sketch_export(&selection, "collapsed", (pf2c_export_options){0});
}

Test(select, takes_the_metric_of_the_time_mode_unless_processes_disagree) {
    sketch_init(&profile, "wall");
    cr_assert_eq(pf2c_select_all(&profile).metric, SKETCH_WALL);
    pf2c_process other = {.key = 2, .default_metric = pf2c_profile_intern_text(&profile, "cpu")};
    pf2c_profile_intern_process(&profile, &other);
    cr_assert_eq(pf2c_select_all(&profile).metric, SKETCH_CPU);
}

Test(select, names_the_metrics_that_there_are) {
    sketch_init(&profile, "cpu");
    selection = pf2c_select_all(&profile);
    pf2c_error error;
    cr_assert_not(pf2c_select_metric(&selection, "wall", &error));
    cr_assert_str_eq(error.message, "the profile has no metric \"wall\"; record with --time-mode wall");
    cr_assert_not(pf2c_select_metric(&selection, "walls", &error));
    cr_assert_str_eq(error.message, "the profile has no metric \"walls\" (it has cpu)");
}

Test(select, clips_a_long_sample_in_proportion) {
    sketch_init(&profile, "wall");
    sketch_wait(&profile, 0, "sleep", 1000000);
    selection = pf2c_select_all(&profile);
    pf2c_select_window(&selection, (pf2c_span){SKETCH_START + 250000, SKETCH_START + 350000});
    pf2c_select_cursor cursor = {0};
    const pf2c_sample *sample = pf2c_select_next(&selection, &cursor);
    cr_assert_eq(sample->start, SKETCH_START + 250000);
    cr_assert_eq(sample->duration, 100000);
    cr_assert_eq(pf2c_sample_weight(sample, SKETCH_WALL), 100000);
    cr_assert_null(pf2c_select_next(&selection, &cursor));
}

Test(select, neighbouring_windows_add_up_to_the_whole) {
    random_profile(&profile, 7, 3, 400);
    selection = pf2c_select_all(&profile);
    pf2c_span span = pf2c_select_span(&selection);
    uint64_t random = 7;
    for (uint32_t round = 0; round < 60; round++) {
        selection.metric = round % profile.metrics.count;
        if (pf2c_select_is_live(&selection)) continue;
        int64_t cut = span.from + pf2c_random_below(&random, span.to - span.from);
        pf2c_selection before = selection;
        pf2c_selection after = selection;
        before.window.to = after.window.from = cut;
        cr_assert_gt(total(&selection), 0);
        cr_assert_eq(total(&before) + total(&after), total(&selection));
    }
}

Test(select, focus_and_ignore_look_at_the_whole_stack) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a;b;c", 1);
    sketch_run(&profile, "a;b", 2);
    sketch_run(&profile, "a;d", 4);
    sketch_run(&profile, "", 8);
    selection = pf2c_select_all(&profile);
    bool chosen[8] = {0};
    chosen[0] = chosen[sketch_frame(&profile, "b")] = true;
    cr_assert(pf2c_select_focus(&selection, chosen));
    cr_assert_eq(total(&selection), 11);

    memset(chosen, 0, sizeof chosen);
    chosen[sketch_frame(&profile, "c")] = true;
    cr_assert(pf2c_select_ignore(&selection, chosen));
    cr_assert_str_eq(collapsed(), "[no Ruby frames] 8\na;b 2\n");
}

Test(select, an_inner_label_hides_an_outer_one) {
    sketch_init(&profile, "cpu");
    uint32_t job = pf2c_profile_intern_text(&profile, "job");
    uint32_t mail = pf2c_profile_intern_text(&profile, "mail");
    uint32_t outer = pf2c_profile_intern_label(&profile, (pf2c_label){0, job, mail});
    uint32_t hidden = pf2c_profile_intern_label(&profile, (pf2c_label){outer, job, job});
    uint32_t kept = pf2c_profile_intern_label(&profile, (pf2c_label){outer, mail, job});
    sketch_add(&profile, (pf2c_sample){.duration = 1});
    sketch_add(&profile, (pf2c_sample){.duration = 2, .labels = outer});
    sketch_add(&profile, (pf2c_sample){.duration = 4, .labels = hidden});
    sketch_add(&profile, (pf2c_sample){.duration = 8, .labels = kept});
    selection = pf2c_select_all(&profile);
    cr_assert(pf2c_select_label(&selection, "job", "mail"));
    cr_assert_eq(total(&selection), 10);
    cr_assert(pf2c_select_label(&selection, "absent", "mail"));
    cr_assert_eq(total(&selection), 0);
}

Test(select, drops_native_frames_after_filtering_by_them) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;gsub;c/onig;c/malloc", 1);
    sketch_run(&profile, "a:1;gsub;c/onig", 2);
    sketch_run(&profile, "a:1;gsub", 4);
    selection = pf2c_select_all(&profile);
    selection.without_native = true;
    cr_assert_str_eq(collapsed(), "a;gsub 7\n");
    bool chosen[8] = {0};
    chosen[sketch_frame(&profile, "onig")] = true;
    cr_assert(pf2c_select_focus(&selection, chosen));
    cr_assert_str_eq(collapsed(), "a;gsub 3\n");
}

static bool refuse(void *context, double share) {
    *(double *)context = share;
    return false;
}

Test(select, stops_when_progress_cancels) {
    sketch_init(&profile, "cpu");
    for (int at = 0; at < 200000; at++) sketch_add(&profile, (pf2c_sample){.duration = 1});
    double share = 0;
    pf2c_progress progress = {.report = refuse, .context = &share};
    selection = pf2c_select_all(&profile);
    selection.progress = &progress;
    cr_assert_lt(total(&selection), 100000);
    cr_assert(progress.cancelled);
    cr_assert(share > 0 && share < 0.5);
}
