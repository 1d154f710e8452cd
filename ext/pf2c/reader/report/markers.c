/* --markers: the markers by name, and for each name those of its kinds that took longest. */
#include <stdlib.h>
#include <string.h>

#include "core/profile/marker_nesting.h"
#include "reader/report/keys.h"
#include "reader/report/sections.h"

enum { NAME_ROWS = 30, NAMES_IN_DETAIL = 8, DETAIL_ROWS = 8, PAIRS_SHOWN = 16 };

/* The markers of one family; or those of them with the same name, data and line. */
typedef struct {
    uint32_t family;
    uint32_t category;
    uint32_t name;
    uint32_t data;
    uint32_t line; /* in the pool of lines */
    bool is_by_word;
    bool has_details;
    int64_t count;
    int64_t total;
    int64_t self;
    int64_t all; /* the total, with those within others of their name */
    int64_t slowest;
} marker_sum;

typedef struct {
    pf2c_page *page;
    pf2c_string_pool lines;
    pf2c_table names;
    pf2c_table kinds;
} marker_sums;

static bool add_marker(pf2c_table *sums, marker_sum key, const pf2c_nested_marker *own, bool counts_in_total) {
    uint32_t id = pf2c_table_intern(sums, &key);
    if (id == PF2C_NO_ID) return false;
    marker_sum *sum = pf2c_table_row(sums, id);
    sum->count++;
    sum->is_by_word = own->is_by_word;
    sum->has_details |= own->is_by_word || own->marker.data != 0 || own->marker.node != 0;
    pf2c_weight_add(&sum->self, own->self);
    pf2c_weight_add(&sum->all, own->marker.duration);
    if (counts_in_total) pf2c_weight_add(&sum->total, own->marker.duration);
    if (own->marker.duration > sum->slowest) sum->slowest = own->marker.duration;
    return true;
}

static int most_self_first(const void *left_row, const void *right_row) {
    const marker_sum *left = left_row;
    const marker_sum *right = right_row;
    if (left->self != right->self) return left->self > right->self ? -1 : 1;
    if (left->count != right->count) return left->count > right->count ? -1 : 1;
    return memcmp(left, right, offsetof(marker_sum, is_by_word));
}

/* The program's own come first: the waits of idle threads are the longest of all. */
static int longest_first(const void *left_row, const void *right_row) {
    const marker_sum *left = left_row;
    const marker_sum *right = right_row;
    bool is_own = left->category == PF2C_CATEGORY_MARK;
    if (is_own != (right->category == PF2C_CATEGORY_MARK)) return is_own ? -1 : 1;
    if (left->total != right->total) return left->total > right->total ? -1 : 1;
    return most_self_first(left, right);
}

static bool sum_markers(marker_sums *sums) {
    pf2c_nested_markers markers = {0};
    pf2c_namer namer = {.page = sums->page, .keys = {1, {{.kind = PF2C_KEY_OWN_LINE}}}, .names = &sums->lines};
    bool fits = pf2c_marker_nesting_find(&markers, sums->page->selection);
    for (size_t at = 0; fits && at < markers.count; at++) {
        const pf2c_nested_marker *own = &markers.items[at];
        marker_sum family = {.family = own->family, .category = own->marker.category};
        marker_sum kind = {family.family, family.category, own->marker.name, own->marker.data};
        kind.line = pf2c_namer_name(&namer, 0, &(pf2c_sample){.node = own->marker.node});
        fits = !namer.failed && add_marker(&sums->names, family, own, !own->is_repeated) &&
               add_marker(&sums->kinds, kind, own, true);
    }
    if (fits && markers.count > 0) {
        qsort(sums->names.rows, sums->names.count, sizeof(marker_sum), longest_first);
        qsort(sums->kinds.rows, sums->kinds.count, sizeof(marker_sum), most_self_first);
    }
    pf2c_namer_free(&namer);
    pf2c_vector_free(&markers);
    return fits;
}

static void add_figure_columns(pf2c_grid *grid) {
    static const char *const titles[] = {"Count", "Total ms", "Self ms", "Mean ms", "Slowest ms"};
    for (size_t at = 0; at < PF2C_COUNT_OF(titles); at++) pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, titles[at]);
}

/* Instants have no times. */
static void add_figures(pf2c_grid *grid, const marker_sum *sum, bool with_self, bool with_spread) {
    const int64_t times[] = {sum->total, sum->self, sum->all / sum->count, sum->slowest};
    const bool shown[] = {true, with_self, with_spread, with_spread};
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, pf2c_words_count(sum->count).text);
    for (size_t at = 0; at < PF2C_COUNT_OF(times); at++) {
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, shown[at] && sum->all ? pf2c_page_time(grid->page, times[at]).text : "");
    }
}

/* In the order in which the pairs were given. */
static void append_data(pf2c_grid *grid, uint32_t set) {
    const pf2c_profile *profile = grid->page->profile;
    const pf2c_label *pairs[PAIRS_SHOWN];
    size_t count = 0;
    for (; set != 0 && count < PAIRS_SHOWN; set = pairs[count++]->parent)
        pairs[count] = pf2c_profile_label(profile, set);
    if (set) pf2c_grid_append(grid, "… ", strlen("… "));
    while (count-- > 0) {
        const char *value = pf2c_profile_text(profile, pairs[count]->value);
        const char *pieces[] = {pf2c_profile_text(profile, pairs[count]->key), "=",
                                *value == '/' ? pf2c_page_short_path(grid->page, value) : value, count ? " " : ""};
        for (size_t at = 0; at < PF2C_COUNT_OF(pieces); at++) pf2c_grid_append(grid, pieces[at], strlen(pieces[at]));
    }
}

static bool is_of(const marker_sum *kind, const marker_sum *name) {
    return kind->family == name->family && kind->category == name->category;
}

static int length_of_title(const pf2c_page *page, const marker_sum *sum) {
    return (int)strcspn(pf2c_profile_text(page->profile, sum->family), sum->is_by_word ? " " : "");
}

static void write_kinds(const marker_sums *sums, const marker_sum *name) {
    pf2c_page *page = sums->page;
    const marker_sum *kinds = sums->kinds.rows;
    bool nests = name->self < name->all;
    bool repeats = false;
    size_t count = 0;
    for (uint32_t at = 0; at < sums->kinds.count; at++) {
        count += is_of(&kinds[at], name);
        repeats |= is_of(&kinds[at], name) && kinds[at].count > 1;
    }
    pf2c_page_heading(page, "%.*s, by %s", length_of_title(page, name), pf2c_profile_text(page->profile, name->family),
                      name->all == 0 ? "count" : (nests ? "self time" : "total time"));

    size_t limit = pf2c_page_limit(page, DETAIL_ROWS);
    pf2c_grid grid = {.page = page};
    add_figure_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Name");
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Data");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "From");
    for (size_t at = 0, shown = 0; at < sums->kinds.count && shown < limit; at++) {
        if (!is_of(&kinds[at], name)) continue;
        shown++;
        add_figures(&grid, &kinds[at], nests, repeats);
        const char *rest = pf2c_profile_text(page->profile, kinds[at].name) + length_of_title(page, name);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, rest + (*rest == ' '));
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, "");
        append_data(&grid, kinds[at].data);
        pf2c_grid_cell(&grid, PF2C_STYLE_FAINT, pf2c_string_pool_text(&sums->lines, kinds[at].line));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, count, limit);
}

static void write_names(const marker_sums *sums) {
    pf2c_page *page = sums->page;
    const marker_sum *names = sums->names.rows;
    size_t limit = pf2c_page_limit(page, NAME_ROWS);
    pf2c_page_heading(page, "Markers, by total time; self is without the markers within");
    pf2c_grid grid = {.page = page};
    add_figure_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Name");
    for (size_t at = 0; at < sums->names.count && at < limit; at++) {
        add_figures(&grid, &names[at], true, true);
        pf2c_grid_cell(&grid, PF2C_STYLE_BOLD, "");
        pf2c_grid_append(&grid, pf2c_profile_text(page->profile, names[at].family),
                         (size_t)length_of_title(page, &names[at]));
        if (names[at].is_by_word) pf2c_grid_append(&grid, " …", strlen(" …"));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, sums->names.count, limit);

    size_t in_detail = limit > NAME_ROWS ? NAME_ROWS : NAMES_IN_DETAIL;
    for (size_t at = 0; at < sums->names.count && at < limit && in_detail > 0; at++) {
        if (!names[at].has_details) continue;
        write_kinds(sums, &names[at]);
        in_detail--;
    }
}

bool pf2c_text_markers(pf2c_page *page) {
    marker_sums sums = {.page = page,
                        .names = PF2C_TABLE_KEYED(marker_sum, is_by_word),
                        .kinds = PF2C_TABLE_KEYED(marker_sum, is_by_word)};
    bool done = sum_markers(&sums);
    page->decimals = 2;
    if (done && sums.names.count > 0) {
        write_names(&sums);
    } else if (done) {
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "%s",
                            page->profile->markers.count ? "No markers match the filters."
                                                         : "The profile has no markers. Pf2c.mark makes them.");
    }
    pf2c_table_free(&sums.names);
    pf2c_table_free(&sums.kinds);
    pf2c_string_pool_free(&sums.lines);
    return done;
}
