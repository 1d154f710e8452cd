#include "reader/why/why.h"

#include <string.h>

#include "core/profile/idle.h"
#include "reader/why/blame.h"
#include "reader/why/causes.h"
#include "reader/why/notes.h"
#include "reader/why/screen.h"
#include "reader/why/setup.h"

enum { MAIN_SERIAL = 1 };

typedef struct {
    pf2c_why_answer *answer;
    pf2c_selection selection;
    size_t limit;
    pf2c_units units;
    pf2c_holder_names holder_names;
    bool has_units;
    bool may_have_lost; /* if not, most samples need no look at their stacks */
    pf2c_application application;
    pf2c_why_stack *stacks;
    pf2c_steps steps;
    pf2c_idle idle; /* only where there are no units */
    pf2c_why_groups groups;
    pf2c_why_shares shares;
    pf2c_why_setups setups;
    pf2c_why_blame blame;
    pf2c_why_totals totals;
} inquiry;

/* The unit that an event is in. Neighbouring events mostly share one. */
typedef struct {
    size_t id;
    pf2c_unit row;
    const pf2c_unit *unit; /* NULL outside units */
    uint8_t group;
} position;

static void move_to(const inquiry *state, position *at, size_t id) {
    if (id == at->id) return;
    at->id = id;
    at->unit = id == PF2C_NO_UNIT ? NULL : &at->row;
    at->group = at->unit ? state->groups.of_unit[id] : 0;
    if (at->unit) at->row = pf2c_units_get(&state->units, id);
}

static void read_markers(inquiry *state) {
    const pf2c_selection *selection = &state->selection;
    position at = {PF2C_NO_UNIT};
    pf2c_marker marker;
    for (size_t next = 0; pf2c_select_next_marker(selection, &next, &marker);) {
        pf2c_marker uncut = pf2c_select_uncut_marker(selection, next);
        move_to(state, &at, pf2c_units_of_marker(&state->units, &uncut));
        pf2c_findings_add_marker(&state->answer->findings, &marker, at.unit);
        pf2c_step step = pf2c_steps_kind(&state->steps, &uncut);
        state->totals.has_queries |= step == PF2C_STEP_SQL;
        if (at.group || !at.unit) pf2c_why_setups_add(&state->setups, &marker, step, at.group);
        if (at.group || !state->has_units) pf2c_why_shares_add_marker(&state->shares, &marker, step, at.group);
    }
    pf2c_why_shares_close_markers(&state->shares);
}

/* A thread that joins another, or waits to be given work, would count the other's time again. */
static bool awaits_thread(const inquiry *state, const pf2c_sample *sample) {
    if (sample->state != PF2C_STATE_BLOCKED || state->selection.keeps_idle) return false;
    const pf2c_why_stack *stack = &state->stacks[sample->node];
    return stack->is_join ||
           (stack->awaits_work && pf2c_profile_thread(state->selection.profile, sample->thread)->serial != MAIN_SERIAL);
}

static bool is_idle(const inquiry *state, const pf2c_sample *sample) {
    return state->idle.threads[sample->thread] || state->idle.nodes[sample->node] || awaits_thread(state, sample);
}

static void add_to_totals(inquiry *state, const pf2c_sample *sample, bool is_in_unit) {
    pf2c_why_totals *totals = &state->totals;
    bool is_wall = state->groups.is_wall[sample->thread];
    int64_t cpu = pf2c_sample_weight(sample, state->shares.metrics[0]);
    pf2c_weight_add(&totals->cpu, cpu);
    if (is_in_unit) pf2c_weight_add(&totals->cpu_in_units, cpu);
    totals->has_cpu_mode |= !is_wall;
    if (state->may_have_lost && state->stacks[sample->node].cause == PF2C_CAUSE_LOST)
        pf2c_weight_add(&totals->lost, pf2c_sample_weight(sample, state->shares.metrics[is_wall]));
}

static void read_samples(inquiry *state) {
    position at = {PF2C_NO_UNIT};
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&state->selection, &cursor));) {
        const pf2c_sample *uncut = pf2c_select_uncut_sample(&cursor);
        move_to(state, &at, pf2c_units_of_sample(&state->units, uncut));
        pf2c_findings_add_sample(&state->answer->findings, sample, at.unit, !at.unit && awaits_thread(state, sample));
        add_to_totals(state, sample, at.unit != NULL);
        if (state->has_units ? at.group == 0 : is_idle(state, sample)) continue;
        pf2c_wait_kind wait = pf2c_holders_kind(state->blame.holders, sample);
        pf2c_cause_kind cause = pf2c_why_shares_add_sample(&state->shares, sample, uncut, wait, at.unit, at.group);
        pf2c_why_blame_add_wait(&state->blame, sample, wait, cause, at.group);
    }
}

static bool prepare(inquiry *state) {
    const pf2c_selection *selection = &state->selection;
    const pf2c_profile *profile = selection->profile;
    if (!pf2c_units_build(&state->units, selection) || !pf2c_application_find(&state->application, profile))
        return false;
    state->has_units = pf2c_units_count(&state->units) > 0;
    state->may_have_lost =
        pf2c_string_pool_find(&profile->strings, PF2C_FRAME_LOST, strlen(PF2C_FRAME_LOST)) != PF2C_NO_ID;
    state->stacks = pf2c_why_stacks_study(profile, &state->application);
    if (!state->stacks || !pf2c_steps_init(&state->steps, profile) ||
        (!state->has_units && !pf2c_idle_find(&state->idle, selection)) ||
        !pf2c_why_groups_choose(&state->groups, state->answer, selection, &state->units, state->limit)) {
        return false;
    }
    state->holder_names = (pf2c_holder_names){selection, &state->units};
    pf2c_why_shares_begin(&state->shares, selection, &state->groups, state->stacks);
    return pf2c_why_blame_begin(&state->blame, selection, &state->groups, state->stacks, &state->holder_names) &&
           pf2c_findings_begin(&state->answer->findings, selection, &state->units, &state->application,
                               &state->holder_names);
}

static int64_t time_outside(const pf2c_why_groups *groups, const pf2c_why_weights *weights) {
    double time = 0;
    for (size_t id = 1; id < groups->count; id++) time += weights->of_group[id] * (double)groups->groups[id].outside;
    return time <= 0 ? 0 : time < 4e18 ? (int64_t)time : INT64_C(4000000000000000000);
}

static bool explain(inquiry *state) {
    pf2c_why_answer *answer = state->answer;
    for (size_t at = 0; at < answer->explanations.count; at++) {
        pf2c_explanation *explanation = &answer->explanations.items[at];
        const pf2c_why_weights *weights = &state->groups.weights.items[at];
        explanation->outside = time_outside(&state->groups, weights);
        if (!pf2c_why_causes_explain(explanation, &state->shares, weights, state->limit) ||
            !pf2c_why_blame_explain(&state->blame, explanation, weights, state->limit) ||
            !pf2c_why_setups_explain(&state->setups, explanation, weights, state->limit)) {
            return false;
        }
    }
    if (!state->has_units && answer->explanations.items[0].time == 0) answer->explanations.count = 0;
    return true;
}

static bool inquire(inquiry *state) {
    if (!prepare(state)) return false;
    read_markers(state);
    read_samples(state);
    bool done = pf2c_why_shares_end(&state->shares) && pf2c_why_setups_close(&state->setups, &state->selection) &&
                pf2c_why_blame_follow(&state->blame, &state->selection, &state->steps) && explain(state) &&
                pf2c_findings_end(&state->answer->findings) && !state->holder_names.failed;
    if (state->limit == 0) pf2c_why_screen_fit(state->answer);
    return done && pf2c_why_notes_add(state->answer, &state->selection, &state->groups, &state->totals);
}

bool pf2c_why_build(pf2c_why_answer *answer, const pf2c_selection *selection, size_t limit) {
    *answer = (pf2c_why_answer){0};
    inquiry state = {answer, pf2c_select_real_stacks(selection), limit,
                     .setups = pf2c_why_setups_new(selection->profile)};
    state.selection.metric = pf2c_select_all(selection->profile).metric;
    bool done = inquire(&state);
    pf2c_why_blame_free(&state.blame);
    pf2c_why_setups_free(&state.setups);
    pf2c_why_shares_free(&state.shares);
    pf2c_why_groups_free(&state.groups);
    pf2c_idle_free(&state.idle);
    pf2c_steps_free(&state.steps);
    pf2c_memory_free(state.stacks);
    pf2c_application_free(&state.application);
    pf2c_holder_names_free(&state.holder_names);
    pf2c_units_free(&state.units);
    return done;
}

void pf2c_why_free(pf2c_why_answer *answer) {
    for (size_t at = 0; at < answer->explanations.count; at++) pf2c_explanation_free(&answer->explanations.items[at]);
    pf2c_vector_free(&answer->explanations);
    pf2c_vector_free(&answer->rows);
    pf2c_vector_free(&answer->notes);
    pf2c_findings_free(&answer->findings);
}
