/* Chooses for each object the path from a root that tells a programmer most: the shortest from a constant or a
 * variable; failing that, from a thread or the VM; last, through classes and compiled code, whose caches refer to much
 * that they do not own. The VM's own objects are left out of it. */
#ifndef PF2C_READER_HEAP_ROOT_PATHS_H
#define PF2C_READER_HEAP_ROOT_PATHS_H

#include "reader/heap/catalog.h"
#include "reader/heap/object_graph.h"

/* Past these, an object has the path of the one before it. */
enum { PF2C_ROOT_PATHS_MOST = 1 << 20, PF2C_ROOT_PATHS_DEEPEST = 32 };

/* For each object a path in the catalog; PF2C_NO_ID for object 0 and for garbage. The caller frees it.
 * NULL when memory runs out. */
uint32_t *pf2c_root_paths_find(const pf2c_graph *graph, pf2c_heap_catalog *catalog);

#endif
