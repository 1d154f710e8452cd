#include "reader/report/grid.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "core/profile/names.h"

enum { GUTTER = 2, NARROWEST_TEXT = 8, USUAL_TERMINAL = 80 };
/* For a piped table. */
enum { USUAL_SLACK = 12, WIDEST_USUAL = 120, FEW_ROWS = 8, WIDTH_OF_FEW = 64 };

void pf2c_grid_column(pf2c_grid *grid, pf2c_column_kind kind, const char *title) {
    grid->kinds[grid->columns++] = kind;
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, title);
}

void pf2c_grid_key(pf2c_grid *grid, const char *key) {
    grid->keys[grid->columns - 1] = pf2c_words_format("%s", key);
}

void pf2c_grid_untitled_column(pf2c_grid *grid, pf2c_column_kind kind, const char *key) {
    pf2c_grid_column(grid, kind, "");
    pf2c_grid_key(grid, key);
}

void pf2c_grid_cost_columns(pf2c_grid *grid, const char *title) {
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, pf2c_page_title(grid->page, title).text);
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "%");
}

void pf2c_grid_cell(pf2c_grid *grid, pf2c_style style, const char *text) {
    grid->text.failed |= !pf2c_vector_push(&grid->cells, (pf2c_cell){.start = grid->text.size, .style = style});
    pf2c_grid_append(grid, text, strlen(text));
}

void pf2c_grid_words(pf2c_grid *grid, pf2c_style style, pf2c_words words) {
    pf2c_grid_cell(grid, style, words.text);
    if (!grid->text.failed) grid->cells.items[grid->cells.count - 1].figure = words.figure;
}

static void add_field(pf2c_grid *grid, const pf2c_json_member *member) {
    if (!grid->page->options->json || grid->text.failed) return;
    pf2c_field field = {(grid->cells.count - 1) / grid->columns,
                        member->key,
                        {.start = grid->field_text.size, .length = member->length, .figure = member->figure}};
    pf2c_buffer_append(&grid->field_text, member->text, member->length);
    grid->text.failed |= grid->field_text.failed || !pf2c_vector_push(&grid->fields, field);
}

void pf2c_grid_field(pf2c_grid *grid, const char *key, const char *text, size_t length) {
    add_field(grid, &(pf2c_json_member){.key = key, .text = text, .length = length});
}

void pf2c_grid_figure_field(pf2c_grid *grid, const char *key, pf2c_words words) {
    add_field(grid, &(pf2c_json_member){key, words.figure, words.text, strlen(words.text)});
}

void pf2c_grid_append(pf2c_grid *grid, const char *text, size_t length) {
    if (grid->page->options->json) {
        pf2c_buffer_append(&grid->text, text, length);
    } else {
        pf2c_terminal_append_escaped(&grid->text, text, length);
    }
    if (grid->text.failed) return;
    pf2c_cell *cell = &grid->cells.items[grid->cells.count - 1];
    cell->length = grid->text.size - cell->start;
}

void pf2c_grid_remark(pf2c_grid *grid, const char *text) {
    pf2c_grid_append(grid, ", ", 2);
    pf2c_grid_append(grid, text, strlen(text));
}

void pf2c_grid_branch(pf2c_grid *grid, const char *lines, pf2c_style style, const char *text) {
    pf2c_grid_cell(grid, style, lines);
    if (!grid->text.failed) grid->cells.items[grid->cells.count - 1].lead = strlen(lines);
    pf2c_grid_append(grid, text, strlen(text));
}

void pf2c_grid_part(pf2c_grid *grid, pf2c_style style, const char *text) {
    pf2c_grid_branch(grid, *text ? "  in " : "", style, text);
    pf2c_grid_figure_field(grid, "depth", pf2c_words_count(1));
}

void pf2c_grid_cost(pf2c_grid *grid, int64_t weight, int64_t whole, bool by_heat) {
    pf2c_style style = by_heat || weight == 0 ? pf2c_page_heat(weight, whole) : PF2C_STYLE_PLAIN;
    pf2c_grid_words(grid, style, pf2c_page_amount(grid->page, weight));
    pf2c_grid_words(grid, style, pf2c_words_share(weight, whole));
}

static void add_second_cost(pf2c_grid *grid, int64_t weight, int64_t whole) {
    uint32_t width = grid->page->options->width;
    if ((width == 0 || width >= USUAL_TERMINAL) && !pf2c_page_is_tight(grid->page)) {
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
    if (grid->page->options->json) {
        pf2c_grid_field(grid, file ? "file" : "library", path, strlen(path));
        if (file != 0 && line != 0) pf2c_grid_figure_field(grid, "line", pf2c_words_count(line));
        return;
    }
    pf2c_grid_append(grid, path, strlen(path));
    if (file == 0 || line == 0) return;
    pf2c_words number = pf2c_words_format(":%" PRIu32, line);
    pf2c_grid_append(grid, number.text, strlen(number.text));
}

static const char *text_of(const pf2c_grid *grid, const pf2c_cell *cell) {
    return cell->length ? (const char *)grid->text.bytes + cell->start : "";
}

static size_t width_of(const pf2c_grid *grid, const pf2c_cell *cell) {
    return pf2c_terminal_width(text_of(grid, cell), cell->length);
}

static void measure(const pf2c_grid *grid, size_t *widths) {
    bool used[PF2C_GRID_MAX_COLUMNS] = {0};
    for (size_t at = 0; at < grid->cells.count; at++) {
        size_t width = width_of(grid, &grid->cells.items[at]);
        size_t column = at % grid->columns;
        if (width > widths[column]) widths[column] = width;
        used[column] |= at >= grid->columns && width > 0;
    }
    for (size_t column = 0; column < grid->columns; column++) {
        if (!used[column]) widths[column] = 0;
    }
}

/* The widest cell of a column that is not far wider than the median. A few rows have no usual one, and are worth
 * lining up. */
static size_t usual_width(const pf2c_grid *grid, size_t column) {
    size_t counts[WIDEST_USUAL + 1] = {0};
    size_t filled = 0;
    for (size_t at = grid->columns + column; at < grid->cells.count; at += grid->columns) {
        size_t width = width_of(grid, &grid->cells.items[at]);
        counts[width < WIDEST_USUAL ? width : WIDEST_USUAL]++;
        filled += width > 0;
    }
    size_t median = 1;
    for (size_t seen = counts[1]; seen < (filled + 1) / 2; seen += counts[median]) median++;
    size_t width = median + median / 4 + USUAL_SLACK;
    if (filled <= FEW_ROWS && width < WIDTH_OF_FEW) width = WIDTH_OF_FEW;
    if (width > WIDEST_USUAL) width = WIDEST_USUAL;
    while (width > median && counts[width] == 0) width--;
    size_t title = width_of(grid, &grid->cells.items[column]);
    return width > title ? width : title;
}

static void narrow_to_usual(const pf2c_grid *grid, size_t *widths) {
    for (size_t column = 0; column < grid->columns; column++) {
        if (widths[column] > 0 && grid->kinds[column] != PF2C_COLUMN_FIGURE) widths[column] = usual_width(grid, column);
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

/* After a cell that overflows, the next ones move back to their columns as soon as there is room. */
static void write_row(const pf2c_grid *grid, const pf2c_cell *cells, const size_t *widths) {
    pf2c_page *page = grid->page;
    size_t left_edge = 0;
    size_t written = 0;
    for (size_t column = 0; column < grid->columns; column++) {
        if (widths[column] == 0) continue;
        size_t lead = 0;
        size_t room = page->options->width ? widths[column] : width_of(grid, &cells[column]);
        size_t width = cut_cell(grid, &cells[column], grid->kinds[column], room, &lead);
        size_t start = left_edge + (grid->kinds[column] == PF2C_COLUMN_FIGURE ? widths[column] - width : 0);
        left_edge += widths[column] + GUTTER;
        if (page->scratch.size == 0 || page->scratch.failed) continue;
        if (written > 0 && start < written + GUTTER) start = written + GUTTER;
        pf2c_page_spaces(page, start - written);
        pf2c_page_styled(page, PF2C_STYLE_FAINT, page->scratch.bytes, lead);
        pf2c_page_styled(page, cells[column].style, page->scratch.bytes + lead, page->scratch.size - lead);
        written = start + width;
    }
    if (written > 0) pf2c_sink_text(page->sink, "\n");
}

static void write_text(const pf2c_grid *grid) {
    pf2c_page *page = grid->page;
    size_t widths[PF2C_GRID_MAX_COLUMNS] = {0};
    measure(grid, widths);
    if (page->options->width) {
        fit(grid, widths, page->options->width);
    } else {
        narrow_to_usual(grid, widths);
    }
    for (size_t at = 0; !page->sink->failed && at < grid->cells.count; at += grid->columns) {
        write_row(grid, &grid->cells.items[at], widths);
    }
}

/* "GVL wait ms" gives gvl_wait. A column of shares goes by the one before it. */
static pf2c_words key_of(const pf2c_grid *grid, size_t column) {
    const pf2c_cell *title = &grid->cells.items[column];
    if (!grid->keys[column].text[0] && column > 0 && title->length == 1 && *text_of(grid, title) == '%')
        title = &grid->cells.items[--column];
    if (grid->keys[column].text[0]) return grid->keys[column];
    pf2c_words key = pf2c_words_format("%.*s", (int)title->length, text_of(grid, title));
    size_t length = strlen(key.text);
    if (length > strlen(" ms") && strcmp(key.text + length - strlen(" ms"), " ms") == 0)
        key.text[length - strlen(" ms")] = '\0';
    for (char *at = key.text; *at; at++) {
        if (*at == ' ') *at = '_';
        if (*at >= 'A' && *at <= 'Z') *at = (char)(*at - 'A' + 'a');
    }
    return key;
}

typedef struct {
    pf2c_json_member items[2 * PF2C_GRID_MAX_COLUMNS];
    size_t count;
} json_row;

/* Leaves out what is empty, and what the row already has, as with --group-by file,line. */
static void add_member(json_row *row, const char *key, const pf2c_buffer *text, const pf2c_cell *cell) {
    if (*key == '\0' || cell->length == cell->lead || row->count == PF2C_COUNT_OF(row->items)) return;
    for (size_t at = 0; at < row->count; at++) {
        if (row->items[at].figure.kind == cell->figure.kind && strcmp(row->items[at].key, key) == 0) return;
    }
    row->items[row->count++] = (pf2c_json_member){
        key, cell->figure, (const char *)text->bytes + cell->start + cell->lead, cell->length - cell->lead};
}

/* The titles' row opens the table, and holds its own fields. */
static void write_json(const pf2c_grid *grid) {
    pf2c_sink *sink = grid->page->sink;
    pf2c_words keys[PF2C_GRID_MAX_COLUMNS];
    for (size_t column = 0; column < grid->columns; column++) keys[column] = key_of(grid, column);
    pf2c_page_json_table(&grid->page->json, sink, grid->name ? grid->name : "table");
    size_t field = 0;
    for (size_t number = 0; !sink->failed && number * grid->columns < grid->cells.count; number++) {
        json_row row = {0};
        for (size_t column = 0; number > 0 && column < grid->columns; column++) {
            add_member(&row, keys[column].text, &grid->text, &grid->cells.items[number * grid->columns + column]);
        }
        for (; field < grid->fields.count && grid->fields.items[field].row == number; field++) {
            add_member(&row, grid->fields.items[field].key, &grid->field_text, &grid->fields.items[field].cell);
        }
        if (number > 0) pf2c_sink_text(sink, number > 1 ? ",\n{" : "\n{");
        for (size_t at = 0; at < row.count; at++) {
            if (at > 0 || number == 0) pf2c_sink_text(sink, ",");
            pf2c_page_json_member(sink, &row.items[at]);
        }
        pf2c_sink_text(sink, number > 0 ? "}" : ",\"rows\":[");
    }
    pf2c_sink_text(sink, "]}");
}

static bool holds_text(const pf2c_grid *grid, const pf2c_cell *cells, const char *text) {
    size_t length = strlen(text);
    for (size_t column = 0; column < grid->columns; column++) {
        for (size_t at = 0; grid->kinds[column] != PF2C_COLUMN_FIGURE && at + length <= cells[column].length; at++) {
            if (strncasecmp(text_of(grid, &cells[column]) + at, text, length) == 0) return true;
        }
    }
    return false;
}

static void keep_to_screen(pf2c_grid *grid, pf2c_page_screen screen) {
    size_t rows = 0;
    for (size_t at = grid->columns; at < grid->cells.count && rows < screen.most_rows; at += grid->columns) {
        if (screen.filter && !holds_text(grid, &grid->cells.items[at], screen.filter)) continue;
        memmove(&grid->cells.items[++rows * grid->columns], &grid->cells.items[at], grid->columns * sizeof(pf2c_cell));
    }
    grid->page->screen.kept_none = screen.filter && rows == 0;
    grid->cells.count = (rows + 1) * grid->columns;
}

void pf2c_grid_write(pf2c_grid *grid) {
    pf2c_page *page = grid->page;
    page->sink->failed |= grid->text.failed;
    if (!page->sink->failed && page->screen.most_rows) keep_to_screen(grid, page->screen);
    if (!page->sink->failed && grid->cells.count > grid->columns) (page->options->json ? write_json : write_text)(grid);
    pf2c_buffer_free(&grid->text);
    pf2c_vector_free(&grid->cells);
    pf2c_buffer_free(&grid->field_text);
    pf2c_vector_free(&grid->fields);
}
