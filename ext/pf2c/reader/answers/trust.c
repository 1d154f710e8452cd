#include "reader/answers/trust.h"

#include "reader/report/sections.h"

enum { MOST_ROWS = 500 };

static bool write_report(const pf2c_selection *selection, pf2c_sink *sink) {
    const pf2c_export_options options = {.without_source = true, .json = true, .limit = MOST_ROWS};
    pf2c_page page = pf2c_page_open(selection, &options, sink);
    pf2c_aggregate aggregate;
    pf2c_summary summary;
    bool done = pf2c_aggregate_build_with_summary(&aggregate, &summary, selection);
    if (done) pf2c_page_set_scale(&page, aggregate.total);
    if (done && aggregate.total > 0 && pf2c_metrics_is_counted(pf2c_select_metric_name(selection))) {
        done = pf2c_text_counted(&page, &summary, &aggregate);
    } else if (done) {
        pf2c_text_notes(&page, &summary, &aggregate);
    }
    pf2c_summary_free(&summary);
    pf2c_aggregate_free(&aggregate);
    pf2c_error error;
    return pf2c_page_close(&page, done, &error);
}

bool pf2c_answers_add_trust(const pf2c_selection *selection, pf2c_viewer_parts *parts) {
    pf2c_selection by_metric = *selection;
    bool done = true;
    for (by_metric.metric = 0; done && by_metric.metric < selection->profile->metrics.count; by_metric.metric++) {
        pf2c_buffer json = {0};
        pf2c_sink sink = pf2c_sink_to_buffer(&json);
        done = write_report(&by_metric, &sink);
        done &= pf2c_sink_close(&sink);
        pf2c_viewer_parts_add_numbered(parts, "report", by_metric.metric, &json);
    }
    return done;
}
