#include "core/config/config_file.h"

#include <criterion/criterion.h>
#include <stdio.h>

/* Each entry as LINE:KEY=VALUE, with > before a nested key; and then the problem, if any. */
static const char *read_bytes(const char *bytes, size_t length) {
    static const char *const kinds[] = {
        [PF2C_CONFIG_NULL] = "~", [PF2C_CONFIG_MAPPING] = "{}", [PF2C_CONFIG_LIST] = "[]"};
    static char seen[2048];
    int used = 0;
    pf2c_config_file file;
    pf2c_config_entry entry;
    bool opened = pf2c_config_file_open(&file, bytes, length);
    seen[0] = '\0';
    while (opened && pf2c_config_file_next(&file, &entry)) {
        used += snprintf(seen + used, sizeof seen - (size_t)used, "%zu:%s%s=%s ", entry.line, entry.nested ? ">" : "",
                         entry.key.bytes, entry.kind == PF2C_CONFIG_TEXT ? entry.value.bytes : kinds[entry.kind]);
    }
    if (file.problem.message[0]) {
        (void)snprintf(seen + used, sizeof seen - (size_t)used, "%zu: %s", file.line, file.problem.message);
    }
    pf2c_config_file_close(&file);
    return seen;
}

static void expect_read(const char *text, const char *expected) {
    const char *seen = read_bytes(text, strlen(text));
    cr_expect_str_eq(seen, expected, "%s", seen);
}

Test(config_file, gives_entries_with_their_lines) {
    expect_read("# Note\n\na: 1.20 # why\nb:\n  c: no\n  d:\ne: ~", "3:a=1.20 4:b={} 5:>c=no 6:>d=~ 7:e=~ ");
    expect_read("\xef\xbb\xbfk: \"2\"\r\nl: 'null'\r\nm: NULL\r\n---\r\n", "1:k=2 2:l=null 3:m=~ ");
    expect_read("{\"a\": !ruby/symbol b, c: {d: !!float 2}}", "1:a=b 1:c={} 1:>d=2 ");
}

Test(config_file, drops_only_the_colon_of_a_symbol) {
    expect_read(":a: :b\nc: ':http'\nd: ::1", "1:a=b 2:c=:http 3:d=::1 ");
}

Test(config_file, reads_utf16) {
    cr_assert_str_eq(read_bytes("\xff\xfeo\0u\0t\0:\0 \0\xe9\0", 14), "1:out=é ");
}

Test(config_file, takes_an_empty_file) {
    const char *files[] = {"", "\xef\xbb\xbf", "# Nothing yet\n", "---\n", "{}", NULL};
    for (const char **file = files; *file; file++) expect_read(*file, "");
}

Test(config_file, names_the_line_and_the_cause) {
    expect_read("a: &n 1\nb: *n", "1:a=1 2: aliases are not supported");
    expect_read("a: !binary YQ==", "1: the tag \"!binary\" is not supported");
    expect_read("a: 1\n---\nb: 2", "1:a=1 3: a second YAML document is not supported");
    expect_read("a=b", "1: expected lines such as \"time_mode: wall\", not \"a=b\"");
    expect_read("[a]: b", "1: expected lines such as \"time_mode: wall\", not a list or a nested mapping");
    expect_read("a: 1\nb: 'c\n\n", "1:a=1 2: bad YAML: found unexpected end of stream while scanning a quoted scalar");
    expect_read("a:\n  b: c\n\td: e", "1:a={} 3: YAML is indented with spaces, not tabs");
    expect_read("a:\n\tb: c", "2: YAML is indented with spaces, not tabs");
    expect_read("a: 1\n# caf\xe9 \n\n", "2: not UTF-8 text: invalid trailing UTF-8 octet");
}

Test(config_file, stops_at_the_start_of_deep_nesting) {
    static char deep[PF2C_CONFIG_FILE_MAX_BYTES] = "a: ";
    memset(deep + 3, '[', sizeof deep - 3);
    cr_expect_eq(strncmp(read_bytes(deep, sizeof deep), "1:a=[] 1: expected lines", 24), 0);
    expect_read("a:\n b:\n  c:\n   d: e",
                "1:a={} 2:>b={} 3: expected lines such as \"time_mode: wall\", not a list or a nested mapping");
}

Test(config_file, has_a_size_limit) {
    static char comment[PF2C_CONFIG_FILE_MAX_BYTES + 1];
    memset(comment, '#', sizeof comment);
    cr_expect_str_eq(read_bytes(comment, sizeof comment - 1), "");
    cr_expect_str_eq(read_bytes(comment, sizeof comment), "0: a config file may have at most 65536 bytes");
}
