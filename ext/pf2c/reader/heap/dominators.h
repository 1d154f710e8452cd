/* For each object that object 0 leads to, the nearest one that every path to it passes through: without that one, it
 * would be freed. The holder frees the result. */
#ifndef PF2C_READER_HEAP_DOMINATORS_H
#define PF2C_READER_HEAP_DOMINATORS_H

#include "reader/heap/object_graph.h"

typedef struct {
    uint32_t count;
    uint32_t *objects;    /* object 0 first, and each after its dominator */
    uint32_t *dominators; /* for each of those, its dominator's position */
} pf2c_dominators;

/* False when memory runs out. Meanwhile it takes 32 bytes an object and 4 a reference. */
bool pf2c_dominators_find(const pf2c_graph *graph, pf2c_dominators *result);
void pf2c_dominators_free(pf2c_dominators *result);

#endif
