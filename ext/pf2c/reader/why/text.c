#include "reader/why/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "reader/report/grid.h"
#include "reader/why/phrases.h"
#include "reader/why/screen.h"
#include "reader/why/why.h"

/* Text up to WIDEST_ALIGNED has its sites in one column. A site that does not fit beside its text goes under it. */
enum { GUTTER = 2, INDENT = 2, WIDEST_ALIGNED = 80 };

/* Both are escaped. */
typedef struct {
    char figure[32];
    size_t indent;
    pf2c_style style;
    pf2c_buffer text;
    pf2c_buffer site;
} line;

typedef struct {
    pf2c_page *page;
    PF2C_VECTOR(line) lines;
} block;

static size_t width_of(const pf2c_buffer *text) {
    return text->size ? pf2c_terminal_width((const char *)text->bytes, text->size) : 0;
}

static void append_escaped(pf2c_buffer *out, const char *text) {
    pf2c_terminal_append_escaped(out, text, strlen(text));
}

/* Compiled code has no line, and is shown at the method's first, with a plus. */
static pf2c_phrase site_text(const pf2c_page *page, uint32_t site) {
    const pf2c_node *node = pf2c_profile_node(page->profile, site);
    const pf2c_frame *frame = pf2c_profile_frame(page->profile, node->frame);
    uint32_t number = node->line ? node->line : frame->first_line;
    pf2c_phrase phrase = {0};
    if (frame->file == 0) return phrase;
    pf2c_words suffix = pf2c_words_format(":%" PRIu32 "%s", number, node->line ? "" : "+");
    (void)snprintf(phrase.text, sizeof phrase.text, "%s%s",
                   pf2c_page_short_path(page, pf2c_profile_text(page->profile, frame->file)),
                   number ? suffix.text : "");
    return phrase;
}

/* `time` is NULL for a line that belongs to the one above. */
static void add_line(block *rows, const int64_t *time, pf2c_style style, const char *text, const char *site) {
    line row = {.indent = time ? 0 : INDENT, .style = style};
    if (time) (void)snprintf(row.figure, sizeof row.figure, "%.31s", pf2c_phrase_time(*time).text);
    if (!pf2c_vector_push(&rows->lines, row)) {
        rows->page->sink->failed = true;
        return;
    }
    append_escaped(&rows->lines.items[rows->lines.count - 1].text, text);
    append_escaped(&rows->lines.items[rows->lines.count - 1].site, site);
}

/* Gives the columns that it took. */
static size_t write_cut(pf2c_page *page, const pf2c_buffer *text, pf2c_style style, size_t room, pf2c_cut cut) {
    page->sink->failed |= text->failed;
    if (text->size == 0) return 0;
    page->scratch.size = 0;
    size_t used = pf2c_terminal_append_cut(&page->scratch, (const char *)text->bytes, text->size, room, cut);
    pf2c_page_styled(page, style, page->scratch.bytes, page->scratch.size);
    return used;
}

static size_t room_after(const pf2c_page *page, size_t used) {
    size_t width = page->options->width ? page->options->width : SIZE_MAX;
    return width > used ? width - used : 1;
}

static void write_line(pf2c_page *page, const line *row, size_t figures, size_t column) {
    pf2c_page_spaces(page, figures - strlen(row->figure));
    pf2c_page_styled(page, row->style == PF2C_STYLE_FAINT ? row->style : PF2C_STYLE_BOLD, row->figure,
                     strlen(row->figure));
    pf2c_page_spaces(page, GUTTER + row->indent);
    size_t start = figures + GUTTER + row->indent;
    size_t used = start + write_cut(page, &row->text, row->style, room_after(page, start), PF2C_CUT_END);
    size_t site = width_of(&row->site);
    if (site > 0) {
        size_t at = figures + GUTTER + column + GUTTER;
        size_t last = room_after(page, site);
        if (at > last) at = last;
        if (at < used + GUTTER) at = used + GUTTER;
        if (at > last) {
            pf2c_sink_text(page->sink, "\n");
            used = 0;
            at = last > start ? last : start;
        }
        pf2c_page_spaces(page, at - used);
        write_cut(page, &row->site, PF2C_STYLE_CYAN, room_after(page, at), PF2C_CUT_START);
    }
    pf2c_sink_text(page->sink, "\n");
}

static void write_block(block *rows) {
    size_t figures = 0;
    size_t column = 0;
    for (size_t at = 0; at < rows->lines.count; at++) {
        const line *row = &rows->lines.items[at];
        size_t width = row->indent + width_of(&row->text);
        if (INDENT + strlen(row->figure) > figures) figures = INDENT + strlen(row->figure);
        if (row->site.size > 0 && width > column && width <= WIDEST_ALIGNED) column = width;
    }
    for (size_t at = 0; at < rows->lines.count; at++) {
        write_line(rows->page, &rows->lines.items[at], figures, column);
        pf2c_buffer_free(&rows->lines.items[at].text);
        pf2c_buffer_free(&rows->lines.items[at].site);
    }
    pf2c_vector_free(&rows->lines);
}

static void write_units(pf2c_page *page, const pf2c_why_answer *answer) {
    if (answer->rows.count == 0) return;
    bool any_repeats = false;
    for (size_t at = 0; at < answer->rows.count; at++) any_repeats |= answer->rows.items[at].count > 1;

    pf2c_grid grid = {.page = page};
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Count");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, any_repeats ? "p50" : "Time");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "p95");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "p99");
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Unit");
    for (size_t at = 0; at < answer->rows.count; at++) {
        const pf2c_why_row *row = &answer->rows.items[at];
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, any_repeats ? pf2c_words_count(row->count).text : "");
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_phrase_time(row->p50).text);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, any_repeats ? pf2c_phrase_time(row->p95).text : "");
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, any_repeats ? pf2c_phrase_time(row->p99).text : "");
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_profile_text(page->profile, row->name));
    }
    pf2c_grid_write(&grid);
    if (answer->names > answer->rows.count) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and %s more; --limit shows them.",
                            pf2c_words_count((int64_t)(answer->names - answer->rows.count)).text);
    }
}

static void write_setup(pf2c_page *page, const pf2c_explanation *explanation) {
    if (explanation->setup.count == 0) return;
    const char *first = pf2c_profile_text(page->profile, explanation->setup.items[0].name);
    bool is_boot = strncmp(first, "initializer", strlen("initializer")) == 0;
    pf2c_page_paragraph(page, PF2C_STYLE_BOLD, "By %s:", is_boot ? "initializer" : "let and hook");
    block rows = {.page = page};
    for (size_t at = 0; at < explanation->setup.count; at++) {
        const pf2c_why_setup *step = &explanation->setup.items[at];
        pf2c_words times = pf2c_words_format(", %s times", pf2c_words_count(step->count).text);
        pf2c_phrase text;
        (void)snprintf(text.text, sizeof text.text, "%s%s", pf2c_profile_text(page->profile, step->name),
                       step->count > 1 ? times.text : "");
        pf2c_text_space space;
        const char *source = pf2c_profile_value(page->profile, step->source, &space);
        add_line(&rows, &step->time, PF2C_STYLE_PLAIN, text.text, pf2c_page_short_path(page, source));
    }
    write_block(&rows);
}

static void write_explanation(pf2c_page *page, const pf2c_explanation *explanation) {
    const pf2c_profile *profile = page->profile;
    const char *if_no_cause =
        page->selection->dropped_nodes ? ", mostly in other stacks." : ", with too few samples to name a cause.";
    pf2c_page_heading(page, "%s%s", pf2c_phrase_explanation(profile, explanation).text,
                      explanation->causes.count ? ":" : if_no_cause);
    block rows = {.page = page};
    for (size_t at = 0; at < explanation->causes.count; at++) {
        const pf2c_why_cause *cause = &explanation->causes.items[at];
        /* Where a thread happens to wait for the GVL says little, once its holder is known. */
        uint32_t site = cause->kind == PF2C_CAUSE_GVL && cause->holder_count > 0 ? 0 : cause->site;
        add_line(&rows, &cause->time, PF2C_STYLE_PLAIN, pf2c_phrase_cause(profile, cause).text,
                 site_text(page, site).text);
        for (const pf2c_why_holder *holder = cause->holders; holder < cause->holders + cause->holder_count; holder++) {
            add_line(&rows, NULL, PF2C_STYLE_PLAIN, pf2c_phrase_holder(profile, cause, holder).text,
                     site_text(page, holder->site).text);
        }
    }
    if (pf2c_why_screen_shows_rest(explanation))
        add_line(&rows, &explanation->rest, PF2C_STYLE_FAINT, "in all the rest", "");
    write_block(&rows);
    write_setup(page, explanation);
}

static void write_finding(pf2c_page *page, const pf2c_finding *finding, bool is_brief) {
    pf2c_phrase site = site_text(page, finding->node);
    const char *at = *site.text ? " at " : "";
    if (is_brief) {
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "%s%s%s: about %s%s%s. %s", finding->title, at, site.text,
                            pf2c_phrase_time(finding->cost).text, finding->unit ? ", by " : "",
                            pf2c_profile_text(page->profile, finding->unit), finding->action);
        return;
    }
    pf2c_page_paragraph(page, PF2C_STYLE_BOLD, "%s%s%s:", finding->title, at, site.text);
    page->indent = INDENT;
    pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "%s.", finding->sentence);
    pf2c_page_paragraph(page, PF2C_STYLE_GREEN, "%s", finding->action);
    page->indent = 0;
}

static void write_findings(pf2c_page *page, const pf2c_why_answer *answer) {
    const pf2c_findings *findings = &answer->findings;
    size_t limit = pf2c_page_limit(page, PF2C_WHY_FINDINGS_SHOWN);
    size_t shown = findings->rows.count < limit ? findings->rows.count : limit;
    if (findings->rows.count > 0) pf2c_page_gap(page);
    for (size_t at = 0; at < shown; at++)
        write_finding(page, &findings->rows.items[at], at >= shown - answer->brief_findings);
    if (findings->rows.count > limit) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "… and %s more; --limit shows them.",
                            pf2c_words_count((int64_t)(findings->rows.count - limit)).text);
    }
}

bool pf2c_why_write_text(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                         pf2c_error *error) {
    pf2c_page page = pf2c_page_open(selection, options, sink);
    pf2c_why_answer answer;
    bool done = pf2c_why_build(&answer, selection, options->limit);
    if (done) {
        write_units(&page, &answer);
        for (size_t at = 0; at < answer.explanations.count; at++)
            write_explanation(&page, &answer.explanations.items[at]);
        write_findings(&page, &answer);
        if (answer.notes.count > 0) pf2c_page_gap(&page);
        for (size_t at = 0; at < answer.notes.count; at++) {
            pf2c_page_paragraph(&page, PF2C_STYLE_YELLOW, "Note: %s", answer.notes.items[at].text);
        }
    }
    pf2c_why_free(&answer);
    return pf2c_page_close(&page, done, error);
}
