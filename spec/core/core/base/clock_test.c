#include "core/base/clock.h"

#include <criterion/criterion.h>

Test(clock, converts_and_rounds_to_the_nearest) {
    struct timespec time = pf2c_clock_timespec(3 * PF2C_SECOND + 7);
    cr_assert(time.tv_sec == 3 && time.tv_nsec == 7);
    cr_assert_eq(pf2c_clock_nanoseconds(time), 3000000007);
    cr_assert_eq(pf2c_clock_microseconds(1499), 1);
    cr_assert_eq(pf2c_clock_microseconds(1500), 2);
}

Test(clock, reads_zero_from_a_clock_that_is_not_there) {
    cr_assert_gt(pf2c_clock_now(), 0);
    cr_assert_eq(pf2c_clock_read(1000), 0);
}
