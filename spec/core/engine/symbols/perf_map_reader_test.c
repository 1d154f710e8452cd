#include "engine/symbols/perf_map_reader.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#include "support/native_fixtures.h"

static pf2c_perf_map_reader map;

static void finish(void) {
    pf2c_perf_map_reader_free(&map);
    fixtures_end();
}

TestSuite(perf_map_reader, .init = fixtures_begin, .fini = finish);

static void feed(const char *text) {
    pf2c_perf_map_reader_feed(&map, text, strlen(text));
}

static const char *name_at(uintptr_t address) {
    const char *name = "";
    pf2c_perf_map_reader_find(&map, address, &name);
    return name;
}

static pf2c_symbol_kind kind_at(uintptr_t address) {
    return pf2c_perf_map_reader_find(&map, address, &(const char *){NULL});
}

Test(perf_map_reader, reads_every_spelling) {
    feed("1000 10 plain\n0x2000 0x1A with 0x, and spaces\r\n  3A00\t8   tabs\n"
         "4000 12 [JIT] Foo#fib\n0x5000 0x4c6 zjit::fib@y.rb:1\n6000 12 ruby::Foo#bar a.rb:1\n");
    cr_assert_str_eq(name_at(0x100f), "plain");
    cr_assert_str_eq(name_at(0x2019), "with 0x, and spaces");
    cr_assert_str_eq(name_at(0x3a00), "tabs");
    cr_assert(kind_at(0xfff) == PF2C_SYMBOL_UNKNOWN && kind_at(0x1010) == PF2C_SYMBOL_UNKNOWN);
    cr_assert(kind_at(0x4000) == PF2C_SYMBOL_YJIT && kind_at(0x5000) == PF2C_SYMBOL_ZJIT);
    cr_assert_eq(kind_at(0x6011), PF2C_SYMBOL_TRAMPOLINE);
}

Test(perf_map_reader, skips_lines_that_make_no_sense) {
    feed("\nwords\n1000\n1000 10\n1000 0 empty\n1000 -1 negative\n1000 ffffffffffffffff wraps\n10g0 10 letter\n");
    cr_assert_eq(map.entries.count, 0);
}

Test(perf_map_reader, lets_the_later_of_overlapping_lines_hold) {
    feed("1000 100 outer\n1040 10 inner\n");
    cr_assert_str_eq(name_at(0x1040), "inner");
    cr_assert_str_eq(name_at(0x1050), "outer");
}

Test(perf_map_reader, waits_for_the_end_of_a_half_written_line) {
    fixture_shell("printf '1000 10 first\\n2000 10 sec' > map");
    pf2c_perf_map_reader_update(&map, "map");
    cr_assert(kind_at(0x1000) == PF2C_SYMBOL_GENERATED && kind_at(0x2000) == PF2C_SYMBOL_UNKNOWN);
    fixture_shell("echo ond >> map");
    pf2c_perf_map_reader_update(&map, "map");
    cr_assert_str_eq(name_at(0x2000), "second");
    cr_assert_eq(map.entries.count, 2);
}

Test(perf_map_reader, starts_again_in_a_file_that_was_replaced) {
    fixture_shell("printf '1000 10 first\\n30' > map && echo '2000 10 of the newer file' > next");
    pf2c_perf_map_reader_update(&map, "map");
    cr_assert_eq(rename("next", "map"), 0);
    pf2c_perf_map_reader_update(&map, "map");
    cr_assert_str_eq(name_at(0x1000), "first");
    cr_assert_str_eq(name_at(0x2000), "of the newer file");
}

Test(perf_map_reader, reads_no_link_and_waits_for_no_pipe) {
    fixture_shell("echo '1000 10 name' > map && ln -s map link && mkfifo pipe");
    pf2c_perf_map_reader_update(&map, "link");
    pf2c_perf_map_reader_update(&map, "pipe");
    cr_assert_eq(map.entries.count, 0);
}

Test(perf_map_reader, reads_no_file_of_another_user) {
    fixture_shell("echo '1000 10 name' > map");
    if (geteuid() != 0 || chown("map", 12345, 12345) != 0) cr_skip_test("only root can give a file away");
    pf2c_perf_map_reader_update(&map, "map");
    cr_assert_eq(map.entries.count, 0);
}

Test(perf_map_reader, keeps_the_newest_lines_and_the_trampolines_within_its_limit) {
    enum { LINES = 2 * PF2C_PERF_MAP_ENTRY_LIMIT };
    feed("1 1 ruby::Foo#bar\n");
    char line[64];
    for (int number = 1; number <= LINES; number++) {
        snprintf(line, sizeof(line), "%x 8 code %d\n", number * 16, number);
        feed(line);
    }
    cr_assert_leq(map.entries.count, PF2C_PERF_MAP_ENTRY_LIMIT);
    cr_assert(kind_at(16) == PF2C_SYMBOL_UNKNOWN && kind_at(1) == PF2C_SYMBOL_TRAMPOLINE);
    cr_assert_str_eq(name_at((uintptr_t)200000 * 16), "code 200000");
}
