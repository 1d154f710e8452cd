#include "core/answer/line_costs.h"

#include "core/profile/names.h"

static bool place_nodes(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, const uint32_t *sites,
                        uint32_t frame) {
    const pf2c_profile *profile = aggregate->selection->profile;
    pf2c_table keys = PF2C_TABLE_OF(pf2c_place);
    bool fits = true;
    for (uint32_t id = 0; fits && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        lines->place_of[id] = PF2C_NO_ID;
        if (id == 0 || sites[id] != id || aggregate->nodes[id].total == 0) continue;
        if (frame != PF2C_NO_ID && pf2c_names_method(profile, node->frame) != frame) continue;
        pf2c_place place = {pf2c_profile_frame(profile, node->frame)->file, node->line, node->frame};
        uint32_t row = pf2c_table_intern(&keys, &(pf2c_place){place.file, place.line, place.line ? 0 : place.frame});
        lines->place_of[id] = row;
        fits = row != PF2C_NO_ID && (row < lines->places.count || pf2c_vector_push(&lines->places, place));
    }
    pf2c_table_free(&keys);
    return fits;
}

static bool build(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, const uint32_t *sites, uint32_t frame) {
    uint32_t nodes = aggregate->selection->profile->nodes.count;
    *lines = (pf2c_line_costs){.place_of = pf2c_memory_zeroed(nodes, sizeof(uint32_t))};
    if (!lines->place_of || !sites || !place_nodes(lines, aggregate, sites, frame)) return false;
    uint32_t count = (uint32_t)lines->places.count;
    lines->costs = pf2c_memory_zeroed((size_t)count + 1, sizeof(pf2c_cost));
    if (!lines->costs || !pf2c_aggregate_groups(aggregate, lines->place_of, count, lines->costs)) return false;
    for (uint32_t id = 1; id < nodes; id++) {
        uint32_t place = lines->place_of[sites[id]];
        if (sites[id] != id && place != PF2C_NO_ID) lines->costs[place].self += aggregate->nodes[id].self;
    }
    return pf2c_ranking_of_costs(&lines->ranking, lines->costs, count);
}

bool pf2c_line_costs_build(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, uint32_t frame) {
    uint32_t *sites = pf2c_names_sites(aggregate->selection->profile);
    bool done = build(lines, aggregate, sites, frame);
    pf2c_memory_free(sites);
    return done;
}

bool pf2c_line_costs_build_at(pf2c_line_costs *lines, const pf2c_aggregate *aggregate, const uint32_t *sites) {
    return build(lines, aggregate, sites, PF2C_NO_ID);
}

void pf2c_line_costs_free(pf2c_line_costs *lines) {
    pf2c_vector_free(&lines->places);
    pf2c_memory_free(lines->place_of);
    pf2c_memory_free(lines->costs);
    pf2c_vector_free(&lines->ranking);
    *lines = (pf2c_line_costs){0};
}
