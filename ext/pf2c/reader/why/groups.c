#include "reader/why/groups.h"

#include <math.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/ranking.h"
#include "core/timeline/steps.h"

enum { ROWS_SHOWN = 8, NAMES_EXPLAINED = 3, MORE_OVERDUE_NAMES = 2, GROUPS_OF_A_NAME = 3 };
/* A name is explained only if it has a thousandth of the time of the first. */
enum { LEAST_SHARE = 1000 };
/* A tail is the slowest 1%, but USUAL_TAIL units where there are that many slow ones. It takes LEAST_TAIL of them, or
 * LEAST_FAR_TAIL that are far out. */
enum { USUAL_TAIL = 10, LEAST_TAIL = 5, LEAST_FAR_TAIL = 3, MOST_OUTLIERS = 2 };
/* A random part of a group tells as much as all of it, if it has this many units and samples. */
enum { ENOUGH_UNITS = 2000, ENOUGH_SAMPLES = 20000 };
/* Microseconds. */
enum { LEAST_GAP = 1000, FAR_GAP = 20000, NOTABLE_TYPICAL = 10000, NOTABLE_OVERDUE = 1000000 };

/* Of the time of all units of its name. */
static const double SMALL_TAIL = 0.02;
/* Times the median. */
static const double SLOW_RATIO = 1.5, OUTLIER_RATIO = 3;

/* The units of a name whose times are from `least` to `most` go to a group; one in `one_in` of them, at random. */
typedef struct {
    int64_t least;
    int64_t most;
    size_t count;
    uint32_t one_in;
    uint8_t group;
} band;

typedef struct {
    int64_t longest_ended;
    uint32_t overdue; /* they have not ended, and are already longer than all that have */
    uint8_t first_band;
    uint8_t band_count;
    bool is_test;
} name_facts;

typedef struct {
    pf2c_why_groups *out;
    pf2c_why_answer *answer;
    const pf2c_selection *selection;
    const pf2c_units *units;
    name_facts *names; /* by the id that `units` gives a name */
    pf2c_ranking ranking;
    band bands[PF2C_WHY_MOST_GROUPS]; /* by group */
    int64_t tests;
    uint8_t other_tests; /* the group of those that have none of their own */
} planner;

static const pf2c_time_group *times_of(const planner *plan, uint32_t name) {
    return pf2c_percentiles_group(&plan->units->by_name, name);
}

static int64_t ranked(const planner *plan, uint32_t name, size_t rank) {
    return pf2c_percentiles_ranked(&plan->units->by_name, times_of(plan, name), rank);
}

static void study_names(planner *plan) {
    const pf2c_profile *profile = plan->selection->profile;
    uint32_t test = pf2c_steps_key(profile, "test");
    for (size_t id = 0; id < pf2c_units_count(plan->units); id++) {
        pf2c_unit unit = pf2c_units_get(plan->units, id);
        name_facts *name = &plan->names[unit.group];
        if (!unit.is_unfinished && pf2c_unit_time(&unit) > name->longest_ended)
            name->longest_ended = pf2c_unit_time(&unit);
        if (test == PF2C_NO_ID || strncmp(pf2c_profile_text(profile, unit.name), "test ", strlen("test ")) != 0)
            continue;
        name->is_test |= pf2c_steps_value(profile, unit.labels, test) != PF2C_NO_ID;
        plan->tests += name->is_test;
    }
    for (uint32_t id = 0; id < plan->units->by_name.groups.count; id++) {
        const pf2c_time_group *times = times_of(plan, id);
        name_facts *name = &plan->names[id];
        while (name->overdue < times->unfinished &&
               ranked(plan, id, times->count - 1 - name->overdue) > name->longest_ended)
            name->overdue++;
    }
}

static bool add_rows(planner *plan, size_t limit) {
    const pf2c_percentiles *by_name = &plan->units->by_name;
    for (uint32_t id = 0; id < by_name->groups.count; id++) {
        if (!pf2c_vector_push(&plan->ranking, (pf2c_rank){id, {times_of(plan, id)->total, 0}})) return false;
    }
    pf2c_ranking_by_self(&plan->ranking);
    plan->answer->names = plan->ranking.count;
    for (size_t at = 0; at < plan->ranking.count && at < limit; at++) {
        const pf2c_time_group *times = times_of(plan, plan->ranking.items[at].id);
        pf2c_why_row row = {times->key, (int64_t)times->count, (int64_t)times->unfinished, times->total};
        row.p50 = pf2c_percentiles_at(by_name, times, 50);
        row.p95 = pf2c_percentiles_at(by_name, times, 95);
        row.p99 = pf2c_percentiles_at(by_name, times, 99);
        if (!pf2c_vector_push(&plan->answer->rows, row)) return false;
    }
    return true;
}

/* A group for the units of a name from one rank up to another. A unit goes to the first of its name's that fits. */
static uint8_t add_group(planner *plan, uint32_t name, size_t from, size_t to) {
    uint8_t group = (uint8_t)plan->out->count++;
    double interval = (double)pf2c_profile_process(plan->selection->profile, 0)->interval + 1;
    double samples = (double)ranked(plan, name, from) / interval * (double)(to - from);
    uint32_t one_in = (uint32_t)fmax(1, fmin((double)(to - from) / ENOUGH_UNITS, samples / ENOUGH_SAMPLES));
    plan->bands[group] = (band){ranked(plan, name, from), ranked(plan, name, to - 1), to - from, one_in, group};
    if (plan->names[name].band_count++ == 0) plan->names[name].first_band = group;
    return group;
}

/* The weights are only signs until the groups have been counted. */
static bool add_explanation(planner *plan, pf2c_explanation explanation, uint8_t added, uint8_t taken) {
    pf2c_why_weights weights = {0};
    weights.of_group[taken] = -(taken != 0);
    weights.of_group[added] = 1;
    return pf2c_vector_push(&plan->answer->explanations, explanation) && pf2c_vector_push(&plan->out->weights, weights);
}

typedef struct {
    size_t from; /* ranks; the same if there is no tail */
    size_t to;
} tail;

/* How many of the slowest of a name's first `count` units it takes to make a tail. */
static size_t least_tail(const planner *plan, uint32_t name, size_t count) {
    int64_t median = ranked(plan, name, count / 2), time = ranked(plan, name, count - LEAST_FAR_TAIL);
    return (double)time >= OUTLIER_RATIO * (double)median && time - median >= FAR_GAP ? LEAST_FAR_TAIL : LEAST_TAIL;
}

/* The slowest of a name's first `count` units, as far as they are much slower than the median. Those that are not half
 * as far from it as the slowest few would only water the tail down. */
static tail find_slowest(const planner *plan, uint32_t name, size_t count) {
    int64_t median = ranked(plan, name, count / 2);
    size_t size = count / 10 < USUAL_TAIL ? count / 10 : USUAL_TAIL;
    if (size < LEAST_TAIL) size = LEAST_TAIL;
    if (size < count / 100) size = count / 100;
    size_t few = least_tail(plan, name, count);
    if (few < count / 100) few = count / 100;
    int64_t gap = (ranked(plan, name, count - few) - median) / 2;
    if (gap < LEAST_GAP) gap = LEAST_GAP;
    tail slowest = {count - size, count};
    for (; slowest.from < count; slowest.from++) {
        int64_t time = ranked(plan, name, slowest.from);
        if ((double)time >= SLOW_RATIO * (double)median && time - median >= gap) break;
    }
    return slowest;
}

/* Whether the slowest unit is further from the median than all the others together, as a first request often is. */
static bool has_outlier(const planner *plan, uint32_t name, tail slowest, int64_t median) {
    int64_t excess = ranked(plan, name, slowest.to - 1) - median;
    for (size_t rank = slowest.from; rank < slowest.to - 1 && excess > 0; rank++)
        excess -= ranked(plan, name, rank) - median;
    return excess > 0;
}

static tail find_tail(const planner *plan, uint32_t name, size_t count) {
    tail slowest = find_slowest(plan, name, count);
    int64_t median = ranked(plan, name, count / 2);
    while (slowest.to > slowest.from && count - slowest.to < MOST_OUTLIERS && has_outlier(plan, name, slowest, median))
        slowest = find_slowest(plan, name, slowest.to - 1);
    if (slowest.to - slowest.from >= least_tail(plan, name, slowest.to)) return slowest;

    /* Too few for a tail. Those that are far out would still distort the mean. */
    size_t ordinary = slowest.from;
    while (ordinary < count && (double)ranked(plan, name, ordinary) < OUTLIER_RATIO * (double)median) ordinary++;
    return (tail){ordinary, ordinary};
}

static int64_t gap_of(const planner *plan, uint32_t name, size_t count, tail slowest) {
    return ranked(plan, name, (slowest.from + slowest.to) / 2) - ranked(plan, name, count / 2);
}

/* Whether the tail is the smaller part of the trouble. One that is shorter than an interval always is. */
static bool is_typical_slow(const planner *plan, uint32_t name, size_t count, tail slowest) {
    int64_t median = ranked(plan, name, count / 2);
    int64_t gap = gap_of(plan, name, count, slowest);
    double share = (double)gap * (double)(slowest.to - slowest.from) / (double)times_of(plan, name)->total;
    if (gap < pf2c_profile_process(plan->selection->profile, 0)->interval && share < SMALL_TAIL) return true;
    return (median >= NOTABLE_TYPICAL || name == plan->ranking.items[0].id) && (median >= gap || share < SMALL_TAIL);
}

static bool explain_ended(planner *plan, uint32_t name, size_t count) {
    pf2c_explanation explanation = {.kind = PF2C_EXPLAINS_FEW, .unit = times_of(plan, name)->key};
    if (plan->selection->units && count > 1) explanation.kind = PF2C_EXPLAINS_CHOSEN;
    if (plan->selection->units || count < PF2C_WHY_LEAST_TO_COMPARE)
        return add_explanation(plan, explanation, add_group(plan, name, 0, count), 0);

    tail slowest = find_tail(plan, name, count);
    explanation.outliers = (int64_t)(count - slowest.to);
    explanation.out_of = (int64_t)count;
    if (slowest.from == slowest.to) {
        explanation.kind = PF2C_EXPLAINS_EVEN;
        return add_explanation(plan, explanation, add_group(plan, name, 0, slowest.to), 0);
    }
    uint8_t slow = add_group(plan, name, slowest.from, slowest.to);
    uint8_t typical =
        add_group(plan, name, count / 4, count - count / 4 < slowest.from ? count - count / 4 : slowest.from);
    explanation.kind = PF2C_EXPLAINS_TAIL;
    if (!add_explanation(plan, explanation, slow, typical)) return false;

    if (!is_typical_slow(plan, name, count, slowest)) return true;
    return add_explanation(plan, (pf2c_explanation){.kind = PF2C_EXPLAINS_TYPICAL, .unit = explanation.unit}, typical,
                           0);
}

static bool explain_overdue(planner *plan, uint32_t name) {
    const pf2c_time_group *times = times_of(plan, name);
    size_t overdue = plan->names[name].overdue;
    pf2c_explanation explanation = {.kind = PF2C_EXPLAINS_UNFINISHED, .unit = times->key};
    return overdue == 0 ||
           add_explanation(plan, explanation, add_group(plan, name, times->count - overdue, times->count), 0);
}

static bool is_long_overdue(const planner *plan, uint32_t name) {
    return plan->names[name].overdue > 0 && ranked(plan, name, times_of(plan, name)->count - 1) >= NOTABLE_OVERDUE;
}

/* Of the names ranked from `first` on, the one that loses most time in its tail, if that is enough to matter. */
static uint32_t find_worst_tail(const planner *plan, size_t first) {
    uint32_t worst = PF2C_NO_ID;
    double most = 0;
    for (size_t at = first; at < plan->ranking.count && !plan->selection->units; at++) {
        uint32_t name = plan->ranking.items[at].id;
        size_t count = times_of(plan, name)->count - plan->names[name].overdue;
        if (count < PF2C_WHY_LEAST_TO_COMPARE) continue;
        tail slowest = find_tail(plan, name, count);
        int64_t gap = slowest.from < slowest.to ? gap_of(plan, name, count, slowest) : 0;
        double lost = (double)gap * (double)(slowest.to - slowest.from);
        if (gap < FAR_GAP || lost <= most || lost < SMALL_TAIL * (double)plan->ranking.items[0].cost.self) continue;
        most = lost;
        worst = name;
    }
    return worst;
}

/* A suite is explained as one, and then by its slowest test. */
static bool explain_names(planner *plan, size_t limit, bool wants_more) {
    bool is_suite = plan->tests > 1;
    if (is_suite) {
        plan->other_tests = (uint8_t)plan->out->count++;
        if (!add_explanation(plan, (pf2c_explanation){.kind = PF2C_EXPLAINS_SUITE}, plan->other_tests, 0)) return false;
        if (!wants_more) limit = 1;
    }
    uint32_t worst_tail = wants_more ? PF2C_NO_ID : find_worst_tail(plan, limit);
    size_t more_overdue = MORE_OVERDUE_NAMES;
    for (size_t at = 0; at < plan->ranking.count && plan->out->count + GROUPS_OF_A_NAME < PF2C_WHY_MOST_GROUPS; at++) {
        uint32_t name = plan->ranking.items[at].id;
        bool matters = times_of(plan, name)->total >= plan->ranking.items[0].cost.self / LEAST_SHARE;
        bool has_room = name == worst_tail || (at < limit && (wants_more || matters));
        if (!has_room && (more_overdue == 0 || !is_long_overdue(plan, name))) continue;
        more_overdue -= !has_room;
        size_t first_group = plan->out->count;
        size_t ended = has_room ? times_of(plan, name)->count - plan->names[name].overdue : 0;
        if (!explain_overdue(plan, name) || (ended > 0 && !explain_ended(plan, name, ended))) return false;
        for (size_t group = first_group; is_suite && plan->names[name].is_test && group < plan->out->count; group++)
            plan->out->weights.items[0].of_group[group] = 1;
    }
    return true;
}

static uint8_t group_of(const planner *plan, const pf2c_unit *unit, size_t id) {
    const name_facts *name = &plan->names[unit->group];
    for (const band *own = &plan->bands[name->first_band]; own < &plan->bands[name->first_band + name->band_count];
         own++) {
        bool fits = pf2c_unit_time(unit) >= own->least && pf2c_unit_time(unit) <= own->most;
        if (fits && (own->one_in == 1 || pf2c_random_mix(id) % own->one_in == 0)) return own->group;
    }
    return name->is_test ? plan->other_tests : 0;
}

static int64_t duration_in_window(const planner *plan, const pf2c_unit *unit) {
    pf2c_span window = plan->selection->window;
    int64_t from = unit->start > window.from ? unit->start : window.from;
    int64_t to = unit->start + unit->duration < window.to ? unit->start + unit->duration : window.to;
    return to > from ? to - from : 0;
}

static bool is_cut(const planner *plan, const pf2c_unit *unit) {
    return duration_in_window(plan, unit) < unit->duration + unit->cut_off;
}

static void add_to_group(planner *plan, const pf2c_unit *unit, uint8_t id) {
    pf2c_why_group *group = &plan->out->groups[id];
    group->count++;
    pf2c_weight_add(&group->queued, unit->queued);
    pf2c_weight_add(&group->durations[plan->out->is_wall[unit->thread]], duration_in_window(plan, unit));
}

/* A part of a unit would pull its group's mean down, so it counts only where too few are whole. */
static void sort_cut_units(planner *plan) {
    pf2c_why_groups *out = plan->out;
    bool has_enough[PF2C_WHY_MOST_GROUPS];
    for (size_t id = 0; id < PF2C_WHY_MOST_GROUPS; id++) has_enough[id] = out->groups[id].count >= LEAST_FAR_TAIL;
    for (size_t id = 0; id < pf2c_units_count(plan->units); id++) {
        if (out->of_unit[id] == 0) continue;
        pf2c_unit unit = pf2c_units_get(plan->units, id);
        if (!is_cut(plan, &unit)) continue;
        if (has_enough[out->of_unit[id]] && !plan->names[unit.group].is_test) {
            out->of_unit[id] = 0;
            continue;
        }
        add_to_group(plan, &unit, out->of_unit[id]);
        pf2c_weight_add(&out->groups[out->of_unit[id]].outside,
                        unit.duration + unit.cut_off - duration_in_window(plan, &unit));
    }
    for (size_t id = 1; id < out->count; id++) {
        const pf2c_why_group *group = &out->groups[id];
        out->is_cut |= group->outside > group->durations[0] / 10 + group->durations[1] / 10;
    }
}

static void sort_units(planner *plan) {
    bool has_cut = false;
    for (size_t id = 0; id < pf2c_units_count(plan->units); id++) {
        pf2c_unit unit = pf2c_units_get(plan->units, id);
        uint8_t group = plan->out->of_unit[id] = group_of(plan, &unit, id);
        if (group == 0) continue;
        if (is_cut(plan, &unit)) {
            has_cut = true;
        } else {
            add_to_group(plan, &unit, group);
        }
    }
    if (has_cut) sort_cut_units(plan);
}

static void weigh(const planner *plan, pf2c_explanation *explanation, pf2c_why_weights *weights) {
    for (size_t id = 1; id < plan->out->count; id++) {
        const pf2c_why_group *group = &plan->out->groups[id];
        double *weight = &weights->of_group[id];
        if (*weight == 0 || group->count == 0) continue;
        if (explanation->kind != PF2C_EXPLAINS_SUITE) *weight /= (double)group->count;
        if (*weight > 0)
            explanation->count += plan->bands[id].one_in > 1 ? (int64_t)plan->bands[id].count : group->count;
        if (*weight > 0) continue;
        explanation->typical = group->queued / group->count;
        pf2c_weight_add(&explanation->typical, group->durations[0] / group->count);
        pf2c_weight_add(&explanation->typical, group->durations[1] / group->count);
    }
}

static bool *find_wall_threads(const pf2c_profile *profile) {
    bool *is_wall = pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof *is_wall);
    bool has_wall = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) != PF2C_NO_ID;
    for (uint32_t id = 0; is_wall && has_wall && id < profile->threads.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, id)->process);
        /* After damage the mode may be unknown. */
        is_wall[id] = strcmp(pf2c_profile_text(profile, process->default_metric), PF2C_METRIC_CPU) != 0;
    }
    return is_wall;
}

static bool plan_units(planner *plan, size_t limit) {
    study_names(plan);
    if (!add_rows(plan, limit ? limit : ROWS_SHOWN) || !explain_names(plan, limit ? limit : NAMES_EXPLAINED, limit > 0))
        return false;
    sort_units(plan);
    for (size_t at = 0; at < plan->answer->explanations.count; at++)
        weigh(plan, &plan->answer->explanations.items[at], &plan->out->weights.items[at]);
    return true;
}

bool pf2c_why_groups_choose(pf2c_why_groups *groups, pf2c_why_answer *answer, const pf2c_selection *selection,
                            const pf2c_units *units, size_t limit) {
    *groups = (pf2c_why_groups){.of_unit = pf2c_memory_zeroed(pf2c_units_count(units) + 1, 1),
                                .is_wall = find_wall_threads(selection->profile),
                                .count = 1};
    planner plan = {groups, answer, selection, units,
                    pf2c_memory_zeroed((size_t)units->by_name.groups.count + 1, sizeof(name_facts))};
    bool done =
        groups->of_unit && groups->is_wall && plan.names &&
        (pf2c_units_count(units) > 0 ? plan_units(&plan, limit)
                                     : add_explanation(&plan, (pf2c_explanation){.kind = PF2C_EXPLAINS_PROGRAM}, 0, 0));
    pf2c_vector_free(&plan.ranking);
    pf2c_memory_free(plan.names);
    return done;
}

void pf2c_why_groups_free(pf2c_why_groups *groups) {
    pf2c_memory_free(groups->of_unit);
    pf2c_memory_free(groups->is_wall);
    pf2c_vector_free(&groups->weights);
    *groups = (pf2c_why_groups){0};
}
