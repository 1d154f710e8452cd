#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"
#include "reader/report/sections.h"
#include "reader/report/text.h"

/* Unless a limit is given, a hot line has at least one part in HOT_RATIO of the whole. */
enum { HOT_LINES = 20, HOT_RATIO = 200, CONTEXT_LINES = 2 };

typedef struct {
    pf2c_place place;
    pf2c_cost cost;
    bool hot;
    int64_t file_self;
} source_line;

static int in_reading_order(const void *left_row, const void *right_row) {
    const source_line *left = left_row;
    const source_line *right = right_row;
    if (left->file_self != right->file_self) return left->file_self > right->file_self ? -1 : 1;
    if (left->place.file != right->place.file) return left->place.file < right->place.file ? -1 : 1;
    if (left->place.line != right->place.line) return left->place.line < right->place.line ? -1 : 1;
    return (left->place.frame > right->place.frame) - (left->place.frame < right->place.frame);
}

/* The heaviest file first, and each from its top. */
static source_line *sort_lines(const pf2c_page *page, const pf2c_line_costs *costs, int64_t whole) {
    size_t count = costs->ranking.count;
    source_line *lines = pf2c_memory_zeroed(count + 1, sizeof *lines);
    int64_t *file_selves = pf2c_memory_zeroed(page->profile->strings.starts.count, sizeof *file_selves);
    if (!lines || !file_selves) {
        pf2c_memory_free(lines);
        pf2c_memory_free(file_selves);
        return NULL;
    }
    for (size_t at = 0; at < count; at++) {
        const pf2c_rank *rank = &costs->ranking.items[at];
        int64_t weight = page->options->order == PF2C_BY_TOTAL ? rank->cost.total : rank->cost.self;
        bool heavy = page->options->limit || at == 0 || weight >= whole / HOT_RATIO;
        lines[at] = (source_line){costs->places.items[rank->id], rank->cost,
                                  heavy && weight > 0 && at < pf2c_page_limit(page, HOT_LINES), 0};
        file_selves[lines[at].place.file] += rank->cost.self;
    }
    for (size_t at = 0; at < count; at++) lines[at].file_self = file_selves[lines[at].place.file];
    qsort(lines, count, sizeof *lines, in_reading_order);
    pf2c_memory_free(file_selves);
    return lines;
}

typedef struct {
    pf2c_grid grid;
    pf2c_text_listing listing;
    int64_t whole;
    const source_line *next; /* the first line with a cost that has not been passed */
    const source_line *end;
    uint64_t shown; /* the last line number written */
} excerpt;

static void add_costs(excerpt *state, const source_line *line) {
    const int64_t weights[] = {line ? line->cost.self : 0, line ? line->cost.total : 0};
    for (size_t at = 0; at < PF2C_COUNT_OF(weights); at++) {
        if (weights[at] > 0) {
            pf2c_grid_cost(&state->grid, weights[at], state->whole, at == 0);
        } else {
            pf2c_grid_cell(&state->grid, PF2C_STYLE_PLAIN, "");
            pf2c_grid_cell(&state->grid, PF2C_STYLE_PLAIN, "");
        }
    }
}

static void add_without_text(excerpt *state, const source_line *line) {
    const char *name = pf2c_names_frame(state->grid.page->profile, line->place.frame);
    add_costs(state, line);
    if (line->place.line) {
        pf2c_grid_words(&state->grid, PF2C_STYLE_FAINT, pf2c_words_number(line->place.line));
    } else {
        pf2c_grid_branch(&state->grid, "?", PF2C_STYLE_FAINT, "");
    }
    pf2c_grid_branch(&state->grid, line->place.line ? "in " : "an unknown line of ", PF2C_STYLE_PLAIN,
                     state->grid.page->options->json ? "" : name);
    pf2c_grid_field(&state->grid, "method", name, strlen(name));
}

static void add_around(excerpt *state, uint64_t centre) {
    uint64_t first = centre > CONTEXT_LINES ? centre - CONTEXT_LINES : 1;
    /* A single skipped line is shown, since the mark for a gap would take as much room. */
    if (state->shown > 0 && first <= state->shown + 2) first = state->shown + 1;
    if (state->shown > 0 && first > state->shown + 1 && !state->grid.page->options->json) {
        add_costs(state, NULL);
        pf2c_grid_cell(&state->grid, PF2C_STYLE_FAINT, "…");
        pf2c_grid_cell(&state->grid, PF2C_STYLE_FAINT, "");
    }
    for (uint64_t number = first; number <= centre + CONTEXT_LINES && number <= state->listing.starts.count; number++) {
        while (state->next < state->end && state->next->place.line < number) state->next++;
        const source_line *line = state->next < state->end && state->next->place.line == number ? state->next : NULL;
        add_costs(state, line);
        pf2c_grid_words(&state->grid, PF2C_STYLE_FAINT, pf2c_words_number((int64_t)number));
        pf2c_grid_cell(&state->grid, line && line->hot ? PF2C_STYLE_BOLD : PF2C_STYLE_PLAIN, "");
        pf2c_text_listing_append(&state->listing, (uint32_t)number, true, &state->grid);
        state->shown = number;
    }
}

static void warn_of_source(pf2c_page *page, pf2c_source_status status) {
    static const char *const reasons[] = {
        [PF2C_SOURCE_NOT_RECORDED] =
            "the profile holds no digest of this file (-d DIR shows those in DIR all the same)",
        [PF2C_SOURCE_MISSING] = "this file was not found (-d DIR names another place to look)",
        [PF2C_SOURCE_CHANGED] = "this file has changed since it was profiled",
    };
    if (status == PF2C_SOURCE_FOUND || page->options->without_source) return;
    if (status == PF2C_SOURCE_UNCHECKED) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "The profile cannot tell whether this file has changed since.");
        return;
    }
    pf2c_page_paragraph(page, PF2C_STYLE_YELLOW, "Warning: %s, so its text is not shown.", reasons[status]);
}

static bool write_file(pf2c_page *page, const source_line *first, const source_line *end, int64_t whole) {
    excerpt state = {.grid = {.page = page, .name = "source"}, .whole = whole, .next = first, .end = end};
    bool done = pf2c_text_listing_read(&state.listing, page, first->place.file);
    pf2c_page_heading(page, "%s: %s (%s)",
                      pf2c_page_short_path(page, pf2c_profile_text(page->profile, first->place.file)),
                      pf2c_page_quantity(page, first->file_self).text, pf2c_words_share(first->file_self, whole).text);
    warn_of_source(page, state.listing.status);

    pf2c_grid_cost_columns(&state.grid, "Self");
    pf2c_grid_cost_columns(&state.grid, "Total");
    pf2c_grid_column(&state.grid, PF2C_COLUMN_FIGURE, "Line");
    pf2c_grid_untitled_column(&state.grid, PF2C_COLUMN_PROSE, "source");
    const char *path = pf2c_profile_text(page->profile, first->place.file);
    pf2c_grid_field(&state.grid, "file", path, strlen(path));
    for (const source_line *line = first; line < end; line++) {
        if (!line->hot) continue;
        if (line->place.line > 0 && line->place.line <= state.listing.starts.count) {
            add_around(&state, line->place.line);
        } else {
            add_without_text(&state, line);
        }
    }
    pf2c_grid_write(&state.grid);
    pf2c_text_listing_free(&state.listing);
    return done;
}

static bool write_files(pf2c_page *page, const source_line *lines, size_t count, int64_t whole) {
    bool any = false;
    for (size_t first = 0, end = 0; first < count && !page->sink->failed; first = end) {
        bool hot = false;
        for (; end < count && lines[end].place.file == lines[first].place.file; end++) hot |= lines[end].hot;
        if (hot && !write_file(page, &lines[first], &lines[end], whole)) return false;
        any |= hot;
    }
    if (!any) pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "No line of Ruby has any %s.", pf2c_page_metric(page));
    return true;
}

bool pf2c_text_annotate(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                        pf2c_error *error) {
    pf2c_page page = pf2c_page_open(selection, options, sink);
    pf2c_aggregate aggregate;
    pf2c_line_costs costs = {0};
    source_line *lines = NULL;
    if (pf2c_aggregate_build_methods(&aggregate, selection) && pf2c_line_costs_build(&costs, &aggregate, PF2C_NO_ID)) {
        pf2c_page_set_scale(&page, aggregate.total);
        pf2c_page_fact(&page, "total", pf2c_page_amount(&page, aggregate.total));
        pf2c_page_rank(&page, &costs.ranking, PF2C_BY_SELF);
        lines = sort_lines(&page, &costs, aggregate.total);
        pf2c_page_paragraph(&page, PF2C_STYLE_FAINT, "%s. A line's self takes in the C methods and GC that it calls.",
                            pf2c_page_total(&page, aggregate.total).text);
    }
    bool done = lines && write_files(&page, lines, costs.ranking.count, aggregate.total);
    pf2c_memory_free(lines);
    pf2c_line_costs_free(&costs);
    pf2c_aggregate_free(&aggregate);
    return pf2c_page_close(&page, done, error);
}
