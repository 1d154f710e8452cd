/* What a report ranks: the holders of one dump, or the growth along each path between two. It borrows the censuses, and
 * its holder frees it. */
#ifndef PF2C_READER_HEAP_HOLDER_TREE_H
#define PF2C_READER_HEAP_HOLDER_TREE_H

#include "reader/heap/census.h"

/* Branch 0 is the whole heap. It is also the end of a list of children. */
typedef struct {
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t path;
    pf2c_heap_amount own;
    pf2c_heap_amount total;
    int64_t members; /* the objects at the path itself */
} pf2c_heap_branch;

/* Without an `earlier`, a branch's id is its holder's. */
typedef struct {
    const pf2c_heap_catalog *catalog;
    const pf2c_heap_census *earlier;
    const pf2c_heap_census *census;
    pf2c_heap_branch *branches;
    uint32_t count;
} pf2c_holder_tree;

typedef struct {
    uint32_t id; /* a branch or a kind */
    uint32_t site;
    pf2c_heap_amount amount;
} pf2c_heap_row;

/* The most bytes first. The caller frees it. */
typedef PF2C_VECTOR(pf2c_heap_row) pf2c_heap_rows;

/* All yield false when memory runs out. */
bool pf2c_holder_tree_build(pf2c_holder_tree *tree, const pf2c_heap_catalog *catalog, const pf2c_heap_census *earlier,
                            const pf2c_heap_census *census);
/* The children of a branch that have some bytes. Where one object only leads to another that has nearly all of them,
 * that other takes its place. */
bool pf2c_holder_tree_children(const pf2c_holder_tree *tree, uint32_t branch, pf2c_heap_rows *rows);
/* All that is under a branch by kind; or by kind and site, of the objects that have one. */
bool pf2c_holder_tree_contents(const pf2c_holder_tree *tree, uint32_t branch, bool by_site, pf2c_heap_rows *rows);
void pf2c_holder_tree_free(pf2c_holder_tree *tree);

#endif
