#include "core/timeline/units.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "core/timeline/steps.h"
#include "support/sketch.h"

static pf2c_profile profile;
static pf2c_selection selection;
static pf2c_units units;

static void start(void) {
    sketch_init(&profile, "wall");
}

static void finish(void) {
    pf2c_units_free(&units);
    pf2c_select_free(&selection);
    pf2c_profile_free(&profile);
}

TestSuite(units, .init = start, .fini = finish);

/* `key` is that of its data, or NULL. */
static pf2c_marker marker_of(const char *name, int64_t from, int64_t to, const char *key) {
    return (pf2c_marker){.start = SKETCH_START + from,
                         .duration = to - from,
                         .name = pf2c_profile_intern_text(&profile, name),
                         .category = strcmp(name, "queue") == 0 ? PF2C_CATEGORY_QUEUE : PF2C_CATEGORY_MARK,
                         .data = key ? sketch_labels(&profile, (const char *[]){key, "true", NULL}) : 0};
}

static void mark(const char *name, int64_t from, int64_t to, const char *key) {
    pf2c_profile_add_marker(&profile, marker_of(name, from, to, key));
}

static void build(void) {
    if (!selection.profile) selection = pf2c_select_all(&profile);
    cr_assert(pf2c_units_build(&units, &selection));
}

static const char *name_of(size_t id) {
    return id == PF2C_NO_UNIT ? "none" : pf2c_profile_text(&profile, pf2c_units_get(&units, id).name);
}

static const char *unit_of_sample(int64_t from, int64_t to, pf2c_state state) {
    pf2c_sample sample = {.start = SKETCH_START + from, .duration = to - from, .state = state};
    return name_of(pf2c_units_of_sample(&units, &sample));
}

Test(units, tells_a_step_from_a_mark_with_the_same_first_word) {
    const struct {
        pf2c_marker marker;
        pf2c_step step;
    } cases[] = {
        {marker_of("sql", 0, 1, "sql"), PF2C_STEP_SQL},
        {marker_of("sql User Load", 0, 1, "sql"), PF2C_STEP_SQL},
        {marker_of("sqlite", 0, 1, "sql"), PF2C_STEP_NONE},
        {marker_of("", 0, 1, "sql"), PF2C_STEP_NONE},
        {marker_of("render a.erb", 0, 1, "kind"), PF2C_STEP_RENDER},
        {marker_of("render page", 0, 1, NULL), PF2C_STEP_NONE},
        {marker_of("enqueue", 0, 1, "count"), PF2C_STEP_ENQUEUE},
        {marker_of("require json", 0, 1, NULL), PF2C_STEP_REQUIRE},
        {marker_of("require login", 0, 1, "user"), PF2C_STEP_NONE},
        {marker_of("hook before", 0, 1, "source"), PF2C_STEP_HOOK},
        {marker_of("queue", 0, 1, NULL), PF2C_STEP_QUEUE},
    };
    pf2c_steps steps;
    cr_assert(pf2c_steps_init(&steps, &profile));
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        cr_expect_eq(pf2c_steps_kind(&steps, &cases[at].marker), cases[at].step, "case %zu", at);
    }
    pf2c_steps_free(&steps);
}

Test(units, are_the_outermost_marks_that_are_no_steps) {
    mark("inner", 10, 20, NULL);
    mark("warm up", 10, 20, NULL);
    mark("require app", 0, 50, NULL);
    mark("instant", 60, 60, NULL);
    mark("GET /", 100, 200, "unfinished");
    mark("queue", 15, 100, NULL);
    build();
    cr_assert_eq(pf2c_units_count(&units), 2);
    cr_assert_str_eq(name_of(0), "warm up");
    pf2c_unit request = pf2c_units_get(&units, 1);
    cr_assert(request.is_unfinished && request.queued == 85 && pf2c_unit_time(&request) == 185);
}

Test(units, keep_their_whole_time_in_a_window) {
    mark("before", 0, 100, NULL);
    mark("queue", 50, 100, NULL);
    mark("across", 100, 300, NULL);
    selection = pf2c_select_all(&profile);
    pf2c_select_window(&selection, (pf2c_span){SKETCH_START + 150, SKETCH_START + 160});
    build();
    cr_assert_eq(pf2c_units_count(&units), 1);
    cr_assert_eq(pf2c_percentiles_group(&units.by_name, 0)->total, 250);
}

Test(units, get_neither_the_wait_before_them_nor_the_stack_after_them) {
    mark("first", 50000, 50500, NULL);
    mark("second", 50500, 51000, NULL);
    build();
    cr_assert_str_eq(unit_of_sample(0, 50000, PF2C_STATE_BLOCKED), "none");
    cr_assert_str_eq(unit_of_sample(0, 50001, PF2C_STATE_BLOCKED), "none");
    cr_assert_str_eq(unit_of_sample(49400, 50400, PF2C_STATE_BLOCKED), "first");
    cr_assert_str_eq(unit_of_sample(41500, 50500, PF2C_STATE_RUNNING), "first");
    cr_assert_str_eq(unit_of_sample(41501, 50501, PF2C_STATE_RUNNING), "second");
    cr_assert_str_eq(unit_of_sample(42001, 51001, PF2C_STATE_RUNNING), "none");
}

Test(units, have_percentiles_by_nearest_rank) {
    for (int64_t at = 0; at < 1000; at++) mark("job", at * 2000, at * 2000 + at * 7 % 1000 + 1, NULL);
    build();
    const pf2c_time_group *jobs = pf2c_percentiles_group(&units.by_name, 0);
    cr_assert_eq(pf2c_percentiles_at(&units.by_name, jobs, 50), 500);
    cr_assert_eq(pf2c_percentiles_at(&units.by_name, jobs, 99), 990);
    cr_assert_eq(pf2c_percentiles_at(&units.by_name, jobs, 100), 1000);
    cr_assert_eq(pf2c_percentiles_share(1000, 1.1), 11);
    cr_assert_eq(pf2c_percentiles_share(3, 0.1), 1);
}

enum { RANDOM_MARKERS = 1500, RANDOM_THREADS = 3, RANDOM_FIBERS = 3, RANDOM_TIME = 4000 };

static pf2c_marker random_marker(uint64_t *seed) {
    static const char *const names[] = {"a", "b", "c", "d", "require e"};
    int64_t from = pf2c_random_below(seed, RANDOM_TIME);
    pf2c_marker marker = marker_of(names[pf2c_random_below(seed, 5)], from, from + pf2c_random_below(seed, 30), NULL);
    marker.thread = (uint32_t)pf2c_random_below(seed, RANDOM_THREADS);
    /* Far apart, and alike in their low bits. */
    marker.fiber = (uint32_t)pf2c_random_below(seed, RANDOM_FIBERS) << 20;
    return marker;
}

static bool is_span(const pf2c_marker *marker) {
    return marker->duration > 0 && strlen(pf2c_profile_text(&profile, marker->name)) == 1;
}

static bool holds(const pf2c_marker *outer, const pf2c_marker *inner, int64_t from, int64_t to) {
    return outer->thread == inner->thread && outer->fiber == inner->fiber && outer->start <= from &&
           to <= outer->start + outer->duration;
}

static bool is_naive_unit(const pf2c_marker *markers, size_t at) {
    const pf2c_marker *own = &markers[at];
    for (size_t other = 0; other < RANDOM_MARKERS; other++) {
        bool is_longer = markers[other].duration > own->duration;
        if (holds(&markers[other], own, own->start, own->start + own->duration) && (is_longer || other > at) &&
            is_span(&markers[other])) {
            return false;
        }
    }
    return is_span(own);
}

/* The start of the last unit to hold that time on the event's fiber, or 0. */
static int64_t naive_join(const pf2c_marker *found, size_t count, const pf2c_marker *event, pf2c_span time) {
    int64_t latest = 0;
    for (size_t at = 0; at < count; at++) {
        if (holds(&found[at], event, time.from, time.to) && found[at].start > latest) latest = found[at].start;
    }
    return latest;
}

static int64_t start_of(size_t id) {
    return id == PF2C_NO_UNIT ? 0 : pf2c_units_get(&units, id).start;
}

static void check_join(uint64_t seed, size_t spill_limit) {
    static pf2c_marker markers[RANDOM_MARKERS], found[RANDOM_MARKERS];
    pf2c_profile_spill_after(&profile, spill_limit);
    for (size_t at = 1; at < RANDOM_THREADS; at++) sketch_thread(&profile, "");
    for (size_t at = 0; at < RANDOM_MARKERS; at++)
        pf2c_profile_add_marker(&profile, markers[at] = random_marker(&seed));
    size_t count = 0;
    for (size_t at = 0; at < RANDOM_MARKERS; at++) {
        if (is_naive_unit(markers, at)) found[count++] = markers[at];
    }
    build();
    cr_assert_eq(pf2c_units_count(&units), count);

    /* In time order at first, and then in none. */
    for (int64_t step = 0; step < (int64_t)2 * RANDOM_TIME; step++) {
        pf2c_marker event = random_marker(&seed);
        if (step < RANDOM_TIME) event.start = SKETCH_START + step;
        int64_t end = event.start + event.duration;
        int64_t taken = event.duration > 0 ? end - 1 : end;
        pf2c_sample sample = {event.start, event.duration, event.thread, .fiber = event.fiber};
        int64_t of_sample = start_of(pf2c_units_of_sample(&units, &sample));
        int64_t of_marker = start_of(pf2c_units_of_marker(&units, &event));
        if (of_sample != naive_join(found, count, &event, (pf2c_span){taken, taken + 1}) ||
            of_marker != naive_join(found, count, &event, (pf2c_span){event.start, end})) {
            cr_assert_fail("step %ld", (long)step);
        }
    }
}

Test(units, join_events_as_a_naive_search_does) {
    check_join(1, 0);
}

Test(units, join_them_so_from_a_temporary_file_too) {
    check_join(2, 512);
}
