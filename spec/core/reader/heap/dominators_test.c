#include "reader/heap/dominators.h"

#include <criterion/criterion.h>

#include "core/base/random.h"

enum { MOST_OBJECTS = 40 };

static uint32_t begin_object(pf2c_graph *graph) {
    uint32_t id = pf2c_graph_add_object(graph);
    graph->objects.items[id].role = PF2C_ROLE_OBJECT;
    graph->objects.items[id].edges = (uint32_t)graph->words.count;
    return id;
}

static void refer_to(pf2c_graph *graph, uint32_t target) {
    cr_assert(pf2c_graph_add_edge(graph, (pf2c_graph_edge){target, target % 3 ? PF2C_NO_ID : 7, target % 5 == 0}));
}

static pf2c_graph random_graph(uint64_t *random) {
    pf2c_graph graph = {0};
    int64_t count = 1 + pf2c_random_below(random, MOST_OBJECTS);
    int64_t most_edges = 2 + pf2c_random_below(random, 4);
    for (int64_t at = 0; at < count; at++) {
        uint32_t id = begin_object(&graph);
        if (at + 1 < count && pf2c_random_below(random, 2)) refer_to(&graph, id + 1);
        for (int64_t left = pf2c_random_below(random, most_edges); left > 0; left--) {
            refer_to(&graph, (uint32_t)pf2c_random_below(random, count));
        }
        pf2c_graph_end_edges(&graph);
        if (id > 0 && pf2c_random_below(random, 20) == 0) graph.objects.items[id].role = PF2C_ROLE_ABSENT;
    }
    return graph;
}

/* One bit for each object that `id` leads to, without passing through `removed`. */
static uint64_t reach(const pf2c_graph *graph, uint32_t id, uint32_t removed, uint64_t seen) {
    if (id == removed || (seen >> id & 1) || graph->objects.items[id].role == PF2C_ROLE_ABSENT) return seen;
    seen |= UINT64_C(1) << id;
    pf2c_graph_edge edge;
    for (uint32_t cursor = graph->objects.items[id].edges; pf2c_graph_next_edge(graph, &cursor, &edge);) {
        seen = reach(graph, edge.target, removed, seen);
    }
    return seen;
}

Test(dominators, give_each_object_just_what_would_be_freed_without_it) {
    uint64_t random = 1;
    for (int round = 0; round < 3000; round++) {
        pf2c_graph graph = random_graph(&random);
        pf2c_dominators tree;
        cr_assert(pf2c_dominators_find(&graph, &tree));
        uint64_t live = reach(&graph, 0, PF2C_NO_ID, 0);
        uint64_t retained[MOST_OBJECTS] = {0};
        bool agrees = tree.count == (uint32_t)__builtin_popcountll(live);
        for (uint32_t at = tree.count; agrees && at-- > 0;) {
            retained[at] |= UINT64_C(1) << tree.objects[at];
            agrees = retained[at] == (live & ~reach(&graph, 0, tree.objects[at], 0));
            retained[tree.dominators[at]] |= retained[at];
        }
        cr_assert(agrees, "round %d", round);
        pf2c_dominators_free(&tree);
        pf2c_graph_free(&graph);
    }
}

Test(dominators, take_a_long_list_whose_items_are_also_in_an_array) {
    enum { LENGTH = 300000, FIRST_LINK = 2 };
    pf2c_graph graph = {0};
    bool built = true;
    for (uint32_t id = 0; id < FIRST_LINK + 2 * LENGTH; id++) {
        begin_object(&graph);
        bool is_link = id >= FIRST_LINK && id % 2 == 0;
        uint32_t targets[] = {id + 2 < FIRST_LINK + 2 * LENGTH ? id + 2 : id + 1, id + 1};
        for (size_t at = 0; (id == 0 || is_link) && at < 2; at++) {
            built &= pf2c_graph_add_edge(&graph, (pf2c_graph_edge){targets[at], PF2C_NO_ID});
        }
        for (uint32_t item = 0; id == 1 && item < LENGTH; item++) {
            built &= pf2c_graph_add_edge(&graph, (pf2c_graph_edge){FIRST_LINK + 2 * item + 1, PF2C_NO_ID});
        }
        built &= pf2c_graph_end_edges(&graph);
    }
    pf2c_dominators tree = {0};
    cr_assert(built && pf2c_dominators_find(&graph, &tree));
    uint32_t right = 0;
    for (uint32_t at = 1; at < tree.count; at++) {
        uint32_t id = tree.objects[at];
        right += tree.objects[tree.dominators[at]] == (id % 2 ? 0 : id - 2);
    }
    cr_assert_eq(right, graph.objects.count - 1);
    pf2c_dominators_free(&tree);
    pf2c_graph_free(&graph);
}
