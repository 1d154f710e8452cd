#include "core/diff/diff.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "reader/compare/compare.h"
#include "support/sketch.h"

enum { METHODS = 5, ROUNDS = 12, STEPS = 6000 };

static const char *const stacks[METHODS] = {
    "main:1;run:2;each;parse:3",  "main:1;run:2;render:4;gsub",  "main:1;run:2;each;query:5",
    "main:1;run:2;audit:6;log:7", "main:1;run:2;notify:8;log:7",
};

typedef struct {
    double work[METHODS]; /* seconds at the usual speed */
    bool in_phases;       /* one method after the other, or all mixed */
    double speed;         /* what the machine makes of a second */
    double drift;         /* the most by which that differs in a part of the run */
} workload;

static const workload usual = {.work = {2.4, 1.5, 1.2, 0.6, 0.3}, .speed = 1};

static double uniform(uint64_t *random) {
    return (double)pf2c_random_below(random, 1 << 20) / (1 << 20);
}

static void simulate(pf2c_profile *profile, workload load, uint64_t *random) {
    sketch_init(profile, "cpu");
    uint32_t nodes[METHODS];
    double whole = 0;
    for (size_t at = 0; at < METHODS; at++) {
        nodes[at] = sketch_stack(profile, stacks[at]);
        whole += load.work[at];
    }
    double speed = load.speed;
    double until_tick = uniform(random) * SKETCH_INTERVAL;
    for (int step = 0; step < STEPS; step++) {
        if (step % (STEPS / 5) == 0) speed = load.speed * (1 + load.drift * (2 * uniform(random) - 1));
        until_tick -= whole * 1e6 / STEPS * speed;
        while (until_tick < 0) {
            until_tick += SKETCH_INTERVAL;
            double place = whole * (load.in_phases ? (double)step / STEPS : uniform(random));
            size_t method = 0;
            for (; method < METHODS - 1 && place >= load.work[method]; method++) place -= load.work[method];
            sketch_add(profile, (pf2c_sample){.duration = SKETCH_INTERVAL, .node = nodes[method]});
        }
    }
}

static char report[1 << 14];

static pf2c_text_diff_request compare(workload earlier, workload later, pf2c_diff_mode mode, uint64_t seed) {
    pf2c_profile before;
    pf2c_profile after;
    simulate(&before, earlier, &seed);
    simulate(&after, later, &seed);
    pf2c_selection first = pf2c_select_all(&before);
    pf2c_selection second = pf2c_select_all(&after);

    pf2c_text_diff_request request = {.mode = mode, .gated = true, .fail_over = 5};
    pf2c_buffer text = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&text);
    pf2c_error error;
    cr_assert(pf2c_text_compare(&first, &second, &(pf2c_export_options){0}, &request, &sink, &error));
    cr_assert(pf2c_sink_close(&sink) && text.size < sizeof report);
    memcpy(report, text.bytes, text.size);
    report[text.size] = '\0';
    pf2c_buffer_free(&text);
    pf2c_profile_free(&before);
    pf2c_profile_free(&after);
    return request;
}

Test(diff, passes_two_runs_of_one_program_on_a_drifting_machine) {
    for (uint64_t seed = 0; seed < 4 * ROUNDS; seed++) {
        uint64_t random = seed;
        workload earlier = usual;
        earlier.in_phases = seed % 2;
        earlier.drift = 0.12;
        workload later = earlier;
        later.speed = 0.75 + 0.55 * uniform(&random);
        cr_assert_not(compare(earlier, later, PF2C_DIFF_ALLOW_FOR_SPEED, seed).failed, "%s", report);
    }
}

Test(diff, names_a_planted_regression_whatever_the_speed_of_the_machine) {
    static const double speeds[] = {0.9, 1, 1.25};
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        workload earlier = usual;
        earlier.drift = 0.1;
        workload later = earlier;
        later.work[2] += 0.6;
        later.speed = speeds[seed % PF2C_COUNT_OF(speeds)];
        pf2c_text_diff_request result = compare(earlier, later, PF2C_DIFF_ALLOW_FOR_SPEED, seed);
        cr_assert(result.failed, "%s", report);
        assert_includes(result.failure.message, "query");
        assert_lacks(report, "parse\n");
        assert_lacks(report, "each");
    }
}

Test(diff, names_a_regression_in_one_phase) {
    workload earlier = usual;
    earlier.in_phases = true;
    workload later = earlier;
    later.work[2] += 0.6;
    pf2c_text_diff_request result = compare(earlier, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1);
    cr_assert(result.failed, "%s", report);
    assert_includes(result.failure.message, "query");
    assert_includes(result.failure.message, "adds 10.0% to the CPU time");
}

Test(diff, names_the_caller_of_a_shared_helper_and_of_a_c_method) {
    workload later = usual;
    later.work[1] += 2.5;
    later.work[4] += 0.8;
    compare(usual, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1);
    assert_includes(sketch_squeeze(report), "total notify");
    assert_includes(sketch_squeeze(report), "total render");
    assert_includes(sketch_squeeze(report), "self gsub render");
    assert_lacks(report, "audit");
}

Test(diff, does_not_blame_the_rest_for_an_optimisation) {
    workload later = usual;
    later.work[0] = 0.2;
    later.speed = 1.2;
    cr_assert_not(compare(usual, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1).failed, "%s", report);
    assert_includes(report, "Shrank");
    assert_includes(report, "parse");
    assert_lacks(report, "Grew");
}

Test(diff, does_not_take_most_of_the_program_for_the_machine) {
    workload earlier = {.work = {1, 0.5, 0.5, 2, 2}, .speed = 1};
    workload later = {.work = {1, 0.5, 0.5, 2.4, 2.4}, .speed = 1};
    pf2c_text_diff_request result = compare(earlier, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1);
    cr_assert(result.failed, "%s", report);
    assert_includes(result.failure.message, "log");
}

Test(diff, lists_what_appeared_and_vanished) {
    workload earlier = usual;
    earlier.work[2] = 0;
    workload later = usual;
    later.work[0] = 0;
    cr_assert(compare(earlier, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1).failed);
    const char *vanished = strstr(report, "Vanished");
    cr_assert(vanished && strstr(report, "Appeared"), "%s", report);
    assert_includes(vanished, "parse");
    assert_includes(strstr(report, "Appeared"), "query");
}

Test(diff, treats_a_slowdown_of_everything_by_the_mode) {
    workload later = usual;
    later.speed = 1.2;
    cr_assert_not(compare(usual, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1).failed);
    assert_includes(report, "The typical method took");
    cr_assert(compare(usual, later, PF2C_DIFF_ABSOLUTE, 1).failed);
    later.speed = 2;
    cr_assert(compare(usual, later, PF2C_DIFF_ALLOW_FOR_SPEED, 1).failed, "no machine is excused for that");
    cr_assert_not(compare(usual, later, PF2C_DIFF_RELATIVE, 1).failed, "%s", report);
}

Test(diff, says_when_short_recordings_cannot_tell) {
    workload brief = {.work = {0.04, 0.03, 0.03}, .speed = 1};
    cr_assert_not(compare(brief, brief, PF2C_DIFF_ALLOW_FOR_SPEED, 1).failed);
    assert_includes(report, "could hide in the noise");
}
