/* Shares each group's time out among causes and lines. The holder frees it. Not for signal handlers.
 *
 * Markers and units are exact, and samples are estimates. So markers first cut a group's time into regions, whose
 * lengths are known. Samples only divide each region: a long wait keeps its measured time, and the others are scaled to
 * fill what is left.
 *
 *     unit      [------------------------------------------]
 *     markers         [-sql------------]      [gc]
 *                       [pool]
 *     regions   [rest ][][pool][sql    ][rest ][gc][rest   ]
 *     samples      code          gvl sql   code  gc   wait
 *
 * Add all markers, close them, add all samples, then read the shares. */
#ifndef PF2C_READER_WHY_SHARES_H
#define PF2C_READER_WHY_SHARES_H

#include "core/timeline/innermost.h"
#include "core/timeline/steps.h"
#include "reader/why/groups.h"
#include "reader/why/stacks.h"

typedef struct {
    uint32_t group;
    pf2c_cause_kind kind;
    uint32_t subject;
    uint32_t site;
    bool is_in_application;
    double time;
    double variance;
    double marked; /* the time of the markers that have this site in their own stack */
} pf2c_why_share;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_why_groups *groups;
    const pf2c_why_stack *stacks;
    uint32_t metrics[2]; /* CPU and wall time */
    pf2c_table regions;
    pf2c_table cells;
    pf2c_innermost spans;
    uint32_t rests[PF2C_WHY_MOST_GROUPS][2]; /* the regions that no marker covers, as a group's `durations` are */
    PF2C_VECTOR(pf2c_why_share) rows;        /* once it has ended */
    bool is_crowded;                         /* the program often had no core */
    bool failed;
} pf2c_why_shares;

/* The arguments must outlast it. */
void pf2c_why_shares_begin(pf2c_why_shares *shares, const pf2c_selection *selection, const pf2c_why_groups *groups,
                           const pf2c_why_stack *stacks);
/* It passes over the markers that are no cause, such as a render. */
void pf2c_why_shares_add_marker(pf2c_why_shares *shares, const pf2c_marker *marker, pf2c_step step, uint8_t group);
void pf2c_why_shares_close_markers(pf2c_why_shares *shares);
/* `unit` is NULL where there are none. Gives the sample's cause. */
pf2c_cause_kind pf2c_why_shares_add_sample(pf2c_why_shares *shares, const pf2c_sample *sample, const pf2c_sample *uncut,
                                           pf2c_wait_kind wait, const pf2c_unit *unit, uint8_t group);
/* False if memory has run out. */
bool pf2c_why_shares_end(pf2c_why_shares *shares);
void pf2c_why_shares_free(pf2c_why_shares *shares);

#endif
