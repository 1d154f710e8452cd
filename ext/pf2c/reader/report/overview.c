#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/profile/names.h"
#include "core/profile/stat_names.h"
#include "reader/report/sections.h"

enum { THREAD_ROWS = 8, ENOUGH_SAMPLES = 100, WORTH_A_NOTE_US = 50000 };

static const pf2c_process *first_process(const pf2c_profile *profile) {
    const pf2c_process *first = NULL;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        if (!first || process->start < first->start) first = process;
    }
    return first;
}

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
    const pf2c_process *process = first_process(profile);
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

static void add_remark(pf2c_grid *grid, const char *remark) {
    pf2c_grid_append(grid, ", ", 2);
    pf2c_grid_append(grid, remark, strlen(remark));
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
    if (threads > 0) add_remark(grid, pf2c_words_counted(threads, "thread").text);
    if (processes > 1) add_remark(grid, pf2c_words_counted(processes, "process").text);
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

static void add_gc(pf2c_grid *grid, const pf2c_times *times, const pf2c_table *trends) {
    const pf2c_selection *selection = grid->page->selection;
    add_share(grid, "GC", times->gc, times->cpu, "CPU time");
    if (selection->dropped_nodes || selection->dropped_labels) return; /* GC markers have no stack and no labels */
    int64_t minor = count_collections(selection, trends, "minor GC", PF2C_COUNTER_MINOR_GCS);
    int64_t major = count_collections(selection, trends, "major GC", PF2C_COUNTER_MAJOR_GCS);
    if (minor + major == 0) return;
    add_remark(
        grid, pf2c_words_format("%s minor, %s major", pf2c_words_count(minor).text, pf2c_words_count(major).text).text);
}

static void add_lost(pf2c_grid *grid, const pf2c_summary *summary) {
    const pf2c_times *times = &summary->all;
    bool is_unfinished = pf2c_summary_unfinished(grid->page->selection, NULL) > 0;
    if (times->lost == 0) {
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, "Lost");
        pf2c_grid_cell(grid, PF2C_STYLE_BOLD,
                       is_unfinished ? "unknown" : pf2c_words_format("%s ms", pf2c_page_time(grid->page, 0).text).text);
        pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, is_unfinished ? "the recording was not ended" : "");
        return;
    }
    bool wall = summary->shown_metric == summary->wall_metric;
    add_share(grid, "Lost", times->lost, wall ? times->wall : times->cpu, wall ? "wall time" : "CPU time");

    pf2c_loss losses[PF2C_MAX_LOSSES];
    size_t count = pf2c_summary_losses(summary, grid->page->selection, losses);
    for (size_t at = 0; at < count; at++) {
        add_remark(grid, losses[at].reason);
        pf2c_words time = pf2c_words_format(" %s ms", pf2c_page_time(grid->page, losses[at].time).text);
        if (count > 1) pf2c_grid_append(grid, time.text, strlen(time.text));
    }
    if (is_unfinished) add_remark(grid, "and more where the recording was not ended");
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
    if (memory > 0) add_remark(grid, pf2c_words_format("%s of memory", pf2c_words_bytes(memory).text).text);
}

static void add_wall(pf2c_grid *grid, const pf2c_times *times) {
    const pf2c_string_pool *strings = &grid->page->profile->strings;
    bool has_fibers =
        pf2c_string_pool_find(strings, PF2C_FRAME_FIBER_WAIT, strlen(PF2C_FRAME_FIBER_WAIT)) != PF2C_NO_ID;
    add_time(grid, "Wall", times->wall, has_fibers ? "summed over the threads and fibers" : "summed over the threads");
}

static bool is_starved(const pf2c_summary *summary, const pf2c_selection *selection) {
    int64_t time = pf2c_summary_cpu_wait(summary, selection);
    return time > summary->all.cpu / 4 && time > WORTH_A_NOTE_US;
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
    if (summary->has_wall) add_wall(&grid, times);
    if (summary->has_cpu) add_share(&grid, "CPU", times->cpu, summary->duration, "one core");
    if (summary->has_wall) {
        add_share(&grid, "Blocked", times->blocked, times->wall, "wall time");
        add_share(&grid, "GVL wait", times->gvl_wait, times->wall, "wall time");
        add_share(&grid, "CPU wait", times->cpu_wait, times->wall, "wall time");
    } else if (is_starved(summary, page->selection)) {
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

/* Busy threads come first: in wall time, every thread that lived throughout weighs the same. */
bool pf2c_text_threads(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = page->profile;
    bool by_cpu = pf2c_select_is_by_timer(page->selection);
    bool has_waits = by_cpu && summary->has_wall;
    int64_t whole = by_cpu ? summary->all.cpu : aggregate->total;
    pf2c_ranking ranking = {0};
    bool fits = true;
    for (uint32_t id = 0; fits && id < profile->threads.count; id++) {
        pf2c_cost cost = {by_cpu ? summary->threads[id].cpu : aggregate->threads[id], aggregate->threads[id]};
        if (cost.total > 0) fits = pf2c_vector_push(&ranking, (pf2c_rank){id, cost});
    }
    pf2c_ranking_by_self(&ranking);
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

static void note(pf2c_page *page, bool *noted, const char *first, const char *second) {
    if (!*noted) pf2c_page_gap(page);
    *noted = true;
    pf2c_page_paragraph(page, PF2C_STYLE_YELLOW, "Note: %s%s%s", first, *second ? " " : "", second);
}

static const char *advice_for_more(const pf2c_page *page) {
    const pf2c_process *process = first_process(page->profile);
    bool can_be_faster = pf2c_select_is_by_timer(page->selection) && process && process->interval > 1000;
    return can_be_faster ? "Record for longer, or with --interval-ms 1." : "Record for longer.";
}

void pf2c_text_note_emptiness(pf2c_page *page) {
    bool noted = false;
    if (pf2c_select_is_filtered(page->selection) && page->profile->samples.count + page->profile->skipped_samples > 0) {
        note(page, &noted, "no samples match the filters.", "");
    } else if (pf2c_select_is_live(page->selection)) {
        note(page, &noted, "nothing that was sampled is still live.", "");
    } else {
        note(page, &noted, "there are no samples.", advice_for_more(page));
    }
}

static void note_few_samples(pf2c_page *page, bool *noted, const pf2c_aggregate *aggregate) {
    const pf2c_process *process = first_process(page->profile);
    int64_t interval = process ? process->interval : 0;
    /* A long wait is only one sample, but its time is exact, so it needs no warning about few samples. */
    int64_t worth = page->unit == PF2C_PAGE_TIME && interval > 0 ? aggregate->total / interval : 0;
    if (worth < (int64_t)aggregate->samples) worth = (int64_t)aggregate->samples;
    if (worth >= ENOUGH_SAMPLES) return;
    pf2c_words count = pf2c_words_counted((int64_t)aggregate->samples, "sample");
    int points = (int)ceil(100 / sqrt((double)worth));
    note(page, noted,
         pf2c_words_format("too few to trust: with %s, a share can be off by %d points.", count.text, points).text,
         advice_for_more(page));
}

static bool has_both_modes(const pf2c_profile *profile) {
    uint32_t wall = pf2c_string_pool_find(&profile->strings, PF2C_METRIC_WALL, strlen(PF2C_METRIC_WALL));
    bool in_wall_mode = false;
    bool in_another = false;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        uint32_t mode = pf2c_profile_process(profile, id)->default_metric; /* empty after damage */
        in_wall_mode |= mode == wall;
        in_another |= mode != wall && mode != 0;
    }
    return in_wall_mode && in_another;
}

static void note_unfinished(pf2c_page *page, bool *noted) {
    const pf2c_process *first = NULL;
    size_t count = pf2c_summary_unfinished(page->selection, &first);
    if (count == 0) return;
    pf2c_words others = pf2c_words_format(" and %zu more", count - 1);
    note(page, noted,
         pf2c_words_format("the recording of process %" PRIu32 "%s was not ended,", first->pid,
                           count > 1 ? others.text : "")
             .text,
         "so the rest of it is missing. The process was killed, could not write, or is still running.");
}

void pf2c_text_notices(pf2c_page *page, bool noted) {
    const pf2c_profile *profile = page->profile;
    note_unfinished(page, &noted);
    for (uint32_t id = 0; id < profile->notices.count; id++) note(page, &noted, pf2c_profile_notice(profile, id), "");
}

void pf2c_text_notes(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = page->profile;
    const pf2c_times *times = &summary->all;
    bool is_time = !pf2c_metrics_is_counted(pf2c_select_metric_name(page->selection));
    bool noted = aggregate->samples == 0;
    if (noted) pf2c_text_note_emptiness(page);
    if (!noted && is_time) note_few_samples(page, &noted, aggregate);
    if (is_time && has_both_modes(profile)) {
        note(page, &noted, "the recordings differ in their time mode.",
             "Wall time and waits cover only those in wall mode.");
    }
    if (is_time && summary->has_cpu && !pf2c_select_is_filtered(page->selection)) {
        if (is_starved(summary, page->selection)) {
            note(page, &noted, "the program was short of CPU: it was often ready to run, with no core free.",
                 "The machine is crowded, or its container is throttled.");
        }
        int64_t waited = summary->duration - times->cpu;
        if (waited > 0) waited -= pf2c_summary_cpu_wait(summary, page->selection);
        if (!summary->has_wall && waited > summary->duration / 2 && waited > WORTH_A_NOTE_US) {
            note(page, &noted, "the program was off the CPU for most of the time.",
                 "To see where it waits, record with --time-mode wall.");
        }
        int64_t unseen = pf2c_summary_stat(profile, PF2C_STAT_PROCESS_CPU_US) - times->cpu;
        if (unseen > times->cpu / 4 && unseen > WORTH_A_NOTE_US) {
            note(page, &noted, pf2c_words_format("another %s ms of CPU time", pf2c_page_time(page, unseen).text).text,
                 "went to threads that were not sampled, such as those that run no Ruby.");
        }
    }
    pf2c_text_notices(page, noted);
}

static void add_view(pf2c_grid *grid, const char *flag, const char *text) {
    pf2c_grid_cell(grid, PF2C_STYLE_PLAIN, flag);
    pf2c_grid_cell(grid, PF2C_STYLE_FAINT, text);
}

static void add_label_keys(pf2c_grid *grid, const pf2c_aggregate *aggregate) {
    enum { KEYS_NAMED = 6 };
    const pf2c_profile *profile = grid->page->profile;
    bool *is_used = pf2c_memory_zeroed(profile->labels.count, sizeof *is_used);
    grid->text.failed |= !is_used;
    for (uint32_t set = 0; is_used && set < profile->labels.count; set++) is_used[set] = aggregate->labels[set] > 0;
    uint32_t keys[KEYS_NAMED];
    size_t count = 0;
    for (uint32_t set = profile->labels.count - 1; is_used && set > 0 && count < KEYS_NAMED; set--) {
        const pf2c_label *label = pf2c_profile_label(profile, set);
        if (!is_used[set]) continue;
        is_used[label->parent] = true;
        size_t at = 0;
        while (at < count && keys[at] != label->key) at++;
        if (at == count) keys[count++] = label->key;
    }
    if (count > 0) add_view(grid, "--group-by label", pf2c_profile_text(profile, keys[--count]));
    while (count > 0) add_remark(grid, pf2c_profile_text(profile, keys[--count]));
    pf2c_memory_free(is_used);
}

void pf2c_text_other_views(pf2c_page *page, const pf2c_aggregate *aggregate) {
    const pf2c_profile *profile = page->profile;
    pf2c_grid grid = {.page = page, .name = "also"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "flag");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "shows");
    add_label_keys(&grid, aggregate);
    int64_t markers = 0;
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(page->selection, &at, &marker);) {
        markers += marker.category != PF2C_CATEGORY_GC;
    }
    if (markers > 0) add_view(&grid, "--markers", pf2c_words_counted(markers, "marker").text);

    pf2c_buffer metrics = {0};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        if (id == page->selection->metric) continue;
        if (metrics.size > 0) pf2c_buffer_append_text(&metrics, ", ");
        pf2c_buffer_append_text(&metrics, pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
    }
    if (metrics.size > 0 || grid.cells.count > grid.columns) pf2c_page_heading(page, "Also in this profile");
    pf2c_grid_write(&grid);
    if (metrics.size > 0) {
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "--metric %.*s", (int)metrics.size, (const char *)metrics.bytes);
    }
    page->sink->failed |= metrics.failed;
    pf2c_buffer_free(&metrics);
}
