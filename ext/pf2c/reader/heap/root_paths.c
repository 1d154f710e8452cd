#include "reader/heap/root_paths.h"

#include <string.h>

typedef enum { RANK_NAMED, RANK_VM, RANK_CLASS, RANK_LAST_RESORT } edge_rank;

typedef struct {
    const pf2c_graph *graph;
    pf2c_heap_catalog *catalog;
    uint32_t *paths;
    uint32_t *queue;
    uint32_t queued;
    uint32_t path_limit;
    uint32_t local_variable;
    uint32_t class_name;
    uint32_t code_anchor;
} path_search;

static edge_rank rank_of(const pf2c_graph_object *source, pf2c_graph_edge edge) {
    if (edge.is_class) return RANK_CLASS;
    if (source->role == PF2C_ROLE_CODE || source->role == PF2C_ROLE_ROOT_OF_LAST_RESORT) return RANK_LAST_RESORT;
    bool is_stack = source->role == PF2C_ROLE_THREAD || source->role == PF2C_ROLE_FIBER;
    return edge.name == PF2C_NO_ID && (is_stack || source->role == PF2C_ROLE_ROOT_OF_VM) ? RANK_VM : RANK_NAMED;
}

static uint32_t anchor(path_search *search, uint32_t text) {
    return pf2c_heap_catalog_intern_path(search->catalog,
                                         (pf2c_heap_path){PF2C_NO_ID, PF2C_NO_ID, text, PF2C_STEP_ANCHOR});
}

/* The same step between the same classes, earlier in the path: so a list or a tree has few paths, however long. */
static uint32_t find_repeat(const pf2c_heap_catalog *catalog, pf2c_heap_path next) {
    uint32_t source_kind = pf2c_heap_catalog_path(catalog, next.parent)->kind;
    for (uint32_t id = next.parent;;) {
        const pf2c_heap_path *path = pf2c_heap_catalog_path(catalog, id);
        if (pf2c_heap_catalog_is_anchor(catalog, path->parent)) return PF2C_NO_ID;
        if (path->name == next.name && path->kind == next.kind &&
            pf2c_heap_catalog_path(catalog, path->parent)->kind == source_kind) {
            return id;
        }
        id = path->parent;
    }
}

static uint32_t extend(path_search *search, uint32_t from, pf2c_heap_path next) {
    pf2c_heap_catalog *catalog = search->catalog;
    uint32_t known = pf2c_table_find(&catalog->paths, &next);
    if (known == PF2C_NO_ID && next.parent != PF2C_NO_ID) known = find_repeat(catalog, next);
    if (known != PF2C_NO_ID) return known;
    bool is_full = catalog->paths.count >= search->path_limit ||
                   pf2c_heap_catalog_path(catalog, from)->depth >= PF2C_ROOT_PATHS_DEEPEST;
    return is_full ? from : pf2c_heap_catalog_intern_path(catalog, next);
}

static uint32_t path_along(path_search *search, uint32_t source_id, pf2c_graph_edge edge) {
    const pf2c_graph_object *target = &search->graph->objects.items[edge.target];
    if (source_id == 0) return anchor(search, target->kind);

    uint32_t from = search->paths[source_id];
    pf2c_heap_step step = pf2c_heap_catalog_path(search->catalog, from)->step;
    if (target->role == PF2C_ROLE_CODE && step != PF2C_STEP_OBJECT) return search->code_anchor;
    if (!pf2c_graph_is_holder(target) || (target->role == PF2C_ROLE_FIBER && step == PF2C_STEP_THREAD)) return from;

    pf2c_heap_path next = {from, edge.name, target->kind, PF2C_STEP_OBJECT};
    if (target->role == PF2C_ROLE_THREAD) next.step = PF2C_STEP_THREAD;
    if (edge.name != PF2C_NO_ID && pf2c_graph_is_root(&search->graph->objects.items[source_id]))
        next.parent = PF2C_NO_ID;
    if (edge.name == PF2C_NO_ID && step == PF2C_STEP_THREAD) next.name = search->local_variable;
    if (edge.is_class) next.name = search->class_name;
    return extend(search, from, next);
}

static void follow(path_search *search, uint32_t source_id, edge_rank worst, bool named) {
    const pf2c_graph_object *source = &search->graph->objects.items[source_id];
    pf2c_graph_edge edge;
    for (uint32_t cursor = source->edges; pf2c_graph_next_edge(search->graph, &cursor, &edge);) {
        if ((edge.name != PF2C_NO_ID) != named || rank_of(source, edge) > worst) continue;
        if (search->paths[edge.target] != PF2C_NO_ID) continue;
        if (search->graph->objects.items[edge.target].role == PF2C_ROLE_ABSENT) continue;
        search->paths[edge.target] = path_along(search, source_id, edge);
        if (search->catalog->failed) return;
        search->queue[search->queued++] = edge.target;
    }
}

uint32_t *pf2c_root_paths_find(const pf2c_graph *graph, pf2c_heap_catalog *catalog) {
    path_search search = {
        .graph = graph,
        .catalog = catalog,
        .paths = pf2c_memory_zeroed(graph->objects.count, sizeof(uint32_t)),
        .queue = pf2c_memory_zeroed(graph->objects.count, sizeof(uint32_t)),
        .queued = 1,
        .path_limit = catalog->paths.count + PF2C_ROOT_PATHS_MOST,
        .local_variable = pf2c_heap_catalog_intern(catalog, "[local variable]"),
        .class_name = pf2c_heap_catalog_intern(catalog, ".class"),
    };
    search.code_anchor = anchor(&search, pf2c_heap_catalog_intern(catalog, "[compiled code]"));
    catalog->failed |= !search.paths || !search.queue;
    if (!catalog->failed) memset(search.paths, 0xff, graph->objects.count * sizeof *search.paths);

    for (edge_rank worst = RANK_NAMED; worst <= RANK_LAST_RESORT; worst++) {
        for (uint32_t at = 0; at < search.queued && !catalog->failed; at++) {
            follow(&search, search.queue[at], worst, true);
            follow(&search, search.queue[at], worst, false);
        }
    }
    pf2c_memory_free(search.queue);
    if (!catalog->failed) return search.paths;
    pf2c_memory_free(search.paths);
    return NULL;
}
