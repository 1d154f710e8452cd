#include "core/diff/pairing.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "core/diff/line_matching.h"
#include "reader/compare/compare.h"
#include "support/sketch.h"

#define EXAMPLE "block (2 levels) in <top (required)>"

static pf2c_profile before, after;

static void begin(void) {
    sketch_init(&before, "cpu");
    sketch_init(&after, "cpu");
}

static void end(void) {
    pf2c_profile_free(&before);
    pf2c_profile_free(&after);
}

TestSuite(pairing, .init = begin, .fini = end);

static uint32_t code(pf2c_profile *profile, const char *name, const char *path, uint32_t line, uint32_t method) {
    pf2c_frame frame = {pf2c_profile_intern_text(profile, name), pf2c_profile_intern_text(profile, path), line,
                        PF2C_CATEGORY_APPLICATION, .method = method};
    return pf2c_profile_intern_frame(profile, frame);
}

/* `caller` is a frame, or zero. */
static uint32_t run(pf2c_profile *profile, uint32_t caller, uint32_t frame, int samples) {
    uint32_t node = caller ? pf2c_profile_intern_node(profile, (pf2c_node){0, caller, 1}) : 0;
    node = pf2c_profile_intern_node(profile, (pf2c_node){node, frame, 1});
    while (samples-- > 0) sketch_add(profile, (pf2c_sample){.duration = SKETCH_INTERVAL, .node = node});
    return frame;
}

static uint32_t example(pf2c_profile *profile, const char *path, uint32_t line, int samples) {
    return run(profile, 0, code(profile, EXAMPLE, path, line, 0), samples);
}

static bool are_paired(uint32_t earlier, uint32_t later) {
    pf2c_selection selections[] = {pf2c_select_all(&before), pf2c_select_all(&after)};
    pf2c_aggregate first, second;
    pf2c_pairing pairing;
    cr_assert(pf2c_aggregate_build(&first, &selections[0]) && pf2c_aggregate_build(&second, &selections[1]));
    cr_assert(pf2c_pairing_build(&pairing, &first, &second));
    uint32_t id = pairing.code_of[PF2C_BEFORE][earlier];
    bool is_same = id != PF2C_NO_ID && id == pairing.code_of[PF2C_AFTER][later];
    pf2c_pairing_free(&pairing);
    pf2c_aggregate_free(&first);
    pf2c_aggregate_free(&second);
    return is_same;
}

Test(pairing, goes_by_the_end_of_a_blocks_path) {
    uint32_t model = example(&before, "/one/spec/models/user_spec.rb", 3, 50);
    uint32_t request = example(&before, "/one/spec/requests/user_spec.rb", 3, 50);
    uint32_t removed = example(&before, "/one/spec/old_spec.rb", 3, 50);
    cr_assert(are_paired(request, example(&after, "/two/spec/requests/user_spec.rb", 9, 50)));
    cr_assert(are_paired(model, example(&after, "/two/spec/models/user_spec.rb", 5, 50)));
    cr_assert_not(are_paired(removed, example(&after, "/two/spec/new_spec.rb", 3, 50)));
}

Test(pairing, follows_a_method_to_another_file_and_an_example_to_another_number) {
    uint32_t method = run(&before, 0, code(&before, "Shop#run", "/one/shop.rb", 3, 0), 50);
    uint32_t test = run(&before, 0, code(&before, "test_0001_adds", "/one/a_test.rb", 3, 0), 50);
    cr_assert_not(are_paired(test, run(&after, 0, code(&after, "test_0001_new", "/two/a_test.rb", 3, 0), 50)));
    cr_assert(are_paired(test, run(&after, 0, code(&after, "test_0002_adds", "/two/a_test.rb", 7, 0), 50)));
    cr_assert(are_paired(method, run(&after, 0, code(&after, "Shop#run", "/two/running.rb", 9, 0), 50)));
}

Test(pairing, follows_blocks_past_one_that_was_added) {
    uint32_t light = example(&before, "/a.rb", 1, 30), heavy = example(&before, "/a.rb", 5, 120);
    example(&after, "/a.rb", 1, 400);
    uint32_t later_light = example(&after, "/a.rb", 5, 30), later_heavy = example(&after, "/a.rb", 9, 120);
    cr_assert(are_paired(light, later_light) && are_paired(heavy, later_heavy));
}

Test(pairing, moves_nothing_in_a_file_that_is_unchanged) {
    uint32_t earlier = example(&before, "/a.rb", 1, 50), later = example(&after, "/a.rb", 5, 50);
    cr_assert(are_paired(earlier, later));
    pf2c_profile_add_source(&before, &(pf2c_source){pf2c_profile_intern_text(&before, "/a.rb"), {7}});
    pf2c_profile_add_source(&after, &(pf2c_source){pf2c_profile_intern_text(&after, "/a.rb"), {7}});
    cr_assert_not(are_paired(earlier, later));
}

Test(pairing, keeps_a_stored_block_apart_from_its_method_if_both_profiles_do) {
    uint32_t method = run(&before, 0, code(&before, "Tasks.define", "/a.rb", 1, 0), 50);
    uint32_t later = code(&after, "Tasks.define", "/a.rb", 1, 0);
    uint32_t yielded = run(&after, later, code(&after, "block in Tasks.define", "/a.rb", 2, later), 50);
    uint32_t stored = run(&after, 0, code(&after, "block in Tasks.define", "/a.rb", 5, later), 50);
    cr_assert(are_paired(method, yielded) && are_paired(method, stored));

    uint32_t earlier = run(&before, 0, code(&before, "block in Tasks.define", "/a.rb", 4, method), 50);
    cr_assert(are_paired(method, yielded) && are_paired(earlier, stored) && !are_paired(method, stored));
}

Test(pairing, lets_the_gate_name_the_block_that_grew) {
    for (int round = 0; round < 100; round++) {
        example(&before, "/one/a_spec.rb", 2, 1);
        example(&before, "/one/a_spec.rb", 6, 9);
        example(&after, "/two/a_spec.rb", 5, 9);
        example(&after, "/two/a_spec.rb", 11, 1);
    }
    pf2c_selection first = pf2c_select_all(&before), second = pf2c_select_all(&after);
    pf2c_text_diff_request request = {.gated = true, .fail_over = 5};
    pf2c_buffer text = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&text);
    pf2c_error error;
    cr_assert(pf2c_text_compare(&first, &second, &(pf2c_export_options){0}, &request, &sink, &error));
    cr_assert(pf2c_sink_close(&sink) && request.failed);
    assert_includes(request.failure.message, EXAMPLE " at /two/a_spec.rb:5 adds 80");
    pf2c_buffer_free(&text);
}

Test(pairing, matches_heavy_blocks_through_random_edits_and_missed_light_ones) {
    enum { BLOCKS = 60 };
    uint64_t random = 7;
    int heavy = 0, wrong = 0;
    for (int round = 0; round < 50; round++) {
        pf2c_block_line earlier[BLOCKS], later[BLOCKS];
        pf2c_block_lines first = {earlier, 0}, second = {later, 0};
        uint32_t truth[BLOCKS], line = 0, shift = 0;
        for (int block = 0; block < BLOCKS; block++) {
            line += 3 + (uint32_t)pf2c_random_below(&random, 12);
            if (pf2c_random_below(&random, 15) == 0) shift += 1 + (uint32_t)pf2c_random_below(&random, 20);
            bool is_heavy = pf2c_random_below(&random, 2);
            double samples = is_heavy ? 20 + (double)pf2c_random_below(&random, 200) : 1;
            truth[first.count] = is_heavy ? (uint32_t)second.count : PF2C_NO_ID;
            if (is_heavy || pf2c_random_below(&random, 2)) earlier[first.count++] = (pf2c_block_line){samples, line};
            if (is_heavy || pf2c_random_below(&random, 2))
                later[second.count++] = (pf2c_block_line){samples, line + shift};
        }
        cr_assert(pf2c_line_matching_find(first, second, false));
        for (size_t at = 0; at < first.count; at++) {
            heavy += truth[at] != PF2C_NO_ID;
            wrong += truth[at] != PF2C_NO_ID && earlier[at].match != truth[at];
        }
    }
    cr_assert_lt(wrong, heavy / 200);
}
