#include "reader/heap/census.h"

#include "reader/heap/dominators.h"
#include "reader/heap/root_paths.h"

typedef struct {
    pf2c_heap_census *census;
    pf2c_heap_catalog *catalog;
    pf2c_graph graph;
    pf2c_dominators tree;
    uint32_t *paths;   /* by object */
    uint32_t *holders; /* by object */
    uint32_t class_kind;
} counting;

static pf2c_heap_holder *holder_at(const counting *state, uint32_t id) {
    return pf2c_table_row(&state->census->holders, id);
}

static uint32_t intern_holder(counting *state, uint32_t parent, uint32_t path) {
    return pf2c_table_intern(&state->census->holders, &(pf2c_heap_holder){parent, path, PF2C_NO_ID, PF2C_NO_ID});
}

/* The items of a list or a tree retain each other, and are one holder. */
static uint32_t holder_under(counting *state, uint32_t parent, uint32_t path) {
    if (pf2c_heap_catalog_is_anchor(state->catalog, path)) return parent;
    uint32_t depth = 0;
    for (uint32_t id = parent; id != 0; id = holder_at(state, id)->parent) {
        if (holder_at(state, id)->path == path) return id;
        if (++depth > PF2C_ROOT_PATHS_DEEPEST) return parent;
    }
    return intern_holder(state, parent, path);
}

static bool count_object(counting *state, uint32_t id, uint32_t dominator) {
    const pf2c_graph_object *object = &state->graph.objects.items[id];
    if (pf2c_graph_is_root(object)) return true;
    pf2c_heap_group group = {state->holders[dominator], state->paths[id], object->kind, object->site};
    if (object->role == PF2C_ROLE_NAMESPACE) group.kind = state->class_kind;
    if (pf2c_graph_is_holder(object)) group.holder = holder_under(state, group.holder, group.path);
    uint32_t row = group.holder == PF2C_NO_ID ? PF2C_NO_ID : pf2c_table_intern(&state->census->groups, &group);
    if (row == PF2C_NO_ID) return false;

    state->holders[id] = group.holder;
    pf2c_heap_amount amount = {object->size, 1};
    pf2c_heap_amount_add(&((pf2c_heap_group *)pf2c_table_row(&state->census->groups, row))->amount, amount, 1);
    pf2c_heap_amount_add(&state->census->live, amount, 1);
    return true;
}

static bool count_objects(counting *state) {
    state->class_kind = pf2c_heap_catalog_intern(state->catalog, "[class or module]");
    state->holders = pf2c_memory_zeroed(state->graph.objects.count, sizeof *state->holders);
    if (!state->holders || state->catalog->failed || intern_holder(state, PF2C_NO_ID, PF2C_NO_ID) != 0) return false;
    for (uint32_t at = 1; at < state->tree.count; at++) {
        if (!count_object(state, state->tree.objects[at], state->tree.objects[state->tree.dominators[at]]))
            return false;
    }
    for (size_t id = 1; id < state->graph.objects.count; id++) {
        const pf2c_graph_object *object = &state->graph.objects.items[id];
        if (object->role == PF2C_ROLE_ABSENT || state->paths[id] != PF2C_NO_ID) continue;
        pf2c_heap_amount_add(&state->census->garbage, (pf2c_heap_amount){object->size, 1}, 1);
    }
    return true;
}

static bool passes_through(const pf2c_heap_catalog *catalog, uint32_t path, uint32_t through) {
    while (path != PF2C_NO_ID && path > through) path = pf2c_heap_catalog_path(catalog, path)->parent;
    return path == through;
}

/* Notes a second path that also keeps the holder alive, unless it is only the VM's own view of the first. */
static void note_other_way(counting *state, uint32_t source, pf2c_graph_edge edge) {
    pf2c_heap_holder *holder = holder_at(state, state->holders[edge.target]);
    if (holder->parent != 0 || holder->other_path != PF2C_NO_ID || holder->path != state->paths[edge.target]) return;
    if (edge.is_class || !pf2c_graph_is_holder(&state->graph.objects.items[edge.target])) return;

    const pf2c_heap_catalog *catalog = state->catalog;
    const pf2c_heap_path *path = pf2c_heap_catalog_path(catalog, holder->path);
    uint32_t from = state->paths[source];
    if (from == path->parent || passes_through(catalog, from, holder->path)) return;
    if (edge.name == PF2C_NO_ID) {
        if (pf2c_heap_catalog_is_anchor(catalog, from) || pf2c_heap_catalog_is_anchor(catalog, path->parent)) return;
    } else if (path->parent == PF2C_NO_ID && edge.name == path->name) {
        return;
    }
    bool is_variable = pf2c_graph_is_root(&state->graph.objects.items[source]);
    holder->other_path = is_variable ? PF2C_NO_ID : from;
    holder->other_name = edge.name;
}

static void note_other_ways(counting *state) {
    for (uint32_t at = 1; at < state->tree.count; at++) {
        uint32_t source = state->tree.objects[at];
        const pf2c_graph_object *object = &state->graph.objects.items[source];
        pf2c_graph_edge edge;
        uint32_t cursor = object->edges;
        while (object->role != PF2C_ROLE_CODE && pf2c_graph_next_edge(&state->graph, &cursor, &edge)) {
            note_other_way(state, source, edge);
        }
    }
}

static bool goes_on(const pf2c_progress *progress, double share) {
    return !progress || progress->report(progress->context, share);
}

static bool analyse(counting *state, const pf2c_progress *progress) {
    uint32_t known_paths = state->catalog->paths.count;
    if (!goes_on(progress, 0) || !pf2c_dominators_find(&state->graph, &state->tree) || !goes_on(progress, 0.4))
        return false;
    state->paths = pf2c_root_paths_find(&state->graph, state->catalog);
    if (!state->paths || !goes_on(progress, 0.7) || !count_objects(state) || !goes_on(progress, 0.9)) return false;
    state->census->ran_out_of_paths = state->catalog->paths.count - known_paths >= PF2C_ROOT_PATHS_MOST;
    note_other_ways(state);
    return true;
}

bool pf2c_heap_census_take(pf2c_heap_census *census, pf2c_dump_source source, void *context, pf2c_heap_catalog *catalog,
                           const pf2c_progress *progress, pf2c_error *error) {
    *census = (pf2c_heap_census){.holders = PF2C_TABLE_KEYED(pf2c_heap_holder, other_path),
                                 .groups = PF2C_TABLE_KEYED(pf2c_heap_group, amount)};
    counting state = {.census = census, .catalog = catalog};
    bool done = pf2c_dump_reader_read(source, context, catalog, &state.graph, &census->header, error) &&
                (analyse(&state, progress) || pf2c_error_no_memory(error));
    pf2c_graph_free(&state.graph);
    pf2c_dominators_free(&state.tree);
    pf2c_memory_free(state.paths);
    pf2c_memory_free(state.holders);
    if (!done) pf2c_heap_census_free(census);
    return done;
}

void pf2c_heap_census_free(pf2c_heap_census *census) {
    pf2c_table_free(&census->holders);
    pf2c_table_free(&census->groups);
}
