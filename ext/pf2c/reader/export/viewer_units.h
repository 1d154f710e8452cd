/* The units of a selection, as the viewer holds them. A million would be too many, so they are put into cohorts: the
 * units of one name whose times fall into one bin of a histogram. The slowest units of each name are a cohort each.
 * Every slice has the samples of one cohort, so the page can show exactly those of any bins, or of one slow unit.
 *
 * The same selection always gives the same cohorts. The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_VIEWER_UNITS_H
#define PF2C_READER_EXPORT_VIEWER_UNITS_H

#include "core/profile/ranking.h"
#include "core/timeline/units.h"
#include "reader/export/viewer_parts.h"

/* The most names that are kept apart, and the most units that are. */
enum { PF2C_VIEWER_MAX_LISTED = 5000 };

typedef struct {
    uint32_t name; /* a position in `names`, or their count for all the other names */
    uint32_t bin;
    uint64_t alone; /* the id of its only unit, plus one; 0 if it is not kept apart */
    int64_t count;
} pf2c_viewer_cohort;

typedef struct {
    pf2c_units all;
    pf2c_ranking names;  /* groups of `all.by_name`: those with the most time */
    pf2c_table cohorts;  /* row 0 stands for what is in no unit */
    uint32_t *cohort_of; /* by unit */
} pf2c_viewer_units;

/* False when memory runs out; free the result all the same. */
bool pf2c_viewer_units_build(pf2c_viewer_units *units, const pf2c_selection *selection);
void pf2c_viewer_units_free(pf2c_viewer_units *units);

void pf2c_viewer_units_add_parts(const pf2c_viewer_units *units, int64_t origin, pf2c_viewer_parts *parts);

/* A bin holds the times above its own edge, up to and with the next one's, as --slower-than cuts them. The edges are
 * 0 and then round numbers of microseconds, ten to a decade. */
int64_t pf2c_viewer_bin_edge(uint32_t bin);

/* The cohort of the sample that the cursor last yielded. A zeroed `units` has only cohort 0. */
static inline uint32_t pf2c_viewer_cohort_at(const pf2c_viewer_units *units, const pf2c_select_cursor *cursor) {
    if (pf2c_units_count(&units->all) == 0) return 0;
    size_t unit = pf2c_units_of_sample(&units->all, pf2c_select_uncut_sample(cursor));
    return unit == PF2C_NO_UNIT ? 0 : units->cohort_of[unit];
}

/* Likewise for the marker that pf2c_select_next_marker yielded at that position. */
static inline uint32_t pf2c_viewer_cohort_of_marker(const pf2c_viewer_units *units, const pf2c_selection *selection,
                                                    size_t position) {
    if (pf2c_units_count(&units->all) == 0) return 0;
    pf2c_marker marker = pf2c_select_uncut_marker(selection, position);
    size_t unit = pf2c_units_of_marker(&units->all, &marker);
    return unit == PF2C_NO_UNIT ? 0 : units->cohort_of[unit];
}

#endif
