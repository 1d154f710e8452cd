#include "core/config/typed_text.h"

#include <criterion/criterion.h>
#include <stdint.h>

static size_t slips(const char *text, const char *word) {
    return pf2c_typed_slips(pf2c_typed_of(text), word);
}

Test(typed_text, counts_each_kind_of_slip_once) {
    cr_assert_eq(slips("Time-Mode", "time_mode"), 0);
    const char *one_slip[] = {"time_mod", "time_modes", "tame_mode", "tiem_mode", "timemode", "time"};
    for (size_t at = 0; at < 6; at++) cr_assert_eq(slips(one_slip[at], "time_mode"), 1, "%s", one_slip[at]);
    cr_assert_eq(slips("kitten", "sitting"), 3);
    cr_assert_eq(slips("", "out"), 3);
    cr_assert_eq(slips("a_name_that_is_far_longer_than_any_option_could_be", "out"), SIZE_MAX);
}

Test(typed_text, suggests_only_what_is_near) {
    const char *const words[] = {"out", "format", "interval_ms", NULL};
    cr_assert_str_eq(pf2c_typed_nearest(pf2c_typed_of("fromat"), words), "format");
    cr_assert_str_eq(pf2c_typed_nearest(pf2c_typed_of("output"), words), "out");
    cr_assert_str_eq(pf2c_typed_nearest(pf2c_typed_of("interval_us"), words), "interval_ms");
    cr_assert_null(pf2c_typed_nearest(pf2c_typed_of("zebra"), words));
    cr_assert_null(pf2c_typed_nearest(pf2c_typed_of(""), words));
}

Test(typed_text, quotes_on_one_line_with_no_control_characters) {
    pf2c_typed_quote quote = pf2c_typed_quoted((pf2c_typed){"é\n\x1b\0\xff\xc2\x9b", 8});
    cr_assert_str_eq(quote.text, "\"é\\x0A\\x1B\\x00\\xFF\\xC2\\x9B\"");
}

Test(typed_text, cuts_a_long_quote) {
    char zeros[100] = {0};
    pf2c_typed_quote quote = pf2c_typed_quoted((pf2c_typed){zeros, sizeof zeros});
    cr_assert_str_eq(quote.text + 1 + 59 * 4, "\\x00...\"");
}
