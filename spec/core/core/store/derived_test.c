#include <criterion/criterion.h>
#include <string.h>

#include "support/recordings.h"

static loaded export_and_load(const pf2c_selection *selection, bool gzip) {
    pf2c_buffer file = export_selection(selection, "msgpack", gzip);
    cr_assert_eq(file.bytes[0] == 0x1f, gzip);
    loaded result = load(&file);
    cr_assert(result.ok, "%s", result.error.message);
    cr_assert_str_empty(result.warnings);
    pf2c_buffer_free(&file);
    return result;
}

Test(derived, everything_comes_back_from_many_processes) {
    for (uint64_t seed = 1; seed <= 10; seed++) {
        pf2c_profile profile;
        random_profile(&profile, seed, 1 + seed % 4, seed == 4 ? 9000 : seed * seed * 3);
        pf2c_selection all = pf2c_select_all(&profile);
        loaded result = export_and_load(&all, seed % 2);
        assert_same_profile(&result.profile, &profile);
        pf2c_profile_free(&result.profile);
        pf2c_profile_free(&profile);
    }
}

Test(derived, two_windows_add_up_to_the_whole) {
    pf2c_profile profile;
    random_profile(&profile, 31, 3, 900);
    int64_t middle = RANDOM_PROFILE_START + 1500000;
    pf2c_span halves[] = {{INT64_MIN, middle}, {middle, INT64_MAX}};
    pf2c_buffer both = {0};
    for (int half = 0; half < 2; half++) {
        pf2c_selection selection = pf2c_select_all(&profile);
        pf2c_select_window(&selection, halves[half]);
        pf2c_buffer file = export_selection(&selection, "msgpack", false);
        loaded part = load(&file);
        pf2c_selection all = pf2c_select_all(&part.profile);
        cr_assert_eq(half ? pf2c_select_span(&all).from : pf2c_select_span(&all).to, middle);
        cr_assert_eq(part.profile.stats.count, 0);
        pf2c_buffer_append(&both, file.bytes, file.size);
        pf2c_profile_free(&part.profile);
        pf2c_buffer_free(&file);
    }
    loaded joined = load(&both);
    cr_assert_eq(joined.profile.processes.count, 3);
    cr_assert_eq(joined.profile.counters.count, profile.counters.count);
    cr_assert_eq(total_weight(&joined.profile, "cpu"), total_weight(&profile, "cpu"));
    cr_assert_eq(total_weight(&joined.profile, "object-bytes"), total_weight(&profile, "object-bytes"));
    for (int64_t at = middle - 1000000; at < middle + 2000000; at += 250000) {
        cr_assert_eq(live_weight(&joined.profile, at), live_weight(&profile, at));
    }
    cr_assert(live_weight(&profile, middle) > 0 &&
              live_weight(&profile, INT64_MAX) < total_weight(&profile, "live-bytes"));
    pf2c_profile_free(&joined.profile);
    pf2c_profile_free(&profile);
    pf2c_buffer_free(&both);
}

Test(derived, nothing_of_a_dropped_process_is_in_the_file) {
    pf2c_profile profile;
    random_profile(&profile, 32, 2, 300);
    pf2c_sample sample = {.start = RANDOM_PROFILE_START, .thread = 0};
    sample.node = pf2c_profile_intern_own_node(&profile, 0, "secret", PF2C_CATEGORY_OTHER);
    pf2c_profile_add_sample(&profile, &sample);
    pf2c_selection selection = pf2c_select_all(&profile);
    cr_assert(pf2c_select_threads(&selection, (bool[]){false, false, false, true, true, true}));

    loaded result = export_and_load(&selection, false);
    cr_assert_eq(result.profile.processes.count, 1);
    cr_assert_eq(pf2c_profile_process(&result.profile, 0)->key, pf2c_profile_process(&profile, 1)->key);
    cr_assert_eq(pf2c_string_pool_find(&result.profile.strings, "secret", strlen("secret")), PF2C_NO_ID);
    cr_assert_gt(result.profile.stats.count, 0);
    pf2c_select_free(&selection);
    pf2c_profile_free(&result.profile);
    pf2c_profile_free(&profile);
}

Test(derived, a_filtered_file_has_the_frees_of_its_own_samples) {
    pf2c_profile profile;
    random_profile(&profile, 34, 1, 900);
    pf2c_selection selection = pf2c_select_all(&profile);
    cr_assert(pf2c_select_threads(&selection, (bool[]){true, false, false}));
    int64_t live = 0;
    size_t freed = 0;
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile.samples, &cursor);) {
        if (cursor.sample.thread != 0) continue;
        freed += cursor.sample.allocation % 2;
        if (cursor.sample.allocation % 2 == 0) live += pf2c_sample_weight(&cursor.sample, 3);
    }
    loaded result = export_and_load(&selection, false);
    cr_assert(live > 0 && freed > 0);
    cr_assert_eq(live_weight(&result.profile, INT64_MAX), live);
    cr_assert_eq(result.profile.frees.count, freed);
    pf2c_select_free(&selection);
    pf2c_profile_free(&result.profile);
    pf2c_profile_free(&profile);
}

Test(derived, an_empty_selection_is_a_valid_file) {
    pf2c_profile profile;
    random_profile(&profile, 33, 2, 50);
    pf2c_selection selection = pf2c_select_all(&profile);
    pf2c_select_window(&selection, (pf2c_span){INT64_MAX - 1, INT64_MAX});
    loaded result = export_and_load(&selection, false);
    cr_assert_eq(result.profile.samples.count, 0);
    cr_assert_eq(result.profile.metrics.count, 4);
    pf2c_profile_free(&result.profile);
    pf2c_profile_free(&profile);
}
