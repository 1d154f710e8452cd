/* How each method's cost differs between two profiles, and whether that is more than noise (docs/reference/reports.md).
 * core/diff/pairing.h matches them, so the two may come from different checkouts. The holder frees it; it points
 * into both profiles. Not for signal handlers. */
#ifndef PF2C_CORE_DIFF_DIFF_H
#define PF2C_CORE_DIFF_DIFF_H

#include "core/diff/pairing.h"

typedef enum {
    PF2C_DIFF_ALLOW_FOR_SPEED, /* the same work, on a machine whose speed drifts */
    PF2C_DIFF_ABSOLUTE,        /* the same work, on a steady machine */
    PF2C_DIFF_RELATIVE,        /* recordings of different lengths: shares are compared */
} pf2c_diff_mode;

typedef enum {
    PF2C_VERDICT_SAME, /* within the noise */
    PF2C_VERDICT_GREW,
    PF2C_VERDICT_SHRANK,
    PF2C_VERDICT_APPEARED,
    PF2C_VERDICT_VANISHED,
} pf2c_verdict;

typedef struct {
    int64_t before;
    int64_t after;
    double change; /* the part of the difference that the machine's speed does not explain */
    double noise;  /* how large a change chance alone can make */
    pf2c_verdict verdict;
} pf2c_change;

typedef struct {
    const pf2c_profile *profile; /* the later one, if the method is in it */
    uint32_t frame;
    bool shares_name;
    pf2c_change self;
    pf2c_change total;
    bool inherited;  /* any change in its total is that of one Ruby method under it, or it only yields */
    uint32_t caller; /* the row of the nearest Ruby caller that changed with it, or PF2C_NO_ID */
} pf2c_diff_row;

typedef struct {
    int64_t before;
    int64_t after;
    uint64_t samples_before;
    uint64_t samples_after;
    double speed;                    /* after over before, for the typical method; 1 unless the mode allows for speed */
    PF2C_VECTOR(pf2c_diff_row) rows; /* one for each method that weighs something in either, in no order */
    pf2c_pairing pairing;            /* its codes are the rows */
} pf2c_diff;

/* Fails if the metrics differ, or memory runs out; free it all the same. */
bool pf2c_diff_build(pf2c_diff *diff, const pf2c_selection *before, const pf2c_selection *after, pf2c_diff_mode mode,
                     pf2c_error *error);
void pf2c_diff_free(pf2c_diff *diff);

/* The change to show for a row: the larger of self and total that is beyond the noise, or else self. */
const pf2c_change *pf2c_diff_headline(const pf2c_diff_row *row);
/* "same", "grew", "shrank", "appeared" or "vanished". */
const char *pf2c_diff_verdict_name(pf2c_verdict verdict);

#endif
