#include <inttypes.h>
#include <string.h>

#include "reader/export/firefox_parts.h"

void pf2c_firefox_write_pid(pf2c_firefox *out, uint32_t process, const uint32_t *pid_repeats) {
    pf2c_sink_format(out->sink, "\"pid\":\"%" PRIu32, pf2c_profile_process(out->profile, process)->pid);
    if (pid_repeats[process] > 0) pf2c_sink_format(out->sink, ".%" PRIu32, pid_repeats[process]);
    pf2c_sink_text(out->sink, "\"");
}

static bool is_same_series(const pf2c_counter *left, const pf2c_counter *right) {
    return left->process == right->process && left->name == right->name;
}

static int by_series_and_time(const void *left_row, const void *right_row) {
    const pf2c_counter *left = left_row;
    const pf2c_counter *right = right_row;
    if (left->process != right->process) return left->process < right->process ? -1 : 1;
    if (left->name != right->name) return left->name < right->name ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

static pf2c_counter reading_at(const pf2c_list *readings, size_t at) {
    return *(const pf2c_counter *)pf2c_list_row(readings, at);
}

/* Firefox adds the readings up, so each is given as the change since the one before. */
static int64_t change_at(const pf2c_list *readings, size_t first, size_t at) {
    int64_t before = at ? reading_at(readings, first + at - 1).value : 0;
    int64_t change = 0;
    return __builtin_sub_overflow(reading_at(readings, first + at).value, before, &change) ? 0 : change;
}

static void write_series(pf2c_firefox *out, const pf2c_list *readings, size_t first, size_t count) {
    pf2c_sink *sink = out->sink;
    const char *name = pf2c_profile_text(out->profile, reading_at(readings, first).name);
    bool bytes = strcmp(pf2c_profile_text(out->profile, reading_at(readings, first).unit), PF2C_UNIT_BYTES) == 0;
    const char *unit = bytes ? "bytes" : "number";
    pf2c_sink_format(sink, ",\"category\":\"%s\",\"description\":\"\",\"name\":", bytes ? "Memory" : "Other");
    pf2c_json_text(sink, name);
    pf2c_sink_text(sink, ",\"display\":{\"label\":");
    pf2c_json_text(sink, name);
    pf2c_sink_format(sink,
                     ",\"graphType\":\"line-accumulated\",\"unit\":\"%s\",\"color\":\"orange\","
                     "\"markerSchemaLocation\":null,\"sortWeight\":20,\"tooltipRows\":["
                     "{\"type\":\"value\",\"source\":\"accumulated\",\"format\":{\"unit\":\"%s\"},"
                     "\"label\":\"above the lowest in the graph\"},"
                     "{\"type\":\"value\",\"source\":\"count-range\",\"format\":{\"unit\":\"%s\"},"
                     "\"label\":\"range in the graph\"}]},\"samples\":{",
                     bytes ? "bytes" : "", unit, unit);
    PF2C_FIREFOX_COLUMN(sink, "time", count, at, pf2c_firefox_write_time(out, reading_at(readings, first + at).time));
    PF2C_FIREFOX_COLUMN(sink, "count", count, at, pf2c_sink_integer(sink, change_at(readings, first, at)));
    pf2c_firefox_end_table(sink, count);
}

void pf2c_firefox_write_counters(pf2c_firefox *out, const uint32_t *first_tracks, const uint32_t *pid_repeats) {
    pf2c_sorter sorter = PF2C_SORTER_OF(pf2c_counter, by_series_and_time, out->profile->spill_limit);
    pf2c_span window = out->selection->window;
    for (size_t at = 0; !out->failed && at < out->profile->counters.count; at++) {
        pf2c_counter reading = pf2c_profile_counter(out->profile, at);
        if (first_tracks[reading.process] == PF2C_NO_ID || reading.time < window.from || reading.time >= window.to)
            continue;
        pf2c_sorter_add(&sorter, &reading);
    }
    pf2c_list readings;
    out->failed |= !pf2c_select_sorted(out->selection, &sorter, &readings);

    pf2c_sink_text(out->sink, "\"counters\":[");
    for (size_t first = 0, end = 0; first < readings.count; first = end) {
        pf2c_counter series = reading_at(&readings, first);
        while (end < readings.count && is_same_series(&series, pf2c_list_row(&readings, end))) end++;
        pf2c_json_comma(out->sink, first);
        pf2c_sink_format(out->sink, "{\"mainThreadIndex\":%" PRIu32 ",", first_tracks[series.process]);
        pf2c_firefox_write_pid(out, series.process, pid_repeats);
        write_series(out, &readings, first, end - first);
        pf2c_sink_text(out->sink, "}");
    }
    pf2c_sink_text(out->sink, "]");
    pf2c_list_free(&readings);
}
