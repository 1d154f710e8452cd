#include "core/profile/gc_history.h"

#include <criterion/criterion.h>

static pf2c_gc_history history;

static void clear(void) {
    pf2c_gc_history_clear(&history);
}

TestSuite(gc_history, .fini = clear);

static void add(uint32_t process, int64_t start, int64_t end) {
    cr_assert(pf2c_gc_history_add(&history, process, (pf2c_collection){start, end}));
}

Test(gc_history, spares_what_outlives_the_first_collection_after_it_in_its_own_process) {
    add(2, 300, 320);
    add(2, 100, 120);
    add(2, 100, 999);
    pf2c_collection_list list = pf2c_gc_history_of(&history, 2);
    cr_assert_eq(list.count, 2);
    cr_assert(pf2c_gc_history_spared(list, 100, 121));
    cr_assert_not(pf2c_gc_history_spared(list, 100, 120));
    cr_assert_not(pf2c_gc_history_spared(list, 101, 310));
    cr_assert(pf2c_gc_history_spared(list, 101, INT64_MAX));
    cr_assert_not(pf2c_gc_history_spared(list, 301, INT64_MAX));
    cr_assert(pf2c_gc_history_spared(pf2c_gc_history_of(&history, 1), 301, INT64_MAX));
    cr_assert(pf2c_gc_history_spared(pf2c_gc_history_of(&history, 3), 301, INT64_MAX));
}

Test(gc_history, thins_a_long_history_evenly_and_keeps_its_end) {
    enum { COUNT = 20 * PF2C_MOST_COLLECTIONS };
    for (int64_t at = 1; at <= COUNT; at++) add(0, at, at);
    pf2c_collection_list list = pf2c_gc_history_of(&history, 0);
    cr_assert_leq(list.count, PF2C_MOST_COLLECTIONS);
    cr_assert_eq(list.items[list.count - 1].start, COUNT);
    for (size_t at = 1; at < list.count; at++) cr_assert_lt(list.items[at].start - list.items[at - 1].start, 200);
}
