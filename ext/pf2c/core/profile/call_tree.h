/* The stacks that weigh something, merged without regard to lines. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_CALL_TREE_H
#define PF2C_CORE_PROFILE_CALL_TREE_H

#include "core/profile/aggregate.h"

/* Call 0 is the root, which has no frame. A parent's id is below its children's. */
typedef struct {
    uint32_t parent;
    uint32_t frame;
    uint32_t first_child; /* 0 if none; the heaviest comes first */
    uint32_t next_sibling;
    pf2c_cost cost;
} pf2c_call;

typedef struct {
    pf2c_table calls;
} pf2c_call_tree;

/* `stand_ins`, if not NULL, gives for each frame the frame to show in its place, so that alike frames merge.
 * False when memory runs out; free it all the same. */
bool pf2c_call_tree_build(pf2c_call_tree *tree, const pf2c_aggregate *aggregate, const uint32_t *stand_ins);
/* The same, but a method's blocks (which a C method calls back) and its direct recursion are the method itself. */
bool pf2c_call_tree_build_folded(pf2c_call_tree *tree, const pf2c_aggregate *aggregate);
void pf2c_call_tree_free(pf2c_call_tree *tree);

static inline pf2c_call *pf2c_call_tree_call(const pf2c_call_tree *tree, uint32_t id) {
    return (pf2c_call *)tree->calls.rows + id;
}

#endif
