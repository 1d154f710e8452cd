#include "core/config/settings.h"

#include <criterion/criterion.h>
#include <stdio.h>

static const char *const formats[] = {"text", "firefox", "pprof", NULL};
static pf2c_settings settings = {.source = PF2C_FROM_KEYWORD, .formats = formats};
static pf2c_error error;

static void free_settings(void) {
    pf2c_settings_free(&settings);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

TestSuite(settings, .fini = free_settings);

static bool assign(const char *name, const char *text) {
    return pf2c_settings_assign(&settings, pf2c_typed_of(name), pf2c_typed_of(text), &error);
}

static const pf2c_setting *assigned(const char *name, const char *text) {
    cr_assert(assign(name, text), "%s", error.message);
    return &settings.values[pf2c_settings_find(&settings, pf2c_typed_of(name), &error) - pf2c_option_table];
}

static const char *refusal(const char *name, const char *text) {
    cr_assert_not(assign(name, text), "%s took %s", name, text);
    return error.message;
}

Test(settings, takes_every_default) {
    for (const pf2c_option *option = pf2c_option_table; option < pf2c_option_table + PF2C_OPTION_COUNT; option++) {
        if (option->default_text) cr_assert(assigned(option->name, option->default_text)->given);
    }
}

Test(settings, reads_numbers_as_people_write_them) {
    cr_assert_eq(assigned("interval_ms", " 0.05 ")->number, 0.05);
    cr_assert_eq(assigned("interval_ms", "10_000")->number, 10000);
    cr_assert_eq(assigned("interval_ms", ".5")->number, 0.5);
    cr_assert_eq(assigned("interval_ms", "+1e3")->number, 1000);
    cr_assert_eq(assigned("interval_ms", "010")->number, 10);
}

Test(settings, guesses_at_no_other_number) {
    const char *texts[] = {"",    "_",    "0.049", "10000.1", "-1",    "1,5", "1,000",
                           "5ms", "0x10", "nan",   "inf",     "1e999", "1e"};
    for (size_t at = 0; at < PF2C_COUNT_OF(texts); at++) {
        cr_assert_not_null(strstr(refusal("interval_ms", texts[at]), "must be a number from 0.05 to 10000, not"));
    }
}

Test(settings, reads_choices_and_booleans_loosely) {
    cr_assert_str_eq(assigned("time_mode", ":WALL")->choice, "wall");
    cr_assert_str_eq(assigned("format", "pprof\r")->choice, "pprof");
    cr_assert(assigned("children", "Yes")->boolean);
    cr_assert_not(assigned("children", "0")->boolean);
    cr_assert_str_eq(refusal("format", "svg"), "format must be text, firefox or pprof, not \"svg\"");
}

Test(settings, keeps_a_path_as_it_is) {
    assigned("out", "first");
    cr_assert_str_eq(assigned("out", " :a b\xff")->path, " :a b\xff");
    cr_assert_not(pf2c_settings_assign(&settings, pf2c_typed_of("out"), (pf2c_typed){"a\0b", 3}, &error));
}

Test(settings, decodes_labels) {
    assigned("labels", " a = 1 ,b=x=y%2C%20,,c=,d=100%");
    const char *expected[][2] = {{"a", "1"}, {"b", "x=y, "}, {"c", ""}, {"d", "100%"}};
    cr_assert_eq(settings.labels.count, PF2C_COUNT_OF(expected));
    for (size_t at = 0; at < PF2C_COUNT_OF(expected); at++) {
        cr_assert_str_eq(settings.labels.items[at].key, expected[at][0]);
        cr_assert_str_eq(settings.labels.items[at].value, expected[at][1]);
    }
}

Test(settings, refuses_bad_labels) {
    cr_assert_str_eq(refusal("labels", "web"), "labels must be KEY=VALUE, not \"web\"");
    cr_assert_str_eq(refusal("labels", "=1"), "labels: a key is empty");
    cr_assert_str_eq(refusal("labels", "a=%00"), "labels: \"\\x00\" is not UTF-8 text");
    cr_assert_str_eq(refusal("labels", "a=1,a=2"), "labels: \"a\" is given twice");

    char text[400];
    (void)snprintf(text, sizeof text, "longest=%0*d", PF2C_SETTINGS_MAX_LABEL_BYTES, 0);
    cr_assert(assign("labels", text));
    (void)snprintf(text, sizeof text, "longer=%0*d", PF2C_SETTINGS_MAX_LABEL_BYTES + 1, 0);
    cr_assert_not_null(strstr(refusal("labels", text), "is longer than 256 bytes"));
}

Test(settings, speaks_in_the_spelling_of_its_source) {
    settings.source = PF2C_FROM_FLAG;
    cr_assert_str_eq(refusal("--time-mode", "x"), "--time-mode must be cpu or wall, not \"x\"");
    settings.source = PF2C_FROM_VARIABLE;
    cr_assert_str_eq(refusal("PF2C_TIME_MODE", "x"), "PF2C_TIME_MODE must be cpu or wall, not \"x\"");
    cr_assert_str_eq(refusal("PF2C_LABEL", "x"), "unknown option \"PF2C_LABEL\"; did you mean PF2C_LABELS?");
    cr_assert(assign("PF2C_ENGINE", "x"));
}
