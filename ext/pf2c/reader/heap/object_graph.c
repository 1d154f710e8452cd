#include "reader/heap/object_graph.h"

static bool add_word(pf2c_graph *graph, uint32_t word) {
    return graph->words.count < UINT32_MAX && pf2c_vector_push(&graph->words, word);
}

uint32_t pf2c_graph_add_object(pf2c_graph *graph) {
    /* The first word is the empty list. */
    if (graph->words.count == 0 && !pf2c_graph_end_edges(graph)) return PF2C_NO_ID;
    pf2c_graph_object object = {.kind = PF2C_NO_ID, .site = PF2C_NO_ID};
    if (graph->objects.count >= PF2C_GRAPH_ID_LIMIT || !pf2c_vector_push(&graph->objects, object)) return PF2C_NO_ID;
    return (uint32_t)graph->objects.count - 1;
}

bool pf2c_graph_add_edge(pf2c_graph *graph, pf2c_graph_edge edge) {
    if (edge.name < PF2C_GRAPH_ID_LIMIT && !add_word(graph, edge.name | PF2C_GRAPH_NAME_BIT)) return false;
    return add_word(graph, edge.target | (edge.is_class ? PF2C_GRAPH_CLASS_BIT : 0));
}

bool pf2c_graph_end_edges(pf2c_graph *graph) {
    return add_word(graph, PF2C_GRAPH_END);
}

void pf2c_graph_free(pf2c_graph *graph) {
    pf2c_vector_free(&graph->objects);
    pf2c_vector_free(&graph->words);
}
