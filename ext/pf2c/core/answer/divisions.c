#include "core/answer/divisions.h"

#include <string.h>

#include "core/profile/names.h"

typedef struct {
    pf2c_aggregate unclaimed;
    uint32_t *method_of;   /* by node */
    uint32_t *first_nodes; /* by frame; a callee's comes after its caller's */
    const bool *claimed;
    pf2c_cost *costs; /* by frame */
    pf2c_cost *left;  /* the same, of what is unclaimed */
} search;

static void find_methods(const search *state, const pf2c_aggregate *aggregate, const uint32_t *sites) {
    const pf2c_profile *profile = aggregate->selection->profile;
    state->method_of[0] = PF2C_NO_ID;
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--) {
        bool counts = sites[id] == id && aggregate->nodes[id].total > 0;
        state->method_of[id] = counts ? pf2c_names_method_at(profile, id) : PF2C_NO_ID;
        if (counts) state->first_nodes[state->method_of[id]] = id;
        if (sites[id] != id && sites[id] != 0)
            state->costs[pf2c_names_method_at(profile, sites[id])].self += aggregate->nodes[id].self;
    }
}

/* Of equals, the callee. 0 if none is large enough. */
static uint32_t smallest_from(const search *state, int64_t least) {
    uint32_t best = 0;
    for (uint32_t id = 1; id < state->unclaimed.selection->profile->frames.count; id++) {
        int64_t total = state->left[id].total;
        if (total < least || (best != 0 && total > state->left[best].total)) continue;
        if (best == 0 || total < state->left[best].total || state->first_nodes[id] > state->first_nodes[best])
            best = id;
    }
    return best;
}

/* A total of zero marks a claimed node on the way down, and the totals are summed again on the way up. */
static bool claim(const search *state, uint32_t method) {
    const pf2c_profile *profile = state->unclaimed.selection->profile;
    pf2c_cost *nodes = state->unclaimed.nodes;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        bool is_claimed = state->method_of[id] == method || (state->claimed && state->claimed[id]) ||
                          nodes[pf2c_profile_node(profile, id)->parent].total == 0;
        if (is_claimed) nodes[id] = (pf2c_cost){0};
    }
    for (uint32_t id = 0; id < profile->nodes.count; id++) nodes[id].total = nodes[id].self;
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--)
        nodes[pf2c_profile_node(profile, id)->parent].total += nodes[id].total;
    memset(state->left, 0, profile->frames.count * sizeof(pf2c_cost));
    return pf2c_aggregate_groups(&state->unclaimed, state->method_of, profile->frames.count, state->left);
}

static bool run_search(const search *state, pf2c_ranking *methods, int64_t least) {
    uint32_t frames = state->unclaimed.selection->profile->frames.count;
    if (!pf2c_aggregate_groups(&state->unclaimed, state->method_of, frames, state->costs)) return false;
    memcpy(state->left, state->costs, frames * sizeof(pf2c_cost));
    if (state->claimed && !claim(state, 0)) return false;
    for (uint32_t method; (method = smallest_from(state, least));) {
        bool is_mostly_left = state->left[method].total >= state->costs[method].total / 2;
        if (is_mostly_left && !pf2c_vector_push(methods, (pf2c_rank){method, state->costs[method]})) return false;
        if (!claim(state, method)) return false;
    }
    pf2c_ranking_by_total(methods);
    return true;
}

bool pf2c_divisions_find(pf2c_ranking *methods, const pf2c_aggregate *aggregate, const uint32_t *sites,
                         const bool *claimed, uint32_t parts) {
    const pf2c_profile *profile = aggregate->selection->profile;
    search state = {
        .unclaimed = {.selection = aggregate->selection,
                      .nodes = pf2c_memory_zeroed(profile->nodes.count, sizeof(pf2c_cost))},
        .method_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
        .first_nodes = pf2c_memory_zeroed(profile->frames.count, sizeof(uint32_t)),
        .claimed = claimed,
        .costs = pf2c_memory_zeroed(profile->frames.count, sizeof(pf2c_cost)),
        .left = pf2c_memory_zeroed(profile->frames.count, sizeof(pf2c_cost)),
    };
    bool done = state.unclaimed.nodes && state.method_of && state.first_nodes && state.costs && state.left;
    if (done) {
        memcpy(state.unclaimed.nodes, aggregate->nodes, profile->nodes.count * sizeof(pf2c_cost));
        find_methods(&state, aggregate, sites);
        done = run_search(&state, methods, aggregate->total / parts + 1);
    }
    pf2c_aggregate_free(&state.unclaimed);
    pf2c_memory_free(state.method_of);
    pf2c_memory_free(state.first_nodes);
    pf2c_memory_free(state.costs);
    pf2c_memory_free(state.left);
    return done;
}
