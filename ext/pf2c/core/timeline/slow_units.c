#include "core/timeline/slow_units.h"

#include <string.h>

#include "core/timeline/steps.h"
#include "core/timeline/units.h"

/* The shortest time that a name's units may have, and how many with just that time are still to be kept. */
typedef struct {
    int64_t time;
    size_t ties;
} cutoff;

typedef struct {
    const pf2c_selection *selection;
    uint32_t test_key;
    pf2c_list units;
    bool has_labelled; /* some unit passes the filter of labels */
    pf2c_percentiles by_name;
} ranking;

static bool has_wanted_labels(const ranking *state, const pf2c_unit *unit) {
    return !state->selection->dropped_labels || !state->selection->dropped_labels[unit->labels];
}

static bool is_ranked(const ranking *state, const pf2c_unit *unit) {
    return !state->has_labelled || has_wanted_labels(state, unit);
}

static bool is_test(const ranking *state, const pf2c_unit *unit) {
    const pf2c_profile *profile = state->selection->profile;
    return pf2c_steps_value(profile, unit->labels, state->test_key) != PF2C_NO_ID &&
           strncmp(pf2c_profile_text(profile, unit->name), "test ", strlen("test ")) == 0;
}

static bool add_unit(void *context, const pf2c_unit *found) {
    ranking *state = context;
    pf2c_unit unit = *found;
    if (is_test(state, &unit)) unit.name = PF2C_NO_ID;
    state->has_labelled |= has_wanted_labels(state, &unit);
    return pf2c_list_add(&state->units, &unit);
}

static bool rank(ranking *state, pf2c_slow_units_result *result) {
    pf2c_selection unlabelled = *state->selection;
    unlabelled.dropped_labels = NULL;
    if (!pf2c_units_walk(&unlabelled, add_unit, state)) return false;
    for (size_t at = 0; at < state->units.count; at++) {
        const pf2c_unit *unit = pf2c_list_row(&state->units, at);
        if (!is_ranked(state, unit)) continue;
        int64_t time = pf2c_unit_time(unit);
        result->ranked++;
        if (time > result->slowest) result->slowest = time;
        if (pf2c_percentiles_add(&state->by_name, unit->name, time, unit->is_unfinished) == PF2C_NO_ID) return false;
    }
    return pf2c_percentiles_close(&state->by_name, state->selection);
}

static cutoff cutoff_of(const pf2c_percentiles *by_name, const pf2c_time_group *group, double percent) {
    size_t next = group->count - pf2c_percentiles_share(group->count, percent);
    cutoff least = {pf2c_percentiles_ranked(by_name, group, next), 0};
    for (; next < group->count && pf2c_percentiles_ranked(by_name, group, next) == least.time; next++) least.ties++;
    return least;
}

static bool passes(cutoff *least, int64_t time) {
    if (time != least->time || least->ties == 0) return time > least->time;
    least->ties--;
    return true;
}

static bool choose(const ranking *state, pf2c_slow_units_request request, pf2c_fiber_spans *kept) {
    const pf2c_table *groups = &state->by_name.groups;
    cutoff *cutoffs = pf2c_memory_zeroed((size_t)groups->count + 1, sizeof *cutoffs);
    bool fits = cutoffs != NULL;
    for (uint32_t id = 0; fits && id < groups->count; id++) {
        cutoffs[id] = cutoff_of(&state->by_name, pf2c_percentiles_group(&state->by_name, id), request.percent);
    }
    for (size_t at = 0; fits && at < state->units.count; at++) {
        const pf2c_unit *unit = pf2c_list_row(&state->units, at);
        int64_t time = pf2c_unit_time(unit);
        if (!is_ranked(state, unit) || time <= request.slower_than) continue;
        uint32_t id = pf2c_table_find(groups, &unit->name);
        if (id != PF2C_NO_ID && passes(&cutoffs[id], time)) fits = pf2c_fiber_spans_add(kept, unit);
    }
    pf2c_memory_free(cutoffs);
    return fits;
}

bool pf2c_slow_units_can_weigh(const pf2c_selection *selection, pf2c_error *error) {
    const pf2c_known_metric *metric = pf2c_metrics_find(pf2c_select_metric_name(selection));
    if (!metric || metric->kind != PF2C_KIND_MEMORY) return true;
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&selection->profile->samples, &cursor);) {
        if (!cursor.sample.cluster || !(cursor.sample.metrics >> selection->metric & 1)) continue;
        return pf2c_error_set(error, "objects were sampled in only some of these requests, so those of the slowest are "
                                     "not known; record with allocation_interval: 500 to sample all");
    }
    return true;
}

bool pf2c_slow_units_select(pf2c_selection *selection, pf2c_slow_units_request request,
                            pf2c_slow_units_result *result) {
    const pf2c_profile *profile = selection->profile;
    *result = (pf2c_slow_units_result){0};
    pf2c_fiber_spans *kept = pf2c_memory_zeroed(1, sizeof *kept);
    if (!kept) return false;
    *kept = PF2C_FIBER_SPANS_OF(pf2c_fiber_span, 2 * profile->spill_limit);
    ranking state = {selection, pf2c_steps_key(profile, "test"), PF2C_LIST_OF(pf2c_unit, profile->spill_limit),
                     .by_name = pf2c_percentiles_new(profile)};
    bool done = rank(&state, result) && choose(&state, request, kept);
    pf2c_list_free(&state.units);
    pf2c_percentiles_free(&state.by_name);
    result->kept = kept->rows.count;
    selection->units = kept;
    selection->keeps_idle = true;
    return done;
}
