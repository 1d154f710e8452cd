#include <string.h>

#include "format/text_sections.h"
#include "profile/names.h"

/* The line that called a frame without source, and how much of the frame's cost came from it. */
typedef struct {
    uint32_t frame;
    uint32_t caller;
    uint32_t line;
    int64_t weight;
} call_site;

static bool sum_call_sites(const pf2c_aggregate *aggregate, pf2c_text_order order, const bool *wanted,
                           pf2c_table *sums) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *sites = pf2c_aggregate_sites(aggregate);
    bool fits = sites != NULL;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        uint32_t frame = pf2c_profile_node(profile, id)->frame;
        int64_t weight = order == PF2C_BY_SELF ? aggregate->nodes[id].self : aggregate->nodes[id].total;
        if (!wanted[frame] || weight == 0) continue;
        const pf2c_node *site = pf2c_profile_node(profile, sites[id]);
        uint32_t row = pf2c_table_intern(sums, &(call_site){.frame = frame, .caller = site->frame, .line = site->line});
        fits = row != PF2C_NO_ID;
        if (fits) pf2c_weight_add(&((call_site *)pf2c_table_row(sums, row))->weight, weight);
    }
    pf2c_memory_free(sites);
    return fits;
}

typedef struct {
    call_site heaviest;
    int64_t weight;
} callers;

/* By frame, for the frames of the ranking that have no source of their own. */
static callers *find_callers(const pf2c_aggregate *aggregate, pf2c_text_order order, const pf2c_rank *ranks,
                             size_t count) {
    const pf2c_profile *profile = aggregate->selection->profile;
    bool *wanted = pf2c_memory_zeroed(profile->frames.count, sizeof *wanted);
    for (size_t at = 0; wanted && at < count; at++)
        wanted[ranks[at].id] = !pf2c_names_has_source(profile, ranks[at].id);

    pf2c_table sums = {.row_size = sizeof(call_site), .key_size = 3 * sizeof(uint32_t)};
    callers *found = NULL;
    if (wanted && sum_call_sites(aggregate, order, wanted, &sums))
        found = pf2c_memory_zeroed(profile->frames.count, sizeof *found);
    for (uint32_t row = 0; found && row < sums.count; row++) {
        const call_site *site = pf2c_table_row(&sums, row);
        pf2c_weight_add(&found[site->frame].weight, site->weight);
        if (site->weight > found[site->frame].heaviest.weight) found[site->frame].heaviest = *site;
    }
    pf2c_table_free(&sums);
    pf2c_memory_free(wanted);
    return found;
}

static void add_location(pf2c_grid *grid, uint32_t frame, const callers *found) {
    const pf2c_profile *profile = grid->page->profile;
    const call_site *site = &found->heaviest;
    if (site->caller == 0) {
        pf2c_grid_location(grid, profile, frame, pf2c_profile_frame(profile, frame)->first_line);
        return;
    }
    pf2c_grid_branch(grid, "from ", PF2C_STYLE_FAINT, "");
    pf2c_grid_append_location(grid, profile, site->caller, site->line);
    int percent = (int)(100 * (double)site->weight / (double)found->weight);
    pf2c_words share = pf2c_words_format(" (%d%%)", percent);
    if (percent < 95) pf2c_grid_append(grid, share.text, strlen(share.text));
}

/* Takes out the rows that would say nothing: those without self; or, by total, those that only hand time on and
 * are around everything (<main>) or have no source (Array#each). */
static void thin_out(const pf2c_profile *profile, pf2c_ranking *ranking, pf2c_text_order order, int64_t whole) {
    size_t kept = 0;
    for (size_t at = 0; at < ranking->count; at++) {
        pf2c_cost cost = ranking->items[at].cost;
        bool around_all = cost.total >= whole - whole / 20;
        bool only_yields = !pf2c_names_has_source(profile, ranking->items[at].id);
        bool hands_on = cost.self < cost.total / 20 && (around_all || only_yields);
        if (order == PF2C_BY_SELF ? cost.self > 0 : !hands_on) ranking->items[kept++] = ranking->items[at];
    }
    ranking->count = kept;
}

static bool write_methods(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_text_order order,
                          const pf2c_rank *ranks, size_t count) {
    callers *found = find_callers(aggregate, order, ranks, count);
    if (!found) return false;
    pf2c_grid grid = {.page = page};
    pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    for (size_t at = 0; at < count; at++) {
        pf2c_grid_cost(&grid, ranks[at].cost.self, aggregate->total, order == PF2C_BY_SELF);
        pf2c_grid_cost(&grid, ranks[at].cost.total, aggregate->total, false);
        pf2c_grid_frame(&grid, page->profile, ranks[at].id);
        add_location(&grid, ranks[at].id, &found[ranks[at].id]);
    }
    pf2c_grid_write(&grid);
    pf2c_memory_free(found);
    return true;
}

bool pf2c_text_methods(pf2c_page *page, const pf2c_aggregate *aggregate, pf2c_text_order order, size_t limit) {
    pf2c_cost *costs = pf2c_aggregate_frames(aggregate);
    pf2c_ranking ranking = {0};
    bool done = costs && pf2c_ranking_of_costs(&ranking, costs, page->profile->frames.count);
    if (order == PF2C_BY_TOTAL) pf2c_ranking_by_total(&ranking);
    bool whole_table = page->options->group_by != NULL;
    if (!whole_table) thin_out(page->profile, &ranking, order, aggregate->total);

    done = done && write_methods(page, aggregate, order, ranking.items, ranking.count < limit ? ranking.count : limit);
    if (whole_table) pf2c_text_more(page, ranking.count, limit);
    pf2c_vector_free(&ranking);
    pf2c_memory_free(costs);
    return done;
}

void pf2c_text_more(pf2c_page *page, size_t count, size_t limit) {
    if (count <= limit) return;
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and %s more; --limit all shows them.",
                        pf2c_words_count((int64_t)(count - limit)).text);
}
