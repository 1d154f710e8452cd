#include <criterion/criterion.h>
#include <string.h>

#include "engine/recording/windows.h"

static pf2c_taps taps;

static void tear_down(void) {
    pf2c_taps_free(&taps);
}

TestSuite(taps, .fini = tear_down);

static void feed(const char *text) {
    pf2c_taps_feed(&taps, (const uint8_t *)text, strlen(text));
}

static void assert_closes_with(uint64_t id, const char *text) {
    pf2c_buffer chunks = {0};
    cr_assert(pf2c_taps_close(&taps, id, &chunks));
    cr_assert(chunks.size == strlen(text) && memcmp(chunks.bytes, text, chunks.size) == 0);
    pf2c_buffer_free(&chunks);
    cr_assert_not(pf2c_taps_close(&taps, id, &chunks));
}

Test(taps, each_holds_what_came_while_it_was_open) {
    feed("a");
    uint64_t first = pf2c_taps_open(&taps);
    feed("b");
    uint64_t second = pf2c_taps_open(&taps);
    feed("c");
    assert_closes_with(first, "bc");
    feed("d");
    assert_closes_with(second, "cd");
}

Test(taps, the_oldest_goes_when_they_are_too_many) {
    uint64_t oldest = pf2c_taps_open(&taps);
    for (int count = 1; count < PF2C_MOST_TAPS; count++) pf2c_taps_open(&taps);
    cr_assert(pf2c_taps_has(&taps, oldest));
    pf2c_taps_open(&taps);
    cr_assert_not(pf2c_taps_has(&taps, oldest));
    cr_assert_eq(taps.count, PF2C_MOST_TAPS);
}

Test(taps, the_oldest_goes_when_they_hold_too_much) {
    static const uint8_t most[PF2C_MOST_TAPPED_BYTES];
    uint64_t forgotten = pf2c_taps_open(&taps);
    pf2c_taps_feed(&taps, most, sizeof most);
    cr_assert(pf2c_taps_has(&taps, forgotten));
    uint64_t young = pf2c_taps_open(&taps);
    feed("a");
    cr_assert_not(pf2c_taps_has(&taps, forgotten));
    assert_closes_with(young, "a");
}
