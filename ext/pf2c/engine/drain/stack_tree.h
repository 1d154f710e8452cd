/* Turns the ring's stacks of Ruby frames into nodes of a recording's stack tree. It holds the last stack of each
 * walker, since a record has only what differs from that. The drain owns it, and calls it under the recording lock. */
#ifndef PF2C_ENGINE_DRAIN_STACK_TREE_H
#define PF2C_ENGINE_DRAIN_STACK_TREE_H

#include "engine/drain/frame_names.h"
#include "engine/sampler/records.h"

typedef struct {
    PF2C_VECTOR(struct pf2c_stack_level) levels; /* root first */
    size_t resolved;                             /* how many of them have their node */
} pf2c_followed_stack;

typedef struct {
    pf2c_frame_names *names;
    uint32_t generation; /* of the recording */
    pf2c_followed_stack stacks[PF2C_WALKER_COUNT];
} pf2c_stack_tree;

/* It starts zeroed. False when memory runs out; free it all the same. */
bool pf2c_stack_tree_init(pf2c_stack_tree *tree, pf2c_frame_names *names);
void pf2c_stack_tree_free(pf2c_stack_tree *tree);

/* Makes the record's stack that of its walker. Every record with a stack must come here, in order. */
void pf2c_stack_tree_follow(pf2c_stack_tree *tree, const pf2c_record *record);
/* Finds the node of a walker's stack. Returns zero, or else the first frame whose name is not known. */
pf2c_object pf2c_stack_tree_resolve(pf2c_stack_tree *tree, size_t walker, uint32_t *node);
/* Has every stack resolved again from its root. */
void pf2c_stack_tree_forget_nodes(pf2c_stack_tree *tree);
/* For a walker whose next record will have a whole stack. */
void pf2c_stack_tree_forget_stack(pf2c_stack_tree *tree, size_t walker);

typedef void pf2c_frame_visitor(pf2c_object *frame, void *argument);
/* The visitor may change them. */
void pf2c_stack_tree_each_frame(pf2c_stack_tree *tree, pf2c_frame_visitor *visit, void *argument);

#endif
