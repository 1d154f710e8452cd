#include "reader/top/vitals.h"

#include <inttypes.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/profile/stat_names.h"
#include "reader/report/sections.h"
#include "reader/top/gvl_use.h"
#include "reader/top/routes.h"

/* As one part in this many: the CPU time of an idle program, and the least lost time and waiting to give a figure for.
 */
enum { IDLE_RATIO = 200, LEAST_LOST = 100, LEAST_WAITING = 10 };
/* Work that is shorter may simply have had no sample. */
enum { SHORTEST_IDLE_US = 20000 };

static void append(pf2c_grid *grid, const char *text) {
    pf2c_grid_append(grid, text, strlen(text));
}

static void add_row(pf2c_grid *grid, const char *name, pf2c_style style, pf2c_words figure) {
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, name);
    pf2c_grid_words(grid, style, figure);
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "");
}

static pf2c_words time_of(int64_t microseconds) {
    pf2c_page scale = {.decimals = microseconds > 0 && microseconds < 10000};
    return pf2c_words_between("", pf2c_page_time(&scale, microseconds), " ms");
}

static void add_cpu(pf2c_grid *grid, const pf2c_summary *summary) {
    const pf2c_times *times = &summary->all;
    add_row(grid, "CPU", PF2C_STYLE_BOLD, pf2c_words_share(times->cpu, summary->duration));
    append(grid, "of one core");
    if (times->cpu_wait > summary->duration / LEAST_WAITING)
        append(grid, pf2c_words_format("; on average %s threads wait for a core",
                                       pf2c_routes_ratio((double)times->cpu_wait, summary->duration).text)
                         .text);
    int64_t shown = summary->shown_metric == summary->wall_metric ? times->wall : times->cpu;
    if (times->lost > shown / LEAST_LOST)
        append(grid, pf2c_words_format("; %s of the time is [lost]", pf2c_words_share(times->lost, shown).text).text);
}

static void add_gvl(pf2c_grid *grid, const pf2c_summary *summary, const pf2c_gvl_use *use) {
    const pf2c_profile *profile = grid->page->profile;
    bool is_full = use->busiest.held > use->busiest.span / 10 * 9;
    add_row(grid, "GVL", is_full ? PF2C_STYLE_RED : PF2C_STYLE_BOLD,
            pf2c_words_share(use->busiest.held, use->busiest.span));
    append(grid, "busy");
    if (profile->processes.count > 1 && use->held > 0)
        append(grid,
               pf2c_words_format(" in pid %" PRIu32, pf2c_profile_process(profile, use->busiest.process)->pid).text);
    if (!summary->has_wall) {
        append(grid, "; waits are recorded only with --time-mode wall");
    } else if (summary->all.gvl_wait == 0) {
        append(grid, "; no thread waited");
    } else if (summary->all.gvl_wait < summary->duration / LEAST_WAITING) {
        append(grid, pf2c_words_format("; threads seldom wait, for up to %s", time_of(use->longest_wait).text).text);
    } else {
        pf2c_words waiting = pf2c_routes_ratio((double)summary->all.gvl_wait, summary->duration);
        append(grid, pf2c_words_format("; on average %s threads wait, for up to %s", waiting.text,
                                       time_of(use->longest_wait).text)
                         .text);
    }
}

static void add_holder(pf2c_grid *grid, const pf2c_gvl_use *use) {
    const pf2c_profile *profile = grid->page->profile;
    add_row(grid, "", PF2C_STYLE_BOLD, pf2c_words_share(use->holder.held, use->held));
    append(grid, "held at ");
    pf2c_grid_append_location(grid, profile, use->holder.frame, use->holder.line);
    const char *name = pf2c_names_frame(profile, pf2c_names_method(profile, use->holder.frame));
    bool is_template = strstr(pf2c_profile_text(profile, pf2c_profile_frame(profile, use->holder.frame)->file), name);
    if (!is_template) pf2c_grid_remark(grid, name);
    if (!use->holder.callee) return;
    append(grid, ", in ");
    append(grid, pf2c_names_frame(profile, use->holder.callee));
}

static void add_gc(pf2c_grid *grid, const pf2c_summary *summary, const pf2c_table *trends) {
    pf2c_text_collections count = pf2c_text_count_collections(grid->page->selection, trends);
    add_row(grid, "GC", PF2C_STYLE_BOLD, pf2c_words_share(summary->all.gc, summary->all.cpu));
    append(grid, pf2c_words_format("of CPU time; %s minor, %s major", pf2c_words_count(count.minor).text,
                                   pf2c_words_count(count.major).text)
                     .text);
}

static void add_rss(pf2c_grid *grid, const pf2c_table *trends) {
    pf2c_trend rss = pf2c_trends_find(trends, grid->page->profile, PF2C_COUNTER_RSS);
    if (rss.processes == 0) return;
    int64_t growth = rss.last - rss.first;
    add_row(grid, "RSS", PF2C_STYLE_BOLD, pf2c_words_bytes(rss.last));
    append(grid, pf2c_words_signed(pf2c_words_bytes(growth < 0 ? -growth : growth), growth < 0, "+").text);
    append(grid, " in this time");
    if (rss.processes > 1) append(grid, pf2c_words_format("; summed over %" PRIu32 " processes", rss.processes).text);
}

static void write_idleness(pf2c_page *page, size_t open_units) {
    if (open_units == 0) {
        pf2c_page_paragraph(page, PF2C_STYLE_YELLOW,
                            "Idle: next to nothing ran. pf2c threads shows what a process waits for.");
        return;
    }
    pf2c_page_paragraph(
        page, PF2C_STYLE_YELLOW, "Idle: next to nothing ran, yet %s not ended. Try pf2c threads.",
        pf2c_words_between("", pf2c_words_counted((int64_t)open_units, "unit"), open_units == 1 ? " has" : " have")
            .text);
}

bool pf2c_vitals_write(pf2c_page *page, const pf2c_summary *summary, size_t open_units) {
    pf2c_table trends;
    pf2c_gvl_use use = {0};
    bool done = pf2c_trends_build(&trends, page->selection) && pf2c_gvl_use_find(&use, page->selection, summary);
    int64_t least = summary->duration / IDLE_RATIO;
    bool is_idle = summary->duration >= SHORTEST_IDLE_US && summary->all.cpu <= least && use.held <= least &&
                   summary->all.gvl_wait <= least;
    if (done && is_idle) write_idleness(page, open_units);

    pf2c_grid grid = {.page = page, .name = "vitals"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "name");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_FIGURE, "value");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "remark");
    if (done) {
        add_cpu(&grid, summary);
        add_gvl(&grid, summary, &use);
        if (use.holder.frame && !is_idle) add_holder(&grid, &use);
        add_gc(&grid, summary, &trends);
        add_rss(&grid, &trends);
    }
    pf2c_grid_write(&grid);
    pf2c_table_free(&trends);
    return done;
}
