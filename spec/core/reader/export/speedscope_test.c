#include <criterion/criterion.h>
#include <string.h>

#include "support/recordings.h"

/* Two stacks by turns, added latest first. */
static void assert_export_holds(int64_t samples, const char *expected) {
    pf2c_profile profile;
    random_profile(&profile, 41, 1, 0);
    uint32_t outer = pf2c_profile_intern_own_node(&profile, 0, "outer", PF2C_CATEGORY_OTHER);
    uint32_t inner = pf2c_profile_intern_own_node(&profile, outer, "inner", PF2C_CATEGORY_OTHER);
    for (int64_t at = samples - 1; at >= 0; at--) {
        pf2c_sample sample = {.start = RANDOM_PROFILE_START + at, .node = at % 4 == 0 ? outer : inner};
        pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(&profile, "wall"), 10);
        pf2c_profile_add_sample(&profile, &sample);
    }
    pf2c_selection all = pf2c_select_all(&profile);
    pf2c_buffer json = export_selection(&all, "speedscope", false);
    cr_assert(memmem(json.bytes, json.size, expected, strlen(expected)), "%.*s", (int)json.size, json.bytes);
    pf2c_buffer_free(&json);
    pf2c_profile_free(&profile);
}

Test(speedscope, samples_are_in_time_order_with_equal_neighbours_joined) {
    assert_export_holds(5, "\"main (wall)\",\"samples\":[[0],[0,1],[0]],\"weights\":[10,30,10]");
}

Test(speedscope, a_long_profile_gives_up_the_order_and_says_so) {
    assert_export_holds(500004, "\"main (wall, not in time order)\",\"samples\":[[0],[0,1]],"
                                "\"weights\":[1250010,3750030]");
}
