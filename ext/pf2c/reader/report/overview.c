/* The title, the totals and the threads of a report. */
#include <inttypes.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/profile/stat_names.h"
#include "reader/report/sections.h"

enum { THREAD_ROWS = 8, THREADS_NAMED = 3, WORTH_A_ROW = 100 };

static pf2c_words interval_in_ms(int64_t interval) {
    pf2c_words words = pf2c_words_format("%" PRId64 ".%03" PRId64, interval / 1000, interval % 1000);
    char *end = words.text + strlen(words.text);
    while (end[-1] == '0') *--end = '\0';
    if (end[-1] == '.') end[-1] = '\0';
    return words;
}

static void write_cut_line(pf2c_page *page, pf2c_style style, const char *text) {
    pf2c_grid grid = {.page = page, .name = "command"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "command");
    pf2c_grid_cell(&grid, style, text);
    pf2c_grid_write(&grid);
}

void pf2c_text_title(pf2c_page *page) {
    const pf2c_profile *profile = page->profile;
    const pf2c_process *process = pf2c_text_first_process(profile);
    if (!process) return;
    write_cut_line(page, PF2C_STYLE_BOLD, pf2c_profile_text(profile, process->command));

    if (process->interval == 0) return; /* converted from a format that does not say */

    /* The version, without the revision and platform that follow it. */
    const char *ruby = pf2c_profile_text(profile, process->ruby);
    const char *revision = strstr(ruby, " (");
    const char *jit = strstr(ruby, "+YJIT") ? " +YJIT" : "";
    if (strstr(ruby, "+ZJIT")) jit = " +ZJIT";
    pf2c_page_paragraph(page, PF2C_STYLE_FAINT, "%.*s%s%spid %" PRIu32 ", %s mode, a sample every %s ms%s%s",
                        (int)(revision ? (size_t)(revision - ruby) : strlen(ruby)), ruby, revision ? jit : "",
                        *ruby ? ", " : "", process->pid, pf2c_profile_text(profile, process->default_metric),
                        interval_in_ms(process->interval).text,
                        pf2c_select_is_filtered(page->selection) ? ", filtered" : "",
                        page->selection->description ? page->selection->description : "");
}

static void add_time(pf2c_grid *grid, const char *name, int64_t time, const char *remark) {
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, name);
    pf2c_grid_words(grid, PF2C_STYLE_BOLD, pf2c_words_between("", pf2c_page_time(grid->page, time), " ms"));
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, remark);
}

static void add_share(pf2c_grid *grid, const char *name, int64_t time, int64_t whole, const char *of_what) {
    add_time(grid, name, time, pf2c_words_format("%s of %s", pf2c_words_share(time, whole).text, of_what).text);
}

static void add_duration(pf2c_grid *grid, const pf2c_summary *summary) {
    const pf2c_profile *profile = grid->page->profile;
    bool *sampled = pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof *sampled);
    int64_t threads = 0;
    int64_t processes = 0;
    for (uint32_t id = 0; sampled && id < profile->threads.count; id++) {
        if (summary->threads[id].samples == 0) continue;
        uint32_t process = pf2c_profile_thread(profile, id)->process;
        threads++;
        processes += !sampled[process];
        sampled[process] = true;
    }
    grid->text.failed |= !sampled;
    pf2c_memory_free(sampled);

    add_time(grid, "Duration", summary->duration, pf2c_words_counted(summary->all.samples, "sample").text);
    if (threads > 0) pf2c_grid_remark(grid, pf2c_words_counted(threads, "thread").text);
    if (processes > 1) pf2c_grid_remark(grid, pf2c_words_counted(processes, "process").text);
}

static int64_t count_markers(const pf2c_selection *selection, const char *name) {
    const pf2c_profile *profile = selection->profile;
    uint32_t wanted = pf2c_string_pool_find(&profile->strings, name, strlen(name));
    int64_t count = 0;
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(selection, &at, &marker);) count += marker.name == wanted;
    return count;
}

/* A collection may have no marker: one on a thread that is not recorded. */
static int64_t count_collections(const pf2c_selection *selection, const pf2c_table *trends, const char *marker,
                                 const char *counter) {
    pf2c_trend trend = pf2c_trends_find(trends, selection->profile, counter);
    if (trend.processes == 0 || pf2c_select_is_filtered(selection)) return count_markers(selection, marker);
    return trend.last - trend.first;
}

pf2c_text_collections pf2c_text_count_collections(const pf2c_selection *selection, const pf2c_table *trends) {
    return (pf2c_text_collections){count_collections(selection, trends, "minor GC", PF2C_COUNTER_MINOR_GCS),
                                   count_collections(selection, trends, "major GC", PF2C_COUNTER_MAJOR_GCS)};
}

static void add_gc(pf2c_grid *grid, const pf2c_times *times, const pf2c_table *trends) {
    const pf2c_selection *selection = grid->page->selection;
    add_share(grid, "GC", times->gc, times->cpu, "CPU time");
    if (selection->dropped_nodes || selection->dropped_labels) return; /* GC markers have no stack and no labels */
    pf2c_text_collections count = pf2c_text_count_collections(selection, trends);
    if (count.minor + count.major == 0) return;
    pf2c_words minor = pf2c_words_count(count.minor);
    pf2c_grid_remark(grid,
                     pf2c_words_format("%s minor, %s major", minor.text, pf2c_words_count(count.major).text).text);
}

static void add_lost(pf2c_grid *grid, const pf2c_summary *summary) {
    const pf2c_times *times = &summary->all;
    bool is_unfinished = pf2c_summary_unfinished(grid->page->selection, NULL) > 0;
    if (times->lost == 0 && !is_unfinished) {
        add_time(grid, "Lost", 0, "");
        return;
    }
    if (times->lost == 0) {
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "Lost");
        pf2c_grid_cell(grid, PF2C_STYLE_BOLD, "unknown");
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "the recording was not ended");
        return;
    }
    bool wall = summary->shown_metric == summary->wall_metric;
    add_share(grid, "Lost", times->lost, wall ? times->wall : times->cpu, wall ? "wall time" : "CPU time");

    pf2c_loss losses[PF2C_MAX_LOSSES];
    size_t count = pf2c_summary_losses(summary, grid->page->selection, losses);
    for (size_t at = 0; at < count; at++) {
        pf2c_grid_remark(grid, losses[at].reason);
        pf2c_words time = pf2c_words_format(" %s ms", pf2c_page_time(grid->page, losses[at].time).text);
        if (count > 1) pf2c_grid_append(grid, time.text, strlen(time.text));
    }
    if (is_unfinished) pf2c_grid_remark(grid, "and more where the recording was not ended");
}

static void add_overhead(pf2c_grid *grid, const pf2c_times *times, const pf2c_table *trends) {
    const pf2c_profile *profile = grid->page->profile;
    int64_t time = pf2c_summary_stat(profile, PF2C_STAT_SAMPLING_US);
    pf2c_weight_add(&time, pf2c_summary_stat(profile, PF2C_STAT_BACKGROUND_US));
    int64_t memory = pf2c_trends_own_memory(trends, profile);
    if ((time == 0 && memory == 0) || pf2c_select_is_filtered(grid->page->selection)) return;
    if (time < times->cpu) {
        add_share(grid, "Profiler", time, times->cpu, "CPU time");
    } else {
        add_time(grid, "Profiler", time, "on the CPU");
    }
    if (memory > 0) pf2c_grid_remark(grid, pf2c_words_format("%s of memory", pf2c_words_bytes(memory).text).text);
}

static void add_wall(pf2c_grid *grid, const pf2c_times *times) {
    const pf2c_string_pool *strings = &grid->page->profile->strings;
    bool has_fibers =
        pf2c_string_pool_find(strings, PF2C_FRAME_FIBER_WAIT, strlen(PF2C_FRAME_FIBER_WAIT)) != PF2C_NO_ID;
    add_time(grid, "Wall", times->wall, has_fibers ? "summed over the threads and fibers" : "summed over the threads");
}

static void add_wait(pf2c_grid *grid, const char *name, int64_t time, int64_t wall) {
    if (!pf2c_text_is_brief(grid->page) || time > wall / WORTH_A_ROW) add_share(grid, name, time, wall, "wall time");
}

/* Busy threads come first: in wall time, every thread that lived throughout weighs the same. */
static bool rank_threads(pf2c_ranking *ranking, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    bool by_cpu = pf2c_select_is_by_timer(aggregate->selection);
    bool fits = true;
    for (uint32_t id = 0; fits && id < aggregate->selection->profile->threads.count; id++) {
        pf2c_cost cost = {by_cpu ? summary->threads[id].cpu : aggregate->threads[id], aggregate->threads[id]};
        if (cost.total > 0) fits = pf2c_vector_push(ranking, (pf2c_rank){id, cost});
    }
    pf2c_ranking_by_self(ranking);
    return fits;
}

/* One row in place of the table of threads. */
static void add_busiest_threads(pf2c_grid *grid, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    pf2c_ranking ranking = {0};
    grid->text.failed |= !rank_threads(&ranking, summary, aggregate);
    if (ranking.count > 1) {
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "Threads");
        pf2c_grid_words(grid, PF2C_STYLE_BOLD, pf2c_words_count((int64_t)ranking.count));
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "by CPU time");
    }
    for (size_t at = 0; ranking.count > 1 && at < ranking.count && at < THREADS_NAMED; at++) {
        if (at > 0 && ranking.items[at].cost.self <= summary->all.cpu / WORTH_A_ROW) break;
        pf2c_name_space space;
        const char *pieces[] = {at ? ", " : ": ", pf2c_names_thread(grid->page->profile, ranking.items[at].id, &space),
                                " "};
        for (size_t piece = 0; piece < PF2C_COUNT_OF(pieces); piece++)
            pf2c_grid_append(grid, pieces[piece], strlen(pieces[piece]));
        pf2c_words share = pf2c_words_share(ranking.items[at].cost.self, summary->all.cpu);
        pf2c_grid_append(grid, share.text, strlen(share.text));
    }
    pf2c_vector_free(&ranking);
}

bool pf2c_text_overview(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    pf2c_table trends;
    bool done = pf2c_trends_build(&trends, page->selection);
    const pf2c_times *times = &summary->all;
    pf2c_grid grid = {.page = page, .name = "totals"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "name");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_FIGURE, "value");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "remark");
    add_duration(&grid, summary);
    if (pf2c_text_is_brief(page) && pf2c_select_is_by_timer(page->selection))
        add_busiest_threads(&grid, summary, aggregate);
    if (summary->has_wall) add_wall(&grid, times);
    if (summary->has_cpu) add_share(&grid, "CPU", times->cpu, summary->duration, "one core");
    if (summary->has_wall) {
        add_wait(&grid, "Blocked", times->blocked, times->wall);
        add_wait(&grid, "GVL wait", times->gvl_wait, times->wall);
        add_wait(&grid, "CPU wait", times->cpu_wait, times->wall);
    } else if (pf2c_text_is_starved(summary, page->selection)) {
        add_time(&grid, "CPU wait", pf2c_summary_cpu_wait(summary, page->selection), "ready to run, with no core");
    }
    if (summary->has_cpu) add_gc(&grid, times, &trends);
    if (summary->has_cpu || summary->has_wall) add_lost(&grid, summary);
    if (!pf2c_select_splits_threads(page->selection)) pf2c_text_add_trends(&grid, &trends);
    add_overhead(&grid, times, &trends);
    if (page->unit != PF2C_PAGE_TIME && strcmp(pf2c_page_metric(page), "samples") != 0) {
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_page_metric(page));
        pf2c_grid_words(&grid, PF2C_STYLE_BOLD, pf2c_page_amount(page, aggregate->total));
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, "");
    }
    pf2c_page_gap(page);
    pf2c_grid_write(&grid);
    pf2c_table_free(&trends);
    return done;
}

static void add_thread(pf2c_grid *grid, const pf2c_times *times, bool has_wall, int64_t weight, int64_t whole) {
    pf2c_grid_cost(grid, weight, whole, false);
    const int64_t waits[] = {times->blocked, times->gvl_wait, times->cpu_wait};
    for (size_t at = 0; has_wall && at < PF2C_COUNT_OF(waits); at++) {
        pf2c_grid_words(grid, PF2C_STYLE_PLAIN, pf2c_page_time(grid->page, waits[at]));
    }
}

bool pf2c_text_threads(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = page->profile;
    bool by_cpu = pf2c_select_is_by_timer(page->selection);
    bool has_waits = by_cpu && summary->has_wall;
    int64_t whole = by_cpu ? summary->all.cpu : aggregate->total;
    pf2c_ranking ranking = {0};
    bool fits = rank_threads(&ranking, summary, aggregate);
    if (ranking.count < 2) {
        pf2c_vector_free(&ranking);
        return fits;
    }

    pf2c_grid grid = {.page = page, .name = "threads"};
    pf2c_grid_cost_columns(&grid, by_cpu ? "CPU" : "Total");
    if (has_waits) pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Blocked ms");
    if (has_waits) pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "GVL wait ms");
    if (has_waits) pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "CPU wait ms");
    pf2c_grid_column(&grid, PF2C_COLUMN_NAME, "Thread");
    pf2c_grid_column(&grid, PF2C_COLUMN_FIGURE, "Pid");

    size_t limit = pf2c_page_limit(page, THREAD_ROWS);
    if (ranking.count == limit + 1) limit++;
    pf2c_times others = {0};
    int64_t weight_of_others = 0;
    for (size_t at = 0; at < ranking.count; at++) {
        const pf2c_rank *rank = &ranking.items[at];
        const pf2c_times *times = &summary->threads[rank->id];
        if (at >= limit) {
            pf2c_weight_add(&weight_of_others, rank->cost.self);
            pf2c_weight_add(&others.blocked, times->blocked);
            pf2c_weight_add(&others.gvl_wait, times->gvl_wait);
            pf2c_weight_add(&others.cpu_wait, times->cpu_wait);
            continue;
        }
        pf2c_name_space space;
        uint32_t pid = pf2c_profile_process(profile, pf2c_profile_thread(profile, rank->id)->process)->pid;
        add_thread(&grid, times, has_waits, rank->cost.self, whole);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_names_thread(profile, rank->id, &space));
        pf2c_grid_words(&grid, PF2C_STYLE_FAINT, profile->processes.count > 1 ? pf2c_words_number(pid) : PF2C_NO_WORDS);
    }
    if (ranking.count > limit) {
        add_thread(&grid, &others, has_waits, weight_of_others, whole);
        pf2c_grid_cell(&grid, PF2C_STYLE_FAINT,
                       pf2c_words_counted((int64_t)(ranking.count - limit), "other thread").text);
        pf2c_grid_cell(&grid, PF2C_STYLE_FAINT, "");
    }
    pf2c_page_heading(page, "Threads");
    pf2c_grid_write(&grid);
    pf2c_vector_free(&ranking);
    return fits;
}
