/* The `speedscope` export: a sampled profile for each thread, in the metric of the selection. */
#include <stdio.h>
#include <string.h>

#include "core/base/json.h"
#include "core/profile/names.h"
#include "reader/export/export.h"

/* The format spells out the stack of every sample. Past this many the file would be too large for speedscope to open,
 * so equal stacks are merged and the order in time is given up. */
enum { MAX_SAMPLES_IN_TIME_ORDER = 500000 };

typedef struct {
    uint32_t thread;
    uint32_t node;
    int64_t order; /* the start, or 0 once equal stacks are merged */
    int64_t weight;
} entry;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    pf2c_sink *sink;
    pf2c_table entries; /* the latest */
    pf2c_sorter sorter;
    bool is_merged;
    uint32_t *position_of; /* by frame: 1 + its position in `frames`, or 0 */
    PF2C_VECTOR(uint32_t) frames;
    PF2C_VECTOR(uint32_t) stack;
    bool failed;
} writer;

static void store_entries(writer *state) {
    for (uint32_t id = 0; id < state->entries.count; id++)
        pf2c_sorter_add(&state->sorter, pf2c_table_row(&state->entries, id));
    pf2c_table_free(&state->entries);
}

static void gather(writer *state) {
    const pf2c_selection *selection = state->selection;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(selection, &cursor));) {
        int64_t weight = pf2c_sample_weight(sample, selection->metric);
        if (weight == 0) continue;
        entry key = {sample->thread, sample->node, state->is_merged ? 0 : sample->start, 0};
        uint32_t id = pf2c_table_intern(&state->entries, &key);
        state->failed = id == PF2C_NO_ID;
        if (state->failed) return;
        pf2c_weight_add(&((entry *)pf2c_table_row(&state->entries, id))->weight, weight);
        if (state->entries.count <= MAX_SAMPLES_IN_TIME_ORDER) continue;
        if (state->is_merged) {
            store_entries(state);
            continue;
        }
        state->is_merged = true;
        pf2c_table_free(&state->entries);
        cursor = (pf2c_select_cursor){0};
    }
}

static int by_thread_and_order(const void *left, const void *right) {
    const entry *one = left;
    const entry *other = right;
    if (one->thread != other->thread) return one->thread < other->thread ? -1 : 1;
    if (one->order != other->order) return one->order < other->order ? -1 : 1;
    return (one->node > other->node) - (one->node < other->node);
}

/* Sorts the entries into the list, and joins neighbours that have one stack. */
static void arrange(writer *state, pf2c_list *entries) {
    store_entries(state);
    const entry *next = pf2c_sorter_next(&state->sorter);
    while (next && !state->failed && pf2c_select_step(state->selection, entries->count, state->sorter.sorted.count)) {
        entry joined = *next;
        while ((next = pf2c_sorter_next(&state->sorter)) && next->thread == joined.thread &&
               next->node == joined.node) {
            pf2c_weight_add(&joined.weight, next->weight);
        }
        state->failed = !pf2c_list_add(entries, &joined);
    }
    state->failed |= state->sorter.failed;
    pf2c_sorter_free(&state->sorter);
}

static const entry *entry_at(const pf2c_list *entries, size_t at) {
    return pf2c_list_row(entries, at);
}

static void write_stack(writer *state, uint32_t id) {
    do {
        const pf2c_node *node = pf2c_profile_node(state->profile, id);
        if (state->position_of[node->frame] == 0) {
            state->failed |= !pf2c_vector_push(&state->frames, node->frame);
            state->position_of[node->frame] = (uint32_t)state->frames.count;
        }
        state->failed |= !pf2c_vector_push(&state->stack, state->position_of[node->frame] - 1);
        id = node->parent;
    } while (id != 0);

    pf2c_sink_text(state->sink, "[");
    for (size_t written = 0; state->stack.count > 0; written++) {
        pf2c_json_comma(state->sink, written);
        pf2c_sink_integer(state->sink, state->stack.items[--state->stack.count]);
    }
    pf2c_sink_text(state->sink, "]");
}

static void write_thread_name(writer *state, uint32_t thread) {
    const pf2c_profile *profile = state->profile;
    const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, thread)->process);
    char pid[sizeof ", pid 4294967295"] = "";
    if (profile->processes.count > 1) (void)snprintf(pid, sizeof pid, ", pid %u", process->pid);
    pf2c_name_space space;
    char name[3 * PF2C_MAX_STRING_BYTES];
    (void)snprintf(name, sizeof name, "%s (%s%s%s)", pf2c_names_thread(profile, thread, &space),
                   pf2c_select_metric_name(state->selection), pid, state->is_merged ? ", not in time order" : "");
    pf2c_json_text(state->sink, name);
}

/* Yields its total. */
static int64_t write_thread(writer *state, const pf2c_list *entries, size_t first, size_t count) {
    pf2c_sink *sink = state->sink;
    const char *unit = pf2c_select_metric_unit(state->selection);
    bool knows_unit = strcmp(unit, PF2C_UNIT_MICROSECONDS) == 0 || strcmp(unit, PF2C_UNIT_BYTES) == 0;
    pf2c_sink_format(sink, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", knows_unit ? unit : "none");
    write_thread_name(state, entry_at(entries, first)->thread);

    pf2c_sink_text(sink, ",\"samples\":[");
    for (size_t at = 0; at < count && !sink->failed; at++) {
        pf2c_json_comma(sink, at);
        write_stack(state, entry_at(entries, first + at)->node);
    }
    pf2c_sink_text(sink, "],\"weights\":[");
    int64_t total = 0;
    for (size_t at = 0; at < count; at++) {
        pf2c_json_comma(sink, at);
        pf2c_sink_integer(sink, entry_at(entries, first + at)->weight);
        pf2c_weight_add(&total, entry_at(entries, first + at)->weight);
    }
    pf2c_sink_format(sink, "],\"startValue\":0,\"endValue\":%lld}", (long long)total);
    return total;
}

static void write_threads(writer *state, const pf2c_list *entries) {
    size_t count = entries->count;
    size_t heaviest = 0;
    int64_t heaviest_total = 0;
    pf2c_sink_text(state->sink, ",\"profiles\":[");
    for (size_t first = 0, end = 0, position = 0; first < count; first = end, position++) {
        uint32_t thread = entry_at(entries, first)->thread;
        while (end < count && entry_at(entries, end)->thread == thread) end++;
        pf2c_json_comma(state->sink, position);
        int64_t total = write_thread(state, entries, first, end - first);
        if (total <= heaviest_total) continue;
        heaviest = position;
        heaviest_total = total;
    }
    /* Speedscope cannot open a file without a profile. */
    if (count == 0) {
        pf2c_sink_text(state->sink, "{\"type\":\"sampled\",\"unit\":\"none\",\"name\":\"no samples\",\"samples\":[],"
                                    "\"weights\":[],\"startValue\":0,\"endValue\":0}");
    }
    pf2c_sink_format(state->sink, "],\"activeProfileIndex\":%zu", heaviest);
}

static void write_frames(writer *state) {
    pf2c_sink *sink = state->sink;
    pf2c_sink_text(sink, ",\"shared\":{\"frames\":[");
    for (size_t at = 0; at < state->frames.count; at++) {
        const pf2c_frame *frame = pf2c_profile_frame(state->profile, state->frames.items[at]);
        pf2c_json_comma(sink, at);
        pf2c_sink_text(sink, "{\"name\":");
        pf2c_json_text(sink, pf2c_names_frame(state->profile, state->frames.items[at]));
        if (frame->file) {
            pf2c_sink_text(sink, ",\"file\":");
            pf2c_json_text(sink, pf2c_profile_text(state->profile, frame->file));
        }
        if (frame->first_line) pf2c_sink_format(sink, ",\"line\":%u", frame->first_line);
        pf2c_sink_text(sink, "}");
    }
    pf2c_sink_text(sink, "]}");
}

bool pf2c_speedscope_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                           pf2c_error *error) {
    const pf2c_profile *profile = selection->profile;
    writer state = {selection, profile, sink, .entries = PF2C_TABLE_KEYED(entry, weight)};
    state.position_of = pf2c_memory_zeroed(profile->frames.count, sizeof *state.position_of);
    if (!state.position_of) return pf2c_error_no_memory(error);
    state.sorter = PF2C_SORTER_OF(entry, by_thread_and_order, profile->spill_limit);
    pf2c_list entries = PF2C_LIST_OF(entry, profile->spill_limit);
    gather(&state);
    arrange(&state, &entries);
    if (!state.failed) {
        pf2c_sink_text(sink, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                             "\"exporter\":\"pf2c\",\"name\":");
        uint32_t command = profile->processes.count ? pf2c_profile_process(profile, 0)->command : 0;
        pf2c_json_text(sink, pf2c_profile_text(profile, command));
        write_threads(&state, &entries);
        write_frames(&state);
        pf2c_sink_text(sink, "}\n");
    }
    pf2c_list_free(&entries);
    pf2c_memory_free(state.position_of);
    pf2c_vector_free(&state.frames);
    pf2c_vector_free(&state.stack);
    return !state.failed || pf2c_error_no_memory(error);
}
