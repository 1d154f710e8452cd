/* The sums that reports are made of, in a selection's metric. Each takes time in proportion to the samples or the
 * nodes, and none recurses. The holder frees them; they point at the selection. Not for signal handlers.
 * The builders yield false when memory runs out; free the result all the same. */
#ifndef PF2C_CORE_PROFILE_AGGREGATE_H
#define PF2C_CORE_PROFILE_AGGREGATE_H

#include "core/profile/select.h"
#include "core/profile/summary.h"

typedef struct {
    int64_t self;
    int64_t total;
} pf2c_cost;

typedef struct {
    const pf2c_selection *selection;
    int64_t total;
    uint64_t samples; /* those that weigh something */
    pf2c_cost *nodes; /* by node; the self of node 0 is the samples without frames */
    int64_t *threads; /* by thread */
    int64_t *labels;  /* by label set */
    int64_t *native;  /* by node: the totals of the native frames that were folded away; NULL if there were none */
} pf2c_aggregate;

bool pf2c_aggregate_build(pf2c_aggregate *aggregate, const pf2c_selection *selection);
/* The same, but the native frames at the end of a stack are the self of the method (or [gc ...]) that they run for. */
bool pf2c_aggregate_build_methods(pf2c_aggregate *aggregate, const pf2c_selection *selection);
/* As pf2c_aggregate_build_methods, and builds the summary in the same pass over the samples. */
bool pf2c_aggregate_build_with_summary(pf2c_aggregate *aggregate, pf2c_summary *summary,
                                       const pf2c_selection *selection);
void pf2c_aggregate_free(pf2c_aggregate *aggregate);

/* Costs by any grouping of nodes: `group_of` is by node, and PF2C_NO_ID leaves a node out. A sample counts once in a
 * group's total, however often the group is on its stack. Node 0 has only its self. `costs` holds `count` zeroes. */
bool pf2c_aggregate_groups(const pf2c_aggregate *aggregate, const uint32_t *group_of, uint32_t count, pf2c_cost *costs);

/* Costs by frame, with a block's under its method. Frame 0 is the samples without frames. For pf2c_memory_free; NULL
 * when memory runs out. */
pf2c_cost *pf2c_aggregate_frames(const pf2c_aggregate *aggregate);

#endif
