/* Exact percentiles of times, in groups. The times may outgrow memory. Add them all, then close it, then ask.
 * The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_TIMELINE_PERCENTILES_H
#define PF2C_CORE_TIMELINE_PERCENTILES_H

#include "core/profile/select.h"

typedef struct {
    uint32_t key; /* the caller's, such as a name */
    size_t count;
    size_t unfinished; /* of those, the ones that count as far as they have come */
    int64_t total;
    size_t first; /* where its times start in the sorted list */
} pf2c_time_group;

typedef struct {
    pf2c_table groups; /* keyed by key, in the order in which they were first added to */
    pf2c_sorter sorter;
    pf2c_list times;
} pf2c_percentiles;

pf2c_percentiles pf2c_percentiles_new(const pf2c_profile *profile);
void pf2c_percentiles_free(pf2c_percentiles *percentiles);

/* Yields the id of the key's group, or PF2C_NO_ID when memory runs out. */
uint32_t pf2c_percentiles_add(pf2c_percentiles *percentiles, uint32_t key, int64_t time, bool is_unfinished);
/* False when memory runs out, or the selection's work is cancelled. */
bool pf2c_percentiles_close(pf2c_percentiles *percentiles, const pf2c_selection *selection);

static inline const pf2c_time_group *pf2c_percentiles_group(const pf2c_percentiles *percentiles, uint32_t id) {
    return pf2c_table_row(&percentiles->groups, id);
}

/* Rank 0 is the group's shortest time, and `count - 1` its longest. */
int64_t pf2c_percentiles_ranked(const pf2c_percentiles *percentiles, const pf2c_time_group *group, size_t rank);
/* The shortest of the group's times that at least this percentage of them do not exceed. 100 is the longest. */
int64_t pf2c_percentiles_at(const pf2c_percentiles *percentiles, const pf2c_time_group *group, double percent);
/* How many of `count` make up this percentage, rounded up: from 1 to `count`. */
size_t pf2c_percentiles_share(size_t count, double percent);

#endif
