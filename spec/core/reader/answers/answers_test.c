#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "reader/answers/answers.h"
#include "reader/export/viewer_units.h"
#include "support/random_profile.h"

Test(answers, have_their_parts_for_any_profile) {
    for (uint32_t seed = 0; seed < 8; seed++) {
        pf2c_profile profile;
        random_profile(&profile, seed, 2, 1000);
        pf2c_selection all = pf2c_select_all(&profile);
        pf2c_buffer out = {0};
        pf2c_sink sink = pf2c_sink_to_buffer(&out);
        pf2c_error error;
        cr_assert(pf2c_answers_write(&all, &sink, &error) && pf2c_sink_close(&sink));
        *(char *)memchr(out.bytes, '\n', out.size) = '\0';
        const char *header = (const char *)out.bytes;
        cr_expect(strstr(header, "\"why\"") && strstr(header, "\"report.3\"") && strstr(header, "\"holder.time\""));
        pf2c_buffer_free(&out);
        pf2c_profile_free(&profile);
    }
}

Test(answers, a_bin_ends_on_its_edge_and_names_beyond_the_most_share_cohorts) {
    enum { NAMES = PF2C_VIEWER_MAX_LISTED + 100 };
    pf2c_profile profile;
    cr_assert(pf2c_profile_init(&profile));
    pf2c_profile_intern_process(&profile, &(pf2c_process){.key = 1, .end = 10000000});
    pf2c_profile_intern_thread(&profile, &(pf2c_thread){.serial = 1});
    for (int64_t at = 0; at < NAMES; at++) {
        char name[32];
        (void)snprintf(name, sizeof name, "job %d", (int)at);
        pf2c_marker marker = {.start = at * 1000, .duration = at < 100 ? 120 : 121, .category = PF2C_CATEGORY_MARK};
        marker.name = pf2c_profile_intern_text(&profile, name);
        pf2c_profile_add_marker(&profile, marker);
    }

    pf2c_selection all = pf2c_select_all(&profile);
    pf2c_viewer_units units;
    cr_assert(pf2c_viewer_units_build(&units, &all));
    cr_expect_eq(units.cohorts.count, 2 + PF2C_VIEWER_MAX_LISTED);
    const pf2c_viewer_cohort *others = pf2c_table_row(&units.cohorts, units.cohort_of[0]);
    const pf2c_viewer_cohort *last = pf2c_table_row(&units.cohorts, units.cohort_of[NAMES - 1]);
    cr_expect(others->name == PF2C_VIEWER_MAX_LISTED && others->count == 100 && !others->alone);
    cr_expect(last->alone == NAMES && last->count == 1);
    cr_expect(pf2c_viewer_bin_edge(others->bin + 1) == 120 && pf2c_viewer_bin_edge(last->bin) == 120);
    pf2c_viewer_units_free(&units);
    pf2c_profile_free(&profile);
}
