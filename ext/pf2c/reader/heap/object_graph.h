/* The objects of one dump and their references, in 28 bytes an object and 4 a reference. Object 0 stands above the
 * roots. Texts and sites are ids in a catalog. A zeroed graph is empty, and its holder frees it. */
#ifndef PF2C_READER_HEAP_OBJECT_GRAPH_H
#define PF2C_READER_HEAP_OBJECT_GRAPH_H

#include "core/base/index.h"
#include "core/base/vector.h"

typedef enum {
    PF2C_ROLE_ABSENT, /* referred to, but not in the dump */
    PF2C_ROLE_OBJECT,
    PF2C_ROLE_MODULE,
    PF2C_ROLE_THREAD,
    PF2C_ROLE_FIBER,
    /* From here on, nothing is a holder. */
    PF2C_ROLE_INTERNAL,
    PF2C_ROLE_CODE,
    PF2C_ROLE_NAMESPACE, /* a module that a chain of constants leads to */
    PF2C_ROLE_ROOT_OF_VARIABLES,
    PF2C_ROLE_ROOT_OF_VM,
    PF2C_ROLE_ROOT_OF_LAST_RESORT,
} pf2c_object_role;

typedef struct {
    int64_t size;
    uint32_t kind; /* its class's name; of a namespace or a root, its own */
    uint32_t site; /* or PF2C_NO_ID */
    uint32_t edges;
    pf2c_object_role role;
} pf2c_graph_object;

typedef struct {
    uint32_t target;
    uint32_t name; /* or PF2C_NO_ID */
    bool is_class;
} pf2c_graph_edge;

typedef struct {
    PF2C_VECTOR(pf2c_graph_object) objects;
    /* For each object its targets, a named one after its name, and then an end. */
    PF2C_VECTOR(uint32_t) words;
} pf2c_graph;

#define PF2C_GRAPH_ID_LIMIT (UINT32_C(1) << 30)
#define PF2C_GRAPH_CLASS_BIT PF2C_GRAPH_ID_LIMIT
#define PF2C_GRAPH_NAME_BIT (UINT32_C(1) << 31)
#define PF2C_GRAPH_END UINT32_MAX

/* These fail when memory runs out, or past PF2C_GRAPH_ID_LIMIT objects or 2^32 words. */

/* An absent object without references, or PF2C_NO_ID. */
uint32_t pf2c_graph_add_object(pf2c_graph *graph);
/* An object's `edges` is the count of the words before its first edge. */
bool pf2c_graph_add_edge(pf2c_graph *graph, pf2c_graph_edge edge);
bool pf2c_graph_end_edges(pf2c_graph *graph);

void pf2c_graph_free(pf2c_graph *graph);

/* `*cursor` starts as an object's `edges`. False past the last. */
static inline bool pf2c_graph_next_edge(const pf2c_graph *graph, uint32_t *cursor, pf2c_graph_edge *edge) {
    uint32_t word = graph->words.items[*cursor];
    if (word == PF2C_GRAPH_END) return false;
    edge->name = word & PF2C_GRAPH_NAME_BIT ? word & ~PF2C_GRAPH_NAME_BIT : PF2C_NO_ID;
    if (edge->name != PF2C_NO_ID) word = graph->words.items[++*cursor];
    edge->target = word & ~PF2C_GRAPH_CLASS_BIT;
    edge->is_class = word & PF2C_GRAPH_CLASS_BIT;
    ++*cursor;
    return true;
}

/* The same, passing over absent objects. */
static inline bool pf2c_graph_next_present(const pf2c_graph *graph, uint32_t *cursor, pf2c_graph_edge *edge) {
    while (pf2c_graph_next_edge(graph, cursor, edge)) {
        if (graph->objects.items[edge->target].role != PF2C_ROLE_ABSENT) return true;
    }
    return false;
}

static inline bool pf2c_graph_is_holder(const pf2c_graph_object *object) {
    return object->role < PF2C_ROLE_INTERNAL;
}

static inline bool pf2c_graph_is_root(const pf2c_graph_object *object) {
    return object->role >= PF2C_ROLE_ROOT_OF_VARIABLES;
}

#endif
