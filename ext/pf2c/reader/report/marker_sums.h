/* The markers of a page, summed by family and by kind. There may be as many kinds as markers, so only those that are
 * asked for are kept. The holder frees it, whether or not it could be built, and does not move it.
 * Not for signal handlers. */
#ifndef PF2C_READER_REPORT_MARKER_SUMS_H
#define PF2C_READER_REPORT_MARKER_SUMS_H

#include "reader/report/keys.h"

/* The markers of one family; or of one kind: those of them with the same name, data and line. */
typedef struct {
    uint64_t data_hash; /* of the text, since a deferred label set has many ids */
    uint32_t family;
    uint32_t category;
    uint32_t name;
    uint32_t line; /* in the pool of lines */
    uint32_t data;
    bool is_by_word;
    bool has_details;
    int64_t count;
    int64_t total;
    int64_t self;
    int64_t gc;
    int64_t all;   /* the total, with those within others of their name */
    int64_t uncut; /* the same, with what lies outside the window */
    int64_t slowest;
} pf2c_marker_sum;

/* The kinds of one family. */
typedef struct {
    const pf2c_marker_sum *family;
    PF2C_VECTOR(pf2c_marker_sum) top; /* the longest first; it may hold more than were asked for */
    size_t count;
    bool repeats; /* a kind has several markers */
} pf2c_marker_kinds;

typedef int (*pf2c_marker_order)(const void *left, const void *right);

typedef struct {
    const pf2c_selection *selection;
    pf2c_marker_order kind_order;
    pf2c_namer namer;
    pf2c_string_pool lines;
    pf2c_table families; /* its rows are in the order in which they are shown */
    pf2c_table recent_kinds;
    pf2c_sorter kinds;
} pf2c_marker_sums;

/* These are false when memory runs out. The second fills in lists that have only their `family`, and works once. */
bool pf2c_marker_sums_build(pf2c_marker_sums *sums, const pf2c_page *page);
bool pf2c_marker_sums_rank_kinds(pf2c_marker_sums *sums, pf2c_marker_kinds *lists, size_t count, size_t limit);
void pf2c_marker_sums_free(pf2c_marker_sums *sums);

#endif
