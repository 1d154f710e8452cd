#include "reader/heap/heap_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "reader/heap/holder_tree.h"
#include "reader/report/keys.h"

enum {
    FEWEST_HOLDERS = 3,
    HOLDER_ROWS = 10,
    CLASS_ROWS = 8,
    DETAILED_HOLDERS = 3,
    DETAIL_ROWS = 5,
    SITES_OF_A_CLASS = 2
};
enum { PARTS_OF_A_HOLDER = 4, DEEPEST_PART = 3 };
enum { AMOUNT_COLUMNS = 3, AMOUNT_WIDTH = 30, INDENT_WIDTH = 2, NARROWEST_PATH = 20 };
/* The smallest rows to show, as one part in this many of the whole heap or of their holder. */
enum { SMALLEST_ROW = 100, SMALLEST_DETAILED = 20, SMALLEST_PART = 50, SMALLEST_PART_OF_HOLDER = 10 };

typedef struct {
    pf2c_page page;
    pf2c_holder_tree tree;
    const pf2c_heap_catalog *catalog;
    bool compares;
    int64_t whole; /* the bytes that shares are of */
    pf2c_buffer text;
    bool failed;
} report;

static pf2c_words with_sign(pf2c_words (*words)(int64_t), int64_t number) {
    bool is_negative = number < 0;
    return pf2c_words_signed(words(llabs(number)), is_negative, number > 0 ? "+" : "");
}

static pf2c_words figure(const report *state, pf2c_words (*words)(int64_t), int64_t number) {
    return state->compares ? with_sign(words, number) : words(number);
}

/* What was put in the report's buffer, which is then empty again. */
static const char *take_text(report *state) {
    pf2c_buffer_append(&state->text, "", 1);
    state->text.size = 0;
    return state->text.failed ? "" : (const char *)state->text.bytes;
}

static void append(report *state, const char *text) {
    pf2c_buffer_append_text(&state->text, text);
}

static void append_origin(report *state, const pf2c_dump_header *header) {
    if (!header->is_ours) return;
    append(state, pf2c_words_format(", pid %" PRIu64, header->pid).text);
    if (header->ruby != PF2C_NO_ID) {
        append(state, pf2c_words_format(", Ruby %s", pf2c_heap_catalog_text(state->catalog, header->ruby)).text);
    }
    time_t seconds = (time_t)header->time;
    struct tm parts;
    pf2c_words when = {0};
    if (gmtime_r(&seconds, &parts) && strftime(when.text, sizeof when.text, ", %F %T UTC", &parts))
        append(state, when.text);
}

static void add_total(report *state, pf2c_grid *grid, const char *title, pf2c_words size) {
    pf2c_grid_cell(grid, PF2C_STYLE_BOLD, title);
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, size);
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, take_text(state));
}

static void add_census(report *state, pf2c_grid *grid, const char *title, const pf2c_heap_census *census) {
    append(state, pf2c_words_counted(census->live.objects, "object").text);
    append_origin(state, &census->header);
    add_total(state, grid, title, pf2c_words_bytes(census->live.bytes));
}

static int64_t rss_of(const pf2c_heap_census *census) {
    return census->header.rss < UINT64_C(1) << 56 ? (int64_t)census->header.rss : 0;
}

static void add_growth_totals(report *state, pf2c_grid *grid) {
    const pf2c_holder_tree *tree = &state->tree;
    add_census(state, grid, "Before", tree->earlier);
    add_census(state, grid, "After", tree->census);
    append(state,
           pf2c_words_format("%s objects", with_sign(pf2c_words_count, tree->branches[0].total.objects).text).text);
    add_total(state, grid, "Growth", with_sign(pf2c_words_bytes, tree->branches[0].total.bytes));
    if (!rss_of(tree->earlier) || !rss_of(tree->census)) return;
    append(state, pf2c_words_format("to %s", pf2c_words_bytes(rss_of(tree->census)).text).text);
    add_total(state, grid, "RSS", with_sign(pf2c_words_bytes, rss_of(tree->census) - rss_of(tree->earlier)));
}

static void add_totals(report *state, pf2c_grid *grid) {
    const pf2c_heap_census *census = state->tree.census;
    add_census(state, grid, "Live", census);
    if (census->garbage.objects) {
        append(state, pf2c_words_counted(census->garbage.objects, "object").text);
        append(state, " that no root leads to, left out below");
        add_total(state, grid, "Garbage", pf2c_words_bytes(census->garbage.bytes));
    }
    if (!rss_of(census)) return;
    append(state, "with free slots, Ruby itself and the memory of C libraries");
    add_total(state, grid, "RSS", pf2c_words_bytes(rss_of(census)));
}

static void write_totals(report *state) {
    pf2c_grid grid = {.page = &state->page, .name = "totals"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "name");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_FIGURE, "value");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "remark");
    (state->compares ? add_growth_totals : add_totals)(state, &grid);
    pf2c_grid_write(&grid);
}

static void note(report *state, const char *text) {
    pf2c_page_gap(&state->page);
    pf2c_page_paragraph(&state->page, PF2C_STYLE_YELLOW, "%s", text);
}

static void note_bad_lines(report *state, const pf2c_dump_header *header, const char *dump) {
    if (header->bad_lines == 0) return;
    pf2c_words others = pf2c_words_format(" and %s after it", pf2c_words_count((int64_t)header->bad_lines - 1).text);
    pf2c_page_gap(&state->page);
    pf2c_page_paragraph(&state->page, PF2C_STYLE_YELLOW,
                        "Warning: line %" PRIu64 " of the %s%s could not be read in full.", header->first_bad_line,
                        dump, header->bad_lines > 1 ? others.text : "");
}

static void write_notes(report *state) {
    const pf2c_heap_census *census = state->tree.census;
    const pf2c_heap_census *earlier = state->compares ? state->tree.earlier : census;
    if (earlier->header.is_ours != census->header.is_ours) {
        note(state, "Only one of the dumps names constants and variables, so their paths do not compare.");
    } else if (!census->header.is_ours) {
        note(state, "ObjectSpace.dump_all does not name constants and variables; Pf2c.dump_heap does.");
    } else if (earlier->header.time > census->header.time) {
        note(state, "The first dump is the later one.");
    }
    if (state->compares) note_bad_lines(state, &earlier->header, "first dump");
    note_bad_lines(state, &census->header, state->compares ? "second dump" : "dump");
    if (earlier->header.is_cut || census->header.is_cut) {
        note(state, "The dump ends in the middle of a line, so the objects after that are missing.");
    } else if (earlier->header.absent_objects || census->header.absent_objects) {
        note(state, "Some objects that others refer to are not in the dump. It may be cut short.");
    }
    if (earlier->ran_out_of_paths || census->ran_out_of_paths) {
        note(state, "The heap has too many different paths, so the longest end early.");
    }
}

static void begin_table(report *state, pf2c_grid *grid, const char *name, const char *size_title) {
    *grid = (pf2c_grid){.page = &state->page, .name = name};
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, state->compares ? "Growth" : size_title);
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "%");
    pf2c_grid_column(grid, PF2C_COLUMN_FIGURE, "Objects");
}

static void add_amount(report *state, pf2c_grid *grid, pf2c_heap_amount amount, int64_t whole, pf2c_style style) {
    pf2c_grid_words(grid, style, figure(state, pf2c_words_bytes, amount.bytes));
    pf2c_grid_words(grid, style,
                    amount.bytes >= 0 && whole > 0 ? pf2c_words_share(amount.bytes, whole) : PF2C_NO_WORDS);
    pf2c_grid_words(grid, style == PF2C_STYLE_FAINT ? style : PF2C_STYLE_PLAIN,
                    figure(state, pf2c_words_count, amount.objects));
}

static void append_holder(report *state, uint32_t from, uint32_t id) {
    const pf2c_heap_branch *branch = &state->tree.branches[id];
    pf2c_heap_catalog_describe(state->catalog, from, branch->path, PF2C_NO_ID, &state->text);
    if (branch->members > 1) append(state, pf2c_words_format(" ×%s", pf2c_words_count(branch->members).text).text);
}

/* As take_text. Both ends of a path matter, so on a narrow terminal its middle goes. */
static const char *take_path(report *state, size_t indent) {
    size_t width = state->page.options->width;
    if (width < AMOUNT_WIDTH + indent + NARROWEST_PATH) return take_text(state);
    pf2c_buffer escaped = {0};
    const char *text = take_text(state);
    pf2c_terminal_append_escaped(&escaped, text, strlen(text));
    if (escaped.size > 0)
        pf2c_terminal_append_cut(&state->text, (const char *)escaped.bytes, escaped.size, width - AMOUNT_WIDTH - indent,
                                 PF2C_CUT_MIDDLE);
    state->failed |= escaped.failed;
    pf2c_buffer_free(&escaped);
    return take_text(state);
}

static void add_blanks(pf2c_grid *grid, int count) {
    while (count-- > 0) pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
}

static void add_other_way(report *state, pf2c_grid *grid, uint32_t id) {
    if (state->compares) return;
    const pf2c_heap_holder *holder = pf2c_table_row(&state->tree.census->holders, id);
    if (holder->other_path == PF2C_NO_ID && holder->other_name == PF2C_NO_ID) return;
    add_blanks(grid, AMOUNT_COLUMNS);
    append(state, "  also held by ");
    pf2c_heap_catalog_describe(state->catalog, PF2C_NO_ID, holder->other_path, holder->other_name, &state->text);
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, take_path(state, 0));
}

static size_t count_from(const pf2c_heap_rows *rows, size_t most, int64_t least_bytes) {
    size_t count = 0;
    while (count < rows->count && count < most && rows->items[count].amount.bytes >= least_bytes) count++;
    return count;
}

static void add_parts(report *state, pf2c_grid *grid, uint32_t id, const char *indent, size_t depth) {
    const pf2c_heap_branch *branch = &state->tree.branches[id];
    pf2c_heap_rows parts = {0};
    state->failed |= depth < DEEPEST_PART && !pf2c_holder_tree_children(&state->tree, id, &parts);
    size_t count = count_from(&parts, PARTS_OF_A_HOLDER, branch->total.bytes / SMALLEST_PART_OF_HOLDER);
    count = count_from(&parts, count, state->whole / SMALLEST_PART);
    for (size_t at = 0; at < parts.count && at < count; at++) {
        bool is_last = at + 1 == count;
        add_amount(state, grid, parts.items[at].amount, state->whole, PF2C_STYLE_FAINT);
        append_holder(state, branch->path, parts.items[at].id);
        pf2c_grid_branch(grid, pf2c_words_format("%s%s", indent, is_last ? "└ " : "├ ").text, PF2C_STYLE_PLAIN,
                         take_path(state, INDENT_WIDTH * (depth + 1)));
        pf2c_grid_figure_field(grid, "depth", pf2c_words_count((int64_t)depth + 1));
        add_parts(state, grid, parts.items[at].id, pf2c_words_format("%s%s", indent, is_last ? "  " : "│ ").text,
                  depth + 1);
    }
    pf2c_vector_free(&parts);
}

static void add_remainder(report *state, pf2c_grid *grid, pf2c_heap_amount amount, const char *text) {
    if (amount.bytes == 0 && amount.objects == 0) return;
    add_amount(state, grid, amount, state->whole, PF2C_STYLE_FAINT);
    pf2c_grid_cell(grid, PF2C_STYLE_MAGENTA, text);
}

static void write_holders(report *state, const pf2c_heap_rows *holders, size_t count) {
    pf2c_page_heading(&state->page, state->compares ? "What grew, by its path from a root"
                                                    : "Biggest holders, by the memory that they alone keep alive");
    pf2c_grid grid;
    begin_table(state, &grid, "holders", "Retained");
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Path");
    const pf2c_heap_branch *heap = &state->tree.branches[0];
    pf2c_heap_amount rest = heap->total;
    pf2c_heap_amount_add(&rest, heap->own, -1);
    for (size_t at = 0; at < count; at++) {
        const pf2c_heap_row *row = &holders->items[at];
        add_amount(state, &grid, row->amount, state->whole, pf2c_page_heat(row->amount.bytes, state->whole));
        append_holder(state, PF2C_NO_ID, row->id);
        pf2c_grid_cell(&grid, PF2C_STYLE_CYAN, take_path(state, 0));
        add_other_way(state, &grid, row->id);
        add_parts(state, &grid, row->id, "", 0);
        pf2c_heap_amount_add(&rest, row->amount, -1);
    }
    add_remainder(state, &grid, rest, state->compares ? "[other paths, less what shrank]" : "[smaller holders]");
    add_remainder(state, &grid, heap->own, "[classes, their code and the VM's own]");
    pf2c_grid_write(&grid);
}

static void add_site(report *state, pf2c_grid *grid, pf2c_style style, uint32_t id) {
    const pf2c_heap_site *site = pf2c_table_row(&state->catalog->sites, id);
    append(state, pf2c_page_short_path(&state->page, pf2c_heap_catalog_text(state->catalog, site->file)));
    if (site->line) append(state, pf2c_words_format(":%" PRIu32, site->line).text);
    pf2c_keys_cell(grid, PF2C_KEY_LINE, style, take_text(state));
}

/* Ends the row of a class. A second site gets a row of its own. */
static void add_sites_of(report *state, pf2c_grid *grid, const pf2c_heap_row *kind, const pf2c_heap_rows *sites) {
    pf2c_heap_amount known = {0};
    for (size_t at = 0; at < sites->count; at++) {
        if (sites->items[at].id == kind->id) pf2c_heap_amount_add(&known, sites->items[at].amount, 1);
    }
    if (known.bytes == 0) add_blanks(grid, 2);
    for (size_t at = 0, shown = 0; at < sites->count && shown < SITES_OF_A_CLASS; at++) {
        const pf2c_heap_row *row = &sites->items[at];
        if (row->id != kind->id) continue;
        if (shown > 0 && row->amount.bytes < known.bytes / SMALLEST_PART_OF_HOLDER) break;
        if (shown++ > 0) add_blanks(grid, AMOUNT_COLUMNS + 1);
        add_site(state, grid, PF2C_STYLE_PLAIN, row->site);
        bool is_sample = known.objects > 0 && known.objects < kind->amount.objects;
        if (is_sample || row->amount.bytes < known.bytes)
            append(state, pf2c_words_share(row->amount.bytes, known.bytes).text);
        if (is_sample) append(state, pf2c_words_format(" of %s known", pf2c_words_count(known.objects).text).text);
        pf2c_grid_cell(grid, PF2C_STYLE_FAINT, take_text(state));
        pf2c_grid_figure_field(grid, "site", pf2c_words_share(row->amount.bytes, known.bytes));
    }
}

static void write_classes(report *state, uint32_t branch, size_t most) {
    pf2c_heap_rows kinds = {0}, sites = {0};
    state->failed |= !pf2c_holder_tree_contents(&state->tree, branch, false, &kinds) ||
                     (branch != 0 && !pf2c_holder_tree_contents(&state->tree, branch, true, &sites));
    int64_t whole = 0;
    for (size_t at = 0; at < kinds.count; at++) whole += kinds.items[at].amount.bytes;
    pf2c_grid grid;
    begin_table(state, &grid, branch ? "holder_classes" : "classes", "Size");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Class");
    pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Allocated at");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "");
    size_t count = count_from(&kinds, most, state->page.options->limit ? 0 : whole / SMALLEST_ROW);
    for (size_t at = 0; at < count; at++) {
        const char *name = pf2c_heap_catalog_text(state->catalog, kinds.items[at].id);
        add_amount(state, &grid, kinds.items[at].amount, whole, PF2C_STYLE_PLAIN);
        pf2c_grid_cell(&grid, name[0] == '[' ? PF2C_STYLE_MAGENTA : PF2C_STYLE_PLAIN, name);
        add_sites_of(state, &grid, &kinds.items[at], &sites);
    }
    pf2c_grid_write(&grid);
    pf2c_vector_free(&kinds);
    pf2c_vector_free(&sites);
}

static void write_sites(report *state) {
    pf2c_heap_rows sites = {0};
    state->failed |= !pf2c_holder_tree_contents(&state->tree, 0, true, &sites);
    pf2c_heap_amount known = {0};
    for (size_t at = 0; at < sites.count; at++) pf2c_heap_amount_add(&known, sites.items[at].amount, 1);
    if (sites.count > 0) {
        pf2c_page_heading(&state->page, "By allocation site, which is known for %s",
                          pf2c_words_counted(known.objects, state->compares ? "new object" : "object").text);
        pf2c_grid grid;
        begin_table(state, &grid, "sites", "Size");
        pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Class");
        pf2c_grid_column(&grid, PF2C_COLUMN_PATH, "Allocated at");
        size_t count = count_from(&sites, pf2c_page_limit(&state->page, DETAIL_ROWS), 0);
        for (size_t at = 0; at < count; at++) {
            add_amount(state, &grid, sites.items[at].amount, known.bytes, PF2C_STYLE_PLAIN);
            pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_heap_catalog_text(state->catalog, sites.items[at].id));
            add_site(state, &grid, PF2C_STYLE_FAINT, sites.items[at].site);
        }
        pf2c_grid_write(&grid);
    } else if (state->catalog->sites.count == 0) {
        pf2c_page_gap(&state->page);
        pf2c_page_paragraph(&state->page, PF2C_STYLE_FAINT,
                            "For allocation sites, dump while pf2c records with --retained, or ObjectSpace traces.");
    }
    pf2c_vector_free(&sites);
}

static void write_sections(report *state, const pf2c_heap_rows *holders) {
    int64_t least = state->page.options->limit ? 0 : state->whole / SMALLEST_ROW;
    size_t count = count_from(holders, pf2c_page_limit(&state->page, HOLDER_ROWS), least);
    if (!state->page.options->limit && count < FEWEST_HOLDERS) count = count_from(holders, FEWEST_HOLDERS, 0);
    write_holders(state, holders, count);

    size_t detailed =
        count_from(holders, count < DETAILED_HOLDERS ? count : DETAILED_HOLDERS, state->whole / SMALLEST_DETAILED);
    for (size_t at = 0; at < detailed; at++) {
        if (holders->items[at].amount.objects <= 1) continue;
        append_holder(state, PF2C_NO_ID, holders->items[at].id);
        pf2c_page_heading(&state->page, "%s %s", state->compares ? "New in" : "Inside", take_text(state));
        write_classes(state, holders->items[at].id, pf2c_page_limit(&state->page, DETAIL_ROWS));
    }
    pf2c_page_heading(&state->page, state->compares ? "All growth by class" : "All live objects by class");
    write_classes(state, 0, pf2c_page_limit(&state->page, CLASS_ROWS));
    write_sites(state);
}

/* In a comparison, percentages are of the sum of all growth, since the net growth can be zero. */
static int64_t find_whole(const report *state, const pf2c_heap_rows *holders) {
    const pf2c_heap_branch *heap = &state->tree.branches[0];
    if (!state->compares) return heap->total.bytes;
    int64_t grown = heap->own.bytes > 0 ? heap->own.bytes : 0;
    for (size_t at = 0; at < holders->count; at++) grown += holders->items[at].amount.bytes;
    return grown > heap->total.bytes ? grown : heap->total.bytes;
}

bool pf2c_heap_report_write(const pf2c_heap_catalog *catalog, const pf2c_heap_census *earlier,
                            const pf2c_heap_census *census, const pf2c_export_options *options, pf2c_sink *sink,
                            pf2c_error *error) {
    report state = {.page = {.options = options, .sink = sink}, .catalog = catalog, .compares = earlier != NULL};
    pf2c_heap_rows holders = {0};
    state.failed = !pf2c_holder_tree_build(&state.tree, catalog, earlier, census) ||
                   !pf2c_holder_tree_children(&state.tree, 0, &holders);
    if (!state.failed) {
        state.whole = find_whole(&state, &holders);
        write_totals(&state);
        write_notes(&state);
        if (state.compares && state.whole == 0) {
            pf2c_page_heading(&state.page, "Nothing grew.");
        } else {
            write_sections(&state, &holders);
        }
    }
    state.failed |= state.text.failed;
    pf2c_vector_free(&holders);
    pf2c_holder_tree_free(&state.tree);
    pf2c_buffer_free(&state.text);
    return pf2c_page_close(&state.page, !state.failed, error);
}
