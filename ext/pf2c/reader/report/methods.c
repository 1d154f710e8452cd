#include <string.h>

#include "core/profile/names.h"
#include "core/profile/native_causes.h"
#include "reader/report/sections.h"

enum { WIDE_TERMINAL = 100, METHODS_EXPLAINED = 8, INTERPRETED_NAMED = 3 };

/* The line that called a frame without source, and how much of the frame's cost came from it. */
typedef struct {
    uint32_t frame;
    uint32_t caller;
    uint32_t line;
    int64_t weight;
} call_site;

/* In wall time a C method is mostly a wait, which says nothing at a line of the library that wraps it. */
static uint32_t *find_calling_sites(const pf2c_selection *selection) {
    uint32_t *sites = pf2c_names_sites(selection->profile);
    if (!sites || strcmp(pf2c_select_metric_name(selection), PF2C_METRIC_WALL) != 0) return sites;
    pf2c_application application;
    bool done = pf2c_application_find(&application, selection->profile);
    for (uint32_t id = 1; done && id < selection->profile->nodes.count; id++) {
        if (application.sites[id] != 0) sites[id] = application.sites[id];
    }
    pf2c_application_free(&application);
    if (done) return sites;
    pf2c_memory_free(sites);
    return NULL;
}

static bool sum_call_sites(const pf2c_aggregate *aggregate, pf2c_text_order order, const bool *wanted,
                           pf2c_table *sums) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *sites = find_calling_sites(aggregate->selection);
    bool fits = sites != NULL;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        uint32_t frame = pf2c_names_method_at(profile, id);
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
    if (site->caller == 0 || pf2c_names_is_native(profile, frame)) {
        pf2c_grid_location(grid, profile, frame, pf2c_profile_frame(profile, frame)->first_line);
        return;
    }
    pf2c_grid_branch(grid, "from ", PF2C_STYLE_FAINT, "");
    pf2c_grid_append_location(grid, profile, site->caller, site->line);
    int percent = (int)(100 * (double)site->weight / (double)found->weight);
    pf2c_words share = pf2c_words_format(" (%d%%)", percent);
    pf2c_grid_figure_field(grid, "from_line", pf2c_words_share(site->weight, found->weight));
    if (grid->page->options->json) return;
    uint32_t width = grid->page->options->width;
    if (percent < 95 && (width == 0 || width >= WIDE_TERMINAL)) pf2c_grid_append(grid, share.text, strlen(share.text));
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

typedef struct {
    const char *name;
    const pf2c_aggregate *aggregate;
    pf2c_text_order order;
    pf2c_ranking ranking;
    size_t shown;
    pf2c_native_story *stories; /* by frame; NULL without native frames */
} method_table;

static void add_causes(pf2c_grid *grid, const pf2c_native_story *story, int64_t self, int64_t whole) {
    const pf2c_profile *profile = grid->page->profile;
    for (size_t at = 0; at < PF2C_MAX_NATIVE_CAUSES; at++) {
        const pf2c_native_cause *cause = &story->causes[at];
        if (cause->weight <= self / 8 || cause->weight <= whole / 200) return;
        pf2c_grid_words(grid, PF2C_STYLE_FAINT, pf2c_page_amount(grid->page, cause->weight));
        pf2c_grid_words(grid, PF2C_STYLE_FAINT, pf2c_words_share(cause->weight, whole));
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
        pf2c_grid_part(grid, PF2C_STYLE_FAINT, pf2c_names_frame(profile, cause->frame));
        pf2c_grid_location(grid, profile, cause->frame, pf2c_profile_frame(profile, cause->frame)->first_line);
    }
}

static bool write_methods(pf2c_page *page, const method_table *table) {
    const pf2c_rank *ranks = table->ranking.items;
    int64_t whole = table->aggregate->total;
    callers *found = find_callers(table->aggregate, table->order, ranks, table->shown);
    if (!found) return false;
    pf2c_grid grid = {.page = page, .name = table->name};
    pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    for (size_t at = 0; at < table->shown; at++) {
        pf2c_grid_self_and_total(&grid, ranks[at].cost, whole, table->order == PF2C_BY_SELF);
        pf2c_grid_frame(&grid, page->profile, ranks[at].id);
        add_location(&grid, ranks[at].id, &found[ranks[at].id]);
        /* The native frames of a GC are mostly those of the allocation that set it off. */
        bool is_gc = pf2c_profile_frame(page->profile, ranks[at].id)->category == PF2C_CATEGORY_GC;
        if (table->stories && at < (pf2c_text_is_brief(page) ? 1 : METHODS_EXPLAINED) && !is_gc)
            add_causes(&grid, &table->stories[ranks[at].id], ranks[at].cost.self, whole);
    }
    pf2c_grid_write(&grid);
    pf2c_memory_free(found);
    return true;
}

static void write_jit_share(pf2c_page *page, const method_table *table) {
    int64_t in_ruby = 0;
    int64_t compiled = 0;
    size_t named = 0;
    pf2c_buffer names = {0};
    for (size_t at = 0; at < table->ranking.count; at++) {
        const pf2c_rank *rank = &table->ranking.items[at];
        if (!pf2c_names_has_source(page->profile, rank->id)) continue;
        in_ruby += rank->cost.self;
        compiled += table->stories[rank->id].compiled;
        bool interpreted = table->stories[rank->id].compiled < rank->cost.self / 4;
        if (!interpreted || rank->cost.self < table->aggregate->total / 50 || named == INTERPRETED_NAMED) continue;
        pf2c_buffer_append_text(&names, named++ ? ", " : " Mostly not compiled: ");
        pf2c_buffer_append_text(&names, pf2c_names_frame(page->profile, rank->id));
    }
    pf2c_buffer_append(&names, "", 1);
    page->sink->failed |= names.failed;
    if (compiled > 0 && !names.failed) {
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "JIT: %s of the time in Ruby methods was in compiled code.%s",
                            pf2c_words_share(compiled, in_ruby).text, (const char *)names.bytes);
    }
    pf2c_buffer_free(&names);
}

bool pf2c_text_methods(pf2c_page *page, const char *name, const pf2c_aggregate *aggregate, size_t limit) {
    method_table table = {.name = name, .aggregate = aggregate, .order = pf2c_page_order(page, PF2C_BY_SELF)};
    bool whole_table = page->options->group_by != NULL;
    pf2c_cost *costs = pf2c_aggregate_frames(aggregate);
    bool done = costs && pf2c_ranking_of_costs(&table.ranking, costs, page->profile->frames.count);
    if (done && aggregate->native && table.order == PF2C_BY_SELF && !whole_table) {
        table.stories = pf2c_native_causes_find(aggregate, costs);
        done = table.stories != NULL;
    }
    if (table.order == PF2C_BY_TOTAL) pf2c_ranking_by_total(&table.ranking);
    if (!whole_table) thin_out(page->profile, &table.ranking, table.order, aggregate->total);
    table.shown = table.ranking.count < limit ? table.ranking.count : limit;

    done = done && write_methods(page, &table);
    if (done && table.stories && pf2c_select_is_by_timer(page->selection)) write_jit_share(page, &table);
    if (whole_table) pf2c_text_more(page, table.ranking.count, limit);
    pf2c_vector_free(&table.ranking);
    pf2c_memory_free(table.stories);
    pf2c_memory_free(costs);
    return done;
}

bool pf2c_text_hottest_methods(pf2c_page *page, const pf2c_aggregate *aggregate) {
    enum { BRIEF_ROWS = 3, USUAL_ROWS = 15 };
    pf2c_page part = {.selection = aggregate->selection};
    pf2c_page_heading(page, "Hottest methods by %s %s (%s in all)",
                      page->options->order == PF2C_BY_TOTAL ? "total" : "self", pf2c_page_metric(&part),
                      pf2c_page_quantity(page, aggregate->total).text);
    return pf2c_text_methods(page, aggregate->selection->metric == page->selection->metric ? "methods" : "cpu_methods",
                             aggregate, pf2c_page_limit(page, pf2c_text_is_brief(page) ? BRIEF_ROWS : USUAL_ROWS));
}

void pf2c_text_more(pf2c_page *page, size_t count, size_t limit) {
    if (count <= limit) return;
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and %s more; --limit all shows them.",
                        pf2c_words_count((int64_t)(count - limit)).text);
}
