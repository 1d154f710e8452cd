#include <string.h>

#include "reader/export/firefox_parts.h"

enum { PHASE_INSTANT = 0, PHASE_INTERVAL = 1, MOST_PAIRS_SHOWN = 32 };

static int by_track_and_time(const void *left_row, const void *right_row) {
    const pf2c_firefox_marker *left = left_row;
    const pf2c_firefox_marker *right = right_row;
    if (left->track != right->track) return left->track < right->track ? -1 : 1;
    if (left->start != right->start) return left->start < right->start ? -1 : 1;
    return (left->name > right->name) - (left->name < right->name);
}

static pf2c_firefox_marker marker_of_span(pf2c_firefox *out, const pf2c_firefox_span *span) {
    pf2c_firefox_marker marker = {span->start, span->end - span->start, span->track, .labels = span->labels,
                                  .type = span->labels ? PF2C_FIREFOX_LABELLED : PF2C_FIREFOX_WAIT};
    if (span->labels != 0) {
        marker.name = pf2c_firefox_string(out, "Labels");
    } else if (span->state == PF2C_STATE_BLOCKED) {
        marker.name = pf2c_firefox_string(out, "Blocked");
        marker.category = PF2C_FIREFOX_IDLE;
    } else {
        marker.name = pf2c_firefox_string(out, "Waiting for the GVL");
        marker.category = PF2C_CATEGORY_GVL_WAIT;
    }
    return marker;
}

void pf2c_firefox_gather_markers(pf2c_firefox *out, pf2c_list *markers) {
    pf2c_sorter sorter = PF2C_SORTER_OF(pf2c_firefox_marker, by_track_and_time, out->profile->spill_limit);
    pf2c_marker own;
    for (size_t at = 0; !out->failed && pf2c_select_next_marker(out->selection, &at, &own);) {
        uint32_t name = pf2c_firefox_string(out, pf2c_profile_text(out->profile, own.name));
        uint32_t category = own.category < PF2C_CATEGORY_COUNT ? own.category : PF2C_CATEGORY_OTHER;
        pf2c_firefox_marker marker = {own.start,  own.duration, pf2c_firefox_track_of(out, own.thread, own.fiber),
                                      name,       category,     own.data,
                                      own.labels, own.node,     PF2C_FIREFOX_EVENT};
        pf2c_sorter_add(&sorter, &marker);
    }
    for (size_t at = 0; !out->failed && at < out->spans.count; at++) {
        pf2c_firefox_marker marker = marker_of_span(out, &out->spans.items[at]);
        pf2c_sorter_add(&sorter, &marker);
    }
    out->failed |= !pf2c_select_sorted(out->selection, &sorter, markers);
}

/* ,"field":"key=value, key=value", the outermost first. An inner value hides an outer one of the same key. */
static void write_pairs(pf2c_firefox *out, const char *field, uint32_t set) {
    if (set == 0) return;
    pf2c_sink_format(out->sink, ",\"%s\":", field);
    pf2c_label pairs[MOST_PAIRS_SHOWN];
    size_t count = 0;
    while (set != 0 && count < MOST_PAIRS_SHOWN) {
        pf2c_label label = pf2c_profile_pair(out->profile, set);
        set = label.parent;
        bool hidden = false;
        for (size_t at = 0; at < count; at++) hidden |= pairs[at].key == label.key;
        if (!hidden) pairs[count++] = label;
    }
    pf2c_text_space space;
    pf2c_buffer text = {0};
    while (count-- > 0) {
        pf2c_buffer_append_text(&text, pf2c_profile_text(out->profile, pairs[count].key));
        pf2c_buffer_append_text(&text, "=");
        pf2c_buffer_append_text(&text, pf2c_profile_value(out->profile, pairs[count].value, &space));
        if (count > 0) pf2c_buffer_append_text(&text, ", ");
    }
    out->failed |= text.failed;
    pf2c_json_bytes(out->sink, (const char *)text.bytes, text.size);
    pf2c_buffer_free(&text);
}

static void write_data(pf2c_firefox *out, const pf2c_firefox_marker *marker) {
    static const char *const types[] = {
        [PF2C_FIREFOX_EVENT] = "Event", [PF2C_FIREFOX_WAIT] = "ThreadState", [PF2C_FIREFOX_LABELLED] = "Labelled"};
    pf2c_sink_format(out->sink, "{\"type\":\"%s\"", types[marker->type]);
    write_pairs(out, "details", marker->data);
    write_pairs(out, "labels", marker->labels);
    if (marker->node != 0) {
        pf2c_sink_format(out->sink, ",\"cause\":{\"stack\":%u}", pf2c_firefox_stack_for(out, marker->node, false));
    }
    pf2c_sink_text(out->sink, "}");
}

static void write_end(pf2c_firefox *out, const pf2c_firefox_marker *marker) {
    if (marker->duration > 0) {
        pf2c_firefox_write_time(out, marker->start + marker->duration);
    } else {
        pf2c_sink_text(out->sink, "null");
    }
}

static const pf2c_firefox_marker *marker_at(const pf2c_list *markers, pf2c_firefox_rows rows, size_t at) {
    return pf2c_list_row(markers, rows.first + at);
}

void pf2c_firefox_write_markers(pf2c_firefox *out, const pf2c_list *markers, pf2c_firefox_rows rows) {
    size_t count = rows.count;
    pf2c_sink *sink = out->sink;
    pf2c_sink_text(sink, "\"markers\":{");
    PF2C_FIREFOX_COLUMN(sink, "name", count, at, pf2c_sink_integer(sink, marker_at(markers, rows, at)->name));
    PF2C_FIREFOX_COLUMN(sink, "startTime", count, at,
                        pf2c_firefox_write_time(out, marker_at(markers, rows, at)->start));
    PF2C_FIREFOX_COLUMN(sink, "endTime", count, at, write_end(out, marker_at(markers, rows, at)));
    PF2C_FIREFOX_COLUMN(
        sink, "phase", count, at,
        pf2c_sink_integer(sink, marker_at(markers, rows, at)->duration > 0 ? PHASE_INTERVAL : PHASE_INSTANT));
    PF2C_FIREFOX_COLUMN(sink, "category", count, at, pf2c_sink_integer(sink, marker_at(markers, rows, at)->category));
    PF2C_FIREFOX_COLUMN(sink, "data", count, at, write_data(out, marker_at(markers, rows, at)));
    pf2c_firefox_end_table(sink, count);
}

void pf2c_firefox_write_marker_schema(pf2c_firefox *out) {
    pf2c_sink_text(out->sink,
                   "\"markerSchema\":["
                   "{\"name\":\"Event\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
                   "\"chartLabel\":\"{marker.data.details}\",\"tableLabel\":\"{marker.data.details}\","
                   "\"fields\":[{\"key\":\"details\",\"label\":\"Details\",\"format\":\"string\"},"
                   "{\"key\":\"labels\",\"label\":\"Labels\",\"format\":\"string\"}]},"
                   "{\"name\":\"ThreadState\",\"display\":[\"marker-chart\",\"marker-table\"],\"fields\":[],"
                   "\"description\":\"Made from the samples, so a wait shorter than the interval stands for many.\"},"
                   "{\"name\":\"Labelled\",\"display\":[\"marker-chart\",\"marker-table\"],"
                   "\"chartLabel\":\"{marker.data.labels}\",\"tableLabel\":\"{marker.data.labels}\","
                   "\"fields\":[{\"key\":\"labels\",\"label\":\"Labels\",\"format\":\"string\"}]}]");
}
