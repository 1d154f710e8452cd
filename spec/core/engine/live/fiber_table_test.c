#include <criterion/criterion.h>

#include "core/base/random.h"
#include "engine/live/fiber_table.h"

enum { FIBERS = 500, STEPS = 20000 };

Test(fiber_table, finds_what_is_there_and_reuses_rows_but_never_a_serial) {
    static const char fibers[FIBERS];
    uint32_t serials[FIBERS] = {0}, last = 0;
    pf2c_fiber_table table = {0};
    uint64_t random = 7;
    for (int step = 0; step < STEPS; step++) {
        int64_t at = pf2c_random_below(&random, FIBERS);
        pf2c_fiber *row = pf2c_fiber_table_find(&table, &fibers[at]);
        cr_assert_eq(row ? row->serial : 0, serials[at]);
        if (row && step % 2) {
            pf2c_fiber_table_remove(&table, row);
            serials[at] = 0;
            continue;
        }
        if (!row) serials[at] = ++last;
        cr_assert_eq(pf2c_fiber_table_add(&table, &fibers[at])->serial, serials[at]);
    }
    cr_expect_gt(last, FIBERS);
    cr_expect_leq(table.rows.count, FIBERS);
    pf2c_fiber_table_free(&table);
}
