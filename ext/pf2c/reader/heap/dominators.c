/* Lengauer and Tarjan's algorithm with path compression, O(m log n), and without recursion. The simpler semi-NCA is
 * quadratic on a long linked list whose items are also in an array. */
#include "reader/heap/dominators.h"

/* A vertex is an object's position in depth-first order. */
typedef struct {
    const pf2c_graph *graph;
    uint32_t count;
    uint32_t *objects;
    uint32_t *vertices_plus_one; /* by object */
    uint32_t *ancestors;         /* the parent in the search, until the vertex is linked and compressed */
    uint32_t *semis;
    uint32_t *labels;
    uint32_t *buckets;    /* the first of the vertices that have this one as their semidominator */
    uint32_t *dominators; /* while a vertex is in a bucket, the next there */
    uint32_t *source_ends;
    uint32_t *sources;
    PF2C_VECTOR(uint32_t) trail;
    bool failed;
} search;

static uint32_t *new_array(search *state, size_t count) {
    uint32_t *array = pf2c_memory_zeroed(count, sizeof *array);
    state->failed |= !array;
    return array;
}

static void number_depth_first(search *state) {
    const pf2c_graph *graph = state->graph;
    uint32_t *cursors = state->labels;
    state->vertices_plus_one[0] = state->count = 1;
    cursors[0] = graph->objects.items[0].edges;
    for (uint32_t vertex = 0;;) {
        pf2c_graph_edge edge;
        if (!pf2c_graph_next_present(graph, &cursors[vertex], &edge)) {
            if (vertex == 0) return;
            vertex = state->ancestors[vertex];
        } else if (!state->vertices_plus_one[edge.target]) {
            state->ancestors[state->count] = vertex;
            vertex = state->count++;
            state->vertices_plus_one[edge.target] = state->count;
            state->objects[vertex] = edge.target;
            cursors[vertex] = graph->objects.items[edge.target].edges;
        }
    }
}

/* Counts each vertex's sources, or once there is room, stores them. */
static void visit_edges(search *state) {
    for (uint32_t vertex = 0; vertex < state->count; vertex++) {
        pf2c_graph_edge edge;
        uint32_t cursor = state->graph->objects.items[state->objects[vertex]].edges;
        while (pf2c_graph_next_present(state->graph, &cursor, &edge)) {
            uint32_t place = state->source_ends[state->vertices_plus_one[edge.target] - 1]++;
            if (state->sources) state->sources[place] = vertex;
        }
    }
}

static void reverse_edges(search *state) {
    visit_edges(state);
    uint32_t total = 0;
    for (uint32_t vertex = 0; vertex < state->count; vertex++) {
        uint32_t count = state->source_ends[vertex];
        state->source_ends[vertex] = total;
        total += count;
    }
    state->sources = new_array(state, total);
    if (state->sources) visit_edges(state);
}

/* The vertex with the least semidominator on the way up from `vertex`, among those after `current`. */
static uint32_t evaluate(search *state, uint32_t vertex, uint32_t current) {
    if (vertex <= current) return vertex;
    for (uint32_t at = vertex; state->ancestors[at] > current; at = state->ancestors[at]) {
        state->failed |= !pf2c_vector_push(&state->trail, at);
    }
    while (state->trail.count > 0) {
        uint32_t at = state->trail.items[--state->trail.count];
        uint32_t above = state->ancestors[at];
        if (state->semis[state->labels[above]] < state->semis[state->labels[at]])
            state->labels[at] = state->labels[above];
        state->ancestors[at] = state->ancestors[above];
    }
    return state->labels[vertex];
}

static void empty_bucket(search *state, uint32_t current) {
    for (uint32_t vertex = state->buckets[current], next = 0; vertex != 0; vertex = next) {
        next = state->dominators[vertex];
        uint32_t least = evaluate(state, vertex, current);
        state->dominators[vertex] = state->semis[least] < current ? least : current;
    }
}

static void find_dominators(search *state) {
    for (uint32_t vertex = 0; vertex < state->count; vertex++) state->semis[vertex] = state->labels[vertex] = vertex;
    for (uint32_t current = state->count - 1; current > 0; current--) {
        empty_bucket(state, current);
        for (uint32_t at = state->source_ends[current - 1]; at < state->source_ends[current]; at++) {
            uint32_t semi = state->semis[evaluate(state, state->sources[at], current)];
            if (semi < state->semis[current]) state->semis[current] = semi;
        }
        state->dominators[current] = state->buckets[state->semis[current]];
        state->buckets[state->semis[current]] = current;
    }
    empty_bucket(state, 0);
    for (uint32_t vertex = 1; vertex < state->count; vertex++) {
        uint32_t found = state->dominators[vertex];
        if (found != state->semis[vertex]) state->dominators[vertex] = state->dominators[found];
    }
}

bool pf2c_dominators_find(const pf2c_graph *graph, pf2c_dominators *result) {
    search state = {.graph = graph};
    uint32_t **scratch[] = {&state.ancestors, &state.semis, &state.labels, &state.buckets, &state.source_ends};
    for (size_t at = 0; at < PF2C_COUNT_OF(scratch); at++) *scratch[at] = new_array(&state, graph->objects.count);
    state.objects = new_array(&state, graph->objects.count);
    state.dominators = new_array(&state, graph->objects.count);
    state.vertices_plus_one = new_array(&state, graph->objects.count);

    if (!state.failed) number_depth_first(&state);
    if (!state.failed) reverse_edges(&state);
    pf2c_memory_free(state.vertices_plus_one);
    if (!state.failed) find_dominators(&state);

    for (size_t at = 0; at < PF2C_COUNT_OF(scratch); at++) pf2c_memory_free(*scratch[at]);
    pf2c_memory_free(state.sources);
    pf2c_vector_free(&state.trail);
    *result = (pf2c_dominators){state.count, state.objects, state.dominators};
    if (state.failed) pf2c_dominators_free(result);
    return !state.failed;
}

void pf2c_dominators_free(pf2c_dominators *result) {
    pf2c_memory_free(result->objects);
    pf2c_memory_free(result->dominators);
    *result = (pf2c_dominators){0};
}
