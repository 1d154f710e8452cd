/* The tables of --group-by. */
#include "reader/report/breakdown.h"
#include "reader/report/sections.h"

enum { GROUP_ROWS = 30 };

static bool rank_sources(pf2c_ranking *ranking, pf2c_namer *namer, const pf2c_aggregate *aggregate) {
    uint32_t nodes = namer->page->profile->nodes.count;
    uint32_t *group_of = pf2c_memory_zeroed(nodes, sizeof *group_of);
    for (uint32_t id = 0; group_of && id < nodes; id++) {
        bool counts = id == 0 || aggregate->nodes[id].total > 0;
        group_of[id] = counts ? pf2c_namer_name(namer, 0, &(pf2c_sample){.node = id}) : PF2C_NO_ID;
    }
    uint32_t count = (uint32_t)namer->names->starts.count;
    pf2c_cost *costs = count > 0 && !namer->failed ? pf2c_memory_zeroed(count, sizeof *costs) : NULL;
    bool done = group_of && costs && pf2c_aggregate_groups(aggregate, group_of, count, costs);
    /* A C method at the root, such as a thread's entry, is no cost of its own. */
    if (done) costs[group_of[0]].total = costs[group_of[0]].self;
    done = done && pf2c_ranking_of_costs(ranking, costs, count);
    pf2c_memory_free(costs);
    pf2c_memory_free(group_of);
    return done;
}

static bool write_sources(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_keys keys, size_t limit) {
    pf2c_string_pool names = {0};
    pf2c_namer namer = {.page = page, .keys = keys, .names = &names};
    pf2c_ranking ranking = {0};
    bool done = rank_sources(&ranking, &namer, aggregate);

    pf2c_page_rank(page, &ranking, PF2C_BY_SELF);

    pf2c_grid grid = {.page = page, .name = "groups"};
    pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_keys_column(&grid, keys.items[0]);
    for (size_t at = 0; done && at < ranking.count && at < limit; at++) {
        const pf2c_rank *rank = &ranking.items[at];
        pf2c_grid_cost(&grid, rank->cost.self, aggregate->total, true);
        pf2c_grid_cost(&grid, rank->cost.total, aggregate->total, false);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_string_pool_text(&names, rank->id));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, ranking.count, limit);
    pf2c_vector_free(&ranking);
    pf2c_namer_free(&namer);
    pf2c_string_pool_free(&names);
    return done;
}

static bool write_lines(pf2c_page *page, const pf2c_aggregate *aggregate, size_t limit) {
    pf2c_line_costs lines;
    bool done = pf2c_line_costs_build(&lines, aggregate, PF2C_NO_ID);
    pf2c_page_rank(page, &lines.ranking, PF2C_BY_SELF);
    done = done && pf2c_text_line_table(page, &lines, aggregate->total, limit);
    pf2c_text_more(page, lines.ranking.count, limit);
    pf2c_line_costs_free(&lines);
    return done;
}

static bool write_breakdown(pf2c_page *page, pf2c_keys keys, size_t limit) {
    pf2c_breakdown breakdown;
    bool done = pf2c_breakdown_build(&breakdown, page, keys);
    if (done) pf2c_breakdown_write(page, &breakdown, limit);
    pf2c_breakdown_free(&breakdown);
    return done;
}

bool pf2c_text_groups(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_keys keys) {
    size_t limit = pf2c_page_limit(page, GROUP_ROWS);
    pf2c_key first = keys.items[0];
    pf2c_page_fact(page, "total", pf2c_page_amount(page, aggregate->total));
    if (keys.count == 1 && first.kind == PF2C_KEY_LABEL) return pf2c_text_labels(page, aggregate, first);

    pf2c_page_heading(page, "%s, by %s", pf2c_page_total(page, aggregate->total).text, page->options->group_by);
    if (keys.count > 1) return write_breakdown(page, keys, limit);
    switch (first.kind) {
    case PF2C_KEY_METHOD:
    case PF2C_KEY_FUNCTION: return pf2c_text_methods(page, "methods", aggregate, limit);
    case PF2C_KEY_LINE: return write_lines(page, aggregate, limit);
    case PF2C_KEY_FILE:
    case PF2C_KEY_GEM: return write_sources(page, aggregate, keys, limit);
    default: return write_breakdown(page, keys, limit);
    }
}
