#include "core/store/derived.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/random.h"
#include "core/profile/copier.h"
#include "core/store/encoder.h"
#include "core/timeline/units.h"

enum { EVENTS_PER_CHUNK = 8192 };
/* Past these the tables start afresh, as those of a recording do. */
enum { MOST_TABLE_ROWS = 1 << 19, MOST_STRING_BYTES = 8 << 20 };

typedef enum { PROCESS, THREADS, STATS, MARKERS, COUNTERS, FREES, SAMPLES } row_kind;

/* Selected rows that follow each other and belong to one process. Sorting runs gathers each process without a pass
 * over the whole profile for every one of them. */
typedef struct {
    uint32_t process;
    row_kind kind;
    size_t first; /* a position; for samples, a cursor's offset */
    size_t count;
    int64_t previous_start; /* the rest of a cursor */
} run;

/* A unit that reaches out of the window. */
typedef struct {
    pf2c_fiber_span span;
    int64_t time;
} cut_unit;

typedef struct {
    const pf2c_selection *selection;
    pf2c_sink *sink;
    bool gzip;
    bool *has_dropped_thread; /* by process */
    pf2c_table cut_units;
    run open_run;
    pf2c_sorter sorter;
    pf2c_list runs; /* by process */
    bool failed;

    /* For the process being written. */
    uint32_t process;
    pf2c_profile part;
    pf2c_copier copier;
    pf2c_encoder *encoder;
    size_t events;
} derivation;

static void add_row(derivation *state, run row) {
    run *last = &state->open_run;
    if (last->count > 0 && last->process == row.process && last->kind == row.kind &&
        (row.kind == SAMPLES || row.kind == FREES || last->first + last->count == row.first)) {
        last->count++;
        return;
    }
    if (last->count > 0) pf2c_sorter_add(&state->sorter, last);
    *last = row;
    last->count = 1;
}

static uint32_t process_of(const pf2c_profile *profile, uint32_t thread) {
    return pf2c_profile_thread(profile, thread)->process;
}

static bool is_in_window(const pf2c_selection *selection, int64_t time) {
    return time >= selection->window.from && time < selection->window.to;
}

/* Whether the window is the only filter that bears on the process. */
static bool has_every_stack(const derivation *state, uint32_t process) {
    return !pf2c_select_splits_threads(state->selection) && !state->has_dropped_thread[process];
}

/* Whether to keep a free without looking for its sample, which may be in an earlier file. */
static bool stands_alone(const derivation *state, pf2c_free freed) {
    return has_every_stack(state, freed.process) && is_in_window(state->selection, freed.time);
}

static bool next_lone_free(const derivation *state, size_t *position, pf2c_free *freed) {
    while (pf2c_frees_next(&state->selection->profile->frees, position, freed)) {
        if (stands_alone(state, *freed)) return true;
    }
    return false;
}

/* Stats are sums over a whole process, and would be untrue of a part of it. */
static bool is_whole(const derivation *state, uint32_t id) {
    const pf2c_selection *selection = state->selection;
    const pf2c_process *process = pf2c_profile_process(selection->profile, id);
    return has_every_stack(state, id) && is_in_window(selection, process->start) &&
           is_in_window(selection, process->end);
}

static void list_processes(derivation *state) {
    const pf2c_selection *selection = state->selection;
    const pf2c_profile *profile = selection->profile;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        uint32_t process = process_of(profile, id);
        if (selection->dropped_threads && selection->dropped_threads[id]) state->has_dropped_thread[process] = true;
        const pf2c_process *row = pf2c_profile_process(profile, process);
        if (pf2c_select_has_thread(selection, id) && row->end >= selection->window.from) {
            add_row(state, (run){.process = process, .kind = THREADS, .first = id});
        }
    }
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        if (is_whole(state, id)) add_row(state, (run){.process = id, .kind = PROCESS});
    }
    for (uint32_t id = 0; id < profile->stats.count; id++) {
        uint32_t process = pf2c_profile_stat(profile, id)->process;
        if (is_whole(state, process)) add_row(state, (run){.process = process, .kind = STATS, .first = id});
    }
}

static bool note_if_cut(void *context, const pf2c_unit *unit) {
    derivation *state = context;
    pf2c_span window = state->selection->window;
    if (unit->start - unit->queued >= window.from && unit->start + unit->duration <= window.to) return true;
    cut_unit row = {{unit->thread, unit->fiber, unit->start, unit->duration}, pf2c_unit_time(unit)};
    return pf2c_table_intern(&state->cut_units, &row) != PF2C_NO_ID;
}

static bool list_cut_units(derivation *state) {
    pf2c_span window = state->selection->window;
    return (window.from == INT64_MIN && window.to == INT64_MAX) ||
           pf2c_units_walk(state->selection, note_if_cut, state);
}

static void list_events(derivation *state) {
    const pf2c_selection *selection = state->selection;
    const pf2c_profile *profile = selection->profile;
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(selection, &at, &marker);) {
        add_row(state, (run){.process = process_of(profile, marker.thread), .kind = MARKERS, .first = at - 1});
    }
    for (size_t at = 0; at < profile->counters.count; at++) {
        const pf2c_counter *counter = pf2c_list_row(&profile->counters, at);
        if (!is_in_window(selection, counter->time)) continue;
        add_row(state, (run){.process = counter->process, .kind = COUNTERS, .first = at});
    }
    pf2c_free freed;
    for (size_t first = 0, end = 0; next_lone_free(state, &end, &freed); first = end) {
        add_row(state, (run){.process = freed.process, .kind = FREES, .first = first});
    }
    for (pf2c_select_cursor cursor = {0};;) {
        run row = {.kind = SAMPLES, .first = cursor.position.offset, .previous_start = cursor.position.sample.start};
        const pf2c_sample *sample = pf2c_select_next(selection, &cursor);
        if (!sample) break;
        row.process = process_of(profile, sample->thread);
        add_row(state, row);
    }
}

static int by_process(const void *left, const void *right) {
    const run *one = left;
    const run *other = right;
    if (one->process != other->process) return one->process < other->process ? -1 : 1;
    if (one->kind != other->kind) return one->kind < other->kind ? -1 : 1;
    return (one->first > other->first) - (one->first < other->first);
}

static bool can_go_on(const derivation *state) {
    const pf2c_progress *progress = state->selection->progress;
    return !state->failed && !state->part.failed && !state->sink->failed && !(progress && progress->cancelled);
}

static void write_chunk(derivation *state) {
    if (!can_go_on(state)) return;
    /* The times are since the epoch already. */
    int64_t end = pf2c_profile_process(&state->part, 0)->end;
    pf2c_buffer encoded = {0};
    pf2c_buffer sealed = {0};
    state->failed = !pf2c_encoder_encode(state->encoder, &state->part, (pf2c_clock_pair){end, end}, &encoded) ||
                    !pf2c_encoder_seal(&encoded, state->gzip, &sealed);
    if (!state->failed) pf2c_sink_write(state->sink, sealed.bytes, sealed.size);
    pf2c_buffer_free(&encoded);
    pf2c_buffer_free(&sealed);
    pf2c_profile_clear_events(&state->part);
    state->events = 0;
}

static void copy_stat(derivation *state, size_t id) {
    const pf2c_profile *profile = state->selection->profile;
    const pf2c_stat *stat = pf2c_profile_stat(profile, (uint32_t)id);
    pf2c_profile_add_stat(&state->part, 0, pf2c_profile_text(profile, stat->name), stat->value);
}

/* So that a unit at the edge is still ranked by all of its time. */
static uint32_t with_whole_time(derivation *state, uint32_t data, uint32_t cut) {
    char time[24];
    (void)snprintf(time, sizeof time, "%" PRId64, ((const cut_unit *)pf2c_table_row(&state->cut_units, cut))->time);
    pf2c_label pair = {.parent = data, .key = pf2c_profile_intern_text(&state->part, PF2C_WHOLE_TIME_KEY)};
    pair.value = pf2c_profile_intern_text(&state->part, time);
    return pf2c_profile_intern_label(&state->part, pair);
}

static void copy_marker(derivation *state, pf2c_marker marker) {
    pf2c_fiber_span uncut = {marker.thread, marker.fiber, marker.start, marker.duration};
    uint32_t cut = marker.category == PF2C_CATEGORY_MARK ? pf2c_table_find(&state->cut_units, &uncut) : PF2C_NO_ID;
    pf2c_select_marker(state->selection, &marker);
    marker.thread = pf2c_copier_thread(&state->copier, marker.thread);
    marker.name = pf2c_copier_string(&state->copier, marker.name);
    marker.data = pf2c_copier_labels(&state->copier, marker.data);
    if (cut != PF2C_NO_ID) marker.data = with_whole_time(state, marker.data, cut);
    marker.labels = pf2c_copier_labels(&state->copier, marker.labels);
    marker.node = pf2c_copier_node(&state->copier, marker.node);
    pf2c_profile_add_marker(&state->part, marker);
}

static void copy_counter(derivation *state, pf2c_counter counter) {
    counter.process = 0;
    counter.name = pf2c_copier_string(&state->copier, counter.name);
    counter.unit = pf2c_copier_string(&state->copier, counter.unit);
    pf2c_profile_add_counter(&state->part, counter);
}

static void copy_free(derivation *state, pf2c_free freed) {
    freed.process = 0;
    pf2c_profile_add_free(&state->part, freed);
}

static void copy_lone_free(derivation *state, size_t *position) {
    pf2c_free freed;
    if (next_lone_free(state, position, &freed)) copy_free(state, freed);
}

/* Garbage keeps a free that is past the window, or it would seem to have survived the next collection. */
static bool is_needed(const derivation *state, const pf2c_sample *sample, pf2c_free freed) {
    pf2c_collection_list collections = pf2c_gc_history_of(&state->selection->profile->gc_history, freed.process);
    return freed.time < state->selection->window.to ||
           (freed.time != PF2C_NEVER_FREED && !pf2c_gc_history_spared(collections, sample->start, freed.time));
}

/* Those in the window, and the nearest on either side. */
static void copy_collections(derivation *state) {
    pf2c_collection_list list = pf2c_gc_history_of(&state->selection->profile->gc_history, state->process);
    size_t first = pf2c_gc_history_find(list, state->selection->window.from);
    size_t last = pf2c_gc_history_find(list, state->selection->window.to);
    for (size_t at = first ? first - 1 : 0; at <= last && at < list.count; at++)
        pf2c_profile_add_collection(&state->part, 0, list.items[at]);
}

static void copy_sample(derivation *state, const pf2c_sample *original) {
    if (!original) return;
    pf2c_sample sample = *original;
    const pf2c_profile *profile = state->selection->profile;
    pf2c_free freed = {pf2c_profile_freed_at(profile, &sample), sample.allocation, process_of(profile, sample.thread)};
    if (is_needed(state, &sample, freed) && !stands_alone(state, freed)) copy_free(state, freed);
    sample.thread = pf2c_copier_thread(&state->copier, sample.thread);
    sample.node = pf2c_copier_node(&state->copier, sample.node);
    sample.labels = pf2c_copier_labels(&state->copier, sample.labels);
    sample.class_name = pf2c_copier_string(&state->copier, sample.class_name);
    pf2c_profile_add_sample(&state->part, &sample);
}

static int64_t clamp(int64_t time, pf2c_span window) {
    if (time < window.from) time = window.from;
    if (time > window.to) time = window.to;
    return time;
}

static void start_tables(derivation *state, bool with_notices) {
    const pf2c_profile *profile = state->selection->profile;
    state->failed |= !pf2c_profile_init(&state->part) || !state->encoder;
    state->copier = pf2c_copier_new(profile, &state->part);
    pf2c_copier_process(&state->copier, state->process);
    if (!can_go_on(state)) return;

    pf2c_process *process = pf2c_profile_process(&state->part, 0);
    pf2c_span life = {process->start, process->end};
    process->start = clamp(state->selection->window.from, life);
    process->end = clamp(state->selection->window.to, life);
    process->is_unfinished &= process->end == life.to;
    for (uint32_t metric = 0; metric < profile->metrics.count; metric++) {
        const pf2c_metric *row = pf2c_profile_metric(profile, metric);
        (row->is_live ? pf2c_profile_intern_live_metric : pf2c_profile_intern_metric)(
            &state->part, pf2c_profile_text(profile, row->name), pf2c_profile_text(profile, row->unit));
    }
    for (uint32_t notice = 0; with_notices && notice < profile->notices.count; notice++) {
        pf2c_profile_add_notice(&state->part, pf2c_profile_notice(profile, notice));
    }
}

/* Copies the digests of the source files that the copied frames name, whose paths are already interned. */
static void copy_sources(derivation *state) {
    const pf2c_profile *profile = state->selection->profile;
    for (uint32_t id = 0; id < profile->sources.count; id++) {
        pf2c_source source = *pf2c_profile_source(profile, id);
        source.file = pf2c_string_pool_find(&state->part.strings, pf2c_profile_text(profile, source.file),
                                            pf2c_string_pool_length(&profile->strings, source.file));
        if (source.file != PF2C_NO_ID) pf2c_profile_add_source(&state->part, &source);
    }
}

static void end_tables(derivation *state) {
    copy_sources(state);
    write_chunk(state);
    state->failed |= state->part.failed;
    pf2c_copier_free(&state->copier);
    pf2c_profile_free(&state->part);
}

static void end_chunk(derivation *state) {
    const pf2c_copier *copier = &state->copier;
    if (copier->nodes.count + copier->labels.count + copier->threads.count < MOST_TABLE_ROWS &&
        state->part.strings.text.size < MOST_STRING_BYTES) {
        write_chunk(state);
        return;
    }
    end_tables(state);
    pf2c_encoder_reset(state->encoder);
    start_tables(state, false);
}

static run run_at(const derivation *state, size_t position) {
    return *(const run *)pf2c_list_row(&state->runs, position);
}

static void copy_run(derivation *state, size_t position) {
    run rows = run_at(state, position);
    const pf2c_profile *profile = state->selection->profile;
    pf2c_select_cursor cursor = {.position = {.offset = rows.first, .sample.start = rows.previous_start}};
    size_t free_position = rows.first;
    for (size_t at = rows.first; at < rows.first + rows.count && can_go_on(state); at++) {
        switch (rows.kind) {
        case PROCESS: break;
        case THREADS: pf2c_copier_thread(&state->copier, (uint32_t)at); break;
        case STATS: copy_stat(state, at); break;
        case MARKERS: copy_marker(state, pf2c_profile_marker(profile, at)); break;
        case COUNTERS: copy_counter(state, pf2c_profile_counter(profile, at)); break;
        case FREES: copy_lone_free(state, &free_position); break;
        case SAMPLES: copy_sample(state, pf2c_select_next(state->selection, &cursor)); break;
        }
        if (++state->events < EVENTS_PER_CHUNK) continue;
        end_chunk(state);
        pf2c_select_carry_on(state->selection, (double)position / (double)state->runs.count);
    }
}

static void write_process(derivation *state, uint32_t process, size_t first, size_t end, bool with_notices) {
    state->process = process;
    state->encoder = pf2c_encoder_new(pf2c_random_id());
    start_tables(state, with_notices);
    copy_collections(state);
    for (size_t position = first; position < end; position++) copy_run(state, position);
    end_tables(state);
    pf2c_encoder_free(state->encoder);
}

static void write_processes(derivation *state) {
    size_t written = 0;
    for (size_t first = 0, end = 0; first < state->runs.count && can_go_on(state); first = end) {
        uint32_t process = run_at(state, first).process;
        bool is_selected = false;
        for (; end < state->runs.count && run_at(state, end).process == process; end++) {
            is_selected |= run_at(state, end).kind != COUNTERS && run_at(state, end).kind != FREES;
        }
        if (is_selected) write_process(state, process, first, end, written++ == 0);
    }
    /* An empty selection still makes a valid file. */
    if (written == 0) write_process(state, 0, 0, 0, true);
}

bool pf2c_derived_write(const pf2c_selection *selection, bool gzip, pf2c_sink *sink, pf2c_error *error) {
    if (selection->profile->processes.count == 0) return pf2c_error_set(error, "the profile holds no recording");
    /* What was freed keeps its weights and gets its free, so that the file can still tell what was live earlier. */
    pf2c_selection as_recorded = *selection;
    as_recorded.live_metrics = 0;
    as_recorded.keeps_holds = true;
    derivation state = {.selection = &as_recorded, .sink = sink, .gzip = gzip};
    state.sorter = PF2C_SORTER_OF(run, by_process, selection->profile->spill_limit);
    state.has_dropped_thread = pf2c_memory_zeroed(selection->profile->processes.count, sizeof(bool));
    if (!state.has_dropped_thread) return pf2c_error_no_memory(error);
    state.cut_units = PF2C_TABLE_KEYED(cut_unit, time);
    list_processes(&state);
    list_events(&state);
    if (state.open_run.count > 0) pf2c_sorter_add(&state.sorter, &state.open_run);
    state.failed = !pf2c_select_sorted(selection, &state.sorter, &state.runs) || !list_cut_units(&state);
    write_processes(&state);
    pf2c_list_free(&state.runs);
    pf2c_table_free(&state.cut_units);
    pf2c_memory_free(state.has_dropped_thread);
    return !state.failed || pf2c_error_no_memory(error);
}
