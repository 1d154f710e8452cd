#include "core/diff/noise.h"

#include <criterion/criterion.h>

#include "support/sketch.h"

enum { WEIGHT = 4000, IN_A_CLUSTER = 100 };

/* A cluster that is drawn with a small chance adds the square of its weight. */
static void expect_whole_variance(uint32_t clusters) {
    pf2c_profile profile;
    sketch_init(&profile, "cpu");
    uint32_t objects = pf2c_profile_intern_metric(&profile, PF2C_METRIC_OBJECTS, PF2C_UNIT_OBJECTS);
    uint32_t node = sketch_stack(&profile, "main:1");
    for (uint32_t at = 0; at < clusters * IN_A_CLUSTER; at++) {
        pf2c_sample sample = {.start = SKETCH_START, .node = node, .cluster = 1 + at / IN_A_CLUSTER};
        pf2c_sample_set_weight(&sample, objects, WEIGHT);
        pf2c_profile_add_sample(&profile, &sample);
    }
    pf2c_selection selection = pf2c_select_all(&profile);
    selection.metric = objects;
    pf2c_aggregate aggregate;
    pf2c_noise noise = {0};
    cr_assert(pf2c_aggregate_build(&aggregate, &selection));
    cr_assert(pf2c_noise_measure(&aggregate, (const uint32_t[]){0, 0}, 1, &noise));

    double cluster_weight = (double)WEIGHT * IN_A_CLUSTER, variance = clusters * cluster_weight * cluster_weight;
    cr_assert_float_eq(noise.self.sampling / variance, 1, 0.05);
    cr_assert_float_eq(noise.total.sampling / variance, 1, 0.05);
    pf2c_aggregate_free(&aggregate);
    pf2c_profile_free(&profile);
}

Test(noise, takes_a_cluster_for_one_draw) {
    expect_whole_variance(10);
}

Test(noise, does_so_too_where_it_walks_only_some_of_the_samples) {
    expect_whole_variance(1100);
}
