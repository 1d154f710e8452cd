#include "reader/report/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/paths.h"

enum { PARAGRAPH_BYTES = 4 * PF2C_MAX_STRING_BYTES };

pf2c_page pf2c_page_open(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink) {
    pf2c_page page = {.selection = selection, .profile = selection->profile, .options = options, .sink = sink};
    const char *unit = pf2c_select_metric_unit(selection);
    page.unit = strcmp(unit, PF2C_UNIT_BYTES) == 0 ? PF2C_PAGE_BYTES : PF2C_PAGE_COUNT;
    if (strcmp(unit, PF2C_UNIT_MICROSECONDS) == 0) page.unit = PF2C_PAGE_TIME;
    return page;
}

bool pf2c_page_close(pf2c_page *page, bool done, pf2c_error *error) {
    done = done && !page->scratch.failed;
    if (done && page->options->json) {
        if (page->selection)
            pf2c_page_fact(page, "metric", pf2c_words_format("%s", pf2c_select_metric_name(page->selection)));
        pf2c_page_json_end(&page->json, page->sink);
    }
    pf2c_page_json_free(&page->json);
    pf2c_buffer_free(&page->scratch);
    return done || pf2c_error_no_memory(error);
}

void pf2c_page_set_scale(pf2c_page *page, int64_t total) {
    page->decimals = page->unit == PF2C_PAGE_TIME && total > 0 ? (total < 200000) + (total < 20000) : 0;
}

size_t pf2c_page_limit(const pf2c_page *page, size_t unless_given) {
    return page->options->limit ? page->options->limit : unless_given;
}

bool pf2c_page_is_tight(const pf2c_page *page) {
    enum { ROOM_FOR_ALL = 100 };
    return page->screen.most_rows && page->options->width && page->options->width < ROOM_FOR_ALL;
}

pf2c_text_order pf2c_page_order(const pf2c_page *page, pf2c_text_order unless_given) {
    return page->options->order == PF2C_BY_DEFAULT ? unless_given : page->options->order;
}

void pf2c_page_rank(const pf2c_page *page, pf2c_ranking *ranking, pf2c_text_order unless_given) {
    (pf2c_page_order(page, unless_given) == PF2C_BY_SELF ? pf2c_ranking_by_self : pf2c_ranking_by_total)(ranking);
}

void pf2c_page_fact(pf2c_page *page, const char *key, pf2c_words words) {
    if (page->options->json)
        pf2c_page_json_fact(&page->json, &(pf2c_json_member){key, words.figure, words.text, strlen(words.text)});
}

void pf2c_page_styled(pf2c_page *page, pf2c_style style, const void *text, size_t length) {
    static const char *const codes[] = {"0", "1", "2", "31", "32", "33", "35", "36"};
    if (length == 0) return;
    bool coloured = page->options->colour && style != PF2C_STYLE_PLAIN;
    if (coloured) pf2c_sink_format(page->sink, "\033[%sm", codes[style]);
    pf2c_sink_write(page->sink, text, length);
    if (coloured) pf2c_sink_text(page->sink, "\033[0m");
    page->begun = true;
}

void pf2c_page_spaces(pf2c_page *page, size_t count) {
    if (count > 0) pf2c_sink_format(page->sink, "%*s", (int)count, "");
}

void pf2c_page_gap(pf2c_page *page) {
    if (page->begun) pf2c_sink_text(page->sink, "\n");
}

/* The bytes of the first line: whole words that fit, or one word that does not. */
static size_t first_line(const char *text, size_t length, size_t width) {
    size_t end = 0;
    size_t used = 0;
    while (end < length) {
        const char *space = memchr(text + end + 1, ' ', length - end - 1);
        size_t next = space ? (size_t)(space - text) : length;
        used += pf2c_terminal_width(text + end, next - end);
        if (used > width && end > 0) break;
        end = next;
    }
    return end;
}

static void write_wrapped(pf2c_page *page, pf2c_style style, const char *raw) {
    pf2c_buffer text = {0};
    pf2c_terminal_append_escaped(&text, raw, strlen(raw));
    size_t width = page->options->width ? page->options->width : SIZE_MAX;
    size_t indent = page->indent < width ? page->indent : 0;
    width -= indent;
    for (size_t at = 0; !text.failed && at < text.size;) {
        const char *line = (const char *)text.bytes + at;
        bool cuts = page->screen.cuts_lines;
        size_t length = cuts ? text.size : first_line(line, text.size - at, width);
        page->scratch.size = 0;
        pf2c_terminal_append_cut(&page->scratch, line, length, width, cuts ? PF2C_CUT_END : PF2C_CUT_MIDDLE);
        pf2c_page_spaces(page, indent);
        pf2c_page_styled(page, style, page->scratch.bytes, page->scratch.size);
        pf2c_sink_text(page->sink, "\n");
        at += length + 1;
    }
    page->sink->failed |= text.failed;
    pf2c_buffer_free(&text);
}

static void write_text(pf2c_page *page, pf2c_style style, bool is_heading, const char *format, va_list arguments) {
    char *raw = pf2c_memory_zeroed(PARAGRAPH_BYTES, 1);
    page->sink->failed |= !raw;
    if (raw && vsnprintf(raw, PARAGRAPH_BYTES, format, arguments) > 0) {
        if (page->options->json) {
            (is_heading ? pf2c_page_json_heading : pf2c_page_json_note)(&page->json, raw);
        } else {
            write_wrapped(page, style, raw);
        }
    }
    pf2c_memory_free(raw);
}

void pf2c_page_paragraph(pf2c_page *page, pf2c_style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_text(page, style, false, format, arguments);
    va_end(arguments);
}

void pf2c_page_heading(pf2c_page *page, const char *format, ...) {
    pf2c_page_gap(page);
    va_list arguments;
    va_start(arguments, format);
    write_text(page, PF2C_STYLE_BOLD, true, format, arguments);
    va_end(arguments);
}

pf2c_words pf2c_words_format(const char *format, ...) {
    pf2c_words words = {0};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

pf2c_words pf2c_words_count(int64_t count) {
    pf2c_words digits = pf2c_words_format("%" PRId64, count);
    pf2c_words words = {.figure = {PF2C_FIGURE_COUNT, count}};
    char *out = words.text;
    for (const char *at = digits.text; *at; at++) {
        *out++ = *at;
        if (*at != '-' && at[1] && strlen(at + 1) % 3 == 0) *out++ = ',';
    }
    return words;
}

pf2c_words pf2c_words_counted(int64_t count, const char *noun) {
    const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
    return pf2c_words_format("%s %s%s", pf2c_words_count(count).text, noun, count == 1 ? "" : plural);
}

/* Not printf's %f, which follows the program's locale. */
static pf2c_words decimal(double value, int decimals) {
    int64_t scale = decimals == 2 ? 100 : 10;
    if (value > 1e16) value = 1e16;
    if (decimals == 0) return pf2c_words_count((int64_t)(value + 0.5));
    int64_t scaled = (int64_t)(value * (double)scale + 0.5);
    return pf2c_words_format("%s.%0*" PRId64, pf2c_words_count(scaled / scale).text, decimals, scaled % scale);
}

static pf2c_words standing_for(pf2c_words words, pf2c_figure figure) {
    words.figure = figure;
    return words;
}

pf2c_words pf2c_words_number(int64_t number) {
    return standing_for(pf2c_words_format("%" PRId64, number), (pf2c_figure){PF2C_FIGURE_COUNT, number});
}

pf2c_words pf2c_words_between(const char *before, pf2c_words words, const char *after) {
    return standing_for(pf2c_words_format("%s%s%s", before, words.text, after), words.figure);
}

pf2c_words pf2c_words_signed(pf2c_words size, bool is_negative, const char *plus) {
    if (is_negative) size.figure.value = -size.figure.value;
    return pf2c_words_between(is_negative ? "-" : plus, size, "");
}

pf2c_words pf2c_words_share(int64_t part, int64_t whole) {
    double percent = whole > 0 ? 100 * (double)part / (double)whole : 0;
    pf2c_figure figure = {PF2C_FIGURE_SHARE, llround(fmax(fmin(percent, 1e15), -1e15) * 1000)};
    return standing_for(pf2c_words_format("%s%%", decimal(percent, 1).text), figure);
}

pf2c_words pf2c_words_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    double value = (double)bytes;
    for (; value >= 999.95 && unit + 1 < PF2C_COUNT_OF(units); unit++) value /= 1000;
    return standing_for(pf2c_words_format("%s %s", decimal(value, unit > 0).text, units[unit]),
                        (pf2c_figure){PF2C_FIGURE_BYTES, bytes});
}

pf2c_words pf2c_page_time(const pf2c_page *page, int64_t microseconds) {
    return standing_for(decimal((double)microseconds / 1000, page->decimals),
                        (pf2c_figure){PF2C_FIGURE_TIME, microseconds});
}

pf2c_words pf2c_page_amount(const pf2c_page *page, int64_t weight) {
    if (page->unit == PF2C_PAGE_TIME) return pf2c_page_time(page, weight);
    return page->unit == PF2C_PAGE_BYTES ? pf2c_words_bytes(weight) : pf2c_words_count(weight);
}

pf2c_words pf2c_page_quantity(const pf2c_page *page, int64_t weight) {
    return pf2c_words_between("", pf2c_page_amount(page, weight), page->unit == PF2C_PAGE_TIME ? " ms" : "");
}

pf2c_words pf2c_page_total(const pf2c_page *page, int64_t weight) {
    const char *metric = pf2c_page_metric(page);
    return pf2c_words_format("%s %s%s", pf2c_page_quantity(page, weight).text,
                             page->unit == PF2C_PAGE_COUNT ? "" : "of ", strlen(metric) < 48 ? metric : "the metric");
}

pf2c_words pf2c_page_title(const pf2c_page *page, const char *name) {
    return pf2c_words_format("%s%s", name, page->unit == PF2C_PAGE_TIME ? " ms" : "");
}

const char *pf2c_page_metric(const pf2c_page *page) {
    const char *name = pf2c_select_metric_name(page->selection);
    const pf2c_known_metric *known = pf2c_metrics_find(name);
    return known && !pf2c_metrics_is_counted(name) ? known->meaning : name;
}

const char *pf2c_page_short_path(const pf2c_page *page, const char *path) {
    if (page->options->json || pf2c_paths_is_eval(path)) return path;
    size_t length = 0;
    const char *gem = pf2c_paths_gem(path, &length);
    if (gem) return gem;

    const char *directory = page->options->working_directory;
    length = directory ? strlen(directory) : 0;
    if (length > 1 && strncmp(path, directory, length) == 0 && path[length] == '/') return path + length + 1;

    const char *library = pf2c_paths_from_stdlib(path);
    return library ? library : path;
}

pf2c_style pf2c_page_frame_style(const pf2c_frame *frame) {
    switch (frame->category) {
    case PF2C_CATEGORY_APPLICATION: return PF2C_STYLE_CYAN;
    case PF2C_CATEGORY_GC:
    case PF2C_CATEGORY_GVL_WAIT:
    case PF2C_CATEGORY_OTHER: return PF2C_STYLE_MAGENTA;
    default: return PF2C_STYLE_PLAIN;
    }
}

pf2c_style pf2c_page_heat(int64_t part, int64_t whole) {
    if (part == 0) return PF2C_STYLE_FAINT;
    if (part >= whole / 5) return PF2C_STYLE_RED;
    return part >= whole / 20 ? PF2C_STYLE_YELLOW : PF2C_STYLE_PLAIN;
}
