#include "core/answer/answer.h"

#include "core/profile/names.h"

/* A line stands out with one part in CLEAR_LINE of the whole, and what is called in turn is large from one in
 * LARGE_DISPATCH. In a gem that was run it is shown from one in SMALL_DISPATCH, since a short run is mostly loading.
 * A path is chosen among the nearest calls. */
enum { CLEAR_LINE = 10, LARGE_DISPATCH = 10, SMALL_DISPATCH = 100, NEAREST_CALLS = 64 };

static bool find_lines(pf2c_answer *answer, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = aggregate->selection->profile;
    pf2c_application *application = &answer->application;
    if (!pf2c_application_find(application, profile) ||
        !pf2c_line_costs_build_at(&answer->lines, aggregate, application->sites))
        return false;
    answer->has_application = answer->lines.ranking.count > 0;
    if (answer->has_application) return true;
    pf2c_application_free(application);
    pf2c_line_costs_free(&answer->lines);
    application->sites = pf2c_names_sites(profile);
    return pf2c_line_costs_build_at(&answer->lines, aggregate, application->sites);
}

/* Follows the heaviest callee from the root, by the weight that ends at the place. */
static bool find_heaviest_stack(pf2c_answer *answer, const pf2c_aggregate *aggregate, uint32_t place) {
    const pf2c_profile *profile = aggregate->selection->profile;
    const uint32_t *sites = answer->application.sites;
    pf2c_cost *weights = pf2c_memory_zeroed(profile->nodes.count, sizeof *weights);
    uint32_t *heirs = pf2c_memory_zeroed(profile->nodes.count, sizeof *heirs);
    bool done = weights && heirs;
    for (uint32_t id = profile->nodes.count - 1; done && id > 0; id--) {
        if (answer->lines.place_of[sites[id]] == place) weights[sites[id]].self += aggregate->nodes[id].self;
        uint32_t parent = pf2c_profile_node(profile, id)->parent;
        weights[id].total += weights[id].self;
        weights[parent].total += weights[id].total;
        if (weights[id].total > 0 && (heirs[parent] == 0 || weights[id].total > weights[heirs[parent]].total))
            heirs[parent] = id;
    }
    uint32_t node = 0;
    while (done && heirs[node] != 0 && weights[heirs[node]].total > weights[node].self) node = heirs[node];
    answer->node = node;
    pf2c_memory_free(weights);
    pf2c_memory_free(heirs);
    return done;
}

/* Beneath the line, whose id is PF2C_NO_ID for what is at no line. */
static bool find_leaf(pf2c_leaf *leaf, const pf2c_answer *answer, const pf2c_aggregate *aggregate, pf2c_rank line) {
    const pf2c_profile *profile = aggregate->selection->profile;
    const uint32_t *sites = answer->application.sites;
    int64_t *weights = pf2c_memory_zeroed(profile->frames.count, sizeof *weights);
    if (!weights) return false;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (sites[id] == id || answer->lines.place_of[sites[id]] != line.id) continue;
        uint32_t method = pf2c_names_method_at(profile, id);
        weights[method] += aggregate->nodes[id].self;
        if (weights[method] > line.cost.self / 4 && weights[method] > leaf->weight)
            *leaf = (pf2c_leaf){method, weights[method]};
    }
    pf2c_memory_free(weights);
    return true;
}

bool pf2c_answer_find(pf2c_answer *answer, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = aggregate->selection->profile;
    *answer = (pf2c_answer){0};
    if (!find_lines(answer, aggregate) || !pf2c_dispatch_find(&answer->dispatch, aggregate, answer->application.sites))
        return false;
    int64_t least = aggregate->total / (answer->application.gem[0] ? SMALL_DISPATCH : LARGE_DISPATCH);
    if (answer->dispatch.total <= least) pf2c_dispatch_free(&answer->dispatch);
    if (answer->lines.ranking.count == 0) return true;

    answer->outside = aggregate->total;
    for (size_t at = 0; at < answer->lines.places.count; at++) answer->outside -= answer->lines.costs[at].self;
    if (!find_leaf(&answer->outside_leaf, answer, aggregate, (pf2c_rank){PF2C_NO_ID, {.self = answer->outside}}))
        return false;

    pf2c_rank line = answer->lines.ranking.items[0];
    answer->place = answer->lines.places.items[line.id];
    answer->weight = line.cost.self;
    bool is_own = pf2c_profile_frame(profile, answer->place.frame)->category == PF2C_CATEGORY_APPLICATION;
    if (is_own || answer->weight > aggregate->total / CLEAR_LINE ||
        answer->dispatch.total <= aggregate->total / LARGE_DISPATCH) {
        return find_heaviest_stack(answer, aggregate, line.id) && find_leaf(&answer->leaf, answer, aggregate, line);
    }
    pf2c_rank callee = answer->dispatch.callees.items[0];
    answer->node = callee.id;
    answer->place = answer->lines.places.items[answer->lines.place_of[callee.id]];
    answer->weight = callee.cost.total;
    return true;
}

void pf2c_answer_free(pf2c_answer *answer) {
    pf2c_application_free(&answer->application);
    pf2c_line_costs_free(&answer->lines);
    pf2c_dispatch_free(&answer->dispatch);
}

typedef struct {
    uint32_t node;
    bool is_entry; /* a library called it */
} step;

static bool is_called_by_library(const pf2c_profile *profile, uint32_t node, uint32_t caller) {
    if (*pf2c_names_frame(profile, pf2c_profile_node(profile, node)->frame) == '<') return false; /* it was loaded */
    for (uint32_t at = pf2c_profile_node(profile, node)->parent; at != caller;
         at = pf2c_profile_node(profile, at)->parent) {
        if (pf2c_names_has_source(profile, pf2c_profile_node(profile, at)->frame)) return true;
    }
    return false;
}

/* A method or a line that is on the stack several times is one step, at its innermost. */
static size_t find_steps(const pf2c_answer *answer, const pf2c_profile *profile, step *steps) {
    const uint32_t *place_of = answer->lines.place_of;
    size_t count = 0;
    for (uint32_t node = answer->node, caller = 0; node != 0 && count < NEAREST_CALLS; node = caller) {
        caller = answer->application.sites[pf2c_profile_node(profile, node)->parent];
        size_t at = 0;
        while (at < count && place_of[steps[at].node] != place_of[node] &&
               pf2c_names_method_at(profile, steps[at].node) != pf2c_names_method_at(profile, node))
            at++;
        if (at == count) steps[count++].node = node;
        steps[at].is_entry = is_called_by_library(profile, node, caller);
    }
    return count;
}

size_t pf2c_answer_path(const pf2c_answer *answer, const pf2c_profile *profile, uint32_t *path, size_t most) {
    step steps[NEAREST_CALLS];
    size_t count = find_steps(answer, profile, steps);
    size_t entries = 0;
    for (size_t at = 1; at < count; at++) entries += steps[at].is_entry;
    size_t length = 0;
    for (size_t at = 0; at < count && length < most; at++) {
        if (at == 0 || steps[at].is_entry || length + entries < most) path[length++] = steps[at].node;
        if (at > 0 && steps[at].is_entry) entries--;
    }
    return length;
}
