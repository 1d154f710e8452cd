/* The Firefox Profiler's processed format, version 64. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/names.h"
#include "reader/export/firefox_parts.h"

typedef struct {
    const char *name;
    const char *colour;
} category;

/* Firefox takes the grey one for its default, and one named Idle for time that is no work. */
static const category categories[] = {
    [PF2C_CATEGORY_OTHER] = {"Other", "grey"},
    [PF2C_CATEGORY_APPLICATION] = {"Application", "yellow"},
    [PF2C_CATEGORY_GEM] = {"Gem", "green"},
    [PF2C_CATEGORY_STDLIB] = {"Stdlib", "lightblue"},
    [PF2C_CATEGORY_C_METHOD] = {"C method", "blue"},
    [PF2C_CATEGORY_GC] = {"GC", "orange"},
    [PF2C_CATEGORY_GVL_WAIT] = {"GVL wait", "purple"},
    [PF2C_CATEGORY_NATIVE] = {"Native", "brown"},
    [PF2C_CATEGORY_MARK] = {"Mark", "green"},
    [PF2C_CATEGORY_IO] = {"I/O", "red"},
    [PF2C_CATEGORY_QUEUE] = {"Queue", "lightblue"},
    [PF2C_FIREFOX_IDLE] = {"Idle", "transparent"},
    [PF2C_FIREFOX_JIT] = {"JIT", "magenta"},
};

static void write_notices(pf2c_firefox *out) {
    pf2c_sink_text(
        out->sink,
        "\"extra\":[{\"label\":\"pf2c\",\"entries\":[{\"label\":\"Metric\",\"format\":\"string\",\"value\":");
    pf2c_json_text(out->sink, pf2c_select_metric_name(out->selection));
    for (uint32_t id = 0; id < out->profile->notices.count; id++) {
        pf2c_sink_text(out->sink, "},{\"label\":\"Note\",\"format\":\"string\",\"value\":");
        pf2c_json_text(out->sink, pf2c_profile_notice(out->profile, id));
    }
    pf2c_sink_text(out->sink, "}]}],");
}

static void write_category(pf2c_sink *sink, const category *row) {
    pf2c_sink_format(sink, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}", row->name, row->colour);
}

static void cover(pf2c_span *span, int64_t time) {
    if (time < span->from) span->from = time;
    if (time >= span->to) span->to = time + 1;
}

static void cover_rows(pf2c_span *span, const pf2c_list *list, pf2c_firefox_rows rows) {
    if (rows.count == 0) return;
    cover(span, pf2c_firefox_time_at(list, rows.first));
    cover(span, pf2c_firefox_time_at(list, rows.first + rows.count - 1));
}

/* Firefox would otherwise go by the samples alone, and cut off the markers, allocations and frees after the last. */
static void write_range(pf2c_firefox *out) {
    pf2c_span span = out->span;
    for (size_t at = 0; at < out->tracks.count; at++) {
        const pf2c_firefox_track *track = &out->tracks.items[at];
        cover_rows(&span, &out->objects, track->objects);
        cover_rows(&span, &out->blocks, track->blocks);
        cover_rows(&span, &out->samples, track->samples);
    }
    pf2c_sink_text(out->sink, ",\"profilingStartTime\":");
    pf2c_firefox_write_time(out, span.from);
    pf2c_sink_text(out->sink, ",\"profilingEndTime\":");
    pf2c_firefox_write_time(out, span.to);
}

static void write_meta(pf2c_firefox *out) {
    pf2c_sink *sink = out->sink;
    const pf2c_profile *profile = out->profile;
    pf2c_process first = profile->processes.count ? *pf2c_profile_process(profile, 0) : (pf2c_process){0};
    pf2c_sink_text(sink, "\"meta\":{\"version\":31,\"preprocessedProfileVersion\":64,\"processType\":0,\"stackwalk\":1,"
                         "\"symbolicated\":true,\"symbolicationNotSupported\":true,\"sourceCodeIsNotOnSearchfox\":true,"
                         "\"usesOnlyOneStackType\":true,\"importedFrom\":\"pf2c\",\"product\":");
    pf2c_json_text(sink, first.command ? pf2c_profile_text(profile, first.command) : "Ruby");
    pf2c_sink_text(sink,
                   ",\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"},\"interval\":");
    pf2c_json_thousandths(sink, first.interval > 0 ? first.interval : 1000);
    pf2c_sink_text(sink, ",\"startTime\":");
    pf2c_json_thousandths(sink, out->span.from);
    write_range(out);
    pf2c_sink_text(sink, ",");
    write_notices(out);
    PF2C_FIREFOX_COLUMN(sink, "categories", PF2C_COUNT_OF(categories), at, write_category(sink, &categories[at]));
    pf2c_firefox_write_marker_schema(out);
    pf2c_sink_text(sink, "}");
}

typedef struct {
    uint32_t id;
    uint32_t uses;
} id_use;

/* How often the id has been met before. */
static uint32_t count_use(pf2c_firefox *out, pf2c_table *uses, uint32_t id) {
    uint32_t row = pf2c_table_intern(uses, &(id_use){id, 0});
    out->failed |= row == PF2C_NO_ID;
    return row == PF2C_NO_ID ? 0 : ((id_use *)pf2c_table_row(uses, row))->uses++;
}

typedef struct {
    uint32_t *first_tracks; /* by process */
    uint32_t *pid_repeats;
    pf2c_table pids;
    pf2c_table tids;
    uint32_t written;
} track_list;

static void write_lifetime(pf2c_firefox *out, const char *start_key, int64_t start, const char *end_key, int64_t end) {
    pf2c_span span = out->span;
    pf2c_sink_format(out->sink, ",\"%s\":", start_key);
    pf2c_firefox_write_time(out, start > span.from ? start : span.from);
    pf2c_sink_format(out->sink, ",\"%s\":", end_key);
    if (end > 0 && end < span.to) {
        pf2c_firefox_write_time(out, end);
    } else {
        pf2c_sink_text(out->sink, "null");
    }
}

static void write_name(pf2c_firefox *out, const pf2c_firefox_track *track) {
    pf2c_name_space space;
    const char *thread = pf2c_names_thread(out->profile, track->thread, &space);
    char name[PF2C_MAX_STRING_BYTES + sizeof ", fiber 4294967295"];
    (void)snprintf(name, sizeof name, "%s, fiber %" PRIu32, thread, track->lane);
    if (track->is_shared) (void)snprintf(name, sizeof name, "%s, more fibers", thread);
    pf2c_json_text(out->sink, track->lane ? name : thread);
}

static void write_identity(pf2c_firefox *out, track_list *list, const pf2c_firefox_track *track) {
    pf2c_sink *sink = out->sink;
    const pf2c_thread *thread = pf2c_profile_thread(out->profile, track->thread);
    const pf2c_process *process = pf2c_profile_process(out->profile, thread->process);
    if (list->first_tracks[thread->process] == PF2C_NO_ID) {
        list->first_tracks[thread->process] = list->written;
        list->pid_repeats[thread->process] = count_use(out, &list->pids, process->pid);
    }
    pf2c_firefox_write_pid(out, thread->process, list->pid_repeats);

    /* Ruby threads may share a native one, but Firefox wants each its own id. */
    uint32_t repeat = count_use(out, &list->tids, thread->tid);
    if (repeat > 0) {
        pf2c_sink_format(sink, ",\"tid\":\"%" PRIu32 ".%" PRIu32 "\"", thread->tid, repeat);
    } else {
        pf2c_sink_format(sink, ",\"tid\":%" PRIu32, thread->tid);
    }
    pf2c_sink_format(sink, ",\"isMainThread\":%s,\"name\":", thread->serial == 1 && !track->lane ? "true" : "false");
    write_name(out, track);
    pf2c_sink_text(sink, ",\"processName\":");
    pf2c_json_text(sink, process->command ? pf2c_profile_text(out->profile, process->command) : "Ruby");
    write_lifetime(out, "processStartupTime", process->start, "processShutdownTime", process->end);
    write_lifetime(out, "registerTime", thread->start, "unregisterTime", thread->end);
}

static void write_contents(pf2c_firefox *out, const pf2c_firefox_track *track, const pf2c_list *markers,
                           pf2c_firefox_rows rows) {
    pf2c_sink_text(out->sink, ",\"processType\":\"default\",\"pausedRanges\":[],\"showMarkersInTimeline\":true,");
    pf2c_firefox_write_samples(out, track);
    pf2c_sink_text(out->sink, ",");
    pf2c_firefox_write_allocations(out, track);
    pf2c_firefox_write_markers(out, markers, rows);
    pf2c_sink_text(out->sink, "}");
}

/* Threads with nothing to show are left out, but for a main thread, which carries its process's track. */
static void write_threads(pf2c_firefox *out, track_list *list, const pf2c_list *markers) {
    pf2c_sink_text(out->sink, "\"threads\":[");
    size_t end = 0;
    for (uint32_t id = 0; id < out->tracks.count && !out->sink->failed; id++) {
        size_t first = end;
        while (end < markers->count && ((const pf2c_firefox_marker *)pf2c_list_row(markers, end))->track == id) end++;
        const pf2c_firefox_track *track = &out->tracks.items[id];
        bool is_main = !track->lane && pf2c_profile_thread(out->profile, id)->serial == 1 &&
                       pf2c_select_has_thread(out->selection, id);
        if (track->samples.count + track->objects.count + track->blocks.count == 0 && end == first && !is_main)
            continue;
        pf2c_sink_text(out->sink, list->written > 0 ? ",{" : "{");
        write_identity(out, list, track);
        write_contents(out, track, markers, (pf2c_firefox_rows){first, end - first});
        list->written++;
    }
    if (list->written == 0) { /* Firefox refuses a profile without threads */
        pf2c_sink_text(out->sink, "{\"pid\":\"0\",\"tid\":0,\"isMainThread\":true,\"name\":\"no samples\","
                                  "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
                                  "\"unregisterTime\":null");
        write_contents(out, &(pf2c_firefox_track){0}, markers, (pf2c_firefox_rows){0});
    }
    pf2c_sink_text(out->sink, "]");
}

static void place_after(pf2c_firefox_rows *rows, pf2c_firefox_rows before) {
    rows->first = before.first + before.count;
}

static void place_tracks(pf2c_firefox *out) {
    for (size_t at = 1; at < out->tracks.count; at++) {
        pf2c_firefox_track *track = &out->tracks.items[at];
        place_after(&track->samples, track[-1].samples);
        place_after(&track->objects, track[-1].objects);
        place_after(&track->blocks, track[-1].blocks);
    }
}

static void write_tracks(pf2c_firefox *out) {
    size_t processes = (size_t)out->profile->processes.count + 1;
    track_list list = {
        .first_tracks = pf2c_memory_zeroed(processes, sizeof(uint32_t)),
        .pid_repeats = pf2c_memory_zeroed(processes, sizeof(uint32_t)),
        .pids = PF2C_TABLE_KEYED(id_use, uses),
        .tids = PF2C_TABLE_KEYED(id_use, uses),
    };
    pf2c_list markers = {0};
    pf2c_firefox_gather_markers(out, &markers);
    out->failed |= !list.first_tracks || !list.pid_repeats;
    if (list.first_tracks && list.pid_repeats && !out->failed) {
        for (size_t id = 0; id < processes; id++) list.first_tracks[id] = PF2C_NO_ID;
        write_threads(out, &list, &markers);
        pf2c_sink_text(out->sink, ",");
        pf2c_firefox_write_counters(out, list.first_tracks, list.pid_repeats);
    }
    pf2c_list_free(&markers);
    pf2c_memory_free(list.first_tracks);
    pf2c_memory_free(list.pid_repeats);
    pf2c_table_free(&list.pids);
    pf2c_table_free(&list.tids);
}

static void free_export(pf2c_firefox *out) {
    pf2c_string_pool_free(&out->strings);
    pf2c_table_free(&out->frames);
    pf2c_vector_free(&out->stacks);
    pf2c_vector_free(&out->path);
    pf2c_vector_free(&out->spans);
    pf2c_memory_free(out->stack_of);
    pf2c_memory_free(out->idle_stack_of);
    pf2c_list_free(&out->samples);
    pf2c_list_free(&out->objects);
    pf2c_list_free(&out->blocks);
    pf2c_vector_free(&out->tracks);
    pf2c_table_free(&out->fibers);
}

bool pf2c_firefox_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                        pf2c_error *error) {
    const pf2c_profile *profile = selection->profile;
    pf2c_firefox out = {
        .selection = selection,
        .profile = profile,
        .options = options,
        .sink = sink,
        .span = pf2c_select_span(selection),
        .timed = strcmp(pf2c_select_metric_unit(selection), PF2C_UNIT_MICROSECONDS) == 0,
        .frames = PF2C_TABLE_OF(pf2c_firefox_frame),
        .stack_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
        .idle_stack_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
    };
    out.failed = !out.stack_of || !out.idle_stack_of;
    if (!out.failed) pf2c_firefox_plan_tracks(&out);
    if (!out.failed) pf2c_firefox_gather(&out);
    if (!out.failed) pf2c_firefox_gather_allocations(&out);
    if (!out.failed && pf2c_select_carry_on(selection, 1)) {
        place_tracks(&out);
        pf2c_sink_text(sink, "{");
        write_meta(&out);
        pf2c_sink_text(sink, ",");
        write_tracks(&out);
        pf2c_sink_text(sink, ",");
        pf2c_firefox_write_shared(&out);
        pf2c_sink_text(sink, "}\n");
    }
    free_export(&out);
    return !out.failed || pf2c_error_no_memory(error);
}
