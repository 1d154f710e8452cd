#include "reader/report/grid.h"

#include <inttypes.h>
#include <string.h>

#include "core/profile/names.h"

enum { GUTTER = 2, NARROWEST_TEXT = 8, USUAL_TERMINAL = 80 };

void pf2c_grid_column(pf2c_grid *grid, pf2c_column_kind kind, const char *title) {
    grid->kinds[grid->columns++] = kind;
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, title);
}

void pf2c_grid_cost_columns(pf2c_grid *grid, const char *title) {
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, pf2c_page_title(grid->page, title).text);
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "%");
}

void pf2c_grid_cell(pf2c_grid *grid, pf2c_style style, const char *text) {
    grid->text.failed |= !pf2c_vector_push(&grid->cells, (pf2c_cell){.start = grid->text.size, .style = style});
    pf2c_grid_append(grid, text, strlen(text));
}

void pf2c_grid_append(pf2c_grid *grid, const char *text, size_t length) {
    pf2c_terminal_append_escaped(&grid->text, text, length);
    if (grid->text.failed) return;
    pf2c_cell *cell = &grid->cells.items[grid->cells.count - 1];
    cell->length = grid->text.size - cell->start;
}

void pf2c_grid_branch(pf2c_grid *grid, const char *lines, pf2c_style style, const char *text) {
    pf2c_grid_cell(grid, style, lines);
    if (!grid->text.failed) grid->cells.items[grid->cells.count - 1].lead = strlen(lines);
    pf2c_grid_append(grid, text, strlen(text));
}

void pf2c_grid_cost(pf2c_grid *grid, int64_t weight, int64_t whole, bool by_heat) {
    pf2c_style style = by_heat || weight == 0 ? pf2c_page_heat(weight, whole) : PF2C_STYLE_PLAIN;
    pf2c_grid_cell(grid, style, pf2c_page_amount(grid->page, weight).text);
    pf2c_grid_cell(grid, style, pf2c_words_share(weight, whole).text);
}

static void add_second_cost(pf2c_grid *grid, int64_t weight, int64_t whole) {
    uint32_t width = grid->page->options->width;
    if (width == 0 || width >= USUAL_TERMINAL) {
        pf2c_grid_cost(grid, weight, whole, false);
        return;
    }
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
}

void pf2c_grid_self_and_total(pf2c_grid *grid, pf2c_cost cost, int64_t whole, bool by_self) {
    if (by_self) {
        pf2c_grid_cost(grid, cost.self, whole, true);
        add_second_cost(grid, cost.total, whole);
    } else {
        add_second_cost(grid, cost.self, whole);
        pf2c_grid_cost(grid, cost.total, whole, false);
    }
}

void pf2c_grid_frame(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame) {
    pf2c_grid_cell(grid, pf2c_page_frame_style(pf2c_profile_frame(profile, frame)), pf2c_names_frame(profile, frame));
}

void pf2c_grid_location(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame, uint32_t line) {
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, "");
    pf2c_grid_append_location(grid, profile, frame, line);
}

void pf2c_grid_append_location(pf2c_grid *grid, const pf2c_profile *profile, uint32_t frame, uint32_t line) {
    uint32_t file = pf2c_profile_frame(profile, frame)->file;
    const char *path =
        file ? pf2c_page_short_path(grid->page, pf2c_profile_text(profile, file)) : pf2c_names_library(profile, frame);
    pf2c_grid_append(grid, path, strlen(path));
    if (file == 0 || line == 0) return;
    pf2c_words number = pf2c_words_format(":%" PRIu32, line);
    pf2c_grid_append(grid, number.text, strlen(number.text));
}

static const char *text_of(const pf2c_grid *grid, const pf2c_cell *cell) {
    return cell->length ? (const char *)grid->text.bytes + cell->start : "";
}

static void measure(const pf2c_grid *grid, size_t *widths) {
    bool used[PF2C_GRID_MAX_COLUMNS] = {0};
    for (size_t at = 0; at < grid->cells.count; at++) {
        const pf2c_cell *cell = &grid->cells.items[at];
        size_t width = pf2c_terminal_width(text_of(grid, cell), cell->length);
        size_t column = at % grid->columns;
        if (width > widths[column]) widths[column] = width;
        used[column] |= at >= grid->columns && width > 0;
    }
    for (size_t column = 0; column < grid->columns; column++) {
        if (!used[column]) widths[column] = 0;
    }
}

/* A name is worth a little more room than a path. When no text can shrink, the last columns go. */
static void fit(const pf2c_grid *grid, size_t *widths, size_t limit) {
    for (;;) {
        size_t used = 0;
        size_t last = 0;
        size_t victim = 0;
        size_t most = 0;
        for (size_t column = 0; column < grid->columns; column++) {
            if (widths[column] == 0) continue;
            used += widths[column] + (used ? GUTTER : 0);
            last = column;
            size_t claim = widths[column] * (grid->kinds[column] == PF2C_COLUMN_PATH ? 5 : 4);
            if (grid->kinds[column] == PF2C_COLUMN_FIGURE || widths[column] <= NARROWEST_TEXT || claim < most) continue;
            most = claim;
            victim = column;
        }
        if (used <= limit) return;
        if (most == 0) {
            widths[last] = 0;
        } else {
            widths[victim]--;
        }
    }
}

/* Leaves the cut text in the page's scratch, and gives its columns. */
static size_t cut_cell(const pf2c_grid *grid, const pf2c_cell *cell, pf2c_column_kind kind, size_t width,
                       size_t *lead) {
    static const pf2c_cut cuts[] = {PF2C_CUT_END, PF2C_CUT_START, PF2C_CUT_START, PF2C_CUT_END};
    pf2c_buffer *out = &grid->page->scratch;
    const char *text = text_of(grid, cell);
    out->size = 0;
    bool crowded = pf2c_terminal_width(text, cell->length) > width;
    size_t used = pf2c_terminal_append_cut(out, text, cell->lead, crowded ? width / 2 : width, PF2C_CUT_START);
    *lead = out->size;
    return used + pf2c_terminal_append_cut(out, text + cell->lead, cell->length - cell->lead, width - used, cuts[kind]);
}

static void write_row(const pf2c_grid *grid, const pf2c_cell *cells, const size_t *widths) {
    pf2c_page *page = grid->page;
    size_t owed = 0; /* spaces, which are written only if text follows */
    bool written = false;
    for (size_t column = 0; column < grid->columns; column++) {
        if (widths[column] == 0) continue;
        size_t lead = 0;
        size_t slack = widths[column] - cut_cell(grid, &cells[column], grid->kinds[column], widths[column], &lead);
        bool to_the_right = grid->kinds[column] == PF2C_COLUMN_FIGURE;
        if (to_the_right) owed += slack;
        if (page->scratch.size > 0 && !page->scratch.failed) {
            pf2c_page_spaces(page, owed);
            pf2c_page_styled(page, PF2C_STYLE_FAINT, page->scratch.bytes, lead);
            pf2c_page_styled(page, cells[column].style, page->scratch.bytes + lead, page->scratch.size - lead);
            owed = 0;
            written = true;
        }
        owed += GUTTER + (to_the_right ? 0 : slack);
    }
    if (written) pf2c_sink_text(page->sink, "\n");
}

void pf2c_grid_write(pf2c_grid *grid) {
    pf2c_page *page = grid->page;
    page->sink->failed |= grid->text.failed;
    size_t widths[PF2C_GRID_MAX_COLUMNS] = {0};
    if (!page->sink->failed) measure(grid, widths);
    if (page->options->width) fit(grid, widths, page->options->width);
    for (size_t at = 0; !page->sink->failed && at < grid->cells.count; at += grid->columns) {
        write_row(grid, &grid->cells.items[at], widths);
    }
    pf2c_buffer_free(&grid->text);
    pf2c_vector_free(&grid->cells);
}
