/* What a reader must know to trust a report, and where else to look. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/profile/stat_names.h"
#include "core/timeline/steps.h"
#include "reader/report/sections.h"

enum { ENOUGH_SAMPLES = 100, WORTH_A_NOTE_US = 50000 };

const pf2c_process *pf2c_text_first_process(const pf2c_profile *profile) {
    const pf2c_process *first = NULL;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        if (!first || process->start < first->start) first = process;
    }
    return first;
}

bool pf2c_text_is_starved(const pf2c_summary *summary, const pf2c_selection *selection) {
    int64_t time = pf2c_summary_cpu_wait(summary, selection);
    return time > summary->all.cpu / 4 && time > WORTH_A_NOTE_US;
}

static void note(pf2c_page *page, bool *noted, const char *first, const char *second) {
    if (!*noted) pf2c_page_gap(page);
    *noted = true;
    pf2c_page_paragraph(page, PF2C_STYLE_YELLOW, "Note: %s%s%s", first, *second ? " " : "", second);
}

static const char *advice_for_more(const pf2c_page *page) {
    const pf2c_process *process = pf2c_text_first_process(page->profile);
    bool can_be_faster = pf2c_select_is_by_timer(page->selection) && process && process->interval > 1000;
    return can_be_faster ? "Record for longer, or with --interval-ms 1." : "Record for longer.";
}

void pf2c_text_note_emptiness(pf2c_page *page) {
    bool noted = false;
    if (pf2c_select_is_filtered(page->selection) && page->profile->samples.count + page->profile->skipped_samples > 0) {
        note(page, &noted, "no samples match the filters.", "");
    } else if (pf2c_select_is_live(page->selection)) {
        note(page, &noted, "nothing that was sampled is still live.", "");
    } else if (pf2c_metrics_kind(pf2c_select_metric_name(page->selection)) == PF2C_KIND_DELAY) {
        note(page, &noted, "no thread was seen to keep another waiting.", "");
    } else {
        note(page, &noted, "there are no samples.", advice_for_more(page));
    }
}

static void note_few_samples(pf2c_page *page, bool *noted, const pf2c_aggregate *aggregate) {
    const pf2c_process *process = pf2c_text_first_process(page->profile);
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
        if (pf2c_text_is_starved(summary, page->selection)) {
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
    while (count > 0) pf2c_grid_remark(grid, pf2c_profile_text(profile, keys[--count]));
    pf2c_memory_free(is_used);
}

/* Gives whether one of them is a unit, or lies in one. */
static bool add_markers(pf2c_grid *grid) {
    pf2c_steps steps;
    bool is_ready = pf2c_steps_init(&steps, grid->page->profile);
    grid->text.failed |= !is_ready;
    int64_t count = 0;
    bool has_units = false;
    pf2c_marker marker;
    for (size_t at = 0; is_ready && pf2c_select_next_marker(grid->page->selection, &at, &marker);) {
        count += marker.category != PF2C_CATEGORY_GC;
        has_units = has_units || (marker.category == PF2C_CATEGORY_MARK && marker.duration > 0 &&
                                  pf2c_steps_kind(&steps, &marker) == PF2C_STEP_NONE);
    }
    pf2c_steps_free(&steps);
    if (count > 0) add_view(grid, "--markers", pf2c_words_counted(count, "marker").text);
    return has_units;
}

/* Every recording has exceptions as a metric, but many have none. */
static bool is_worth_offering(const pf2c_page *page, const pf2c_summary *summary, uint32_t metric) {
    if (metric == page->selection->metric) return false;
    return summary->counted[metric] > 0 || metric != pf2c_profile_find_metric(page->profile, PF2C_METRIC_EXCEPTIONS);
}

static void add_name(pf2c_buffer *names, const char *name) {
    if (names->size > 0) pf2c_buffer_append_text(names, ", ");
    pf2c_buffer_append_text(names, name);
}

/* Many metrics take several lines, which a table would cut. The delays are worked out only when they are asked for. */
static void write_metrics(pf2c_page *page, const pf2c_summary *summary) {
    const pf2c_profile *profile = page->profile;
    pf2c_buffer names = {0};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        if (is_worth_offering(page, summary, id))
            add_name(&names, pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
    }
    if (pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) != PF2C_NO_ID && !pf2c_profile_delay_metrics(profile))
        add_name(&names, PF2C_METRIC_GVL_DELAY ", " PF2C_METRIC_LOCK_DELAY);
    if (names.size > 0)
        pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "--metric %.*s", (int)names.size, (const char *)names.bytes);
    page->sink->failed |= names.failed;
    pf2c_buffer_free(&names);
}

void pf2c_text_other_views(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    bool is_time = pf2c_select_is_by_timer(page->selection);
    pf2c_grid grid = {.page = page, .name = "also"};
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "flag");
    pf2c_grid_untitled_column(&grid, PF2C_COLUMN_PROSE, "shows");
    if (is_time && pf2c_text_is_brief(page) && aggregate->total > 0)
        add_view(&grid, "--limit 15", "every table, with more rows");
    add_label_keys(&grid, aggregate);
    bool has_units = add_markers(&grid);
    bool has_metrics = false;
    for (uint32_t id = 0; id < page->profile->metrics.count; id++) has_metrics |= is_worth_offering(page, summary, id);
    if (has_metrics || grid.cells.count > grid.columns) pf2c_page_heading(page, "Also in this profile");
    pf2c_grid_write(&grid);
    write_metrics(page, summary);
    if (!is_time || !(has_units || summary->has_wall)) return;
    pf2c_page_paragraph(page, PF2C_STYLE_PLAIN, "pf2c why explains %s.",
                        has_units ? "the slowest requests, jobs, tests and marks" : "the waits, and who caused them");
}
