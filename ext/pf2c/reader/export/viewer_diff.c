#include "reader/export/viewer_diff.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/json.h"
#include "core/diff/diff.h"
#include "core/profile/names.h"

static void write_change(pf2c_sink *sink, const char *key, const pf2c_change *change) {
    /* Rounded, since %f follows the locale. */
    pf2c_sink_format(sink, ",\"%s\":{\"before\":%" PRId64 ",\"after\":%" PRId64 ",\"change\":%.0f,\"verdict\":\"%s\"}",
                     key, change->before, change->after, change->change, pf2c_diff_verdict_name(change->verdict));
}

static void write_row(pf2c_sink *sink, const pf2c_diff_row *row) {
    pf2c_sink_text(sink, "{\"name\":");
    pf2c_json_text(sink, pf2c_names_frame(row->profile, row->frame));
    pf2c_sink_text(sink, ",\"path\":");
    pf2c_json_text(sink, pf2c_profile_text(row->profile, pf2c_profile_frame(row->profile, row->frame)->file));
    pf2c_sink_format(sink, ",\"frame\":%" PRIu32 ",\"line\":%" PRIu32 ",\"sharesName\":%s", row->frame,
                     pf2c_profile_frame(row->profile, row->frame)->first_line, row->shares_name ? "true" : "false");
    write_change(sink, "self", &row->self);
    write_change(sink, "total", &row->total);
    pf2c_sink_format(sink, ",\"headline\":\"%s\",\"inherited\":%s}",
                     pf2c_diff_headline(row) == &row->self ? "self" : "total", row->inherited ? "true" : "false");
}

/* By frame, with -1 for those that have none. */
static void write_row_numbers(pf2c_sink *sink, const char *key, const uint32_t *row_of, const pf2c_profile *profile) {
    pf2c_sink_format(sink, ",\"%s\":[", key);
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        pf2c_json_comma(sink, id);
        pf2c_sink_integer(sink, row_of[id] == PF2C_NO_ID ? -1 : (int64_t)row_of[id]);
    }
    pf2c_sink_text(sink, "]");
}

static bool write_metric(const pf2c_selection *before, const pf2c_selection *after, pf2c_sink *sink,
                         pf2c_error *error) {
    pf2c_diff diff;
    bool done = pf2c_diff_build(&diff, before, after, PF2C_DIFF_ALLOW_FOR_SPEED, error);
    if (done) {
        pf2c_sink_text(sink, "{\"metric\":");
        pf2c_json_text(sink, pf2c_select_metric_name(after));
        pf2c_sink_format(sink, ",\"before\":%" PRId64 ",\"after\":%" PRId64 ",\"speed\":", diff.before, diff.after);
        pf2c_json_thousandths(sink, (int64_t)fmin(diff.speed * 1000, INT32_MAX));
        write_row_numbers(sink, "rowsBefore", diff.pairing.code_of[PF2C_BEFORE], before->profile);
        write_row_numbers(sink, "rowsAfter", diff.pairing.code_of[PF2C_AFTER], after->profile);
        pf2c_sink_text(sink, ",\"rows\":[");
        for (size_t i = 0; i < diff.rows.count; i++) {
            pf2c_json_comma(sink, i);
            write_row(sink, &diff.rows.items[i]);
        }
        pf2c_sink_text(sink, "]}");
    }
    pf2c_diff_free(&diff);
    return done;
}

bool pf2c_viewer_diff_write(const pf2c_selection *before, const pf2c_selection *after, pf2c_sink *sink,
                            pf2c_error *error) {
    pf2c_selection earlier = *before;
    pf2c_selection later = *after;
    size_t written = 0;
    pf2c_sink_text(sink, "[");
    for (later.metric = 0; later.metric < after->profile->metrics.count; later.metric++) {
        earlier.metric = pf2c_profile_find_metric(before->profile, pf2c_select_metric_name(&later));
        if (earlier.metric == PF2C_NO_ID) continue;
        pf2c_json_comma(sink, written++);
        if (!write_metric(&earlier, &later, sink, error)) return false;
    }
    pf2c_sink_text(sink, "]");
    return true;
}
