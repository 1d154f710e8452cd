#include "profile/noise.h"

#include <string.h>

#include "base/random.h"

/* A run is cut into this many stretches, each of which may have had a speed of its own. */
enum { STRETCHES = 6 };
/* Walking stacks is slow, so in a larger profile about this many samples stand for all. */
enum { SAMPLES_TO_WALK = 100000 };

typedef struct {
    double self[STRETCHES];
    double total[STRETCHES];
    uint64_t seen_at;        /* the last step whose stack held the group */
    uint64_t seen_before_at; /* the last step at which the thread's previous stack did */
} group_tally;

typedef struct {
    const pf2c_profile *profile;
    const uint32_t *group_of;
    pf2c_noise *noise;
    group_tally *groups;
    uint32_t *previous_nodes; /* by thread, plus one */
    double stretches[STRETCHES];
    pf2c_span span;
    bool periodic;
    double scale;
    uint64_t step;
} tally;

/* A long wait or C call was measured, not drawn by chance. Which code sets off a GC is chance. */
static double chance_part(const tally *state, const pf2c_sample *sample, int64_t weight) {
    const pf2c_profile *profile = state->profile;
    const pf2c_frame *leaf = pf2c_profile_frame(profile, pf2c_profile_node(profile, sample->node)->frame);
    const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, sample->thread)->process);
    double limit = 2 * (double)process->interval;
    if (!state->periodic || leaf->category == PF2C_CATEGORY_GC || limit <= 0) return (double)weight;
    return (double)weight < limit ? (double)weight : limit;
}

static size_t stretch_of(const tally *state, const pf2c_sample *sample) {
    if (sample->start <= state->span.from) return 0;
    if (sample->start >= state->span.to) return STRETCHES - 1;
    double share = (double)(sample->start - state->span.from) / (double)(state->span.to - state->span.from);
    return share < 1 ? (size_t)(share * STRETCHES) : STRETCHES - 1;
}

/* A periodic sampler errs only where a run of samples in one method begins or ends, so the variance is one squared
 * weight for each run. For calls shorter than the interval that is the binomial variance. */
static void walk_sample(tally *state, const pf2c_sample *sample, int64_t weight) {
    const pf2c_profile *profile = state->profile;
    uint32_t previous = state->periodic ? state->previous_nodes[sample->thread] : 0;
    uint64_t step = ++state->step;
    for (uint32_t node = previous ? previous - 1 : 0; node != 0; node = pf2c_profile_node(profile, node)->parent) {
        state->groups[state->group_of[node]].seen_before_at = step;
    }

    double chance = chance_part(state, sample, weight);
    double variance = chance * chance * state->scale;
    bool follows_speed = state->periodic && sample->state != PF2C_STATE_BLOCKED;
    double work = follows_speed ? (double)weight * state->scale : 0;
    size_t stretch = stretch_of(state, sample);
    state->stretches[stretch] += work;

    uint32_t leaf = state->group_of[sample->node];
    state->groups[leaf].self[stretch] += work;
    if (!previous || state->group_of[previous - 1] != leaf) state->noise[leaf].self.sampling += variance;

    uint32_t node = sample->node;
    do {
        uint32_t id = state->group_of[node];
        group_tally *group = &state->groups[id];
        if (group->seen_at != step) {
            group->seen_at = step;
            group->total[stretch] += work;
            if (group->seen_before_at != step) state->noise[id].total.sampling += variance;
        }
        node = pf2c_profile_node(profile, node)->parent;
    } while (node != 0);
}

/* Zero for a method that is spread over the run as the whole is; largest for one that is a phase of its own. */
static double exposure_to_drift(const double *own, const double *all) {
    double own_sum = 0;
    double sum = 0;
    for (size_t at = 0; at < STRETCHES; at++) {
        own_sum += own[at];
        sum += all[at];
    }
    double variance = 0;
    for (size_t at = 0; sum > 0 && at < STRETCHES; at++) {
        double excess = own[at] - all[at] * own_sum / sum;
        variance += excess * excess;
    }
    return variance;
}

static void walk_samples(tally *state, const pf2c_aggregate *aggregate) {
    int64_t stride = (int64_t)(aggregate->samples / SAMPLES_TO_WALK) + 1;
    state->scale = (double)stride;
    uint64_t random = 0;
    pf2c_selection selection = *aggregate->selection;
    selection.without_native = aggregate->native != NULL || selection.without_native;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&selection, &cursor));) {
        int64_t weight = pf2c_sample_weight(sample, aggregate->selection->metric);
        if (weight == 0 || aggregate->nodes[sample->node].self == 0) continue;
        if (pf2c_random_below(&random, stride) == 0) walk_sample(state, sample, weight);
        state->previous_nodes[sample->thread] = sample->node + 1;
    }
}

bool pf2c_noise_measure(const pf2c_aggregate *aggregate, const uint32_t *group_of, uint32_t count, pf2c_noise *noise) {
    const pf2c_selection *selection = aggregate->selection;
    tally state = {
        .profile = selection->profile,
        .group_of = group_of,
        .noise = noise,
        .groups = pf2c_memory_zeroed((size_t)count + 1, sizeof(group_tally)),
        .previous_nodes = pf2c_memory_zeroed((size_t)selection->profile->threads.count + 1, sizeof(uint32_t)),
        .span = pf2c_select_span(selection),
        .periodic = strcmp(pf2c_select_metric_unit(selection), PF2C_UNIT_MICROSECONDS) == 0,
    };
    bool ready = state.groups && state.previous_nodes;
    if (ready) walk_samples(&state, aggregate);
    for (uint32_t id = 0; ready && id < count; id++) {
        noise[id].self.drift = exposure_to_drift(state.groups[id].self, state.stretches);
        noise[id].total.drift = exposure_to_drift(state.groups[id].total, state.stretches);
    }
    pf2c_memory_free(state.groups);
    pf2c_memory_free(state.previous_nodes);
    return ready;
}
