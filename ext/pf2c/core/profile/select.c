#include "core/profile/select.h"

#include <string.h>

#include "core/profile/names.h"

__extension__ typedef __int128 wide_integer;

static uint32_t default_metric(const pf2c_profile *profile) {
    uint32_t cpu = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU);
    uint32_t fallback = cpu == PF2C_NO_ID ? 0 : cpu;
    if (profile->processes.count == 0) return fallback;

    uint32_t name = pf2c_profile_process(profile, 0)->default_metric;
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        if (pf2c_profile_process(profile, id)->default_metric != name) return fallback;
    }
    uint32_t agreed = pf2c_profile_find_metric(profile, pf2c_profile_text(profile, name));
    return agreed == PF2C_NO_ID ? fallback : agreed;
}

pf2c_selection pf2c_select_all(const pf2c_profile *profile) {
    pf2c_selection all = {.profile = profile, .metric = default_metric(profile), .window = {INT64_MIN, INT64_MAX}};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        all.live_metrics |= (uint32_t)pf2c_profile_metric(profile, id)->is_live << id;
    }
    return all;
}

void pf2c_select_free(pf2c_selection *selection) {
    pf2c_memory_free(selection->dropped_threads);
    pf2c_memory_free(selection->dropped_labels);
    pf2c_memory_free(selection->dropped_nodes);
    selection->dropped_threads = selection->dropped_labels = selection->dropped_nodes = NULL;
    if (selection->units) pf2c_fiber_spans_free(selection->units);
    pf2c_memory_free(selection->units);
    selection->units = NULL;
    pf2c_memory_free(selection->stand_ins);
    selection->stand_ins = NULL;
    selection->stand_in_count = 0;
    pf2c_memory_free(selection->description);
    selection->description = NULL;
}

bool pf2c_select_metric(pf2c_selection *selection, const char *name, pf2c_error *error) {
    const pf2c_profile *profile = selection->profile;
    uint32_t metric = pf2c_profile_find_metric(profile, name);
    if (metric != PF2C_NO_ID) {
        selection->metric = metric;
        return true;
    }

    const pf2c_known_metric *wanted = pf2c_metrics_find(name);
    if (wanted && wanted->flags) {
        return pf2c_error_set(error, "the profile has no metric \"%s\"; record with %s", name, wanted->flags);
    }

    pf2c_buffer known = {0};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        if (id > 0) pf2c_buffer_append_text(&known, ", ");
        pf2c_buffer_append_text(&known, pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
    }
    pf2c_buffer_append(&known, "", 1);
    pf2c_error_set(error, "the profile has no metric \"%s\" (it has %s)", name,
                   known.failed || known.size == 1 ? "none" : (const char *)known.bytes);
    pf2c_buffer_free(&known);
    return false;
}

void pf2c_select_window(pf2c_selection *selection, pf2c_span window) {
    pf2c_span *own = &selection->window;
    if (window.from > own->from) own->from = window.from;
    if (window.to < own->to) own->to = window.to;
    if (own->to < own->from) own->to = own->from;
}

static bool drop_where(bool **dropped, uint32_t count, const bool *marks, bool mark) {
    if (!*dropped) *dropped = pf2c_memory_zeroed((size_t)count + 1, sizeof(bool));
    if (!*dropped) return false;
    for (uint32_t id = 0; id < count; id++) (*dropped)[id] |= marks[id] == mark;
    return true;
}

bool pf2c_select_threads(pf2c_selection *selection, const bool *chosen) {
    return drop_where(&selection->dropped_threads, selection->profile->threads.count, chosen, false);
}

bool pf2c_select_label(pf2c_selection *selection, const char *key, const char *value) {
    const pf2c_profile *profile = selection->profile;
    uint32_t key_id = pf2c_string_pool_find(&profile->strings, key, strlen(key));
    uint32_t value_id = pf2c_string_pool_find(&profile->strings, value, strlen(value));
    bool *matches = pf2c_memory_zeroed(profile->labels.count, sizeof(bool));
    if (!matches) return false;

    for (uint32_t id = 1; id < profile->labels.count; id++) {
        const pf2c_label *label = pf2c_profile_label(profile, id);
        matches[id] = label->key == key_id ? label->value == value_id : matches[label->parent];
    }
    selection->keeps_idle = true;
    bool done = drop_where(&selection->dropped_labels, profile->labels.count, matches, false);
    pf2c_memory_free(matches);
    return done;
}

static bool drop_stacks(pf2c_selection *selection, const bool *chosen, bool holding_one) {
    const pf2c_profile *profile = selection->profile;
    bool *holds = pf2c_memory_zeroed(profile->nodes.count, sizeof(bool));
    if (!holds) return false;

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        holds[id] = chosen[node->frame] || holds[node->parent];
    }
    holds[0] = chosen[0]; /* set last, or every stack would inherit it from the root */
    bool done = drop_where(&selection->dropped_nodes, profile->nodes.count, holds, holding_one);
    pf2c_memory_free(holds);
    return done;
}

bool pf2c_select_focus(pf2c_selection *selection, const bool *chosen) {
    selection->keeps_idle = true;
    return drop_stacks(selection, chosen, false);
}

bool pf2c_select_ignore(pf2c_selection *selection, const bool *chosen) {
    return drop_stacks(selection, chosen, true);
}

static inline bool is_dropped(const bool *dropped, uint32_t id) {
    return dropped && dropped[id];
}

static inline bool is_on_kept_side(const pf2c_split *split, const pf2c_sample *sample) {
    return !split->threads || (split->threads[sample->thread] || split->nodes[sample->node]) == split->keeps_listed;
}

static inline bool is_in_kept_unit(const pf2c_selection *selection, const pf2c_sample *sample) {
    return !selection->units ||
           pf2c_fiber_spans_of_sample(selection->units, selection->profile, sample) != PF2C_NO_SPAN;
}

static inline uint32_t shown_stack(const pf2c_selection *selection, uint32_t node) {
    if (node < selection->stand_in_count) return selection->stand_ins[node];
    return selection->without_native ? pf2c_names_below_native(selection->profile, node) : node;
}

static inline pf2c_span span_of(int64_t start, int64_t duration) {
    pf2c_span span = {start, start};
    if (duration > 0) pf2c_weight_add(&span.to, duration);
    return span;
}

/* False if nothing of the span is in the window. An instant is in it unless it lies at the window's end. */
static inline bool cut(pf2c_span *span, pf2c_span window) {
    if (span->from == span->to) return span->from >= window.from && span->from < window.to;
    if (span->from < window.from) span->from = window.from;
    if (span->to > window.to) span->to = window.to;
    return span->from < span->to;
}

/* Rounds each end on its own, so that neighbouring windows add up to exactly the whole. */
static void clip(pf2c_sample *sample, pf2c_span part) {
    for (uint32_t left = sample->metrics; left; left &= left - 1) {
        uint32_t metric = (uint32_t)__builtin_ctz(left);
        wide_integer weight = sample->weights[metric];
        wide_integer before = weight * (part.from - sample->start) / sample->duration;
        wide_integer through = weight * (part.to - sample->start) / sample->duration;
        pf2c_sample_set_weight(sample, metric, (int64_t)(through - before));
    }
    sample->start = part.from;
    sample->duration = part.to - part.from;
}

/* The live metrics in which the sample does not count under its own stack. Those that are not simply freed are also
 * stored in `uncollected`. A collection after the window's end counts too: what survives it was live before it. */
static uint32_t metrics_not_live(const pf2c_selection *selection, const pf2c_sample *sample, uint32_t *uncollected) {
    const pf2c_profile *profile = selection->profile;
    uint32_t live = sample->metrics & selection->live_metrics;
    if (!live) return 0;
    int64_t freed = pf2c_profile_freed_at(profile, sample);
    if (freed < selection->window.to && !selection->keeps_freed) return live;
    uint32_t process = pf2c_profile_thread(profile, sample->thread)->process;
    if (pf2c_gc_history_spared(pf2c_gc_history_of(&profile->gc_history, process), sample->start, freed)) return 0;
    *uncollected = live;
    return live;
}

static const pf2c_sample *take_uncollected(const pf2c_profile *profile, pf2c_select_cursor *cursor) {
    pf2c_sample *sample = &cursor->clipped;
    sample->metrics = cursor->uncollected;
    sample->node = profile->uncollected_node;
    sample->class_name = pf2c_profile_frame(profile, pf2c_profile_node(profile, sample->node)->frame)->name;
    sample->labels = 0;
    cursor->uncollected = 0;
    return sample;
}

const pf2c_sample *pf2c_select_next(const pf2c_selection *selection, pf2c_select_cursor *cursor) {
    if (cursor->uncollected) return take_uncollected(selection->profile, cursor);
    const pf2c_samples *samples = &selection->profile->samples;
    const pf2c_sample *sample = &cursor->position.sample;
    while (pf2c_samples_next(samples, &cursor->position)) {
        if (++cursor->steps % PF2C_STEPS_BETWEEN_REPORTS == 0 &&
            !pf2c_select_carry_on(selection,
                                  (double)cursor->position.offset / (double)pf2c_spill_size(&samples->packed))) {
            cursor->position.offset = pf2c_spill_size(&samples->packed);
            return NULL;
        }
        if (pf2c_sample_is_hold(sample) && !selection->keeps_holds) continue;
        if (is_dropped(selection->dropped_threads, sample->thread) ||
            is_dropped(selection->dropped_nodes, sample->node) ||
            is_dropped(selection->dropped_labels, sample->labels) || !is_on_kept_side(&selection->split, sample)) {
            continue;
        }

        pf2c_span whole = span_of(sample->start, sample->duration);
        pf2c_span part = whole;
        if (!cut(&part, selection->window) || !is_in_kept_unit(selection, sample)) continue;
        bool is_whole = part.from == whole.from && part.to == whole.to;
        uint32_t node = shown_stack(selection, sample->node);
        uint32_t not_live = metrics_not_live(selection, sample, &cursor->uncollected);
        if (is_whole && node == sample->node && !not_live) return sample;
        cursor->clipped = *sample;
        cursor->clipped.node = node;
        if (!is_whole) clip(&cursor->clipped, part);
        cursor->uncollected &= cursor->clipped.metrics;
        cursor->clipped.metrics &= ~not_live;
        return &cursor->clipped;
    }
    return NULL;
}

bool pf2c_select_marker(const pf2c_selection *selection, pf2c_marker *marker) {
    pf2c_span span = span_of(marker->start, marker->duration);
    if (is_dropped(selection->dropped_threads, marker->thread) ||
        is_dropped(selection->dropped_labels, marker->labels) ||
        (marker->node != 0 && is_dropped(selection->dropped_nodes, marker->node)) || !cut(&span, selection->window)) {
        return false;
    }
    if (selection->units && pf2c_fiber_spans_of_marker(selection->units, marker) == PF2C_NO_SPAN) return false;
    marker->node = shown_stack(selection, marker->node);
    marker->start = span.from;
    marker->duration = span.to - span.from;
    return true;
}

bool pf2c_select_next_marker(const pf2c_selection *selection, size_t *position, pf2c_marker *marker) {
    size_t count = selection->profile->markers.count;
    while (*position < count) {
        if (!pf2c_select_step(selection, *position, count)) return false;
        *marker = pf2c_profile_marker(selection->profile, (*position)++);
        if (pf2c_select_marker(selection, marker)) return true;
    }
    return false;
}

bool pf2c_select_has_thread(const pf2c_selection *selection, uint32_t thread) {
    const pf2c_thread *row = pf2c_profile_thread(selection->profile, thread);
    return !is_dropped(selection->dropped_threads, thread) && row->start < selection->window.to &&
           (row->end == 0 || row->end >= selection->window.from);
}

bool pf2c_select_is_empty(const pf2c_selection *selection) {
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(selection, &cursor));) {
        if (pf2c_sample_weight(sample, selection->metric) > 0) return false;
    }
    return true;
}

bool pf2c_select_splits_threads(const pf2c_selection *selection) {
    return selection->dropped_labels || selection->dropped_nodes || selection->units;
}

bool pf2c_select_is_filtered(const pf2c_selection *selection) {
    return selection->dropped_threads || pf2c_select_splits_threads(selection) || selection->window.from != INT64_MIN ||
           selection->window.to != INT64_MAX;
}

pf2c_span pf2c_select_span(const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    pf2c_span span = {0, 0};
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        if (id == 0 || process->start < span.from) span.from = process->start;
        if (process->end > span.to) span.to = process->end;
    }
    if (span.from < selection->window.from) span.from = selection->window.from;
    if (span.from < 0) span.from = 0; /* so that its length cannot overflow */
    if (span.to > selection->window.to) span.to = selection->window.to;
    if (span.to < span.from) span.to = span.from;
    return span;
}

const char *pf2c_select_metric_name(const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    if (selection->metric >= profile->metrics.count) return PF2C_METRIC_CPU;
    return pf2c_profile_text(profile, pf2c_profile_metric(profile, selection->metric)->name);
}

const char *pf2c_select_metric_unit(const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    if (selection->metric >= profile->metrics.count) return PF2C_UNIT_MICROSECONDS;
    return pf2c_profile_text(profile, pf2c_profile_metric(profile, selection->metric)->unit);
}

bool pf2c_select_is_by_timer(const pf2c_selection *selection) {
    const char *name = pf2c_select_metric_name(selection);
    return strcmp(pf2c_select_metric_unit(selection), PF2C_UNIT_MICROSECONDS) == 0 && !pf2c_metrics_is_counted(name) &&
           pf2c_metrics_kind(name) != PF2C_KIND_DELAY;
}

bool pf2c_select_sorted(const pf2c_selection *selection, pf2c_sorter *sorter, pf2c_list *rows) {
    *rows = (pf2c_list){.row_size = sorter->sorted.row_size, .packed.limit = selection->profile->spill_limit};
    for (const void *row; (row = pf2c_sorter_next(sorter));) {
        sorter->failed = !pf2c_list_add(rows, row);
        if (!pf2c_select_step(selection, rows->count, sorter->sorted.count)) break;
    }
    pf2c_sorter_free(sorter);
    return !sorter->failed;
}

bool pf2c_select_carry_on(const pf2c_selection *selection, double share_of_pass) {
    pf2c_progress *progress = selection->progress;
    if (!progress) return true;
    progress->cancelled = progress->cancelled || !progress->report(progress->context, share_of_pass);
    return !progress->cancelled;
}
