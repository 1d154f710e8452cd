/* What the counters say: a few rows for a report of time, and the account of RSS for one of memory. */
#include <string.h>

#include "core/profile/stat_names.h"
#include "reader/report/sections.h"

static pf2c_words figure(const pf2c_page *page, const pf2c_trend *trend, int64_t value, const char *plus) {
    int64_t size = value < 0 ? -value : value;
    bool in_bytes = strcmp(pf2c_profile_text(page->profile, trend->unit), PF2C_UNIT_BYTES) == 0;
    return pf2c_words_signed((in_bytes ? pf2c_words_bytes : pf2c_words_count)(size), value < 0, plus);
}

static int64_t growth_of(const pf2c_page *page, const pf2c_table *trends, const char *name) {
    pf2c_trend trend = pf2c_trends_find(trends, page->profile, name);
    return trend.last - trend.first;
}

static void append(pf2c_grid *grid, pf2c_words words) {
    pf2c_grid_append(grid, words.text, strlen(words.text));
}

static pf2c_words over_processes(const pf2c_trend *trend) {
    if (trend->processes < 2) return (pf2c_words){0};
    return pf2c_words_format(", summed over %s as each ended", pf2c_words_counted(trend->processes, "process").text);
}

static bool has_peak(const pf2c_trend *trend) {
    return trend->peak - trend->last > trend->last / 20;
}

static void add_trend(pf2c_grid *grid, const char *title, const pf2c_trend *trend) {
    const pf2c_page *page = grid->page;
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, title);
    pf2c_grid_words(grid, PF2C_STYLE_BOLD, figure(page, trend, trend->last, ""));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "at the end");
    append(grid, pf2c_words_format(" (%s)", figure(page, trend, trend->last - trend->first, "+").text));
    if (has_peak(trend)) {
        append(grid, pf2c_words_format(", peak %s", figure(page, trend, trend->peak, "").text));
    }
}

static void add_jit(pf2c_grid *grid, const pf2c_table *trends, const char *title, const char *code_name,
                    const char *memory_name) {
    pf2c_trend code = pf2c_trends_find(trends, grid->page->profile, code_name);
    pf2c_trend memory = pf2c_trends_find(trends, grid->page->profile, memory_name);
    if (code.last <= 0) return;
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, title);
    pf2c_grid_words(grid, PF2C_STYLE_BOLD, pf2c_words_bytes(code.last));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "of code");
    if (memory.last > 0) append(grid, pf2c_words_format(", and %s of data", pf2c_words_bytes(memory.last).text));
}

void pf2c_text_add_trends(pf2c_grid *grid, const pf2c_table *trends) {
    const pf2c_profile *profile = grid->page->profile;
    pf2c_trend rss = pf2c_trends_find(trends, profile, PF2C_COUNTER_RSS);
    pf2c_trend slots = pf2c_trends_find(trends, profile, PF2C_COUNTER_HEAP_SLOTS);
    pf2c_trend live = pf2c_trends_find(trends, profile, PF2C_COUNTER_LIVE_SLOTS);
    if (rss.processes > 0) add_trend(grid, "RSS", &rss);
    if (rss.processes > 1) append(grid, over_processes(&rss));
    if (pf2c_text_is_brief(grid->page)) return;
    if (slots.processes > 0) add_trend(grid, "Heap slots", &slots);
    if (slots.processes > 0 && live.last > 0)
        append(grid, pf2c_words_format(", %s in use", pf2c_words_count(live.last).text));
    add_jit(grid, trends, "YJIT", PF2C_COUNTER_YJIT_CODE, PF2C_COUNTER_YJIT_MEMORY);
    add_jit(grid, trends, "ZJIT", PF2C_COUNTER_ZJIT_CODE, PF2C_COUNTER_ZJIT_MEMORY);
}

void pf2c_text_counters(pf2c_page *page, const pf2c_table *trends) {
    static const char *const titles[] = {"Start", "End", "Change", "Peak"};
    enum { COUNTER_ROWS = 16 };
    size_t limit = page->options->limit > COUNTER_ROWS ? page->options->limit : COUNTER_ROWS;
    pf2c_grid grid = {.page = page, .name = "counters"};
    for (size_t at = 0; at < PF2C_COUNT_OF(titles); at++) pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, titles[at]);
    pf2c_grid_column(&grid, PF2C_COLUMN_PROSE, "Counter");
    uint32_t processes = 0;
    for (uint32_t id = 0; id < trends->count && id < limit; id++) {
        const pf2c_trend *trend = pf2c_table_row(trends, id);
        if (trend->processes > processes) processes = trend->processes;
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, figure(page, trend, trend->first, ""));
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, figure(page, trend, trend->last, ""));
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN, figure(page, trend, trend->last - trend->first, "+"));
        pf2c_grid_words(&grid, PF2C_STYLE_PLAIN,
                        has_peak(trend) ? figure(page, trend, trend->peak, "") : PF2C_NO_WORDS);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_profile_text(page->profile, trend->name));
    }
    if (processes == 1) pf2c_page_heading(page, "Counters");
    if (processes > 1)
        pf2c_page_heading(page, "Counters, summed over %s", pf2c_words_counted(processes, "process").text);
    pf2c_grid_write(&grid);
    pf2c_text_more(page, trends->count, limit);
}

typedef struct {
    int64_t bytes;
    const char *what;
} rss_part;

static int64_t total_of(const pf2c_page *page, const int64_t *totals, const char *name) {
    uint32_t metric = pf2c_profile_find_metric(page->profile, name);
    return metric == PF2C_NO_ID ? 0 : totals[metric];
}

static int64_t live_part_of(const pf2c_page *page, const pf2c_summary *summary, const char *name) {
    return total_of(page, summary->counted, name) - total_of(page, summary->uncollected, name);
}

static const char *unrecorded(const pf2c_profile *profile) {
    bool has_objects = pf2c_profile_find_metric(profile, PF2C_METRIC_RETAINED_BYTES) != PF2C_NO_ID;
    bool has_malloc = pf2c_profile_find_metric(profile, PF2C_METRIC_MALLOC_LIVE_BYTES) != PF2C_NO_ID;
    if (has_objects) return has_malloc ? NULL : "record with --malloc to see buffers and native memory";
    return has_malloc ? "record with --retained to see objects" : "record with --retained --malloc to see what stays";
}

static void add_rss_part(pf2c_grid *grid, rss_part part, int64_t growth) {
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_words_bytes(part.bytes));
    pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_words_share(part.bytes, growth));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, part.what);
}

/* Gives the bytes that are left unexplained, which may be negative. */
static int64_t write_rss_parts(pf2c_page *page, const pf2c_summary *summary, const pf2c_table *trends, int64_t growth) {
    const rss_part parts[] = {
        {live_part_of(page, summary, PF2C_METRIC_RETAINED_BYTES), "objects still live (retained-bytes)"},
        {live_part_of(page, summary, PF2C_METRIC_MALLOC_LIVE_BYTES), "malloc still live (malloc-live-bytes)"},
        {total_of(page, summary->uncollected, PF2C_METRIC_LIVE_BYTES), "not yet collected"},
        {growth_of(page, trends, PF2C_COUNTER_YJIT_CODE) + growth_of(page, trends, PF2C_COUNTER_ZJIT_CODE),
         "compiled code"},
        {growth_of(page, trends, PF2C_COUNTER_OWN_MEMORY), "the profiler"},
    };
    pf2c_grid grid = {.page = page, .name = "rss"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_FIGURE, "growth");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_FIGURE, "growth");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "name");
    int64_t explained = 0;
    for (size_t at = 0; at < PF2C_COUNT_OF(parts); at++) {
        if (parts[at].bytes <= 0) continue;
        pf2c_weight_add(&explained, parts[at].bytes);
        add_rss_part(&grid, parts[at], growth);
    }
    int64_t left = growth - explained;
    if (left >= 0) add_rss_part(&grid, (rss_part){left, "not explained"}, growth);
    pf2c_grid_write(&grid);
    return left;
}

void pf2c_text_rss(pf2c_page *page, const pf2c_summary *summary, const pf2c_table *trends) {
    pf2c_trend rss = pf2c_trends_find(trends, page->profile, PF2C_COUNTER_RSS);
    if (rss.processes == 0) return;
    int64_t growth = rss.last - rss.first;
    pf2c_words ends = pf2c_words_format("from %s to %s%s", figure(page, &rss, rss.first, "").text,
                                        figure(page, &rss, rss.last, "").text, over_processes(&rss).text);
    if (growth <= 0) {
        pf2c_page_heading(page, "RSS did not grow: it went %s", ends.text);
        return;
    }
    pf2c_page_heading(page, "RSS grew by %s, %s", pf2c_words_bytes(growth).text, ends.text);
    int64_t left = write_rss_parts(page, summary, trends, growth);

    const pf2c_selection *selection = page->selection;
    const char *advice = unrecorded(page->profile);
    if (pf2c_select_splits_threads(selection) || selection->dropped_threads) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "RSS is that of whole processes; what is live is filtered.");
    } else if (left < 0) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT,
                            "That is more than RSS grew: the estimates are high, freed memory was used again, or pages "
                            "were never touched.");
    } else if (left > growth / 10) {
        pf2c_page_paragraph(
            page, PF2C_STYLE_FAINT, "For the rest, %s.",
            advice ? advice : "think of empty heap slots, freed memory that malloc keeps, thread stacks and mmap");
    }
}
