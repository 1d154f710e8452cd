#include "core/timeline/units.h"

#include <stddef.h>
#include <stdlib.h>

#include "core/timeline/steps.h"

_Static_assert(offsetof(pf2c_unit, duration) == offsetof(pf2c_fiber_span, duration), "a unit starts as a span does");

/* In spill limits: room for a million units, which lookups then need not unpack. */
enum { MOST_IN_MEMORY = 5 };

/* A marker that may be a unit, or the queue before one. A queue's `span` starts where its unit does. */
typedef struct {
    pf2c_fiber_span span;
    uint32_t name;
    uint32_t labels;
    uint32_t order; /* the low bits of its position */
    bool is_queue;
    bool is_unfinished;
    bool is_cut;
} candidate;

/* A marker is added when it ends, so of two with the same span the later holds the earlier. */
static int outermost_first(const void *left_row, const void *right_row) {
    const candidate *left = left_row;
    const candidate *right = right_row;
    int order = pf2c_fiber_span_compare(&left->span, &right->span);
    if (order != 0) return order;
    if (left->is_queue != right->is_queue) return left->is_queue ? -1 : 1;
    if (left->span.duration != right->span.duration) return left->span.duration > right->span.duration ? -1 : 1;
    return (left->order < right->order) - (left->order > right->order);
}

static void gather(const pf2c_selection *selection, const pf2c_steps *steps, pf2c_sorter *sorter) {
    const pf2c_profile *profile = selection->profile;
    uint32_t unfinished = pf2c_steps_key(profile, "unfinished");
    uint32_t whole = pf2c_steps_key(profile, PF2C_WHOLE_TIME_KEY);
    for (size_t at = 0; at < profile->markers.count && pf2c_select_step(selection, at, profile->markers.count); at++) {
        pf2c_marker marker = pf2c_profile_marker(profile, at);
        if (marker.duration <= 0) continue;
        candidate own = {{marker.thread, marker.fiber, marker.start, marker.duration},
                         marker.name,
                         marker.labels,
                         (uint32_t)at,
                         marker.category == PF2C_CATEGORY_QUEUE};
        if (own.is_queue) {
            /* It counts even where it lies before the window. */
            own.span.start += marker.duration;
        } else if (marker.category == PF2C_CATEGORY_MARK && pf2c_steps_kind(steps, &marker) == PF2C_STEP_NONE &&
                   pf2c_select_marker(selection, &marker)) {
            own.is_unfinished = pf2c_steps_value(profile, marker.data, unfinished) != PF2C_NO_ID;
            own.is_cut = pf2c_steps_value(profile, marker.data, whole) != PF2C_NO_ID;
        } else {
            continue;
        }
        pf2c_sorter_add(sorter, &own);
    }
}

static bool holds(const pf2c_fiber_span *outer, const pf2c_fiber_span *inner) {
    return outer->thread == inner->thread && outer->fiber == inner->fiber &&
           inner->start + inner->duration <= outer->start + outer->duration;
}

static int64_t time_cut_off(const pf2c_profile *profile, const candidate *cut, int64_t time_left) {
    uint32_t key = pf2c_steps_key(profile, PF2C_WHOLE_TIME_KEY);
    uint32_t value = pf2c_steps_value(profile, pf2c_profile_marker(profile, cut->order).data, key);
    pf2c_text_space space;
    int64_t whole = value == PF2C_NO_ID ? 0 : strtoll(pf2c_profile_value(profile, value, &space), NULL, 10);
    return whole > time_left ? whole - time_left : 0;
}

static bool visit_outermost(const pf2c_selection *selection, pf2c_sorter *sorter, pf2c_unit_visitor visit,
                            void *context) {
    pf2c_fiber_span last = {.thread = PF2C_NO_ID};
    pf2c_fiber_span queue = last;
    for (const candidate *next; (next = pf2c_sorter_next(sorter));) {
        if (!pf2c_select_step(selection, sorter->taken, sorter->sorted.count)) return false;
        if (next->is_queue) queue = next->span;
        if (next->is_queue || holds(&last, &next->span)) continue;
        last = next->span;
        pf2c_unit unit = {last.thread, last.fiber, last.start, last.duration, .name = next->name};
        unit.queued = pf2c_fiber_span_compare(&queue, &last) == 0 ? queue.duration : 0;
        if (next->is_cut) unit.cut_off = time_cut_off(selection->profile, next, pf2c_unit_time(&unit));
        unit.labels = next->labels;
        unit.is_unfinished = next->is_unfinished;
        if (!visit(context, &unit)) return false;
    }
    return !sorter->failed && pf2c_select_carry_on(selection, 1);
}

bool pf2c_units_walk(const pf2c_selection *selection, pf2c_unit_visitor visit, void *context) {
    pf2c_steps steps;
    pf2c_sorter sorter = PF2C_SORTER_OF(candidate, outermost_first, selection->profile->spill_limit);
    bool done = pf2c_steps_init(&steps, selection->profile);
    if (done) gather(selection, &steps, &sorter);
    pf2c_steps_free(&steps);
    done = done && visit_outermost(selection, &sorter, visit, context);
    pf2c_sorter_free(&sorter);
    return done;
}

static bool add_unit(void *context, const pf2c_unit *found) {
    pf2c_units *units = context;
    pf2c_unit unit = *found;
    unit.group = pf2c_percentiles_add(&units->by_name, unit.name, pf2c_unit_time(&unit), unit.is_unfinished);
    return unit.group != PF2C_NO_ID && pf2c_fiber_spans_add(&units->spans, &unit);
}

bool pf2c_units_build(pf2c_units *units, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    *units = (pf2c_units){profile, PF2C_FIBER_SPANS_OF(pf2c_unit, MOST_IN_MEMORY * profile->spill_limit),
                          pf2c_percentiles_new(profile)};
    return pf2c_units_walk(selection, add_unit, units) && pf2c_percentiles_close(&units->by_name, selection);
}

void pf2c_units_free(pf2c_units *units) {
    pf2c_fiber_spans_free(&units->spans);
    pf2c_percentiles_free(&units->by_name);
}
