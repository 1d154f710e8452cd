/* The report on a metric of objects, malloc, I/O or exceptions. It leads with the lines. */
#include <string.h>

#include "reader/report/breakdown.h"
#include "reader/report/sections.h"

enum { LINE_ROWS = 12, CLASS_ROWS = 6, LINES_EXPLAINED = 8, PARTS_OF_A_LINE = 3 };
/* Columns of a terminal. */
enum { ROOM_FOR_COUNT = 100, ROOM_FOR_SOURCE = 120 };
enum { BY_LINE, BY_CLASS, BY_CAUSE, BY_METHOD };

typedef struct {
    pf2c_breakdown breakdown;
    pf2c_slices parts; /* of lines, by class and cause */
    pf2c_slices classes;
    pf2c_slices lines;
    pf2c_text_listings listings;
} line_table;

static const pf2c_known_metric *metric_of(const pf2c_page *page) {
    return pf2c_metrics_find(pf2c_select_metric_name(page->selection));
}

static const char *interval_flags(const pf2c_page *page) {
    const char *flags = metric_of(page)->flags;
    if (strcmp(flags, "--malloc") == 0) return "--malloc-interval";
    return strstr(flags, "--malloc") ? "--allocation-interval and --malloc-interval" : "--allocation-interval";
}

static void write_total(pf2c_page *page, const pf2c_summary *summary, const pf2c_slice *all) {
    bool is_live = pf2c_select_is_live(page->selection);
    pf2c_page in_ms = {0};
    pf2c_page_heading(page, "%s %s%s %s ms", pf2c_page_quantity(page, all->weight).text, metric_of(page)->meaning,
                      is_live ? ", of what was allocated in" : ", in", pf2c_page_time(&in_ms, summary->duration).text);
    pf2c_page_fact(page, "total", pf2c_page_amount(page, all->weight));
    if (all->samples == 0) return;
    pf2c_words samples = pf2c_words_counted(all->samples, "sample");
    if (metric_of(page)->kind != PF2C_KIND_MEMORY) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "From %s, each of which may stand for several %s.", samples.text,
                            metric_of(page)->kind == PF2C_KIND_IO ? "calls" : "of them");
    } else if (all->variance <= 0) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "From %s, each of which stands only for itself.", samples.text);
    } else {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "All figures are estimates, from %s. The total is good to %s.",
                            samples.text, pf2c_slice_margin(all).text);
    }
    if (pf2c_slice_error(all) <= (double)all->weight / 2) return;
    pf2c_page_paragraph(page, PF2C_STYLE_YELLOW, "Note: too few samples to trust. Record for longer, or lower %s.",
                        interval_flags(page));
}

static void write_lost(pf2c_page *page, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = page->profile;
    uint32_t name = pf2c_string_pool_find(&profile->strings, PF2C_FRAME_LOST, strlen(PF2C_FRAME_LOST));
    int64_t lost = 0;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (pf2c_profile_frame(profile, pf2c_profile_node(profile, id)->frame)->name == name)
            pf2c_weight_add(&lost, aggregate->nodes[id].total);
    }
    if (lost == 0) return;
    pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "Lost %s (%s), whose stacks could not be recorded.",
                        pf2c_page_quantity(page, lost).text, pf2c_words_share(lost, aggregate->total).text);
}

/* What has survived no collection has its row in the tables, but is no part of the total that is called live. */
static void write_totals(pf2c_page *page, const pf2c_summary *summary, const pf2c_breakdown *breakdown) {
    pf2c_slice live = breakdown->all;
    for (size_t at = 0; at < breakdown->slices.count; at++) {
        const pf2c_slice *slice = &breakdown->slices.items[at];
        if (slice->node == 0 || slice->node != page->profile->uncollected_node) continue;
        live.weight -= slice->weight;
        live.samples -= slice->samples;
    }
    write_total(page, summary, &live);
    if (live.weight == breakdown->all.weight) return;
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT,
                        "Another %s had yet to survive a collection, and may be garbage: " PF2C_FRAME_UNCOLLECTED ".",
                        pf2c_page_quantity(page, breakdown->all.weight - live.weight).text);
}

static bool has_room(const pf2c_page *page, uint32_t width) {
    return page->options->width == 0 || page->options->width >= width;
}

static void add_figures(pf2c_grid *grid, pf2c_slice slice, int64_t whole, bool is_part) {
    if (!has_room(grid->page, ROOM_FOR_COUNT)) slice.count = 0;
    pf2c_slice_cells(grid, &slice, whole, is_part);
}

static void add_parts(pf2c_grid *grid, const line_table *table, const pf2c_slice *line) {
    const pf2c_breakdown *breakdown = &table->breakdown;
    int64_t whole = breakdown->all.weight;
    for (size_t at = 0, shown = 0; at < table->parts.count && shown < PARTS_OF_A_LINE; at++) {
        const pf2c_slice *part = &table->parts.items[at];
        if (part->names[BY_LINE] != line->names[BY_LINE]) continue;
        const char *cause = pf2c_breakdown_name(breakdown, part, BY_CAUSE);
        const char *class_name = pf2c_breakdown_name(breakdown, part, BY_CLASS);
        bool adds_nothing = part->weight == line->weight && (*cause == '\0' || strcmp(class_name, "malloc") != 0);
        if (adds_nothing || part->weight <= line->weight / 10 || part->weight <= whole / 200) return;
        shown++;
        add_figures(grid, *part, whole, true);
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
        pf2c_grid_part(grid, PF2C_STYLE_FAINT, cause);
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, class_name);
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
    }
}

static bool add_line(pf2c_grid *grid, line_table *table, const pf2c_slice *line) {
    const pf2c_page *page = grid->page;
    const pf2c_breakdown *breakdown = &table->breakdown;
    const pf2c_node *site = pf2c_namer_site(&breakdown->namer, line->node);
    const pf2c_frame *frame = pf2c_profile_frame(page->profile, site->frame);
    add_figures(grid, *line, breakdown->all.weight, false);
    pf2c_keys_cell(grid, PF2C_KEY_LINE, PF2C_STYLE_BOLD, pf2c_breakdown_name(breakdown, line, BY_LINE));
    pf2c_grid_cell(grid, pf2c_page_frame_style(frame), pf2c_breakdown_name(breakdown, line, BY_METHOD));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, pf2c_breakdown_name(breakdown, line, BY_CLASS));
    pf2c_grid_figure_field(grid, "class", pf2c_words_share(line->lead, line->weight));
    if (line->lead < line->weight && !page->options->json) pf2c_grid_append(grid, ", …", strlen(", …"));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
    if (site->line == 0 || !has_room(page, ROOM_FOR_SOURCE)) return true;
    const pf2c_text_listing *listing = pf2c_text_listings_get(&table->listings, page, frame->file);
    if (listing) pf2c_text_listing_append(listing, site->line, false, grid);
    return listing != NULL;
}

static bool write_lines(pf2c_page *page, line_table *table) {
    bool done = pf2c_breakdown_fold(&table->breakdown, &table->parts, &table->breakdown.slices, BY_METHOD) &&
                pf2c_breakdown_fold(&table->breakdown, &table->classes, &table->parts, BY_CAUSE) &&
                pf2c_breakdown_fold(&table->breakdown, &table->lines, &table->classes, BY_CLASS);
    size_t limit = pf2c_page_limit(page, LINE_ROWS);
    pf2c_grid grid = {.page = page, .name = "lines"};
    pf2c_slice_columns(&grid);
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Line");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Method");
    pf2c_keys_column(&grid, (pf2c_key){.kind = PF2C_KEY_CLASS});
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Source");
    for (size_t at = 0; done && at < table->lines.count && at < limit; at++) {
        done = add_line(&grid, table, &table->lines.items[at]);
        if (at < LINES_EXPLAINED) add_parts(&grid, table, &table->lines.items[at]);
    }
    pf2c_page_gap(page);
    pf2c_grid_write(&grid);
    pf2c_text_more(page, table->lines.count, limit);
    return done;
}

static bool write_classes(pf2c_page *page) {
    pf2c_breakdown classes;
    bool done = pf2c_breakdown_build(&classes, page, (pf2c_keys){1, {{.kind = PF2C_KEY_CLASS}}});
    if (done && classes.slices.count > 1) {
        pf2c_page_heading(page, "By %s", metric_of(page)->kind == PF2C_KIND_IO ? "call" : "class");
        pf2c_breakdown_write(page, &classes, pf2c_page_limit(page, CLASS_ROWS));
    }
    pf2c_breakdown_free(&classes);
    return done;
}

bool pf2c_text_counted(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    pf2c_keys keys = {4,
                      {[BY_LINE] = {.kind = PF2C_KEY_LINE},
                       [BY_CLASS] = {.kind = PF2C_KEY_CLASS},
                       [BY_CAUSE] = {.kind = PF2C_KEY_CAUSE},
                       [BY_METHOD] = {.kind = PF2C_KEY_LINE_METHOD}}};
    bool is_memory = metric_of(page)->kind == PF2C_KIND_MEMORY;
    line_table table = {0};
    pf2c_table trends = {0};
    bool done = pf2c_breakdown_build(&table.breakdown, page, keys) && pf2c_trends_build(&trends, page->selection);
    if (done) {
        write_totals(page, summary, &table.breakdown);
        write_lost(page, aggregate);
        pf2c_text_notes(page, summary, aggregate);
    }
    bool has_weight = aggregate->total > 0;
    if (done && has_weight) {
        bool by_total = page->options->order == PF2C_BY_TOTAL;
        done =
            by_total ? pf2c_text_lines(page, aggregate, pf2c_page_limit(page, LINE_ROWS)) : write_lines(page, &table);
    }
    if (done && is_memory) pf2c_text_rss(page, summary, &trends);
    done = done && (!has_weight || (write_classes(page) && pf2c_text_threads(page, summary, aggregate)));
    if (done && is_memory) pf2c_text_counters(page, &trends);
    done = done && (!has_weight || pf2c_text_tree(page, aggregate, "Hot path"));

    pf2c_table_free(&trends);
    pf2c_text_listings_free(&table.listings);
    pf2c_vector_free(&table.parts);
    pf2c_vector_free(&table.classes);
    pf2c_vector_free(&table.lines);
    pf2c_breakdown_free(&table.breakdown);
    return done;
}
