#include <string.h>

#include "core/profile/names.h"
#include "reader/report/sections.h"

bool pf2c_text_listing_read(pf2c_text_listing *listing, const pf2c_page *page, uint32_t file) {
    listing->starts.count = listing->text.size = 0;
    listing->status = PF2C_SOURCE_NOT_RECORDED;
    if (page->options->without_source) return true;
    listing->status = pf2c_source_read(page->profile, file, page->options->source_directory, &listing->text);
    for (size_t at = 0; at < listing->text.size;) {
        if (!pf2c_vector_push(&listing->starts, at)) return false;
        const uint8_t *end = memchr(listing->text.bytes + at, '\n', listing->text.size - at);
        at = end ? (size_t)(end - listing->text.bytes) + 1 : listing->text.size;
    }
    return !listing->text.failed;
}

void pf2c_text_listing_append(const pf2c_text_listing *listing, uint32_t line, bool indented, pf2c_grid *grid) {
    enum { LONGEST_LINE = 400 };
    if (line == 0 || line > listing->starts.count) return;
    const char *text = (const char *)listing->text.bytes;
    size_t at = listing->starts.items[line - 1];
    size_t end = line < listing->starts.count ? listing->starts.items[line] : listing->text.size;
    while (end > at && text[end - 1] != '\0' && strchr(" \t\r\n", text[end - 1])) end--;
    while (!indented && at < end && (text[at] == ' ' || text[at] == '\t')) at++;
    bool too_long = end - at > LONGEST_LINE;
    if (too_long) end = at + LONGEST_LINE;
    while (too_long && end > at && (text[end] & 0xc0) == 0x80) end--;

    while (at < end) {
        const char *tab = memchr(text + at, '\t', end - at);
        size_t length = tab ? (size_t)(tab - text) - at : end - at;
        pf2c_grid_append(grid, text + at, length);
        if (tab) pf2c_grid_append(grid, "    ", 4);
        at += length + 1;
    }
    if (too_long) pf2c_grid_append(grid, "…", strlen("…"));
}

void pf2c_text_listing_free(pf2c_text_listing *listing) {
    pf2c_buffer_free(&listing->text);
    pf2c_vector_free(&listing->starts);
}

typedef struct {
    uint32_t file;
    pf2c_text_listing listing;
} open_file;

const pf2c_text_listing *pf2c_text_listings_get(pf2c_text_listings *listings, const pf2c_page *page, uint32_t file) {
    pf2c_table *files = &listings->files;
    files->row_size = sizeof(open_file);
    files->key_size = sizeof file;
    uint32_t known = files->count;
    open_file fresh = {.file = file};
    uint32_t id = pf2c_table_intern(files, &fresh);
    if (id == PF2C_NO_ID) return NULL;
    pf2c_text_listing *listing = &((open_file *)pf2c_table_row(files, id))->listing;
    return id < known || pf2c_text_listing_read(listing, page, file) ? listing : NULL;
}

void pf2c_text_listings_free(pf2c_text_listings *listings) {
    for (uint32_t id = 0; id < listings->files.count; id++) {
        pf2c_text_listing_free(&((open_file *)pf2c_table_row(&listings->files, id))->listing);
    }
    pf2c_table_free(&listings->files);
}

static void add_place(pf2c_grid *grid, const pf2c_place *place, const pf2c_text_listing *listing) {
    const pf2c_profile *profile = grid->page->profile;
    const char *name = pf2c_names_frame(profile, place->frame);
    pf2c_grid_location(grid, profile, place->frame, place->line);
    pf2c_grid_field(grid, "method", name, strlen(name));
    if (place->line > 0 && place->line <= listing->starts.count) {
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
        pf2c_text_listing_append(listing, place->line, false, grid);
        return;
    }
    if (grid->page->options->json || strcmp(name, PF2C_FRAME_LOAD) == 0) {
        pf2c_grid_branch(grid, "(loading the file)", PF2C_STYLE_FAINT, "");
        return;
    }
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, place->line ? "(in " : "(an unknown line of ");
    pf2c_grid_append(grid, name, strlen(name));
    pf2c_grid_append(grid, ")", 1);
}

bool pf2c_text_line_table(pf2c_page *page, const pf2c_line_costs *lines, int64_t whole, size_t limit) {
    pf2c_grid grid = {.page = page, .name = "lines"};
    pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Line");
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Source");

    pf2c_text_listings files = {0};
    bool done = true;
    for (size_t at = 0; done && at < lines->ranking.count && at < limit; at++) {
        const pf2c_rank *rank = &lines->ranking.items[at];
        const pf2c_text_listing *listing = pf2c_text_listings_get(&files, page, lines->places.items[rank->id].file);
        done = listing != NULL;
        if (!done) break;
        pf2c_grid_self_and_total(&grid, rank->cost, whole, page->options->order != PF2C_BY_TOTAL);
        add_place(&grid, &lines->places.items[rank->id], listing);
    }
    pf2c_grid_write(&grid);
    pf2c_text_listings_free(&files);
    return done;
}

bool pf2c_text_lines(pf2c_page *page, const pf2c_aggregate *aggregate, size_t limit) {
    pf2c_line_costs lines;
    bool done = pf2c_line_costs_build(&lines, aggregate, PF2C_NO_ID);
    bool by_total = page->options->order == PF2C_BY_TOTAL;
    pf2c_page_rank(page, &lines.ranking, PF2C_BY_SELF);
    size_t count = 0;
    while (done && count < lines.ranking.count && count < limit &&
           (by_total || lines.ranking.items[count].cost.self > 0))
        count++;
    if (count > 0) {
        pf2c_page_heading(page, "Hottest lines by %s, with %s that they call", pf2c_page_metric(page),
                          by_total ? "all" : "the C methods and GC");
        done = pf2c_text_line_table(page, &lines, aggregate->total, count);
    }
    pf2c_line_costs_free(&lines);
    return done;
}
