/* The table of units in --markers, and the columns of percentiles that the tables of labels share with it. */
#include <stdlib.h>
#include <string.h>

#include "core/timeline/units.h"
#include "reader/report/sections.h"

enum { UNIT_ROWS = 15, UNIT_DECIMALS = 2 };

static const int percents[] = {50, 95, 99};

typedef struct {
    uint32_t group;
    int64_t total;
    int64_t queued;
} name_row;

typedef struct {
    pf2c_percentiles times;
    PF2C_VECTOR(name_row) rows; /* by group, until they are sorted */
} unit_names;

pf2c_words pf2c_text_unit_time(const pf2c_page *page, int64_t microseconds) {
    pf2c_page precise = *page;
    precise.decimals = UNIT_DECIMALS;
    return pf2c_page_time(&precise, microseconds);
}

void pf2c_text_spread_columns(pf2c_grid *grid) {
    for (size_t at = 0; at < PF2C_COUNT_OF(percents); at++) {
        pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, pf2c_words_format("p%d ms", percents[at]).text);
    }
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Unfinished");
}

void pf2c_text_spread_cells(pf2c_grid *grid, pf2c_text_spread spread, const pf2c_time_group *group) {
    bool is_shown = group && (spread.repeats || grid->page->options->json);
    for (size_t at = 0; at < PF2C_COUNT_OF(percents); at++) {
        int64_t time = is_shown ? pf2c_percentiles_at(spread.times, group, percents[at]) : 0;
        pf2c_grid_words(grid, PF2C_STYLE_PLAIN, is_shown ? pf2c_text_unit_time(grid->page, time) : PF2C_NO_WORDS);
    }
    pf2c_grid_words(grid, PF2C_STYLE_YELLOW,
                    group && group->unfinished ? pf2c_words_count((int64_t)group->unfinished) : PF2C_NO_WORDS);
}

static bool add_unit(void *context, const pf2c_unit *unit) {
    unit_names *names = context;
    uint32_t group = pf2c_percentiles_add(&names->times, unit->name, pf2c_unit_time(unit), unit->is_unfinished);
    if (group == PF2C_NO_ID || (group == names->rows.count && !pf2c_vector_push(&names->rows, (name_row){group}))) {
        return false;
    }
    pf2c_weight_add(&names->rows.items[group].total, pf2c_unit_time(unit));
    pf2c_weight_add(&names->rows.items[group].queued, unit->queued);
    return true;
}

static int longest_first(const void *left_row, const void *right_row) {
    const name_row *left = left_row;
    const name_row *right = right_row;
    if (left->total != right->total) return left->total > right->total ? -1 : 1;
    return left->group < right->group ? -1 : 1;
}

/* A one-word mark that ran once, such as a phase of a script, has all its figures in the table of markers. */
static bool says_more(const pf2c_page *page, const unit_names *names) {
    for (uint32_t id = 0; id < names->rows.count; id++) {
        const pf2c_time_group *group = pf2c_percentiles_group(&names->times, id);
        if (group->count > 1 || group->unfinished || strchr(pf2c_profile_text(page->profile, group->key), ' ') ||
            page->options->json) {
            return true;
        }
    }
    return false;
}

static void write_rows(pf2c_page *page, const unit_names *names) {
    size_t limit = pf2c_page_limit(page, UNIT_ROWS);
    size_t shown = names->rows.count < limit ? names->rows.count : limit;
    pf2c_text_spread spread = {&names->times};
    for (size_t at = 0; at < shown; at++) {
        spread.repeats |= pf2c_percentiles_group(&names->times, names->rows.items[at].group)->count > 1;
    }

    pf2c_grid grid = {.page = page, .name = "units"};
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Count");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Total ms");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Queue ms");
    pf2c_text_spread_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Name");
    for (const name_row *row = names->rows.items; row < names->rows.items + shown; row++) {
        const pf2c_time_group *group = pf2c_percentiles_group(&names->times, row->group);
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, pf2c_words_count((int64_t)group->count));
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, pf2c_text_unit_time(page, row->total));
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, row->queued ? pf2c_text_unit_time(page, row->queued) : PF2C_NO_WORDS);
        pf2c_text_spread_cells(&grid, spread, group);
        pf2c_grid_cell(&grid, PF2C_STYLE_BOLD, pf2c_profile_text(page->profile, group->key));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, names->rows.count, limit);
}

bool pf2c_text_units(pf2c_page *page) {
    unit_names names = {pf2c_percentiles_new(page->profile)};
    bool done =
        pf2c_units_walk(page->selection, add_unit, &names) && pf2c_percentiles_close(&names.times, page->selection);
    if (done && names.rows.count > 0 && says_more(page, &names)) {
        bool has_queue = false;
        for (size_t at = 0; at < names.rows.count; at++) has_queue |= names.rows.items[at].queued > 0;
        qsort(names.rows.items, names.rows.count, sizeof(name_row), longest_first);
        pf2c_page_heading(page, "Units, by total time%s", has_queue ? ", with their wait in the queue" : "");
        write_rows(page, &names);
    }
    pf2c_percentiles_free(&names.times);
    pf2c_vector_free(&names.rows);
    return done;
}
