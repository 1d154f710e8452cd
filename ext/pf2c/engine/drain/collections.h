/* What a garbage collection does to the objects that the ring and the drain point at.
 *
 * A frame holds its class, and a singleton class its object, so frames are not marked. Instead, when marking has ended,
 * each frame that is about to die is replaced by a copy of its name. Only what holds nothing of the program's is
 * pinned: label blocks, and the name of a sampled object's class. Everything here runs in a collection, under the
 * recording lock. */
#ifndef PF2C_ENGINE_DRAIN_COLLECTIONS_H
#define PF2C_ENGINE_DRAIN_COLLECTIONS_H

#include "engine/drain/builder.h"
#include "engine/drain/dead_names.h"
#include "engine/drain/stack_tree.h"

/* It borrows the first two, and the rest starts zeroed. */
typedef struct {
    pf2c_builder *builder;
    pf2c_stack_tree *tree;
    uint64_t count; /* an object that was looked at under an earlier count may be dead */
    pf2c_dead_names dead_names;
    uint64_t stand_ins_end; /* no record from this ring position on has one */
    /* A program may collect many times between two drains, so each skips what an earlier one has cleared. */
    uint64_t unpinned_end; /* no record before this ring position has anything to pin */
    uint64_t old_end;      /* all frames before this one are old */
} pf2c_collections;

void pf2c_collections_mark(pf2c_collections *collections);
/* Once nothing more will be marked, and before anything is swept. */
void pf2c_collections_let_go(pf2c_collections *collections, pf2c_marking marking);
/* After objects have moved. */
void pf2c_collections_follow_moves(pf2c_collections *collections);

#endif
