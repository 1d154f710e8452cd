/* The samples of a selection, as the viewer holds them. A slice is a span of one thread, fiber, label set, class,
 * cohort and activity; its entries say how much each stack weighs in it. Every column is varints. The holder frees it.
 *
 * * At resolution 0 each sample is a slice of one entry. Otherwise the samples that are shorter than the resolution and
 * start in the same bucket of that width share a slice, which runs from the first start to the last end. No weight is
 * ever split or rounded, so totals are exact at any resolution.
 *
 * * The weights of live metrics are kept even where they were freed, so that the page can end its range earlier.
 * Samples share a slice only if they were freed in the same bucket, or not in the selection at all. */
#ifndef PF2C_READER_EXPORT_VIEWER_SLICES_H
#define PF2C_READER_EXPORT_VIEWER_SLICES_H

#include "reader/export/viewer_units.h"

/* The viewer's ACTIVITIES, in order: the states of a sample, then garbage collection. */
enum { PF2C_VIEWER_ACTIVITY_GC = PF2C_STATE_COUNT };

enum { PF2C_VIEWER_MAX_EXACT_SAMPLES = 500000, PF2C_VIEWER_MAX_BUCKETS = 1000 };

typedef enum {
    PF2C_SLICE_THREAD,
    PF2C_SLICE_FIBER, /* 0 for the first; 1 for any other, in a merged slice; else its number plus one */
    PF2C_SLICE_LABELS,
    PF2C_SLICE_CLASS,
    PF2C_SLICE_COHORT,
    PF2C_SLICE_ACTIVITY,
    PF2C_SLICE_START, /* zigzag, from the slice before; the first is from the origin */
    PF2C_SLICE_DURATION,
    PF2C_SLICE_GAPS, /* zigzag: the duration less the sum of the durations of its samples of time */
    PF2C_SLICE_LIFE, /* 0 if it was not freed, else one more than the time from its start to its last free */
    PF2C_SLICE_ENTRIES,
    PF2C_SLICE_COLUMN_COUNT
} pf2c_slice_column;

typedef struct {
    pf2c_buffer columns[PF2C_SLICE_COLUMN_COUNT];
    pf2c_buffer entry_nodes;                     /* ascending in a slice, each from the one before */
    pf2c_buffer entry_weights[PF2C_MAX_METRICS]; /* by metric */
    bool relative[PF2C_MAX_METRICS];             /* zigzag, from the weight in metric 0: wall is mostly near cpu */
    uint64_t count;
    uint64_t entries;
    uint64_t samples;
    uint64_t weighty_samples[PF2C_MAX_METRICS]; /* by metric: those that weigh something in it */
    uint32_t clustered_metrics;                 /* a bit for each that was sampled in only some of the units */
} pf2c_viewer_slices;

/* 0 for a selection that is small enough, else a round number of microseconds. */
int64_t pf2c_viewer_resolution(const pf2c_selection *selection);

/* False when memory runs out; free the result all the same. */
bool pf2c_viewer_slices_build(pf2c_viewer_slices *slices, const pf2c_selection *selection,
                              const pf2c_viewer_units *units, int64_t origin, int64_t resolution);
void pf2c_viewer_slices_free(pf2c_viewer_slices *slices);

/* The fiber whose slices are a marker's, as PF2C_SLICE_FIBER has it; or 0 for all of its thread's. Fibers are kept
 * apart in merged slices only for markers that are long enough to show at that resolution, or little would merge. */
static inline uint64_t pf2c_viewer_fiber_of(const pf2c_marker *marker, int64_t resolution) {
    return marker->fiber && marker->duration >= resolution ? (uint64_t)marker->fiber + 1 : 0;
}

#endif
