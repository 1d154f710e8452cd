/* A page's samples, summed for each combination of names in some keys. The holder frees it, whether or not it could be
 * built, and does not move it. */
#ifndef PF2C_READER_REPORT_BREAKDOWN_H
#define PF2C_READER_REPORT_BREAKDOWN_H

#include "core/profile/counting.h"
#include "reader/report/keys.h"

typedef struct {
    uint32_t names[PF2C_MAX_KEYS];
    uint32_t node; /* of one of its samples */
    int64_t weight;
    int64_t lead;  /* after a fold, the weight of its heaviest part */
    int64_t count; /* of objects or calls */
    int64_t samples;
    double variance;   /* of the weight, were its samples drawn one by one */
    double covariance; /* what their being drawn in clusters adds to that */
} pf2c_slice;

/* The heaviest first. */
typedef PF2C_VECTOR(pf2c_slice) pf2c_slices;

typedef struct {
    pf2c_string_pool names;
    pf2c_namer namer;
    pf2c_slices slices;
    pf2c_slice all;
    pf2c_table clustered; /* the covariance of a fold is no sum of its parts', so each has a row here */
} pf2c_breakdown;

bool pf2c_breakdown_build(pf2c_breakdown *breakdown, const pf2c_page *page, pf2c_keys keys);
void pf2c_breakdown_free(pf2c_breakdown *breakdown);

/* Sums by the first `key_count` keys, into an empty list. The other names and the node are the heaviest part's. */
bool pf2c_breakdown_fold(const pf2c_breakdown *breakdown, pf2c_slices *folded, const pf2c_slices *parts,
                         size_t key_count);

static inline const char *pf2c_breakdown_name(const pf2c_breakdown *breakdown, const pf2c_slice *slice, size_t key) {
    return pf2c_string_pool_text(&breakdown->names, slice->names[key]);
}

/* The true weight is this close 19 times in 20. */
double pf2c_slice_error(const pf2c_slice *slice);
/* The same, as "±12%". Empty if it is exact. */
pf2c_words pf2c_slice_margin(const pf2c_slice *slice);
/* The columns and cells of a slice's weight, share, margin and count. */
void pf2c_slice_columns(pf2c_grid *grid);
void pf2c_slice_cells(pf2c_grid *grid, const pf2c_slice *slice, int64_t whole, bool is_part);
/* The first rows, with a column for each key. */
void pf2c_breakdown_write(pf2c_page *page, const pf2c_breakdown *breakdown, size_t limit);

#endif
