#include "core/diff/noise.h"

#include <math.h>

#include "core/base/random.h"
#include "core/profile/counting.h"

/* A run is cut into this many stretches, each of which may have had a speed of its own. */
enum { STRETCHES = 6 };
/* And each of those into batches, whose differences show the noise as it really was. */
enum { BATCHES_IN_A_STRETCH = 8, BATCHES = STRETCHES * BATCHES_IN_A_STRETCH };
/* Walking stacks is slow, so in a larger profile about this many samples stand for all. */
enum { SAMPLES_TO_WALK = 100000 };

typedef struct {
    float self[BATCHES];
    float total[BATCHES];
    uint64_t seen_at;        /* the last step whose stack held the group */
    uint64_t seen_before_at; /* the last step at which the thread's previous stack did */
    pf2c_cluster_run self_run;
    pf2c_cluster_run total_run;
} group_sums;

typedef struct {
    const pf2c_profile *profile;
    const uint32_t *group_of;
    pf2c_noise *noise;
    group_sums *groups;
    uint32_t *previous_nodes; /* by thread, plus one */
    float batches[BATCHES];
    double mean_square; /* of the weights of ticks, which are uneven on a busy machine */
    pf2c_span span;
    pf2c_counting counting;
    bool periodic;
    double scale;
    uint64_t step;
} sums;

static bool is_gc(const pf2c_profile *profile, const pf2c_sample *sample) {
    return pf2c_profile_frame(profile, pf2c_profile_node(profile, sample->node)->frame)->category == PF2C_CATEGORY_GC;
}

/* A long wait or a long call without the GVL is timed exactly. Only ticks and GCs, which fall by chance, add noise. */
static double variance_of(const sums *state, const pf2c_sample *sample, double weight) {
    const pf2c_profile *profile = state->profile;
    if (sample->metrics & state->counting.sampled)
        return pf2c_counting_variance(state->counting, sample, (int64_t)weight);
    if (!state->periodic || is_gc(profile, sample)) return weight * weight;
    if (sample->state == PF2C_STATE_RUNNING) return fmax(weight * weight, state->mean_square);
    const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, sample->thread)->process);
    if (process->interval > 0) weight = fmin(weight, 2 * (double)process->interval);
    return weight * weight;
}

static size_t batch_of(const sums *state, const pf2c_sample *sample) {
    if (sample->start <= state->span.from) return 0;
    if (sample->start >= state->span.to) return BATCHES - 1;
    double share = (double)(sample->start - state->span.from) / (double)(state->span.to - state->span.from);
    return share < 1 ? (size_t)(share * BATCHES) : BATCHES - 1;
}

/* A periodic sampler errs only where a run of samples in one method begins or ends, so the variance is one squared
 * weight for each run. For calls shorter than the interval that is the binomial variance. */
static void walk_sample(sums *state, const pf2c_sample *sample, int64_t weight) {
    const pf2c_profile *profile = state->profile;
    uint32_t previous = state->periodic ? state->previous_nodes[sample->thread] : 0;
    uint64_t step = ++state->step;
    for (uint32_t node = previous ? previous - 1 : 0; node != 0; node = pf2c_profile_node(profile, node)->parent) {
        state->groups[state->group_of[node]].seen_before_at = step;
    }

    double variance = variance_of(state, sample, (double)weight) * state->scale;
    double pair_scale = state->scale * state->scale; /* a pair counts only if both of its samples are walked */
    bool follows_speed = state->periodic && sample->state != PF2C_STATE_BLOCKED;
    float work = follows_speed ? (float)((double)weight * state->scale) : 0;
    size_t batch = batch_of(state, sample);
    state->batches[batch] += work;

    uint32_t leaf = state->group_of[sample->node];
    state->groups[leaf].self[batch] += work;
    if (!previous || state->group_of[previous - 1] != leaf) state->noise[leaf].self.sampling += variance;
    state->noise[leaf].self.sampling +=
        pf2c_counting_covariance(&state->groups[leaf].self_run, sample, weight) * pair_scale;

    uint32_t node = sample->node;
    do {
        uint32_t id = state->group_of[node];
        group_sums *group = &state->groups[id];
        if (group->seen_at != step) {
            group->seen_at = step;
            group->total[batch] += work;
            if (group->seen_before_at != step) state->noise[id].total.sampling += variance;
            state->noise[id].total.sampling += pf2c_counting_covariance(&group->total_run, sample, weight) * pair_scale;
        }
        node = pf2c_profile_node(profile, node)->parent;
    } while (node != 0);
}

/* Works on what a group had in each batch beyond its usual share. Summed by stretches, that is zero for a method that
 * is spread over the run as the whole is, and largest for one that is a phase of its own. */
static void finish_spread(pf2c_spread *spread, const float *own, const float *all) {
    double own_sum = 0;
    double sum = 0;
    for (size_t at = 0; at < BATCHES; at++) {
        own_sum += own[at];
        sum += all[at];
    }
    spread->work = own_sum;
    if (own_sum <= 0) return;

    double seen = 0;
    double last = 0;
    double in_stretch = 0;
    for (size_t at = 0; at < BATCHES; at++) {
        double excess = own[at] - all[at] * own_sum / sum;
        if (at > 0) seen += (excess - last) * (excess - last) / 2;
        last = excess;
        in_stretch += excess;
        if ((at + 1) % BATCHES_IN_A_STRETCH != 0) continue;
        spread->drift += in_stretch * in_stretch;
        in_stretch = 0;
    }
    /* The count of runs overstates the noise of regular work, and understates that of work in step with the timer. */
    spread->sampling = fmin(fmax(seen, spread->sampling / 3), spread->sampling * 3);
}

static void measure_ticks(sums *state, const pf2c_selection *selection) {
    double squares = 0;
    double count = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; count < SAMPLES_TO_WALK && (sample = pf2c_select_next(selection, &cursor));) {
        double weight = (double)pf2c_sample_weight(sample, selection->metric);
        if (weight == 0 || sample->state != PF2C_STATE_RUNNING || is_gc(state->profile, sample)) continue;
        squares += weight * weight;
        count++;
    }
    state->mean_square = count > 0 ? squares / count : 0;
}

static void walk_samples(sums *state, const pf2c_aggregate *aggregate) {
    pf2c_selection selection = *aggregate->selection;
    selection.without_native = aggregate->native != NULL || selection.without_native;
    measure_ticks(state, &selection);

    int64_t stride = (int64_t)(aggregate->samples / SAMPLES_TO_WALK) + 1;
    state->scale = (double)stride;
    uint64_t random = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&selection, &cursor));) {
        int64_t weight = pf2c_sample_weight(sample, selection.metric);
        if (weight == 0 || aggregate->nodes[sample->node].self == 0) continue;
        if (pf2c_random_below(&random, stride) == 0) walk_sample(state, sample, weight);
        state->previous_nodes[sample->thread] = sample->node + 1;
    }
}

bool pf2c_noise_measure(const pf2c_aggregate *aggregate, const uint32_t *group_of, uint32_t count, pf2c_noise *noise) {
    const pf2c_selection *selection = aggregate->selection;
    sums state = {
        .profile = selection->profile,
        .group_of = group_of,
        .noise = noise,
        .groups = pf2c_memory_zeroed((size_t)count + 1, sizeof(group_sums)),
        .previous_nodes = pf2c_memory_zeroed((size_t)selection->profile->threads.count + 1, sizeof(uint32_t)),
        .span = pf2c_select_span(selection),
        .counting = pf2c_counting_of(selection->profile),
        .periodic = pf2c_select_is_by_timer(selection),
    };
    bool ready = state.groups && state.previous_nodes;
    if (ready) walk_samples(&state, aggregate);
    for (uint32_t id = 0; ready && id < count; id++) {
        finish_spread(&noise[id].self, state.groups[id].self, state.batches);
        finish_spread(&noise[id].total, state.groups[id].total, state.batches);
    }
    pf2c_memory_free(state.groups);
    pf2c_memory_free(state.previous_nodes);
    return ready;
}
