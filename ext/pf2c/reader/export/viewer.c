#include "reader/export/viewer.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/varint.h"
#include "core/profile/application.h"
#include "core/profile/idle.h"
#include "core/profile/names.h"
#include "core/profile/paths.h"
#include "core/profile/summary.h"
#include "reader/export/viewer_markers.h"
#include "reader/export/viewer_slices.h"

enum { COUNTER_STEPS = 4000 };

typedef struct {
    uint32_t file;
    pf2c_source_status status;
} source_outcome;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    int64_t origin;
    int64_t resolution;
    pf2c_viewer_slices slices;
    pf2c_viewer_markers markers;
    pf2c_idle idle;          /* zeroed in the base of a diff */
    pf2c_viewer_units units; /* as are these */
    pf2c_viewer_parts parts;
    PF2C_VECTOR(source_outcome) sources;
    bool failed;
} payload;

const char *pf2c_viewer_source_status(pf2c_source_status status) {
    switch (status) {
    case PF2C_SOURCE_FOUND: return "found";
    case PF2C_SOURCE_MISSING: return "missing";
    case PF2C_SOURCE_CHANGED: return "changed";
    default: return "unrecorded";
    }
}

int64_t pf2c_viewer_origin(const pf2c_profile *profile) {
    pf2c_selection whole = pf2c_select_all(profile);
    return pf2c_select_span(&whole).from;
}

static int64_t page_time(const payload *data, int64_t time) {
    return pf2c_viewer_time_since(time, data->origin);
}

/* How many folders the page leaves out of the path of a gem's or the standard library's file; 0 for other files. */
static uint64_t hidden_folders(const payload *data, const pf2c_frame *frame) {
    const char *path = pf2c_profile_text(data->profile, frame->file);
    if (pf2c_paths_is_eval(path)) return 0;
    size_t length = 0;
    const char *shown = pf2c_paths_gem(path, &length);
    if (!shown) shown = pf2c_paths_feature(path, NULL);
    uint64_t count = 0;
    for (; shown && path < shown; path++) count += *path == '/';
    return count;
}

static void add_labels(pf2c_viewer_table *table, const pf2c_table *labels) {
    for (uint32_t id = 0; id < labels->count; id++) {
        const pf2c_label *label = pf2c_table_row(labels, id);
        PF2C_VIEWER_ROW(table, label->parent, label->key, label->value);
    }
}

static void add_stacks(payload *data) {
    pf2c_viewer_table frames = {.names = {"frame.name", "frame.file", "frame.line", "frame.category", "frame.library",
                                          "frame.hiddenFolders", "frame.method", "frame.hasSource"}};
    for (uint32_t id = 0; id < data->profile->frames.count; id++) {
        const pf2c_frame *frame = pf2c_profile_frame(data->profile, id);
        PF2C_VIEWER_ROW(&frames, frame->name, frame->file, frame->first_line, frame->category, frame->library,
                        hidden_folders(data, frame), frame->method, pf2c_names_has_source(data->profile, id));
    }
    pf2c_viewer_parts_add_table(&data->parts, &frames);

    pf2c_viewer_table nodes = {.names = {"node.parentGap", "node.frame", "node.line"}};
    for (uint32_t id = 0; id < data->profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(data->profile, id);
        PF2C_VIEWER_ROW(&nodes, id - node->parent, node->frame, node->line);
    }
    pf2c_viewer_parts_add_table(&data->parts, &nodes);

    pf2c_viewer_table labels = {.names = {"label.parent", "label.key", "label.value"}};
    add_labels(&labels, &data->profile->labels);
    add_labels(&labels, &data->markers.labels);
    pf2c_viewer_parts_add_table(&data->parts, &labels);
}

static void add_slices(payload *data) {
    static const char *const names[PF2C_SLICE_COLUMN_COUNT] = {
        [PF2C_SLICE_THREAD] = "slice.thread",     [PF2C_SLICE_LABELS] = "slice.labels",
        [PF2C_SLICE_ACTIVITY] = "slice.activity", [PF2C_SLICE_START] = "slice.start",
        [PF2C_SLICE_DURATION] = "slice.duration", [PF2C_SLICE_GAPS] = "slice.gaps",
        [PF2C_SLICE_ENTRIES] = "slice.entries",   [PF2C_SLICE_CLASS] = "slice.class",
        [PF2C_SLICE_LIFE] = "slice.life",         [PF2C_SLICE_FIBER] = "slice.fiber",
        [PF2C_SLICE_COHORT] = "slice.cohort",
    };
    pf2c_viewer_slices *slices = &data->slices;
    data->failed |= !pf2c_viewer_slices_build(slices, data->selection, &data->units, data->origin, data->resolution);
    for (size_t i = 0; i < PF2C_SLICE_COLUMN_COUNT; i++)
        pf2c_viewer_parts_add(&data->parts, names[i], &slices->columns[i]);
    pf2c_viewer_parts_add(&data->parts, "entry.node", &slices->entry_nodes);
    for (uint32_t metric = 0; metric < data->profile->metrics.count; metric++) {
        pf2c_viewer_parts_add_numbered(&data->parts, "entry.weight", metric, &slices->entry_weights[metric]);
    }
}

static void add_idle_stacks(payload *data) {
    data->failed |= !pf2c_idle_find(&data->idle, data->selection);
    pf2c_viewer_table stacks = {.names = {"idle.node"}};
    for (uint32_t id = 0; !data->failed && id < data->profile->nodes.count; id++) {
        if (data->idle.nodes[id]) PF2C_VIEWER_ROW(&stacks, id);
    }
    pf2c_viewer_parts_add_table(&data->parts, &stacks);
}

static void add_own_stacks(payload *data) {
    pf2c_application application = {0};
    data->failed |= !pf2c_application_find(&application, data->profile);
    pf2c_viewer_table nodes = {.names = {"node.isOwn"}};
    for (uint32_t id = 0; !data->failed && id < data->profile->nodes.count; id++)
        PF2C_VIEWER_ROW(&nodes, pf2c_application_has(&application, id));
    pf2c_viewer_parts_add_table(&data->parts, &nodes);
    pf2c_application_free(&application);
}

static void add_markers(payload *data) {
    pf2c_viewer_table markers = {.names = {"marker.start", "marker.duration", "marker.thread", "marker.name",
                                           "marker.category", "marker.data", "marker.labels", "marker.node",
                                           "marker.fiber", "marker.cohort"}};
    int64_t last_start = data->origin;
    for (size_t i = 0; i < data->markers.shown.count; i++) {
        pf2c_marker marker = data->markers.shown.items[i];
        PF2C_VIEWER_ROW(&markers, pf2c_zigzag(pf2c_viewer_time_since(marker.start, last_start)),
                        (uint64_t)marker.duration, marker.thread, marker.name, marker.category, marker.data,
                        marker.labels, marker.node, pf2c_viewer_fiber_of(&marker, data->resolution),
                        pf2c_viewer_cohort_of_marker(&data->units, data->selection, data->markers.positions.items[i]));
        last_start = marker.start;
    }
    pf2c_viewer_parts_add_table(&data->parts, &markers);
}

typedef struct {
    int64_t step;
    uint32_t process;
    uint32_t name;
    pf2c_counter highest;
} counter_peak;

/* A long recording has millions of readings. Each step of time keeps its highest. */
static bool find_counter_peaks(const payload *data, pf2c_table *peaks) {
    pf2c_span span = pf2c_select_span(data->selection);
    int64_t step = (span.to - span.from) / COUNTER_STEPS + 1;
    for (size_t i = 0; i < data->profile->counters.count; i++) {
        const pf2c_counter *counter = pf2c_list_row(&data->profile->counters, i);
        if (counter->time < data->selection->window.from || counter->time >= data->selection->window.to) continue;
        uint32_t id =
            pf2c_table_intern(peaks, &(counter_peak){counter->time / step, counter->process, counter->name, *counter});
        if (id == PF2C_NO_ID) return false;
        counter_peak *peak = pf2c_table_row(peaks, id);
        if (counter->value > peak->highest.value) peak->highest = *counter;
    }
    return true;
}

static void add_counters(payload *data) {
    pf2c_table peaks = PF2C_TABLE_KEYED(counter_peak, highest);
    data->failed |= !find_counter_peaks(data, &peaks);
    pf2c_viewer_table counters = {
        .names = {"counter.time", "counter.value", "counter.process", "counter.name", "counter.unit"}};
    int64_t last_time = data->origin;
    for (uint32_t id = 0; id < peaks.count; id++) {
        const pf2c_counter *counter = &((const counter_peak *)pf2c_table_row(&peaks, id))->highest;
        PF2C_VIEWER_ROW(&counters, pf2c_zigzag(pf2c_viewer_time_since(counter->time, last_time)),
                        pf2c_zigzag(counter->value), counter->process, counter->name, counter->unit);
        last_time = counter->time;
    }
    pf2c_viewer_parts_add_table(&data->parts, &counters);
    pf2c_table_free(&peaks);
}

/* Marks the path of each file that is on the stack of a selected sample, or of a marker that is shown. */
static bool find_sampled_files(const payload *data, bool *files) {
    bool *sampled = pf2c_memory_zeroed(data->profile->nodes.count, sizeof(bool));
    if (!sampled) return false;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(data->selection, &cursor));) {
        sampled[sample->node] = true;
    }
    for (size_t i = 0; i < data->markers.shown.count; i++) sampled[data->markers.shown.items[i].node] = true;
    for (uint32_t id = data->profile->nodes.count - 1; id > 0; id--) {
        if (!sampled[id]) continue;
        const pf2c_node *node = pf2c_profile_node(data->profile, id);
        sampled[node->parent] = true;
        files[pf2c_profile_frame(data->profile, node->frame)->file] = true;
    }
    pf2c_memory_free(sampled);
    return true;
}

static void add_sources(payload *data, const char *directory) {
    uint32_t strings = (uint32_t)data->profile->strings.starts.count;
    bool *files = pf2c_memory_zeroed(strings, sizeof(bool));
    data->failed |= !files || !find_sampled_files(data, files);
    for (uint32_t file = 1; file < strings && !data->failed; file++) {
        if (!files[file]) continue;
        pf2c_buffer text = {0};
        source_outcome outcome = {file, pf2c_source_read(data->profile, file, directory, &text)};
        data->failed |= !pf2c_vector_push(&data->sources, outcome);
        pf2c_viewer_parts_add_numbered(&data->parts, "source", file, &text);
    }
    pf2c_memory_free(files);
}

static void write_text_field(const payload *data, pf2c_sink *sink, const char *key, uint32_t string) {
    pf2c_sink_format(sink, ",\"%s\":", key);
    pf2c_json_text(sink, pf2c_profile_text(data->profile, string));
}

static void write_meaning(const char *metric, pf2c_sink *sink) {
    const pf2c_known_metric *known = pf2c_metrics_find(metric);
    pf2c_sink_format(sink, ",\"order\":%zu,\"counted\":%s,\"group\":\"%s\",\"meaning\":",
                     known ? (size_t)(known - pf2c_metrics) : pf2c_metrics_count,
                     pf2c_metrics_is_counted(metric) ? "true" : "false", known ? known->group : "Other");
    pf2c_json_text(sink, known ? known->meaning : metric);
}

static void write_metrics(const payload *data, pf2c_sink *sink) {
    pf2c_sink_format(sink, ",\"metric\":%" PRIu32 ",\"metrics\":[", data->selection->metric);
    for (uint32_t id = 0; id < data->profile->metrics.count; id++) {
        const pf2c_metric *metric = pf2c_profile_metric(data->profile, id);
        pf2c_json_comma(sink, id);
        pf2c_sink_format(sink, "{\"id\":%" PRIu32 ",\"relative\":%s", id, data->slices.relative[id] ? "true" : "false");
        pf2c_sink_format(sink, ",\"live\":%s", data->selection->live_metrics >> id & 1 ? "true" : "false");
        pf2c_sink_format(sink, ",\"samples\":%" PRIu64, data->slices.weighty_samples[id]);
        pf2c_sink_format(sink, ",\"clustered\":%s", data->slices.clustered_metrics >> id & 1 ? "true" : "false");
        pf2c_selection by_metric = *data->selection;
        by_metric.metric = id;
        pf2c_sink_format(sink, ",\"byTimer\":%s", pf2c_select_is_by_timer(&by_metric) ? "true" : "false");
        write_text_field(data, sink, "name", metric->name);
        write_text_field(data, sink, "unit", metric->unit);
        write_meaning(pf2c_profile_text(data->profile, metric->name), sink);
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "]");
}

static void write_processes(const payload *data, pf2c_sink *sink) {
    pf2c_sink_text(sink, ",\"processes\":[");
    for (uint32_t id = 0; id < data->profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(data->profile, id);
        pf2c_json_comma(sink, id);
        pf2c_sink_format(sink, "{\"pid\":%" PRIu32 ",\"interval\":%" PRId64 ",\"start\":%" PRId64 ",\"end\":%" PRId64,
                         process->pid, process->interval, page_time(data, process->start),
                         page_time(data, process->end));
        write_text_field(data, sink, "command", process->command);
        write_text_field(data, sink, "host", process->host);
        write_text_field(data, sink, "ruby", process->ruby);
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "]");
}

static void write_threads(const payload *data, pf2c_sink *sink) {
    pf2c_sink_text(sink, ",\"threads\":[");
    for (uint32_t id = 0; id < data->profile->threads.count; id++) {
        const pf2c_thread *thread = pf2c_profile_thread(data->profile, id);
        int64_t end = thread->end ? thread->end : pf2c_profile_process(data->profile, thread->process)->end;
        pf2c_name_space space;
        pf2c_json_comma(sink, id);
        pf2c_sink_format(sink, "{\"process\":%" PRIu32 ",\"serial\":%" PRIu32 ",\"tid\":%" PRIu32, thread->process,
                         thread->serial, thread->tid);
        pf2c_sink_format(sink, ",\"idle\":%s", data->idle.threads && data->idle.threads[id] ? "true" : "false");
        pf2c_sink_format(sink, ",\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"selected\":%s,\"name\":",
                         page_time(data, thread->start), page_time(data, end),
                         pf2c_select_has_thread(data->selection, id) ? "true" : "false");
        pf2c_json_text(sink, pf2c_names_thread(data->profile, id, &space));
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "]");
}

static void write_omissions(const payload *data, pf2c_sink *sink) {
    const pf2c_viewer_markers *markers = &data->markers;
    size_t written = data->profile->notices.count;
    if (markers->shown.count < markers->selected) {
        pf2c_json_comma(sink, written++);
        pf2c_sink_format(
            sink,
            "\"This page holds only the %zu longest of %zu markers. pf2c report --markers counts them all, and "
            "--from and --to choose a part.\"",
            markers->shown.count, markers->selected);
    }
    if (markers->lacks_values) {
        pf2c_json_comma(sink, written);
        pf2c_json_text(sink, "The markers hold too much text for this page, so later values are left out. --from and "
                             "--to choose a part.");
    }
}

static void write_notes(const payload *data, pf2c_sink *sink) {
    pf2c_sink_text(sink, ",\"notices\":[");
    for (uint32_t id = 0; id < data->profile->notices.count; id++) {
        pf2c_json_comma(sink, id);
        pf2c_json_text(sink, pf2c_profile_notice(data->profile, id));
    }
    write_omissions(data, sink);
    pf2c_sink_text(sink, "],\"stats\":[");
    for (uint32_t id = 0; id < data->profile->stats.count; id++) {
        const pf2c_stat *stat = pf2c_profile_stat(data->profile, id);
        pf2c_json_comma(sink, id);
        pf2c_sink_format(sink, "{\"value\":%" PRId64, stat->value);
        write_text_field(data, sink, "name", stat->name);
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "]");
}

static void write_contents(const payload *data, pf2c_sink *sink) {
    pf2c_sink_text(sink, ",\"strings\":[");
    for (uint32_t id = 0; id < data->profile->strings.starts.count; id++) {
        pf2c_json_comma(sink, id);
        pf2c_json_text(sink, pf2c_profile_text(data->profile, id));
    }
    for (uint32_t id = 0; id < data->markers.strings.starts.count; id++) {
        pf2c_sink_text(sink, ",");
        pf2c_json_text(sink, pf2c_string_pool_text(&data->markers.strings, id));
    }
    pf2c_sink_text(sink, "],\"sources\":{");
    for (size_t i = 0; i < data->sources.count; i++) {
        const source_outcome *source = &data->sources.items[i];
        pf2c_json_comma(sink, i);
        pf2c_sink_format(sink, "\"%" PRIu32 "\":\"%s\"", source->file, pf2c_viewer_source_status(source->status));
    }
    pf2c_sink_text(sink, "}");
}

static void write_payload(const payload *data, pf2c_sink *sink) {
    pf2c_span span = pf2c_select_span(data->selection);
    pf2c_sink_format(sink, "{\"origin\":%" PRId64 ",\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"resolution\":%" PRId64,
                     data->origin, page_time(data, span.from), page_time(data, span.to), data->resolution);
    pf2c_sink_format(sink, ",\"samples\":%" PRIu64 ",\"filtered\":%s", data->slices.samples,
                     pf2c_select_is_filtered(data->selection) ? "true" : "false");
    pf2c_sink_format(sink, ",\"unfinished\":%zu", pf2c_summary_unfinished(data->selection, NULL));
    pf2c_sink_format(sink, ",\"unitNames\":%" PRIu32, data->units.all.by_name.groups.count);
    write_metrics(data, sink);
    write_processes(data, sink);
    write_threads(data, sink);
    write_notes(data, sink);
    write_contents(data, sink);
    pf2c_viewer_parts_write(&data->parts, sink);
}

static payload start_payload(const pf2c_selection *selection, int64_t resolution) {
    return (payload){.selection = selection,
                     .profile = selection->profile,
                     .origin = pf2c_viewer_origin(selection->profile),
                     .resolution = resolution};
}

static bool finish_payload(payload *data, pf2c_sink *sink, pf2c_error *error) {
    data->failed |= data->parts.failed;
    if (!data->failed) write_payload(data, sink);
    pf2c_viewer_parts_free(&data->parts);
    pf2c_viewer_units_free(&data->units);
    pf2c_vector_free(&data->sources);
    pf2c_viewer_slices_free(&data->slices);
    pf2c_viewer_markers_free(&data->markers);
    pf2c_idle_free(&data->idle);
    return !data->failed || pf2c_error_no_memory(error);
}

bool pf2c_viewer_export(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                        pf2c_error *error) {
    payload data = start_payload(selection, pf2c_viewer_resolution(selection));
    data.failed = !pf2c_viewer_markers_build(&data.markers, selection, PF2C_VIEWER_MAX_MARKERS) ||
                  !pf2c_viewer_units_build(&data.units, selection);
    if (data.failed) return finish_payload(&data, sink, error);
    add_stacks(&data);
    add_slices(&data);
    pf2c_viewer_units_add_parts(&data.units, data.origin, &data.parts);
    add_idle_stacks(&data);
    add_own_stacks(&data);
    add_markers(&data);
    add_counters(&data);
    if (!options->without_source) add_sources(&data, options->source_directory);
    return finish_payload(&data, sink, error);
}

bool pf2c_viewer_export_base(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                             pf2c_error *error) {
    payload data = start_payload(selection, INT64_MAX);
    add_stacks(&data);
    add_slices(&data);
    return finish_payload(&data, sink, error);
}
