#include "core/profile/summary.h"

#include <stdlib.h>
#include <string.h>

#include "core/profile/stat_names.h"

enum { IN_GC = 1, IS_LOST = 2, LACKS_CORE = 4 };

static uint8_t *classify_nodes(const pf2c_profile *profile) {
    uint32_t lost = pf2c_string_pool_find(&profile->strings, PF2C_FRAME_LOST, strlen(PF2C_FRAME_LOST));
    uint32_t cpu_wait = pf2c_string_pool_find(&profile->strings, PF2C_FRAME_CPU_WAIT, strlen(PF2C_FRAME_CPU_WAIT));
    uint8_t *kinds = pf2c_memory_zeroed(profile->nodes.count, sizeof *kinds);
    for (uint32_t id = 1; kinds && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        const pf2c_frame *frame = pf2c_profile_frame(profile, node->frame);
        kinds[id] = kinds[node->parent];
        if (frame->category == PF2C_CATEGORY_GC) kinds[id] |= IN_GC;
        if (frame->name == lost) kinds[id] |= IS_LOST;
        if (frame->name == cpu_wait) kinds[id] |= LACKS_CORE;
    }
    return kinds;
}

static inline void settle(pf2c_summary *summary, const pf2c_summary_pending *sample) {
    uint8_t kind = summary->kinds[sample->node];
    if (kind & IN_GC) pf2c_weight_add(&summary->threads[sample->part].gc, sample->gc);
    if (kind & IS_LOST) pf2c_weight_add(&summary->threads[sample->part].lost, sample->lost);
    if (kind & LACKS_CORE) pf2c_weight_add(&summary->threads[sample->part].cpu_wait, sample->wall);
}

void pf2c_summary_add(pf2c_summary *summary, const pf2c_sample *sample) {
    for (uint32_t left = sample->metrics & ~summary->time_metrics; left; left &= left - 1) {
        int metric = __builtin_ctz(left);
        pf2c_weight_add(&summary->counted[metric], sample->weights[metric]);
        if (sample->node && sample->node == summary->uncollected_node)
            pf2c_weight_add(&summary->uncollected[metric], sample->weights[metric]);
    }
    if (sample->metrics && summary->time_metrics && !(sample->metrics & summary->time_metrics)) return;

    uint32_t part = summary->by_labels ? sample->labels : sample->thread;
    pf2c_times *times = &summary->threads[part];
    int64_t cpu = pf2c_sample_weight(sample, summary->cpu_metric);
    int64_t wall = pf2c_sample_weight(sample, summary->wall_metric);
    int64_t shown = pf2c_sample_weight(sample, summary->shown_metric);
    times->samples += shown > 0;
    pf2c_weight_add(&times->cpu, cpu);
    pf2c_weight_add(&times->wall, wall);
    if (sample->state == PF2C_STATE_BLOCKED) pf2c_weight_add(&times->blocked, wall);
    if (sample->state == PF2C_STATE_WAITING_FOR_GVL) pf2c_weight_add(&times->gvl_wait, wall);

    pf2c_summary_pending *oldest = &summary->pending[summary->added++ % PF2C_SUMMARY_DELAY];
    settle(summary, oldest);
    *oldest = (pf2c_summary_pending){sample->node, part, summary->has_cpu ? cpu : wall, shown, wall};
    __builtin_prefetch(&summary->kinds[sample->node]);
}

void pf2c_times_add(pf2c_times *sum, const pf2c_times *times) {
    sum->samples += times->samples;
    pf2c_weight_add(&sum->cpu, times->cpu);
    pf2c_weight_add(&sum->wall, times->wall);
    pf2c_weight_add(&sum->blocked, times->blocked);
    pf2c_weight_add(&sum->gvl_wait, times->gvl_wait);
    pf2c_weight_add(&sum->cpu_wait, times->cpu_wait);
    pf2c_weight_add(&sum->gc, times->gc);
    pf2c_weight_add(&sum->lost, times->lost);
}

static int earliest_first(const void *left_row, const void *right_row) {
    const pf2c_span *left = left_row;
    const pf2c_span *right = right_row;
    return (left->from > right->from) - (left->from < right->from);
}

/* Leaves out the gaps between merged recordings. */
static bool measure_duration(pf2c_summary *summary, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    pf2c_span *spans = pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof *spans);
    if (!spans) return false;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        spans[id] = (pf2c_span){pf2c_profile_process(profile, id)->start, pf2c_profile_process(profile, id)->end};
    }
    qsort(spans, profile->processes.count, sizeof *spans, earliest_first);

    pf2c_span left = pf2c_select_span(selection);
    for (uint32_t at = 0; at < profile->processes.count; at++) {
        int64_t from = spans[at].from > left.from ? spans[at].from : left.from;
        int64_t to = spans[at].to < left.to ? spans[at].to : left.to;
        if (to <= from) continue;
        summary->duration += to - from;
        left.from = to;
    }
    pf2c_memory_free(spans);
    return true;
}

static uint32_t count_parts(const pf2c_profile *profile, bool by_labels) {
    return by_labels ? profile->labels.count : profile->threads.count;
}

static bool begin(pf2c_summary *summary, const pf2c_selection *selection, bool by_labels) {
    const pf2c_profile *profile = selection->profile;
    *summary = (pf2c_summary){
        .threads = pf2c_memory_zeroed((size_t)count_parts(profile, by_labels) + 1, sizeof(pf2c_times)),
        .by_labels = by_labels,
        .kinds = classify_nodes(profile),
        .cpu_metric = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU),
        .wall_metric = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL),
        .shown_metric = pf2c_select_is_by_timer(selection) ? selection->metric : pf2c_select_all(profile).metric,
        .uncollected_node = profile->uncollected_node,
    };
    summary->has_cpu = summary->cpu_metric != PF2C_NO_ID;
    summary->has_wall = summary->wall_metric != PF2C_NO_ID;
    if (summary->has_cpu) summary->time_metrics |= 1U << summary->cpu_metric;
    if (summary->has_wall) summary->time_metrics |= 1U << summary->wall_metric;
    /* A delay is charged from samples of time, and has none of its own. */
    if (summary->time_metrics && summary->shown_metric != summary->cpu_metric &&
        summary->shown_metric != summary->wall_metric) {
        summary->shown_metric = pf2c_select_all(profile).metric;
    }
    return summary->threads && summary->kinds && measure_duration(summary, selection);
}

bool pf2c_summary_begin(pf2c_summary *summary, const pf2c_selection *selection) {
    return begin(summary, selection, false);
}

static bool is_all_in_wall_mode(const pf2c_profile *profile) {
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        if (strcmp(pf2c_profile_text(profile, pf2c_profile_process(profile, id)->default_metric), PF2C_METRIC_WALL) !=
            0)
            return false;
    }
    return true;
}

/* A sample's state does not tell all: a thread can sleep with the GVL, and it spends some CPU time inside its waits. */
static int64_t blocked_time(const pf2c_times *times) {
    const int64_t others[] = {times->cpu, times->gvl_wait, times->cpu_wait};
    int64_t left = times->wall;
    for (size_t at = 0; at < PF2C_COUNT_OF(others); at++) left -= others[at] < left ? others[at] : left;
    return left;
}

void pf2c_summary_end(pf2c_summary *summary, const pf2c_selection *selection) {
    for (size_t at = 0; at < PF2C_SUMMARY_DELAY; at++) settle(summary, &summary->pending[at]);
    bool has_both_times = summary->has_cpu && summary->has_wall && is_all_in_wall_mode(selection->profile);
    for (uint32_t id = 0; id < count_parts(selection->profile, summary->by_labels); id++) {
        if (has_both_times) summary->threads[id].blocked = blocked_time(&summary->threads[id]);
        pf2c_times_add(&summary->all, &summary->threads[id]);
    }
}

static bool build(pf2c_summary *summary, const pf2c_selection *selection, bool by_labels) {
    if (!begin(summary, selection, by_labels)) return false;
    pf2c_select_cursor cursor = {0};
    pf2c_selection real = pf2c_select_real_stacks(selection);
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&real, &cursor));) pf2c_summary_add(summary, sample);
    pf2c_summary_end(summary, selection);
    return true;
}

bool pf2c_summary_build(pf2c_summary *summary, const pf2c_selection *selection) {
    return build(summary, selection, false);
}

bool pf2c_summary_build_by_labels(pf2c_summary *summary, const pf2c_selection *selection) {
    return build(summary, selection, true);
}

void pf2c_summary_free(pf2c_summary *summary) {
    pf2c_memory_free(summary->threads);
    pf2c_memory_free(summary->kinds);
    summary->threads = NULL;
    summary->kinds = NULL;
}

int64_t pf2c_summary_cpu_wait(const pf2c_summary *summary, const pf2c_selection *selection) {
    if (summary->has_wall) return summary->all.cpu_wait;
    return pf2c_select_is_filtered(selection) ? 0 : pf2c_summary_stat(selection->profile, PF2C_STAT_CPU_WAIT_US);
}

int64_t pf2c_summary_stat(const pf2c_profile *profile, const char *name) {
    uint32_t wanted = pf2c_string_pool_find(&profile->strings, name, strlen(name));
    int64_t sum = 0;
    for (uint32_t id = 0; id < profile->stats.count; id++) {
        const pf2c_stat *stat = pf2c_profile_stat(profile, id);
        if (stat->name == wanted && stat->value > 0) pf2c_weight_add(&sum, stat->value);
    }
    return sum;
}

size_t pf2c_summary_losses(const pf2c_summary *summary, const pf2c_selection *selection, pf2c_loss *losses) {
    const pf2c_profile *profile = selection->profile;
    size_t prefix = strlen(PF2C_STAT_LOST_PREFIX);
    size_t count = 0;
    int64_t sum = 0;
    for (uint32_t id = 0; id < profile->stats.count; id++) {
        const pf2c_stat *stat = pf2c_profile_stat(profile, id);
        const char *name = pf2c_profile_text(profile, stat->name);
        if (stat->value <= 0 || strncmp(name, PF2C_STAT_LOST_PREFIX, prefix) != 0) continue;
        size_t at = 0;
        while (at < count && losses[at].reason != name + prefix) at++;
        if (at == PF2C_MAX_LOSSES) continue;
        if (at == count) losses[count++] = (pf2c_loss){.reason = name + prefix};
        pf2c_weight_add(&losses[at].time, stat->value);
        pf2c_weight_add(&sum, stat->value);
    }
    if (count == 0 || summary->all.lost == sum) return count;

    for (size_t at = 0; at < count; at++)
        losses[at].time = (int64_t)((long double)losses[at].time / (long double)sum * (long double)summary->all.lost);
    return summary->all.lost > 0 ? count : 0;
}

size_t pf2c_summary_unfinished(const pf2c_selection *selection, const pf2c_process **first) {
    const pf2c_profile *profile = selection->profile;
    bool *is_selected = pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof *is_selected);
    for (uint32_t id = 0; is_selected && selection->dropped_threads && id < profile->threads.count; id++)
        is_selected[pf2c_profile_thread(profile, id)->process] |= !selection->dropped_threads[id];

    size_t count = 0;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        if (!process->is_unfinished || process->end > selection->window.to) continue;
        if (is_selected && selection->dropped_threads && !is_selected[id]) continue;
        if (count++ == 0 && first) *first = process;
    }
    pf2c_memory_free(is_selected);
    return count;
}
