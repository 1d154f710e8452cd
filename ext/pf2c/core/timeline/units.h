/* The units of a selection. A unit is an outermost span on its fiber: a request, a job, a test or a Pf2c.mark block.
 * A step (steps.h) is never one, and hides none. A unit that touches the window is there with all of its time.
 * A million take 64 MB, and more move to a temporary file. The holder frees it, whether or not it could be built, and
 * keeps other threads out. Not for signal handlers. */
#ifndef PF2C_CORE_TIMELINE_UNITS_H
#define PF2C_CORE_TIMELINE_UNITS_H

#include "core/profile/fiber_spans.h"
#include "core/timeline/percentiles.h"

#define PF2C_NO_UNIT PF2C_NO_SPAN
/* In the data of a marker that was cut at the edge of a file: its unit's whole time, in microseconds. */
#define PF2C_WHOLE_TIME_KEY "whole_us"

typedef struct {
    uint32_t thread;
    uint32_t fiber;
    int64_t start;
    int64_t duration;
    int64_t queued;  /* in the server's queue, before `start` */
    int64_t cut_off; /* of its time, when its file was cut out of a longer one */
    uint32_t name;
    uint32_t group; /* the id of its name in `by_name`: dense, so that it can index an array */
    uint32_t labels;
    bool is_unfinished; /* its duration is how far it had come */
} pf2c_unit;

typedef struct {
    const pf2c_profile *profile;
    pf2c_fiber_spans spans;   /* a unit's id is its position here: by thread, fiber and start */
    pf2c_percentiles by_name; /* of pf2c_unit_time; a group's key is its name */
} pf2c_units;

/* False when memory runs out, or the selection's work is cancelled. It reads the markers once, and no sample. */
bool pf2c_units_build(pf2c_units *units, const pf2c_selection *selection);
void pf2c_units_free(pf2c_units *units);

/* False stops the walk. */
typedef bool (*pf2c_unit_visitor)(void *context, const pf2c_unit *unit);
/* The same units in the same order, with no `group`, for a caller that needs no table. False as above, or if the
 * visitor says so. */
bool pf2c_units_walk(const pf2c_selection *selection, pf2c_unit_visitor visit, void *context);

/* What its caller waited, by which units are ranked. */
static inline int64_t pf2c_unit_time(const pf2c_unit *unit) {
    return unit->queued + unit->duration + unit->cut_off;
}

static inline size_t pf2c_units_count(const pf2c_units *units) {
    return units->spans.rows.count;
}

static inline pf2c_unit pf2c_units_get(const pf2c_units *units, size_t id) {
    return *(const pf2c_unit *)pf2c_list_row(&units->spans.rows, id);
}

/* These yield an id, or PF2C_NO_UNIT; core/profile/fiber_spans.h has the rules. A sample belongs whole to one unit, so
 * sums are right over many units, though not for a single short one. A window cuts what the selection yields, so pass
 * pf2c_select_uncut_sample and pf2c_select_uncut_marker. */
static inline size_t pf2c_units_of_sample(const pf2c_units *units, const pf2c_sample *sample) {
    return pf2c_fiber_spans_of_sample(&units->spans, units->profile, sample);
}

static inline size_t pf2c_units_of_marker(const pf2c_units *units, const pf2c_marker *marker) {
    return pf2c_fiber_spans_of_marker(&units->spans, marker);
}

static inline size_t pf2c_units_at(const pf2c_units *units, uint32_t thread, uint32_t fiber, int64_t time) {
    return pf2c_fiber_spans_at(&units->spans, thread, fiber, time);
}

#endif
