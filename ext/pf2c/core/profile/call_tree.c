#include "core/profile/call_tree.h"

#include <stdlib.h>

#include "core/profile/names.h"

typedef struct {
    int64_t total;
    uint32_t id;
} ranked_call;

static int lightest_first(const void *left_row, const void *right_row) {
    const ranked_call *left = left_row;
    const ranked_call *right = right_row;
    if (left->total != right->total) return left->total < right->total ? -1 : 1;
    return left->id > right->id ? -1 : 1;
}

static void adopt(pf2c_call_tree *tree, uint32_t id) {
    pf2c_call *call = pf2c_call_tree_call(tree, id);
    pf2c_call *parent = pf2c_call_tree_call(tree, call->parent);
    call->next_sibling = parent->first_child;
    parent->first_child = id;
}

/* Sorts each call's children separately, which is cheap because most calls have only one. */
static bool link_children(pf2c_call_tree *tree) {
    for (uint32_t id = 1; id < tree->calls.count; id++) adopt(tree, id);

    PF2C_VECTOR(ranked_call) family = {0};
    bool fits = true;
    for (uint32_t id = 0; fits && id < tree->calls.count; id++) {
        pf2c_call *parent = pf2c_call_tree_call(tree, id);
        family.count = 0;
        for (uint32_t child = parent->first_child; fits && child != 0;) {
            const pf2c_call *call = pf2c_call_tree_call(tree, child);
            fits = pf2c_vector_push(&family, (ranked_call){call->cost.total, child});
            child = call->next_sibling;
        }
        if (family.count < 2) continue;
        qsort(family.items, family.count, sizeof *family.items, lightest_first);
        parent->first_child = 0;
        for (size_t at = 0; at < family.count; at++) adopt(tree, family.items[at].id);
    }
    pf2c_vector_free(&family);
    return fits;
}

typedef struct {
    const pf2c_aggregate *aggregate;
    const uint32_t *stand_ins;
    const uint32_t *sites; /* only for folding */
    uint32_t *call_of;     /* by node */
} merger;

/* For a block or direct recursion: the enclosing call of the same frame, looking up to the nearest Ruby method. */
static uint32_t call_resumed(const merger *state, const pf2c_node *node) {
    enum { FARTHEST = 4 };
    const pf2c_profile *profile = state->aggregate->selection->profile;
    uint32_t site = state->sites[node->parent], method = pf2c_names_method(profile, node->frame);
    if (site != 0 && pf2c_names_method_at(profile, site) == method) return state->call_of[site];
    uint32_t above = node->parent;
    for (int step = 0; step < FARTHEST && above != site; step++, above = pf2c_profile_node(profile, above)->parent) {
        if (pf2c_names_method_at(profile, above) == method) return state->call_of[above];
    }
    return PF2C_NO_ID;
}

static uint32_t append_call(pf2c_call_tree *tree, pf2c_call call) {
    pf2c_table *calls = &tree->calls;
    bool has_room = calls->count < calls->capacity ||
                    pf2c_vector_grow(&calls->rows, &calls->capacity, (size_t)calls->count + 1, sizeof call);
    if (!has_room) return PF2C_NO_ID;
    *pf2c_call_tree_call(tree, calls->count) = call;
    return calls->count++;
}

/* Most calls have one callee, so a call points straight at its first, and only further ones go into the index. */
static uint32_t callee(pf2c_call_tree *tree, uint32_t parent, uint32_t frame) {
    pf2c_call call = {.parent = parent, .frame = frame};
    uint32_t first = pf2c_call_tree_call(tree, parent)->first_child;
    if (first != 0) {
        return pf2c_call_tree_call(tree, first)->frame == frame ? first : pf2c_table_intern(&tree->calls, &call);
    }
    first = append_call(tree, call);
    if (first != PF2C_NO_ID) pf2c_call_tree_call(tree, parent)->first_child = first;
    return first;
}

static uint32_t call_for(pf2c_call_tree *tree, const merger *state, const pf2c_node *node) {
    uint32_t resumed = state->sites ? call_resumed(state, node) : PF2C_NO_ID;
    if (resumed != PF2C_NO_ID) return resumed;
    uint32_t frame = state->sites ? pf2c_names_method(state->aggregate->selection->profile, node->frame) : node->frame;
    return callee(tree, state->call_of[node->parent], state->stand_ins ? state->stand_ins[frame] : frame);
}

static bool merge_nodes(pf2c_call_tree *tree, const merger *state) {
    const pf2c_aggregate *aggregate = state->aggregate;
    const pf2c_profile *profile = aggregate->selection->profile;
    if (append_call(tree, (pf2c_call){0}) == PF2C_NO_ID) return false;

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (aggregate->nodes[id].total == 0) continue;
        state->call_of[id] = call_for(tree, state, pf2c_profile_node(profile, id));
        if (state->call_of[id] == PF2C_NO_ID) return false;
        pf2c_call_tree_call(tree, state->call_of[id])->cost.self += aggregate->nodes[id].self;
    }
    pf2c_index_free(&tree->calls.index);

    for (uint32_t id = tree->calls.count - 1; id > 0; id--) {
        pf2c_call *call = pf2c_call_tree_call(tree, id);
        call->first_child = 0;
        call->cost.total += call->cost.self;
        pf2c_call_tree_call(tree, call->parent)->cost.total += call->cost.total;
    }
    *pf2c_call_tree_call(tree, 0) = (pf2c_call){.cost = aggregate->nodes[0]};
    return true;
}

static bool build(pf2c_call_tree *tree, merger state) {
    state.call_of = pf2c_memory_zeroed(state.aggregate->selection->profile->nodes.count, sizeof *state.call_of);
    bool merged = state.call_of && merge_nodes(tree, &state);
    pf2c_memory_free(state.call_of);
    return merged && link_children(tree);
}

bool pf2c_call_tree_build(pf2c_call_tree *tree, const pf2c_aggregate *aggregate, const uint32_t *stand_ins) {
    tree->calls = PF2C_TABLE_KEYED(pf2c_call, first_child);
    return build(tree, (merger){.aggregate = aggregate, .stand_ins = stand_ins});
}

bool pf2c_call_tree_build_folded(pf2c_call_tree *tree, const pf2c_aggregate *aggregate) {
    tree->calls = PF2C_TABLE_KEYED(pf2c_call, first_child);
    uint32_t *sites = pf2c_names_sites(aggregate->selection->profile);
    bool done = sites && build(tree, (merger){.aggregate = aggregate, .sites = sites});
    pf2c_memory_free(sites);
    return done;
}

void pf2c_call_tree_free(pf2c_call_tree *tree) {
    pf2c_table_free(&tree->calls);
}
