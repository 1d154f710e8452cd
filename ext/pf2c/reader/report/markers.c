/* --markers: the markers by name, and for each name those of its kinds that took longest. */
#include <string.h>

#include "core/timeline/steps.h"
#include "reader/report/marker_sums.h"
#include "reader/report/sections.h"

enum { NAME_ROWS = 30, NAMES_IN_DETAIL = 8, DETAIL_ROWS = 8, PAIRS_SHOWN = 16 };

static void add_figure_columns(pf2c_grid *grid) {
    static const char *const titles[] = {"Count", "Total ms", "Self ms", "GC ms", "Mean ms", "Slowest ms"};
    for (size_t at = 0; at < PF2C_COUNT_OF(titles); at++) pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, titles[at]);
}

/* Instants have no times. */
static void add_figures(pf2c_grid *grid, const pf2c_marker_sum *sum, bool with_self, bool with_spread) {
    const int64_t times[] = {sum->total, sum->self, sum->gc, sum->uncut / sum->count, sum->slowest};
    const bool shown[] = {true, with_self, sum->gc > 0, with_spread, with_spread};
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_words_count(sum->count));
    for (size_t at = 0; at < PF2C_COUNT_OF(times); at++) {
        pf2c_grid_words(grid, PF2C_STYLE_PLAIN,
                        shown[at] && sum->all ? pf2c_page_time(grid->page, times[at]) : PF2C_NO_WORDS);
    }
}

/* In the order in which the pairs were given, without the one whose value is `omitted`. */
static void append_data(pf2c_grid *grid, uint32_t set, uint32_t omitted) {
    const pf2c_profile *profile = grid->page->profile;
    pf2c_label pairs[PAIRS_SHOWN];
    size_t count = 0;
    while (set != 0 && count < PAIRS_SHOWN) {
        pf2c_label pair = pf2c_profile_pair(profile, set);
        if (pair.value != omitted) pairs[count++] = pair;
        set = pair.parent;
    }
    if (set) pf2c_grid_append(grid, "… ", strlen("… "));
    while (count-- > 0) {
        pf2c_text_space space;
        const char *value = pf2c_profile_value(profile, pairs[count].value, &space);
        const char *pieces[] = {pf2c_profile_text(profile, pairs[count].key), "=",
                                *value == '/' ? pf2c_page_short_path(grid->page, value) : value, count ? " " : ""};
        for (size_t at = 0; at < PF2C_COUNT_OF(pieces); at++) pf2c_grid_append(grid, pieces[at], strlen(pieces[at]));
    }
}

static int length_of_title(const pf2c_page *page, const pf2c_marker_sum *sum) {
    return (int)strcspn(pf2c_profile_text(page->profile, sum->family), sum->is_by_word ? " " : "");
}

/* Where a test, a `let`, a hook or an initializer is defined, which says more than its stack; else PF2C_NO_ID. */
static uint32_t source_of(const pf2c_profile *profile, uint32_t data, pf2c_text_space *space) {
    uint32_t source = pf2c_steps_value(profile, data, pf2c_steps_key(profile, "source"));
    const char *line = source == PF2C_NO_ID ? NULL : strrchr(pf2c_profile_value(profile, source, space), ':');
    return line && line[1] && line[1 + strspn(line + 1, "0123456789")] == '\0' ? source : PF2C_NO_ID;
}

static void add_data_and_line(pf2c_grid *grid, const pf2c_marker_sums *sums, const pf2c_marker_sum *kind) {
    const pf2c_profile *profile = grid->page->profile;
    pf2c_text_space space;
    uint32_t source = source_of(profile, kind->data, &space);
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
    append_data(grid, kind->data, source);
    const char *line = source == PF2C_NO_ID
                           ? pf2c_string_pool_text(&sums->lines, kind->line)
                           : pf2c_page_short_path(grid->page, pf2c_profile_value(profile, source, &space));
    pf2c_keys_cell(grid, PF2C_KEY_OWN_LINE, PF2C_STYLE_FAINT, line);
}

static void write_kinds(pf2c_page *page, const pf2c_marker_sums *sums, const pf2c_marker_kinds *list) {
    const pf2c_marker_sum *name = list->family;
    const pf2c_marker_sum *kinds = list->top.items;
    bool nests = name->self < name->all;
    pf2c_page_heading(page, "%.*s, by %s", length_of_title(page, name), pf2c_profile_text(page->profile, name->family),
                      name->all == 0 ? "count"
                                     : (nests && page->options->order != PF2C_BY_TOTAL ? "self time" : "total time"));

    size_t limit = pf2c_page_limit(page, DETAIL_ROWS);
    pf2c_grid grid = {.page = page, .name = "marker_kinds"};
    add_figure_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Name");
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Data");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "From");
    for (size_t at = 0; at < list->top.count && at < limit; at++) {
        add_figures(&grid, &kinds[at], nests, list->repeats);
        const char *rest = pf2c_profile_text(page->profile, kinds[at].name) + length_of_title(page, name);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, rest + (*rest == ' '));
        add_data_and_line(&grid, sums, &kinds[at]);
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, list->count, limit);
}

static void write_names(pf2c_page *page, const pf2c_marker_sums *sums) {
    const pf2c_marker_sum *names = sums->families.rows;
    size_t limit = pf2c_page_limit(page, NAME_ROWS);
    pf2c_page_heading(page, "Markers, by %s time; self is without the GC and the markers within",
                      page->options->order == PF2C_BY_SELF ? "self" : "total");
    pf2c_grid grid = {.page = page, .name = "markers"};
    add_figure_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Name");
    for (size_t at = 0; at < sums->families.count && at < limit; at++) {
        add_figures(&grid, &names[at], true, true);
        pf2c_grid_cell(&grid, PF2C_STYLE_BOLD, "");
        pf2c_grid_append(&grid, pf2c_profile_text(page->profile, names[at].family),
                         (size_t)length_of_title(page, &names[at]));
        if (names[at].is_by_word) pf2c_grid_append(&grid, " …", strlen(" …"));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, sums->families.count, limit);
}

static bool write_details(pf2c_page *page, pf2c_marker_sums *sums) {
    const pf2c_marker_sum *names = sums->families.rows;
    size_t limit = pf2c_page_limit(page, NAME_ROWS);
    size_t most = limit > NAME_ROWS ? NAME_ROWS : NAMES_IN_DETAIL;
    pf2c_marker_kinds lists[NAME_ROWS] = {0};
    size_t count = 0;
    for (size_t at = 0; at < sums->families.count && at < limit && count < most; at++) {
        if (names[at].has_details) lists[count++].family = &names[at];
    }
    bool done = pf2c_marker_sums_rank_kinds(sums, lists, count, pf2c_page_limit(page, DETAIL_ROWS));
    for (size_t at = 0; at < count; at++) {
        if (done) write_kinds(page, sums, &lists[at]);
        pf2c_vector_free(&lists[at].top);
    }
    return done;
}

bool pf2c_text_markers(pf2c_page *page) {
    pf2c_marker_sums sums;
    bool done = pf2c_marker_sums_build(&sums, page);
    page->decimals = 2;
    if (done && sums.families.count > 0) {
        write_names(page, &sums);
        done = pf2c_text_units(page) && write_details(page, &sums);
    } else if (done) {
        bool has_markers = page->profile->markers.count + page->profile->skipped_markers > 0;
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "%s",
                            has_markers ? "No markers match the filters."
                                        : "The profile has no markers. Pf2c.mark makes them.");
    }
    /* One may say that marks are missing. */
    if (done) pf2c_text_notices(page, false);
    pf2c_marker_sums_free(&sums);
    return done;
}
