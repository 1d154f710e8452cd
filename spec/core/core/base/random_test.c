#include "core/base/random.h"

#include <criterion/criterion.h>

Test(random, spreads_evenly_below_a_limit) {
    uint64_t state = 1;
    int counts[10] = {0};
    for (int round = 0; round < 100000; round++) counts[pf2c_random_below(&state, 10)]++;
    for (int at = 0; at < 10; at++) cr_assert(counts[at] > 9600 && counts[at] < 10400);
}

Test(random, gives_a_new_id_each_time) {
    uint64_t first = pf2c_random_id();
    cr_assert_neq(pf2c_random_id(), first);
}
