#include <criterion/criterion.h>

#include "core/base/varint.h"
#include "reader/export/viewer_slices.h"
#include "support/random_profile.h"

static const pf2c_viewer_units no_units;

static uint64_t next_value(const pf2c_buffer *column, size_t *offset) {
    const uint8_t *at = column->bytes + *offset;
    uint64_t value = 0;
    cr_assert(pf2c_varint_get(&at, column->bytes + column->size, &value));
    *offset = (size_t)(at - column->bytes);
    return value;
}

static void expect_column(const pf2c_buffer *column, const uint64_t *values, size_t count) {
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) cr_expect_eq(next_value(column, &offset), values[i], "value %zu", i);
    cr_expect_eq(offset, column->size);
}

#define EXPECT_COLUMN(column, ...)                                                                                     \
    expect_column(&(column), (const uint64_t[]){__VA_ARGS__}, PF2C_COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

/* One thread of ten seconds, with the stacks 1 (a method), 2 (GC in it) and 3 (a C function of the GC). */
static void start_profile(pf2c_profile *profile) {
    cr_assert(pf2c_profile_init(profile));
    pf2c_profile_intern_metric(profile, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
    pf2c_profile_intern_process(profile, &(pf2c_process){.key = 1, .end = 10000000});
    pf2c_profile_intern_thread(profile, &(pf2c_thread){.serial = 1});
    uint32_t method = pf2c_profile_intern_own_node(profile, 0, "work", PF2C_CATEGORY_APPLICATION);
    uint32_t gc = pf2c_profile_intern_own_node(profile, method, "[gc]", PF2C_CATEGORY_GC);
    pf2c_profile_intern_own_node(profile, gc, "gc_mark", PF2C_CATEGORY_NATIVE);
}

static void add(pf2c_profile *profile, int64_t start, int64_t duration, uint32_t node) {
    pf2c_sample sample = {.start = start, .duration = duration, .node = node};
    pf2c_sample_set_weight(&sample, 0, duration);
    pf2c_profile_add_sample(profile, &sample);
}

Test(viewer_slices, merges_short_samples_by_bucket_and_keeps_long_ones_and_gc_apart) {
    pf2c_profile profile;
    start_profile(&profile);
    add(&profile, 1050, 10, 1);
    add(&profile, 1010, 20, 0);
    add(&profile, 1070, 5, 1);
    add(&profile, 1080, 7, 3);
    add(&profile, 1090, 500, 1);
    add(&profile, 1100, 3, 1);

    pf2c_selection all = pf2c_select_all(&profile);
    pf2c_viewer_slices slices;
    cr_assert(pf2c_viewer_slices_build(&slices, &all, &no_units, 1000, 100));
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_START], pf2c_zigzag(10), pf2c_zigzag(70), pf2c_zigzag(10), pf2c_zigzag(10));
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_DURATION], 65, 7, 500, 3);
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_GAPS], pf2c_zigzag(30), 0, 0, 0);
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_ACTIVITY], 0, PF2C_VIEWER_ACTIVITY_GC, 0, 0);
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_ENTRIES], 2, 1, 1, 1);
    EXPECT_COLUMN(slices.entry_nodes, 0, 1, 3, 1, 1);
    EXPECT_COLUMN(slices.entry_weights[0], 20, 15, 7, 500, 3);
    pf2c_viewer_slices_free(&slices);
    pf2c_profile_free(&profile);
}

Test(viewer_slices, merges_only_what_has_one_class_and_was_freed_in_one_bucket) {
    static const struct {
        int64_t start;
        uint32_t class_name;
        int64_t freed;
    } objects[] = {{10, 1, 210}, {20, 1, 250}, {30, 1, 300}, {40, 1, 900}, {50, 1, 0}, {60, 2, 0}};
    pf2c_profile profile;
    start_profile(&profile);
    uint32_t live = pf2c_profile_intern_live_metric(&profile, PF2C_METRIC_LIVE_BYTES, PF2C_UNIT_BYTES);
    for (size_t i = 0; i < PF2C_COUNT_OF(objects); i++) {
        pf2c_sample sample = {.start = objects[i].start, .class_name = objects[i].class_name, .allocation = i + 1};
        pf2c_sample_set_weight(&sample, live, 40);
        pf2c_profile_add_sample(&profile, &sample);
        if (objects[i].freed) pf2c_profile_add_free(&profile, (pf2c_free){objects[i].freed, i + 1, 0});
    }

    pf2c_selection selection = pf2c_select_all(&profile);
    pf2c_select_window(&selection, (pf2c_span){0, 900});
    pf2c_viewer_slices slices;
    cr_assert(pf2c_viewer_slices_build(&slices, &selection, &no_units, 0, 100));
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_LIFE], 241, 271, 0, 0);
    EXPECT_COLUMN(slices.columns[PF2C_SLICE_CLASS], 1, 1, 1, 2);
    EXPECT_COLUMN(slices.entry_weights[live], 80, 40, 80, 40);
    pf2c_viewer_slices_free(&slices);
    pf2c_profile_free(&profile);
}

Test(viewer_slices, merges_only_a_large_selection) {
    pf2c_profile profile;
    start_profile(&profile);
    for (int64_t i = 0; i < PF2C_VIEWER_MAX_EXACT_SAMPLES; i++) add(&profile, i * 19, 10, 1);
    pf2c_selection selection = pf2c_select_all(&profile);
    cr_expect_eq(pf2c_viewer_resolution(&selection), 0);

    add(&profile, 9999990, 10, 1);
    cr_expect_eq(pf2c_viewer_resolution(&selection), 10000);
    pf2c_viewer_slices slices;
    cr_assert(pf2c_viewer_slices_build(&slices, &selection, &no_units, 0, 10000));
    int64_t sum = 0;
    for (size_t offset = 0; offset < slices.entry_weights[0].size;) {
        sum += (int64_t)next_value(&slices.entry_weights[0], &offset);
    }
    cr_expect_eq(sum, total_weight(&profile, PF2C_METRIC_CPU), "the batches add up");
    cr_expect_lt(slices.entries, PF2C_VIEWER_MAX_BUCKETS);
    pf2c_viewer_slices_free(&slices);

    pf2c_select_window(&selection, (pf2c_span){0, 5000000});
    cr_expect_eq(pf2c_viewer_resolution(&selection), 0);
    pf2c_profile_free(&profile);
}

/* Takes each entry's weight off its cell, which is by thread and then node. */
static void subtract_slices(const pf2c_viewer_slices *slices, uint32_t metric, size_t nodes, int64_t *cells) {
    size_t threads_at = 0, counts_at = 0, nodes_at = 0, weights_at = 0, firsts_at = 0;
    for (uint64_t slice = 0; slice < slices->count; slice++) {
        uint64_t cell = next_value(&slices->columns[PF2C_SLICE_THREAD], &threads_at) * nodes;
        for (uint64_t left = next_value(&slices->columns[PF2C_SLICE_ENTRIES], &counts_at); left > 0; left--) {
            cell += next_value(&slices->entry_nodes, &nodes_at);
            int64_t first = (int64_t)next_value(&slices->entry_weights[0], &firsts_at);
            uint64_t value = next_value(&slices->entry_weights[metric], &weights_at);
            cells[cell] -= slices->relative[metric] ? first + pf2c_unzigzag(value) : (int64_t)value;
        }
    }
}

Test(viewer_slices, keeps_the_weight_of_each_thread_and_stack_at_any_resolution) {
    static const int64_t resolutions[] = {0, 1000, 100000, INT64_MAX};
    for (uint32_t seed = 0; seed < 12; seed++) {
        pf2c_profile profile;
        random_profile(&profile, seed, 2, 1000);
        pf2c_selection all = pf2c_select_all(&profile);
        all.live_metrics = 0;
        uint32_t metric = seed % profile.metrics.count;
        size_t nodes = profile.nodes.count;
        int64_t *cells = pf2c_memory_zeroed(profile.threads.count * nodes, sizeof(int64_t));
        for (pf2c_sample_cursor at = {0}; pf2c_samples_next(&profile.samples, &at);) {
            cells[at.sample.thread * nodes + at.sample.node] += pf2c_sample_weight(&at.sample, metric);
        }

        pf2c_viewer_slices slices;
        cr_assert(pf2c_viewer_slices_build(&slices, &all, &no_units, RANDOM_PROFILE_START, resolutions[seed % 4]));
        cr_expect_eq(slices.samples, profile.samples.count);
        subtract_slices(&slices, metric, nodes, cells);
        size_t wrong = 0;
        for (size_t cell = 0; cell < profile.threads.count * nodes; cell++) wrong += cells[cell] != 0;
        cr_expect_eq(wrong, 0, "seed %u", seed);

        pf2c_viewer_slices_free(&slices);
        pf2c_memory_free(cells);
        pf2c_profile_free(&profile);
    }
}
