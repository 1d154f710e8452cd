/* The part of a profile that a report is about: one metric, and the samples that pass every filter.
 * The holder frees it. The profile stays the caller's, and must not grow while a selection of it is in use.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_SELECT_H
#define PF2C_CORE_PROFILE_SELECT_H

#include "core/base/error.h"
#include "core/base/sorter.h"
#include "core/profile/fiber_spans.h"

enum { PF2C_STEPS_BETWEEN_REPORTS = 1 << 16 };

/* Hears of long work now and then. Once `report` answers false, `cancelled` is set and every walk ends early. */
typedef struct {
    bool (*report)(void *context, double share_of_pass);
    void *context;
    bool cancelled;
} pf2c_progress;

/* Microseconds since the epoch; `to` is outside it. */
typedef struct {
    int64_t from;
    int64_t to;
} pf2c_span;

/* Cuts the samples in two: those that have one of these threads or stacks, and the rest. A zeroed one keeps all. */
typedef struct {
    const bool *threads; /* by id */
    const bool *nodes;
    bool keeps_listed; /* and not the rest */
} pf2c_split;

/* A copy shares the arrays: change only its other fields, and do not free it. */
typedef struct {
    const pf2c_profile *profile;
    uint32_t metric;       /* may be past the metrics of a profile that has none; it then weighs nothing */
    uint32_t live_metrics; /* bit N: metric N loses the weight of what is freed before the window ends */
    pf2c_span window;
    bool *dropped_threads; /* by id; NULL drops none */
    bool *dropped_labels;
    bool *dropped_nodes;
    pf2c_fiber_spans *units; /* only the events of these are kept; NULL keeps all. See core/timeline/slow_units.h. */
    char *description;       /* of the filters, for a title; may be NULL */
    pf2c_split split;
    bool keeps_freed;    /* the live metrics lose nothing, for a caller that applies the frees itself */
    bool keeps_holds;    /* the samples that only say who held a lock come too */
    bool keeps_idle;     /* threads, labels, stacks or units were asked for, so their waits are the answer */
    bool without_native; /* samples lose the native frames at the end of their stacks, once filtered */
    uint32_t stand_in_count;
    uint32_t *stand_ins;     /* by node, for the first `stand_in_count`: the stack that a sample gets, once filtered */
    pf2c_progress *progress; /* may be NULL; the caller's */
} pf2c_selection;

/* A zeroed cursor is before the first sample. */
typedef struct {
    pf2c_sample_cursor position;
    pf2c_sample clipped;
    uint32_t uncollected; /* the metrics of `clipped` that are yet to come, in a sample of their own */
    uint32_t steps;
} pf2c_select_cursor;

/* Everything, by the metric of the time mode (cpu when the processes disagree). */
pf2c_selection pf2c_select_all(const pf2c_profile *profile);
void pf2c_select_free(pf2c_selection *selection);

/* Fails by naming the option that records it, or else the metrics that there are. */
bool pf2c_select_metric(pf2c_selection *selection, const char *name, pf2c_error *error);

/* Each of these narrows the selection, and yields false when memory runs out. `chosen` is by thread or by frame. */
void pf2c_select_window(pf2c_selection *selection, pf2c_span window);
bool pf2c_select_threads(pf2c_selection *selection, const bool *chosen);
/* Samples whose innermost value for `key` is `value`. */
bool pf2c_select_label(pf2c_selection *selection, const char *key, const char *value);
/* Samples with a chosen frame anywhere on their stack, and samples with none. */
bool pf2c_select_focus(pf2c_selection *selection, const bool *chosen);
bool pf2c_select_ignore(pf2c_selection *selection, const bool *chosen);

/* A copy whose samples have no stand-ins, for work that tells a wait or a GC by its frames. */
static inline pf2c_selection pf2c_select_real_stacks(const pf2c_selection *selection) {
    pf2c_selection real = *selection;
    real.stand_in_count = 0;
    return real;
}

/* The next selected sample, or NULL; valid until the next call. It has all its metrics, and may weigh nothing in the
 * selection's. One that reaches out of the window is cut to it, its weights in proportion. Not in time order.
 * One whose allocation is freed before the window ends has no weight in the live metrics. One whose allocation
 * survives no collection comes twice: without those metrics, and then with only them, under PF2C_FRAME_UNCOLLECTED. */
const pf2c_sample *pf2c_select_next(const pf2c_selection *selection, pf2c_select_cursor *cursor);

/* The sample that pf2c_select_next last yielded, as the profile has it. */
static inline const pf2c_sample *pf2c_select_uncut_sample(const pf2c_select_cursor *cursor) {
    return &cursor->position.sample;
}

/* Whether the marker passes the filters and touches the window; it is then cut to the window. One without a stack
 * passes those that look at stacks. */
bool pf2c_select_marker(const pf2c_selection *selection, pf2c_marker *marker);
/* The next marker that passes, in the order in which they were added. `*position` starts at zero. */
bool pf2c_select_next_marker(const pf2c_selection *selection, size_t *position, pf2c_marker *marker);

/* The marker that pf2c_select_next_marker last yielded, as the profile has it. */
static inline pf2c_marker pf2c_select_uncut_marker(const pf2c_selection *selection, size_t position) {
    return pf2c_profile_marker(selection->profile, position - 1);
}

/* Whether a thread is selected and lived in the window. */
bool pf2c_select_has_thread(const pf2c_selection *selection, uint32_t thread);
/* Whether no selected sample weighs anything. */
bool pf2c_select_is_empty(const pf2c_selection *selection);
/* Whether a filter takes a part of a thread's work, so that figures of the whole process say nothing about it. */
bool pf2c_select_splits_threads(const pf2c_selection *selection);
/* Whether any filter is set. */
bool pf2c_select_is_filtered(const pf2c_selection *selection);
/* From the first process's start to the last one's end, cut to the window. Samples may reach a little outside it. */
pf2c_span pf2c_select_span(const pf2c_selection *selection);

const char *pf2c_select_metric_name(const pf2c_selection *selection);
const char *pf2c_select_metric_unit(const pf2c_selection *selection);
/* Whether the metric is a time that was sampled by a timer, as the time in I/O calls and a delay are not. */
bool pf2c_select_is_by_timer(const pf2c_selection *selection);

static inline bool pf2c_select_is_live(const pf2c_selection *selection) {
    return selection->live_metrics >> selection->metric & 1;
}

/* For long work other than pf2c_select_next, which calls it itself. False once the work is cancelled. */
bool pf2c_select_carry_on(const pf2c_selection *selection, double share_of_pass);

/* The same, for each of `count` small steps. */
static inline bool pf2c_select_step(const pf2c_selection *selection, size_t step, size_t count) {
    return (step + 1) % PF2C_STEPS_BETWEEN_REPORTS != 0 ||
           pf2c_select_carry_on(selection, step < count ? (double)step / (double)count : 1);
}

/* Moves the sorter's rows into a new list, and frees the sorter. False when memory runs out. */
bool pf2c_select_sorted(const pf2c_selection *selection, pf2c_sorter *sorter, pf2c_list *rows);

/* Sums stop at the largest value, since a file may hold any weights. */
static inline void pf2c_weight_add(int64_t *sum, int64_t weight) {
    if (__builtin_add_overflow(*sum, weight, sum)) *sum = INT64_MAX;
}

#endif
