#include "core/profile/samples.h"

#include <criterion/criterion.h>

#include "core/base/random.h"

/* Of any width, so that every length of varint comes up. */
static int64_t any_size(uint64_t *random, int bits) {
    uint64_t value = pf2c_random_next(random) >> (64 - bits);
    return (int64_t)(value >> pf2c_random_below(random, bits + 1));
}

static pf2c_sample any_sample(uint64_t *random) {
    pf2c_sample sample = {0};
    sample.start = any_size(random, 63) * (pf2c_random_below(random, 2) ? 1 : -1);
    sample.duration = any_size(random, 63);
    sample.thread = (uint32_t)any_size(random, 32);
    sample.node = (uint32_t)any_size(random, 32);
    sample.labels = (uint32_t)any_size(random, 31);
    sample.allocation = (uint64_t)any_size(random, 53);
    sample.class_name = (uint32_t)any_size(random, 32);
    sample.state = (pf2c_state)pf2c_random_below(random, PF2C_STATE_COUNT);
    for (uint32_t metric = 0; metric < PF2C_MAX_METRICS; metric++) {
        pf2c_sample_set_weight(&sample, metric, pf2c_random_below(random, 4) ? any_size(random, 63) : 0);
    }
    return sample;
}

Test(samples, come_back_as_they_were_added) {
    pf2c_samples samples = {0};
    uint64_t random = 1;
    for (int round = 0; round < 20000; round++) {
        pf2c_sample sample = any_sample(&random);
        cr_assert(pf2c_samples_add(&samples, &sample));
    }
    random = 1;
    size_t count = 0;
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&samples, &cursor); count++) {
        pf2c_sample added = any_sample(&random);
        const pf2c_sample *read = &cursor.sample;
        bool same = read->start == added.start && read->duration == added.duration && read->thread == added.thread &&
                    read->node == added.node && read->labels == added.labels && read->class_name == added.class_name &&
                    read->state == added.state && read->allocation == added.allocation;
        for (uint32_t metric = 0; metric < PF2C_MAX_METRICS; metric++) {
            same &= pf2c_sample_weight(read, metric) == added.weights[metric];
        }
        cr_assert(same, "sample %zu", count);
    }
    cr_assert(count == 20000 && samples.count == count);
    pf2c_samples_free(&samples);
}

Test(samples, are_small_and_can_be_read_while_they_grow) {
    pf2c_samples samples = {0};
    pf2c_sample_cursor cursor = {0};
    for (int64_t tick = 0; tick < 1000; tick++) {
        pf2c_sample sample = {.start = INT64_C(1700000000000000) + tick * 9000, .duration = 9000, .node = 5000};
        pf2c_sample_set_weight(&sample, 0, 8990);
        pf2c_sample_set_weight(&sample, 1, 9000);
        cr_assert_not(pf2c_samples_next(&samples, &cursor));
        cr_assert(pf2c_samples_add(&samples, &sample));
        cr_assert(pf2c_samples_next(&samples, &cursor) && cursor.sample.start == sample.start);
    }
    cr_assert_leq(pf2c_spill_size(&samples.packed), 14 * samples.count);
    pf2c_samples_free(&samples);
}

Test(samples, drop_a_weight_that_is_set_to_zero) {
    pf2c_sample sample = {0};
    pf2c_sample_set_weight(&sample, 3, 5);
    cr_assert_eq(sample.metrics, 8);
    pf2c_sample_set_weight(&sample, 3, 0);
    cr_assert_eq(sample.metrics, 0);
}
