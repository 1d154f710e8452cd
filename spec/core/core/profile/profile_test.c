#include "core/profile/profile.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static pf2c_profile profile;

static void init_profile(void) {
    cr_assert(pf2c_profile_init(&profile));
}

static void free_profile(void) {
    cr_assert_not(profile.failed);
    pf2c_profile_free(&profile);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

TestSuite(profile_model, .init = init_profile, .fini = free_profile);

Test(profile_model, has_the_empty_row_at_id_zero) {
    cr_assert_str_eq(pf2c_profile_text(&profile, 0), "");
    cr_assert(profile.frames.count == 1 && profile.nodes.count == 1 && profile.labels.count == 1);
    cr_assert_eq(pf2c_profile_intern_node(&profile, (pf2c_node){0}), 0);
}

Test(profile_model, keeps_only_clean_text_of_a_limited_length) {
    uint32_t escaped = pf2c_profile_intern_bytes(&profile, "a\xff\0", 3);
    cr_assert_eq(pf2c_profile_intern_text(&profile, "a\\xFF\\x00"), escaped);

    char text[PF2C_MAX_STRING_BYTES + 2] = {0};
    memset(text, 'a', PF2C_MAX_STRING_BYTES - 1);
    memcpy(text + PF2C_MAX_STRING_BYTES - 1, "é", sizeof "é");
    uint32_t cut = pf2c_profile_intern_text(&profile, text);
    cr_assert_eq(strlen(pf2c_profile_text(&profile, cut)), PF2C_MAX_STRING_BYTES - 1);
}

Test(profile_model, shares_the_stacks_that_are_equal) {
    uint32_t gc = pf2c_profile_intern_own_node(&profile, 0, "[gc mark]", PF2C_CATEGORY_GC);
    uint32_t nested = pf2c_profile_intern_own_node(&profile, gc, "[gc mark]", PF2C_CATEGORY_GC);
    cr_assert_eq(pf2c_profile_intern_own_node(&profile, 0, "[gc mark]", PF2C_CATEGORY_GC), gc);
    cr_assert_eq(pf2c_profile_node(&profile, nested)->parent, gc);

    uint32_t frame = pf2c_profile_node(&profile, nested)->frame;
    cr_assert_eq(pf2c_profile_node(&profile, gc)->frame, frame);
    cr_assert_str_eq(pf2c_profile_text(&profile, pf2c_profile_frame(&profile, frame)->name), "[gc mark]");
    cr_assert_gt(pf2c_profile_intern_node(&profile, (pf2c_node){.frame = frame, .line = 7}), nested);
}

Test(profile_model, finds_metrics_by_name_up_to_the_limit) {
    cr_assert_eq(pf2c_profile_find_metric(&profile, "cpu"), PF2C_NO_ID);
    for (uint32_t id = 0; id < PF2C_MAX_METRICS; id++) {
        char name[16];
        (void)snprintf(name, sizeof name, "m%u", id);
        cr_assert_eq(pf2c_profile_intern_metric(&profile, name, "bytes"), id);
    }
    cr_assert_eq(pf2c_profile_intern_metric(&profile, "one more", "bytes"), PF2C_NO_ID);
    cr_assert_eq(pf2c_profile_intern_metric(&profile, "m3", "objects"), 3);
    cr_assert_str_eq(pf2c_profile_text(&profile, pf2c_profile_metric(&profile, 3)->unit), "bytes");
    cr_assert_eq(pf2c_profile_find_metric(&profile, "bytes"), PF2C_NO_ID);
}

Test(profile_model, knows_processes_by_key_and_threads_by_serial) {
    cr_assert_eq(pf2c_profile_intern_process(&profile, &(pf2c_process){.key = 1, .pid = 40}), 0);
    cr_assert_eq(pf2c_profile_intern_process(&profile, &(pf2c_process){.key = 2, .pid = 40}), 1);
    cr_assert_eq(pf2c_profile_intern_process(&profile, &(pf2c_process){.key = 1, .pid = 41}), 0);
    cr_assert_eq(pf2c_profile_process(&profile, 0)->pid, 40);

    cr_assert_eq(pf2c_profile_intern_thread(&profile, &(pf2c_thread){.process = 0, .serial = 1, .tid = 40}), 0);
    cr_assert_eq(pf2c_profile_intern_thread(&profile, &(pf2c_thread){.process = 1, .serial = 1, .tid = 40}), 1);
    cr_assert_eq(pf2c_profile_intern_thread(&profile, &(pf2c_thread){.process = 0, .serial = 1, .tid = 41}), 0);
}

Test(profile_model, sums_stats_by_process_without_overflow) {
    pf2c_profile_add_stat(&profile, 0, "nothing", 0);
    pf2c_profile_add_stat(&profile, 0, "samples", 2);
    pf2c_profile_add_stat(&profile, 1, "samples", INT64_MAX);
    pf2c_profile_add_stat(&profile, 0, "samples", 3);
    pf2c_profile_add_stat(&profile, 1, "samples", 1);
    cr_assert_eq(profile.stats.count, 2);
    cr_assert_eq(pf2c_profile_stat(&profile, 0)->value, 5);
    cr_assert_eq(pf2c_profile_stat(&profile, 1)->value, INT64_MAX);
}

Test(profile_model, keeps_one_of_each_notice_and_source) {
    for (int round = 0; round < 2; round++) {
        pf2c_profile_add_notice(&profile, "The rate was lowered.");
        pf2c_profile_add_source(&profile, &(pf2c_source){.digest = {1}});
        pf2c_profile_add_source(&profile, &(pf2c_source){.digest = {2}});
    }
    cr_assert(profile.notices.count == 1 && profile.sources.count == 2);
    cr_assert_str_eq(pf2c_profile_notice(&profile, 0), "The rate was lowered.");
}

Test(profile_model, forgets_events_but_not_what_they_point_to) {
    uint32_t node = pf2c_profile_intern_own_node(&profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    for (int round = 0; round < 2; round++) {
        pf2c_profile_clear_events(&profile);
        pf2c_profile_add_sample(&profile, &(pf2c_sample){.node = node});
        pf2c_profile_add_marker(&profile, (pf2c_marker){0});
        pf2c_profile_add_counter(&profile, (pf2c_counter){0});
        pf2c_profile_add_stat(&profile, 0, "samples", 1);
    }
    cr_assert(profile.samples.count == 1 && profile.markers.count == 1 && profile.counters.count == 1);
    cr_assert_eq(pf2c_profile_stat(&profile, 0)->value, 1);
    cr_assert_eq(profile.nodes.count, node + 1);
}
