#include "core/config/config_file.h"

#include <criterion/criterion.h>

static const char *const formats[] = {"text", NULL};
static pf2c_settings settings = {.formats = formats};
static pf2c_error error;

static void free_settings(void) {
    pf2c_settings_free(&settings);
}

TestSuite(config_file, .fini = free_settings);

static bool parse(pf2c_typed content) {
    free_settings();
    return pf2c_config_file_parse(&settings, "c.yml", content, &error);
}

static const pf2c_setting *setting(const char *name) {
    return &settings.values[pf2c_settings_find(&settings, pf2c_typed_of(name), &error) - pf2c_option_table];
}

Test(config_file, reads_every_way_of_writing_the_same_file) {
    const char *files[] = {
        "time_mode: wall\ninterval_ms: 2.5\nlabels:\n  app: shop",
        "\xef\xbb\xbftime_mode: wall\r\ninterval_ms: \"2.5\"\r\nlabels:\r\n  app: 'shop'\r\n",
        "---\n:time_mode: :wall\n:interval_ms: 2.5\n:labels:\n  :app: :shop\n...\n",
        "# Note\n\ntime-mode: WALL # why\nInterval_MS: !!float 2.5\nout:\nformat: ~\nlabels: app=shop\n---\n",
        "{\"time_mode\": !ruby/symbol wall, \"interval_ms\": 25e-1, \"labels\": {\"app\": \"shop\"}}",
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(files); at++) {
        cr_assert(parse(pf2c_typed_of(files[at])), "%s", error.message);
        cr_assert_str_eq(setting("time_mode")->choice, "wall");
        cr_assert_eq(setting("interval_ms")->number, 2.5);
        cr_assert_not(setting("out")->given || setting("format")->given);
        cr_assert(setting("labels")->given && settings.labels.count == 1);
        cr_assert_str_eq(settings.labels.items[0].key, "app");
        cr_assert_str_eq(settings.labels.items[0].value, "shop");
    }
}

Test(config_file, reads_utf16) {
    cr_assert(parse((pf2c_typed){"\xff\xfeo\0u\0t\0:\0 \0\xe9\0", 14}));
    cr_assert_str_eq(setting("out")->path, "é");
}

Test(config_file, keeps_label_values_as_written) {
    cr_assert(parse(pf2c_typed_of("labels:\n release: 1.20\n country: no\n port: ':http'\n host: ::1")));
    const char *expected[] = {"1.20", "no", ":http", "::1"};
    for (size_t at = 0; at < 4; at++) cr_assert_str_eq(settings.labels.items[at].value, expected[at]);
}

Test(config_file, takes_an_empty_file) {
    const char *files[] = {"", "\xef\xbb\xbf", "# Nothing yet\n", "---\n", "{}"};
    for (size_t at = 0; at < PF2C_COUNT_OF(files); at++) cr_assert(parse(pf2c_typed_of(files[at])), "%zu", at);
}

Test(config_file, names_the_line_and_the_cause) {
    const char *cases[][2] = {
        {"\nflush: 1", "c.yml:2: unknown option \"flush\"; did you mean flush_s?"},
        {"out: a\r\n\r\nflush_s: 1,5", "c.yml:3: flush_s must be a number from 0.01 to 86400, not \"1,5\""},
        {"time_mode: cpu\n:time-mode: wall", "c.yml:2: time_mode is already set on line 1"},
        {"out: [a]", "c.yml:1: out must be a path, not a list"},
        {"labels:\n  - a", "c.yml:2: labels must be a mapping of keys to text, not a list"},
        {"labels:\n  a: {b: c}", "c.yml:2: labels must be a mapping of keys to text, not one that holds a mapping"},
        {"labels:\n  a:", "c.yml:2: labels: \"a\" has no value"},
        {"labels:\n  a: 1\n  a: 2", "c.yml:3: labels: \"a\" is given twice"},
        {"threads: all", "c.yml:1: threads can only be given as a keyword, in Ruby"},
        {"config: other.yml", "c.yml:1: config cannot be set in a file"},
        {"flush_s: &n 1\ninterval_ms: *n", "c.yml:2: aliases are not supported"},
        {"out: !binary YQ==", "c.yml:1: the tag \"!binary\" is not supported"},
        {"out: a\n---\nout: b", "c.yml:3: a second YAML document is not supported"},
        {"time_mode=wall", "c.yml:1: expected lines such as \"time_mode: wall\""},
        {"[a]: b", "c.yml:1: expected lines such as"},
        {"out: a\nformat: 'text\n\n", "c.yml:2: bad YAML: found unexpected end of stream"},
        {"labels:\n  a: b\n\tc: d", "c.yml:3: YAML is indented with spaces, not tabs"},
        {"labels:\n\ta: b", "c.yml:2: YAML is indented with spaces, not tabs"},
        {"out:\xc2\xa0x", "c.yml:1: expected lines such as \"time_mode: wall\", not \"out:\\xC2\\xA0x\""},
        {"out: a\n# caf\xe9 \n\n", "c.yml:2: not UTF-8 text"},
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        cr_assert_not(parse(pf2c_typed_of(cases[at][0])), "%s", cases[at][0]);
        cr_expect(strncmp(error.message, cases[at][1], strlen(cases[at][1])) == 0, "%s", error.message);
    }
}

Test(config_file, stops_at_the_start_of_deep_nesting) {
    static char deep[PF2C_CONFIG_FILE_MAX_BYTES] = "out: ";
    memset(deep + 5, '[', sizeof deep - 5);
    cr_assert_not(parse((pf2c_typed){deep, sizeof deep}));
    cr_assert_str_eq(error.message, "c.yml:1: out must be a path, not a list");
}
