#include "reader/report/text.h"

#include <string.h>

#include "core/profile/idle.h"
#include "core/profile/names.h"
#include "reader/report/sections.h"

enum { LINE_ROWS = 8, IDLE_ROWS = 3 };

/* What the tables of a report of time are made of. */
typedef struct {
    const pf2c_summary *summary;
    const pf2c_aggregate *everything;
    const pf2c_aggregate *shown; /* without the idle time */
    const pf2c_aggregate *cpu;   /* in a report of wall time; else NULL */
    const pf2c_idle *idle;       /* NULL if no time was */
} time_report;

static void write_idle_heading(pf2c_page *page, const pf2c_idle *idle) {
    pf2c_words wholly = pf2c_words_counted((int64_t)idle->idle_threads, "idle thread");
    if (idle->other_threads == 0) {
        pf2c_page_heading(page, "Where %s waited", wholly.text);
    } else if (idle->idle_threads == 0) {
        pf2c_page_heading(page, "Where %s waited for work",
                          pf2c_words_counted((int64_t)idle->other_threads, "thread").text);
    } else {
        pf2c_page_heading(page, "Where %s waited, and %s waited for work", wholly.text,
                          pf2c_words_counted((int64_t)idle->other_threads, "other").text);
    }
}

static bool write_idle_time(pf2c_page *page, const pf2c_idle *idle) {
    pf2c_selection only_idle = pf2c_idle_select(idle, page->selection, true);
    pf2c_aggregate aggregate;
    bool done = pf2c_aggregate_build_methods(&aggregate, &only_idle);
    write_idle_heading(page, idle);
    done = done && pf2c_text_methods(page, "idle_methods", &aggregate, pf2c_page_limit(page, IDLE_ROWS));
    pf2c_aggregate_free(&aggregate);
    return done;
}

/* Waits can hide the work, so the CPU time then gets a table of its own. */
static bool write_rankings(pf2c_page *page, const time_report *report) {
    bool is_cpu_hidden = report->cpu && pf2c_text_hides_work(report->shown, report->cpu);
    if (!pf2c_text_lead(page, report->shown, report->cpu)) return false;
    if (pf2c_text_is_brief(page)) {
        bool is_cpu_notable = is_cpu_hidden && report->cpu->total > report->shown->total / 20;
        return pf2c_text_hottest_methods(page, is_cpu_notable ? report->cpu : report->shown);
    }
    return pf2c_text_hottest_methods(page, report->shown) &&
           (!is_cpu_hidden || pf2c_text_hottest_methods(page, report->cpu)) &&
           pf2c_text_lines(page, report->shown, pf2c_page_limit(page, LINE_ROWS)) &&
           pf2c_text_tree(page, report->shown, "Call tree");
}

static bool write_tables(pf2c_page *page, const time_report *report) {
    if (!write_rankings(page, report) || !pf2c_text_overview(page, report->summary, report->everything)) return false;
    if (report->idle) {
        pf2c_page_paragraph(page, PF2C_STYLE_FAINT,
                            "The tables above leave out %s of idle threads; --thread '*' keeps it in.",
                            pf2c_page_quantity(page, report->everything->total - report->shown->total).text);
    }
    if (pf2c_text_is_brief(page)) return true;
    return pf2c_text_threads(page, report->summary, report->everything) &&
           (!report->idle || write_idle_time(page, report->idle));
}

static bool write_wall_tables(pf2c_page *page, time_report report) {
    pf2c_idle idle;
    bool done = pf2c_idle_find(&idle, page->selection);
    pf2c_selection only_awake = pf2c_idle_select(&idle, page->selection, false);
    pf2c_aggregate awake = {0};
    if (done && idle.idle_threads + idle.other_threads > 0) {
        done = pf2c_aggregate_build_methods(&awake, &only_awake);
        report.idle = &idle;
        report.shown = &awake;
    }
    pf2c_selection by_cpu = *page->selection;
    by_cpu.metric = pf2c_profile_find_metric(page->profile, PF2C_METRIC_CPU);
    pf2c_aggregate cpu = {0};
    if (done && report.summary->has_cpu) {
        done = pf2c_aggregate_build_methods(&cpu, &by_cpu);
        report.cpu = &cpu;
    }
    done = done && write_tables(page, &report);
    pf2c_aggregate_free(&cpu);
    pf2c_aggregate_free(&awake);
    pf2c_idle_free(&idle);
    return done;
}

static bool write_times(pf2c_page *page, const pf2c_summary *summary, const pf2c_aggregate *aggregate) {
    pf2c_text_notes(page, summary, aggregate);
    if (aggregate->total == 0) return pf2c_text_overview(page, summary, aggregate);
    time_report report = {.summary = summary, .everything = aggregate, .shown = aggregate};
    bool by_wall = strcmp(pf2c_select_metric_name(page->selection), PF2C_METRIC_WALL) == 0;
    return by_wall ? write_wall_tables(page, report) : write_tables(page, &report);
}

static bool write_whole_report(pf2c_page *page) {
    pf2c_aggregate aggregate;
    pf2c_summary summary;
    bool done = pf2c_aggregate_build_with_summary(&aggregate, &summary, page->selection);
    if (done) {
        pf2c_page_set_scale(page, aggregate.total);
        pf2c_text_title(page);
        bool is_counted = pf2c_metrics_is_counted(pf2c_select_metric_name(page->selection));
        done = (is_counted ? pf2c_text_counted : write_times)(page, &summary, &aggregate);
        pf2c_text_other_views(page, &summary, &aggregate);
    }
    pf2c_summary_free(&summary);
    pf2c_aggregate_free(&aggregate);
    return done;
}

static bool asks_for_native(const pf2c_page *page) {
    for (uint32_t id = 0; page->options->methods && id < page->profile->frames.count; id++) {
        if (page->options->methods[id] && pf2c_names_is_native(page->profile, id)) return true;
    }
    return page->options->group_by && strcmp(page->options->group_by, "function") == 0;
}

static bool write_part(pf2c_page *page, pf2c_keys keys) {
    const bool *methods = page->options->methods;
    pf2c_aggregate aggregate;
    bool done =
        (asks_for_native(page) ? pf2c_aggregate_build : pf2c_aggregate_build_methods)(&aggregate, page->selection);
    pf2c_page_set_scale(page, aggregate.total);
    if (done && aggregate.total == 0) {
        pf2c_text_note_emptiness(page);
    } else if (done) {
        done = methods ? pf2c_text_details(page, &aggregate, methods) : pf2c_text_groups(page, &aggregate, keys);
    }
    pf2c_aggregate_free(&aggregate);
    return done;
}

bool pf2c_text_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                     pf2c_error *error) {
    pf2c_keys keys = {0};
    if (options->group_by && !pf2c_keys_parse(&keys, options->group_by, error)) return false;
    pf2c_page page = pf2c_page_open(selection, options, sink);
    if (options->markers) return pf2c_page_close(&page, pf2c_text_markers(&page), error);
    bool is_part = options->group_by || options->methods;
    return pf2c_page_close(&page, is_part ? write_part(&page, keys) : write_whole_report(&page), error);
}
