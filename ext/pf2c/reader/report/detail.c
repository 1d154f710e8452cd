#include <inttypes.h>

#include "core/profile/names.h"
#include "core/profile/native_causes.h"
#include "reader/report/sections.h"

enum { METHODS_IN_DETAIL = 5, DETAIL_ROWS = 15 };

/* A caller or callee, and the place to show for it. */
typedef struct {
    uint32_t frame;
    uint32_t place_frame;
    uint32_t line;
    int64_t weight;
} neighbour;

static const pf2c_table no_neighbours = {.row_size = sizeof(neighbour), .key_size = 3 * sizeof(uint32_t)};

static bool add_weight(pf2c_table *table, neighbour key, int64_t weight) {
    uint32_t row = weight > 0 ? pf2c_table_intern(table, &key) : 0;
    if (weight > 0 && row != PF2C_NO_ID) ((neighbour *)pf2c_table_row(table, row))->weight += weight;
    return row != PF2C_NO_ID;
}

/* A sample counts for the caller of the method's outermost frame and the callee of its innermost. So each list adds up
 * to the method's total, and recursion and blocks do not show the method calling itself. */
static bool find_neighbours(const pf2c_aggregate *aggregate, uint32_t frame, pf2c_table *callers, pf2c_table *callees) {
    const pf2c_profile *profile = aggregate->selection->profile;
    uint32_t *sites = pf2c_names_sites(aggregate->selection->profile);
    uint32_t *callee_of = pf2c_memory_zeroed(profile->nodes.count, sizeof *callee_of); /* 0 outside the method */
    bool fits = sites && callee_of;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint32_t above = callee_of[node->parent], method = pf2c_names_method_at(profile, id);
        callee_of[id] = method == frame || (above != 0 && above == frame) ? method : above;

        if (method == frame && above == 0) {
            const pf2c_node *site = pf2c_profile_node(profile, sites[node->parent]);
            neighbour caller = {pf2c_names_method_at(profile, node->parent), site->frame, site->line, 0};
            fits = add_weight(callers, caller, aggregate->nodes[id].total);
        }
        uint32_t callee = callee_of[id];
        if (fits && callee != 0 && callee != frame) {
            fits = add_weight(callees, (neighbour){callee, callee, pf2c_profile_frame(profile, callee)->first_line, 0},
                              aggregate->nodes[id].self);
        }
    }
    pf2c_memory_free(sites);
    pf2c_memory_free(callee_of);
    return fits;
}

typedef struct {
    const char *name;
    const char *title;
} list_kind;

static bool write_neighbours(pf2c_page *page, list_kind list, const pf2c_table *table, int64_t whole) {
    pf2c_ranking ranking = {0};
    bool fits = true;
    for (uint32_t id = 0; fits && id < table->count; id++) {
        int64_t weight = ((const neighbour *)pf2c_table_row(table, id))->weight;
        fits = pf2c_vector_push(&ranking, (pf2c_rank){id, {weight, weight}});
    }
    pf2c_ranking_by_total(&ranking);

    size_t limit = pf2c_page_limit(page, DETAIL_ROWS);
    pf2c_grid grid = {.page = page, .name = list.name};
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, list.title);
    pf2c_grid_key(&grid, "method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    for (size_t at = 0; at < ranking.count && at < limit; at++) {
        const neighbour *row = pf2c_table_row(table, ranking.items[at].id);
        pf2c_grid_cost(&grid, row->weight, whole, false);
        if (row->frame == 0) {
            pf2c_grid_cell(&grid, PF2C_STYLE_FAINT, "(the root of the stack)");
        } else {
            pf2c_grid_frame(&grid, page->profile, row->frame);
        }
        pf2c_grid_location(&grid, page->profile, row->place_frame, row->line);
    }
    if (ranking.count > 0) pf2c_page_gap(page);
    pf2c_grid_write(&grid);
    pf2c_text_more(page, ranking.count, limit);
    pf2c_vector_free(&ranking);
    return fits;
}

/* The native functions that the method's self was spent in. */
static bool find_natives(const pf2c_aggregate *aggregate, uint32_t frame, pf2c_table *natives) {
    const pf2c_profile *profile = aggregate->selection->profile;
    if (!aggregate->native) return true;
    pf2c_cost *costs = pf2c_aggregate_frames(aggregate);
    pf2c_native_story *stories = costs ? pf2c_native_causes_find(aggregate, costs) : NULL;
    bool fits = stories != NULL;
    for (size_t at = 0; fits && at < PF2C_MAX_NATIVE_CAUSES; at++) {
        pf2c_native_cause cause = stories[frame].causes[at];
        uint32_t line = pf2c_profile_frame(profile, cause.frame)->first_line;
        fits = add_weight(natives, (neighbour){cause.frame, cause.frame, line, 0}, cause.weight);
    }
    pf2c_memory_free(stories);
    pf2c_memory_free(costs);
    return fits;
}

static void write_method_heading(pf2c_page *page, const pf2c_rank *method, int64_t whole) {
    const pf2c_frame *frame = pf2c_profile_frame(page->profile, method->id);
    const char *path = pf2c_page_short_path(page, pf2c_profile_text(page->profile, frame->file));
    pf2c_page_heading(page, "%s%s%s%s", pf2c_names_frame(page->profile, method->id), *path ? " at " : "", path,
                      *path && frame->first_line ? pf2c_words_format(":%" PRIu32, frame->first_line).text : "");
    pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "Total %s (%s of %s), self %s (%s). The shares below are of its total.",
                        pf2c_page_quantity(page, method->cost.total).text,
                        pf2c_words_share(method->cost.total, whole).text, pf2c_page_metric(page),
                        pf2c_page_quantity(page, method->cost.self).text,
                        pf2c_words_share(method->cost.self, whole).text);
}

/* What the text says in its heading. */
static void write_method_row(pf2c_page *page, const pf2c_rank *method, int64_t whole) {
    pf2c_grid grid = {.page = page, .name = "method"};
    pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Location");
    pf2c_grid_self_and_total(&grid, method->cost, whole, true);
    pf2c_grid_frame(&grid, page->profile, method->id);
    pf2c_grid_location(&grid, page->profile, method->id, pf2c_profile_frame(page->profile, method->id)->first_line);
    pf2c_grid_write(&grid);
}

static bool write_method(pf2c_page *page, const pf2c_aggregate *aggregate, const pf2c_rank *method) {
    write_method_heading(page, method, aggregate->total);
    if (page->options->json) write_method_row(page, method, aggregate->total);
    if (method->id == 0) return true;

    int64_t total = method->cost.total;
    pf2c_table callers = no_neighbours;
    pf2c_table callees = no_neighbours;
    pf2c_table natives = no_neighbours;
    pf2c_line_costs lines;
    bool done = pf2c_line_costs_build(&lines, aggregate, method->id) &&
                find_neighbours(aggregate, method->id, &callers, &callees) &&
                write_neighbours(page, (list_kind){"callers", "Caller"}, &callers, total) &&
                write_neighbours(page, (list_kind){"callees", "Callee"}, &callees, total) &&
                find_natives(aggregate, method->id, &natives) &&
                write_neighbours(page, (list_kind){"native_functions", "Native function"}, &natives, total);
    if (done && lines.ranking.count > 0) {
        pf2c_page_rank(page, &lines.ranking, PF2C_BY_TOTAL);
        pf2c_page_gap(page);
        done = pf2c_text_line_table(page, &lines, total, pf2c_page_limit(page, DETAIL_ROWS));
        pf2c_text_more(page, lines.ranking.count, pf2c_page_limit(page, DETAIL_ROWS));
    }
    pf2c_line_costs_free(&lines);
    pf2c_table_free(&callers);
    pf2c_table_free(&callees);
    pf2c_table_free(&natives);
    return done;
}

bool pf2c_text_details(pf2c_page *page, const pf2c_aggregate *aggregate, const bool *methods) {
    uint32_t frames = page->profile->frames.count;
    pf2c_cost *costs = pf2c_aggregate_frames(aggregate);
    pf2c_cost *chosen = costs ? pf2c_memory_zeroed(frames, sizeof *chosen) : NULL;
    for (uint32_t id = 0; chosen && id < frames; id++) {
        uint32_t method = pf2c_names_method(page->profile, id);
        if (methods[id]) chosen[method] = costs[method];
    }
    pf2c_ranking ranking = {0};
    bool done = chosen && pf2c_ranking_of_costs(&ranking, chosen, frames);
    pf2c_page_rank(page, &ranking, PF2C_BY_TOTAL);
    for (size_t at = 0; done && at < ranking.count && at < METHODS_IN_DETAIL; at++) {
        done = write_method(page, aggregate, &ranking.items[at]);
    }
    if (ranking.count == 0)
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "That method has no %s here.", pf2c_page_metric(page));
    if (ranking.count > METHODS_IN_DETAIL) {
        pf2c_page_gap(page);
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and %s; give more of the name to see one.",
                            pf2c_words_counted((int64_t)(ranking.count - METHODS_IN_DETAIL), "lighter method").text);
    }
    pf2c_vector_free(&ranking);
    pf2c_memory_free(chosen);
    pf2c_memory_free(costs);
    return done;
}
