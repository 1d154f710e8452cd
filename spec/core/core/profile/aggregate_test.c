#include "core/profile/aggregate.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/profile/call_tree.h"
#include "core/profile/names.h"
#include "core/profile/stat_names.h"
#include "support/random_profile.h"
#include "support/sketch.h"

static pf2c_profile profile;
static pf2c_selection selection;
static pf2c_aggregate aggregate;
static pf2c_cost *costs;

static void finish(void) {
    pf2c_memory_free(costs);
    pf2c_aggregate_free(&aggregate);
    pf2c_profile_free(&profile);
}

TestSuite(aggregate, .fini = finish);

static void build(bool (*builder)(pf2c_aggregate *, const pf2c_selection *)) {
    selection = pf2c_select_all(&profile);
    cr_assert(builder(&aggregate, &selection));
    costs = pf2c_aggregate_frames(&aggregate);
    cr_assert_not_null(costs);
}

static void assert_cost(const char *name, int64_t self, int64_t total) {
    cr_assert_eq(costs[sketch_frame(&profile, name)].self, self, "the self of %s", name);
    cr_assert_eq(costs[sketch_frame(&profile, name)].total, total, "the total of %s", name);
}

Test(aggregate, counts_recursion_once) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;b:2;a:3;b:2;a:4", 10);
    sketch_run(&profile, "a:1;b:2", 5);
    sketch_run(&profile, "", 1);
    build(pf2c_aggregate_build);
    assert_cost("a", 10, 15);
    assert_cost("b", 5, 15);
    cr_assert_eq(costs[0].total, 1);
    cr_assert_eq(aggregate.total, 16);
}

static bool stack_holds(uint32_t node, uint32_t frame) {
    while (node != 0 && pf2c_profile_node(&profile, node)->frame != frame)
        node = pf2c_profile_node(&profile, node)->parent;
    return node != 0;
}

Test(aggregate, agrees_with_a_walk_of_every_stack) {
    random_profile(&profile, 11, 2, 500);
    build(pf2c_aggregate_build);
    cr_assert_gt(aggregate.total, 0);
    for (uint32_t frame = 1; frame < profile.frames.count; frame++) {
        pf2c_cost expected = {0};
        for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile.samples, &cursor);) {
            int64_t weight = pf2c_sample_weight(&cursor.sample, selection.metric);
            if (stack_holds(cursor.sample.node, frame)) expected.total += weight;
            if (pf2c_profile_node(&profile, cursor.sample.node)->frame == frame) expected.self += weight;
        }
        cr_assert_eq(costs[frame].self, expected.self);
        cr_assert_eq(costs[frame].total, expected.total);
    }
}

Test(aggregate, charges_native_frames_to_their_method) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;gsub;c/onig;c/malloc", 1);
    sketch_run(&profile, "a:1;gsub;c/onig", 2);
    sketch_run(&profile, "a:1;gsub;[gc mark];c/gc_mark", 4);
    build(pf2c_aggregate_build_methods);
    assert_cost("gsub", 3, 7);
    assert_cost("[gc mark]", 4, 4);
    assert_cost("onig", 0, 0);
    cr_assert_eq(aggregate.native[sketch_stack(&profile, "a:1;gsub;c/onig")], 3);
}

Test(aggregate, folds_blocks_and_direct_recursion_in_the_call_tree) {
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;each;a:2;b:5;b:6", 7);
    sketch_run(&profile, "a:1;each;times;each", 1);
    build(pf2c_aggregate_build);
    pf2c_call_tree tree;
    cr_assert(pf2c_call_tree_build_folded(&tree, &aggregate));
    const pf2c_call *a = pf2c_call_tree_call(&tree, pf2c_call_tree_call(&tree, 0)->first_child);
    const pf2c_call *b = pf2c_call_tree_call(&tree, a->first_child);
    cr_assert_eq(a->cost.total, 8);
    cr_assert_eq(b->frame, sketch_frame(&profile, "b"));
    cr_assert_eq(b->cost.self, 7);
    cr_assert_eq(pf2c_call_tree_call(&tree, b->next_sibling)->cost.self, 1);
    pf2c_call_tree_free(&tree);
}

Test(aggregate, sums_up_waits_gc_and_lost_time) {
    sketch_init(&profile, "wall");
    sketch_run(&profile, "a:1", 1);
    sketch_run(&profile, "a:1;[gc mark];c/gc_mark", 2);
    sketch_run(&profile, "[lost]", 4);
    sketch_wait(&profile, 0, "sleep", 8);
    sketch_add(&profile, (pf2c_sample){.duration = 16, .state = PF2C_STATE_WAITING_FOR_GVL});
    pf2c_profile_add_stat(&profile, 0, PF2C_STAT_LOST_RING_FULL, 4);
    pf2c_process much_later = {.key = 2, .start = SKETCH_START + 1000, .end = SKETCH_START + 1100};
    much_later.default_metric = pf2c_profile_intern_text(&profile, "wall");
    pf2c_profile_intern_process(&profile, &much_later);

    selection = pf2c_select_all(&profile);
    pf2c_summary summary;
    cr_assert(pf2c_summary_build(&summary, &selection));
    pf2c_times expected = {.samples = 5, .cpu = 7, .wall = 31, .blocked = 8, .gvl_wait = 16, .gc = 2, .lost = 4};
    cr_assert_arr_eq(&summary.all, &expected, sizeof expected);
    cr_assert_eq(summary.duration, 131);
    pf2c_loss losses[PF2C_MAX_LOSSES];
    cr_assert_eq(pf2c_summary_losses(&summary, &selection, losses), 1);
    cr_assert_str_eq(losses[0].reason, "ring_full");
    cr_assert_eq(losses[0].time, 4);
    pf2c_summary_free(&summary);
}
