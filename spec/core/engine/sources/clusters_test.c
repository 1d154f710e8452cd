#include <criterion/criterion.h>

#include "engine/sources/clusters.h"

enum { UNITS = 200000, KINDS = 8 };

/* The share of units that are drawn. Kinds of unit take turns, and `stood_for` gets the estimate of each. */
static double draw(int64_t gap, double *stood_for) {
    pf2c_clusters clusters = pf2c_clusters_new(1, 0);
    int drawn = 0;
    for (int unit = 1; unit <= UNITS; unit++) {
        pf2c_clusters_on_unit(&clusters, unit * gap);
        drawn += pf2c_clusters_weight(&clusters) > 0;
        stood_for[unit % KINDS] += (double)pf2c_clusters_weight(&clusters) * KINDS / UNITS;
    }
    return (double)drawn / UNITS;
}

Test(clusters, draws_few_of_many_and_favours_no_kind) {
    double stood_for[KINDS] = {0};
    double share = draw(PF2C_MILLISECOND, stood_for);
    cr_expect_float_eq(share, 1.0 / 16, 0.002);
    for (int kind = 0; kind < KINDS; kind++) cr_expect_float_eq(stood_for[kind], 1, 0.08);
}

Test(clusters, draws_four_a_second_at_the_least) {
    double stood_for[KINDS] = {0};
    cr_expect_float_eq(draw(30 * PF2C_MILLISECOND, stood_for), 1.0 / 4, 0.002);
    cr_expect_float_eq(draw(100 * PF2C_MILLISECOND, stood_for), 1, 0);
}
