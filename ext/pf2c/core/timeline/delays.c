#include "core/timeline/delays.h"

#include "core/timeline/holders.h"

/* The metrics of a sample that has been found, until the profile has ids for them. */
enum { GVL_DELAY, LOCK_DELAY, DELAY_COUNT };

typedef struct {
    pf2c_samples *found;
    bool failed;
} charges;

bool pf2c_delays_are_due(const pf2c_profile *profile) {
    const pf2c_samples *samples = &profile->samples;
    if (pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) == PF2C_NO_ID) return false;
    return samples->charged.count != 1 || samples->charged.items[0].from > 0 ||
           samples->charged.items[0].to < pf2c_spill_size(&samples->packed);
}

/* A waiter that has been woken has the lock only once it has the GVL, so that time counts in both metrics. */
static void add_waits(pf2c_holders *holders, const pf2c_selection *selection) {
    const pf2c_samples *samples = &selection->profile->samples;
    pf2c_sample_cursor cursor = {0};
    const pf2c_sample *sample = &cursor.sample;
    for (size_t step = 0, run = 0; pf2c_select_step(selection, step, samples->count); step++) {
        while (run < samples->charged.count && samples->charged.items[run].to <= cursor.offset) run++;
        bool is_charged = run < samples->charged.count && samples->charged.items[run].from <= cursor.offset;
        if (!pf2c_samples_next(samples, &cursor)) return;
        if (is_charged || sample->state == PF2C_STATE_RUNNING) continue;
        pf2c_holders_add_wait(holders, sample, pf2c_holders_kind(holders, sample), 0);
        if (sample->lock && sample->state != PF2C_STATE_BLOCKED)
            pf2c_holders_add_wait(holders, sample, pf2c_wait_kinds_of_lock(sample->lock), 0);
    }
}

static void charge(void *context, const pf2c_holder *holder) {
    charges *state = context;
    pf2c_sample sample = {holder->start, holder->duration, holder->thread, holder->node, holder->labels};
    sample.state = holder->state;
    sample.fiber = holder->fiber;
    sample.lag = holder->lag;
    pf2c_sample_set_weight(&sample, holder->kind == PF2C_WAIT_GVL ? GVL_DELAY : LOCK_DELAY, holder->waited);
    state->failed |= !pf2c_samples_add(state->found, &sample);
}

bool pf2c_delays_find(const pf2c_selection *selection, pf2c_samples *found, pf2c_error *error) {
    charges state = {.found = found};
    found->packed.limit = selection->profile->spill_limit;
    pf2c_holders *holders = pf2c_holders_new(selection);
    if (holders) add_waits(holders, selection);
    bool done = holders && pf2c_holders_follow(holders, charge, &state) && !state.failed;
    pf2c_holders_free(holders);
    return done || pf2c_error_no_memory(error);
}

bool pf2c_delays_add(pf2c_profile *profile, const pf2c_samples *found, pf2c_error *error) {
    const char *const names[DELAY_COUNT] = {PF2C_METRIC_GVL_DELAY, PF2C_METRIC_LOCK_DELAY};
    uint32_t metrics[DELAY_COUNT], room = PF2C_MAX_METRICS - profile->metrics.count, unknown = 0;
    for (int at = 0; at < DELAY_COUNT; at++) {
        if (pf2c_profile_find_metric(profile, names[at]) == PF2C_NO_ID && room-- == 0)
            return pf2c_error_set(error, "the profile has too many metrics to add %s", names[at]);
    }
    for (int at = 0; at < DELAY_COUNT; at++)
        metrics[at] = pf2c_profile_intern_metric(profile, names[at], PF2C_UNIT_MICROSECONDS);

    for (pf2c_sample_cursor cursor = {0}; !profile->failed && pf2c_samples_next(found, &cursor);) {
        pf2c_sample sample = cursor.sample;
        uint32_t delay = (uint32_t)__builtin_ctz(sample.metrics);
        sample.metrics = 0;
        pf2c_sample_set_weight(&sample, metrics[delay], cursor.sample.weights[delay]);
        if (!sample.node && !unknown)
            unknown = pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_UNKNOWN_HOLDER, PF2C_CATEGORY_OTHER);
        if (!sample.node) sample.node = unknown;
        pf2c_profile_add_sample(profile, &sample);
    }
    profile->failed |= !pf2c_samples_set_charged(&profile->samples, 0);
    return !profile->failed || pf2c_error_no_memory(error);
}
