#include <criterion/criterion.h>
#include <string.h>

#include "engine/recording/windows.h"

static pf2c_windows windows;

static void tear_down(void) {
    pf2c_windows_free(&windows);
}

TestSuite(windows, .fini = tear_down);

static void feed(const char *text) {
    pf2c_windows_feed(&windows, (const uint8_t *)text, strlen(text));
}

static void assert_closes_with(uint64_t id, const char *text) {
    pf2c_buffer chunks = {0};
    cr_assert(pf2c_windows_close(&windows, id, &chunks));
    cr_assert(chunks.size == strlen(text) && memcmp(chunks.bytes, text, chunks.size) == 0);
    pf2c_buffer_free(&chunks);
    cr_assert_not(pf2c_windows_close(&windows, id, &chunks));
}

Test(windows, each_holds_what_came_while_it_was_open) {
    feed("a");
    uint64_t first = pf2c_windows_open(&windows);
    feed("b");
    uint64_t second = pf2c_windows_open(&windows);
    feed("c");
    assert_closes_with(first, "bc");
    feed("d");
    assert_closes_with(second, "cd");
}

Test(windows, the_oldest_goes_when_they_are_too_many) {
    uint64_t oldest = pf2c_windows_open(&windows);
    for (int count = 1; count < PF2C_MOST_WINDOWS; count++) pf2c_windows_open(&windows);
    cr_assert(pf2c_windows_has(&windows, oldest));
    pf2c_windows_open(&windows);
    cr_assert_not(pf2c_windows_has(&windows, oldest));
    cr_assert_eq(windows.count, PF2C_MOST_WINDOWS);
}

Test(windows, the_oldest_goes_when_they_hold_too_much) {
    static const uint8_t most[PF2C_MOST_WINDOW_BYTES];
    uint64_t forgotten = pf2c_windows_open(&windows);
    pf2c_windows_feed(&windows, most, sizeof most);
    cr_assert(pf2c_windows_has(&windows, forgotten));
    uint64_t young = pf2c_windows_open(&windows);
    feed("a");
    cr_assert_not(pf2c_windows_has(&windows, forgotten));
    assert_closes_with(young, "a");
}
