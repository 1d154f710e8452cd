#include "core/profile/aggregate.h"

#include "core/profile/names.h"

typedef struct {
    uint32_t node;
    int64_t weight;
} pending_weight;

/* Nodes are hit at random, so each weight waits a few samples while its node is fetched into the cache. */
static void add_samples(pf2c_aggregate *aggregate, pf2c_summary *summary) {
    enum { DELAY = 16 };
    pending_weight pending[DELAY] = {0};
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(aggregate->selection, &cursor));) {
        if (summary) pf2c_summary_add(summary, sample);
        int64_t weight = pf2c_sample_weight(sample, aggregate->selection->metric);
        /* No sum can overflow while the total does not. */
        if (weight > INT64_MAX - aggregate->total) weight = INT64_MAX - aggregate->total;
        if (weight <= 0) continue;
        aggregate->total += weight;
        aggregate->threads[sample->thread] += weight;
        aggregate->labels[sample->labels] += weight;

        pending_weight *oldest = &pending[aggregate->samples++ % DELAY];
        aggregate->nodes[oldest->node].self += oldest->weight;
        *oldest = (pending_weight){sample->node, weight};
        __builtin_prefetch(&aggregate->nodes[sample->node], 1);
    }
    for (size_t at = 0; at < DELAY; at++) aggregate->nodes[pending[at].node].self += pending[at].weight;
}

static bool build(pf2c_aggregate *aggregate, pf2c_summary *summary, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    *aggregate = (pf2c_aggregate){
        .selection = selection,
        .nodes = pf2c_memory_zeroed(profile->nodes.count, sizeof(pf2c_cost)),
        .threads = pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof(int64_t)),
        .labels = pf2c_memory_zeroed(profile->labels.count, sizeof(int64_t)),
    };
    if (!aggregate->nodes || !aggregate->threads || !aggregate->labels) return false;

    add_samples(aggregate, summary);
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--) {
        pf2c_cost *cost = &aggregate->nodes[id];
        cost->total += cost->self;
        aggregate->nodes[pf2c_profile_node(profile, id)->parent].total += cost->total;
    }
    aggregate->nodes[0].total = aggregate->total;
    return true;
}

static bool fold_native(pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = aggregate->selection->profile;
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--) {
        pf2c_cost *cost = &aggregate->nodes[id];
        const pf2c_node *node = pf2c_profile_node(profile, id);
        if (cost->self == 0 || !pf2c_names_is_native(profile, node->frame)) continue;
        if (!aggregate->native) aggregate->native = pf2c_memory_zeroed(profile->nodes.count, sizeof(int64_t));
        if (!aggregate->native) return false;
        aggregate->native[id] = cost->self;
        aggregate->nodes[node->parent].self += cost->self;
        *cost = (pf2c_cost){0, cost->total - cost->self};
    }
    return true;
}

bool pf2c_aggregate_build(pf2c_aggregate *aggregate, const pf2c_selection *selection) {
    return build(aggregate, NULL, selection);
}

bool pf2c_aggregate_build_methods(pf2c_aggregate *aggregate, const pf2c_selection *selection) {
    return build(aggregate, NULL, selection) && fold_native(aggregate);
}

bool pf2c_aggregate_build_with_summary(pf2c_aggregate *aggregate, pf2c_summary *summary,
                                       const pf2c_selection *selection) {
    *aggregate = (pf2c_aggregate){0};
    if (selection->stand_in_count)
        return pf2c_summary_build(summary, selection) && pf2c_aggregate_build_methods(aggregate, selection);
    if (!pf2c_summary_begin(summary, selection) || !build(aggregate, summary, selection)) return false;
    pf2c_summary_end(summary, selection);
    return fold_native(aggregate);
}

void pf2c_aggregate_free(pf2c_aggregate *aggregate) {
    pf2c_memory_free(aggregate->native);
    pf2c_memory_free(aggregate->nodes);
    pf2c_memory_free(aggregate->threads);
    pf2c_memory_free(aggregate->labels);
    *aggregate = (pf2c_aggregate){0};
}

/* The walk visits nodes in a random order, so all that it needs of one is kept together, for one cache miss. */
typedef struct {
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t parent;
    uint32_t group; /* after the walk, PF2C_NO_ID unless the node is the outermost of its group on its stack */
} node_links;

static void link_weighty_nodes(const pf2c_aggregate *aggregate, const uint32_t *group_of, node_links *links) {
    const pf2c_profile *profile = aggregate->selection->profile;
    for (uint32_t id = profile->nodes.count - 1; id > 0; id--) {
        links[id].group = group_of[id];
        if (aggregate->nodes[id].total == 0) continue;
        uint32_t parent = pf2c_profile_node(profile, id)->parent;
        links[id].parent = parent;
        links[id].next_sibling = links[parent].first_child;
        links[parent].first_child = id;
    }
}

/* Depth first. `open` tells which groups are on the current stack. */
static void keep_outermost(node_links *links, bool *open) {
    uint32_t node = links[0].first_child;
    while (node != 0) {
        node_links *entered = &links[node];
        __builtin_prefetch(&links[entered->next_sibling]);
        if (entered->group != PF2C_NO_ID) {
            bool was_open = open[entered->group];
            open[entered->group] = true;
            if (was_open) entered->group = PF2C_NO_ID;
        }
        uint32_t next = entered->first_child;
        for (; next == 0 && node != 0; node = links[node].parent) {
            if (links[node].group != PF2C_NO_ID) open[links[node].group] = false;
            next = links[node].next_sibling;
        }
        node = next;
    }
}

static void add_groups(const pf2c_aggregate *aggregate, const node_links *links, const uint32_t *group_of,
                       pf2c_cost *costs) {
    for (uint32_t id = 0; id < aggregate->selection->profile->nodes.count; id++) {
        if (group_of[id] == PF2C_NO_ID) continue;
        pf2c_cost cost = aggregate->nodes[id];
        costs[group_of[id]].self += cost.self;
        if (links[id].group != PF2C_NO_ID) costs[group_of[id]].total += id ? cost.total : cost.self;
    }
}

bool pf2c_aggregate_groups(const pf2c_aggregate *aggregate, const uint32_t *group_of, uint32_t count,
                           pf2c_cost *costs) {
    node_links *links = pf2c_memory_zeroed(aggregate->selection->profile->nodes.count, sizeof *links);
    bool *open = pf2c_memory_zeroed((size_t)count + 1, sizeof *open);
    bool ready = links && open;
    if (ready) {
        link_weighty_nodes(aggregate, group_of, links);
        keep_outermost(links, open);
        add_groups(aggregate, links, group_of, costs);
    }
    pf2c_memory_free(links);
    pf2c_memory_free(open);
    return ready;
}

pf2c_cost *pf2c_aggregate_frames(const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *frame_of = pf2c_memory_zeroed(profile->nodes.count, sizeof *frame_of);
    pf2c_cost *costs = pf2c_memory_zeroed(profile->frames.count, sizeof *costs);
    for (uint32_t id = 0; frame_of && id < profile->nodes.count; id++) {
        frame_of[id] = pf2c_names_method_at(profile, id);
    }
    if (!frame_of || !costs || !pf2c_aggregate_groups(aggregate, frame_of, profile->frames.count, costs)) {
        pf2c_memory_free(costs);
        costs = NULL;
    }
    pf2c_memory_free(frame_of);
    return costs;
}
