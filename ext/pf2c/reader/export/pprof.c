/* The fields are those of profile.proto in github.com/google/pprof. Those of a message may come in any order, so the
 * samples go out first and the tables that they turned out to need go last. */
#include "reader/export/pprof.h"

#include <stdio.h>
#include <string.h>

#include "core/profile/names.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8, MAPPING_HAS_LINES = 9 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_FIRST_LINE = 5 };

/* Readers add up samples that repeat, so the sums are written out and begun again when they reach this size. */
enum { MAX_SUM_BYTES = 48 * 1024 * 1024, NANOSECONDS_PER_MICROSECOND = 1000 };

/* A metric, as pprof's readers know it. */
typedef struct {
    const char *name;
    const char *unit;
    uint64_t scale; /* from our unit to this one */
    pf2c_metric_kind kind;
} sample_type;

typedef struct {
    uint32_t node;
    uint32_t thread;
    uint32_t labels;
    uint32_t class_name;
    uint64_t state;
    int64_t weights[PF2C_MAX_METRICS]; /* a row in the table has only as many as there are columns */
} sum;

typedef struct {
    uint32_t frame;
    uint32_t line;
} location;

typedef struct {
    uint32_t metric;
    sample_type type;
} column;

typedef struct {
    const pf2c_selection *selection;
    const pf2c_profile *profile;
    pf2c_sink *sink;
    bool is_series;
    pf2c_pprof_depth depth; /* of a series */
    sample_type chosen;
    column columns[PF2C_MAX_METRICS];
    uint32_t column_count;
    pf2c_table sums;
    pf2c_table locations;
    pf2c_table mappings;   /* libraries, as strings */
    pf2c_table functions;  /* frames */
    uint32_t *location_of; /* by node; 0 until it is needed */
    pf2c_string_pool strings;
    PF2C_VECTOR(uint32_t) label_keys;
    pf2c_buffer field; /* of the profile, and the two levels of message inside it */
    pf2c_buffer message;
    pf2c_buffer inner;
    bool failed;
} writer;

static void put_number(pf2c_buffer *out, unsigned field, uint64_t value) {
    if (value == 0) return;
    pf2c_buffer_append_varint(out, field << WIRE_BITS | WIRE_VARINT);
    pf2c_buffer_append_varint(out, value);
}

static void put_bytes(pf2c_buffer *out, unsigned field, const void *bytes, size_t size) {
    pf2c_buffer_append_varint(out, field << WIRE_BITS | WIRE_BYTES);
    pf2c_buffer_append_varint(out, size);
    pf2c_buffer_append(out, bytes, size);
}

/* Empties `content`. */
static void put_nested(pf2c_buffer *out, unsigned field, pf2c_buffer *content) {
    put_bytes(out, field, content->bytes, content->size);
    out->failed |= content->failed;
    content->size = 0;
}

static void emit(writer *state) {
    state->failed |= state->field.failed;
    pf2c_sink_write(state->sink, state->field.bytes, state->field.size);
    state->field.size = 0;
}

static void emit_message(writer *state, unsigned field) {
    put_nested(&state->field, field, &state->message);
    emit(state);
}

static uint32_t string_id(writer *state, const char *text) {
    uint32_t id = pf2c_string_pool_intern(&state->strings, text, strlen(text));
    state->failed |= id == PF2C_NO_ID;
    return id;
}

/* Ids start at 1. */
static uint32_t row_id(writer *state, pf2c_table *table, const void *row) {
    uint32_t id = pf2c_table_intern(table, row);
    state->failed |= id == PF2C_NO_ID;
    return id + 1;
}

static void emit_type(writer *state, unsigned field, const char *name, const char *unit) {
    put_number(&state->message, TYPE_NAME, string_id(state, name));
    put_number(&state->message, TYPE_UNIT, string_id(state, unit));
    emit_message(state, field);
}

/* Pyroscope makes the period's type a part of the name of each series, and Grafana knows Go's. */
static void emit_period(writer *state) {
    if (state->is_series && state->chosen.kind == PF2C_KIND_MEMORY) {
        emit_type(state, PROFILE_PERIOD_TYPE, "space", PF2C_UNIT_BYTES);
        return;
    }
    if (state->is_series && state->chosen.kind == PF2C_KIND_IO) {
        emit_type(state, PROFILE_PERIOD_TYPE, "io", "count");
        return;
    }
    const pf2c_process *process = state->profile->processes.count ? pf2c_profile_process(state->profile, 0) : NULL;
    if (!process || process->interval == 0) return;
    const char *clock = pf2c_profile_text(state->profile, process->default_metric);
    emit_type(state, PROFILE_PERIOD_TYPE, state->is_series ? state->chosen.name : clock, "nanoseconds");
    put_number(&state->field, PROFILE_PERIOD, (uint64_t)process->interval * NANOSECONDS_PER_MICROSECOND);
}

/* A name or a unit that has no counterpart is passed on. */
static sample_type type_of(const pf2c_selection *selection) {
    enum { NANOSECONDS_PER_MICROSECOND = 1000 };
    const char *name = pf2c_select_metric_name(selection);
    const pf2c_known_metric *known = pf2c_metrics_find(name);
    sample_type type = {known ? known->pprof_name : name, pf2c_select_metric_unit(selection), 1,
                        pf2c_metrics_kind(name)};
    if (strcmp(type.unit, PF2C_UNIT_MICROSECONDS) == 0) {
        type.unit = "nanoseconds";
        type.scale = NANOSECONDS_PER_MICROSECOND;
    } else if (strcmp(type.unit, PF2C_UNIT_OBJECTS) == 0 || strcmp(type.unit, PF2C_UNIT_CALLS) == 0) {
        type.unit = "count";
    }
    return type;
}

static void choose_columns(writer *state) {
    pf2c_selection each = *state->selection;
    state->chosen = type_of(&each);
    for (each.metric = 0; each.metric < state->profile->metrics.count; each.metric++) {
        sample_type type = type_of(&each);
        if (state->is_series && type.kind != state->chosen.kind) continue;
        state->columns[state->column_count++] = (column){each.metric, type};
    }
    state->sums.row_size = state->sums.key_size + state->column_count * (uint32_t)sizeof(int64_t);
}

static void emit_header(writer *state) {
    const pf2c_profile *profile = state->profile;
    string_id(state, "");
    for (const column *each = state->columns; each < state->columns + state->column_count; each++) {
        emit_type(state, PROFILE_SAMPLE_TYPE, each->type.name, each->type.unit);
    }
    if (state->column_count == 0) emit_type(state, PROFILE_SAMPLE_TYPE, state->chosen.name, state->chosen.unit);
    emit_period(state);

    pf2c_span span = pf2c_select_span(state->selection);
    put_number(&state->field, PROFILE_DEFAULT_TYPE, string_id(state, state->chosen.name));
    put_number(&state->field, PROFILE_TIME, (uint64_t)span.from * NANOSECONDS_PER_MICROSECOND);
    put_number(&state->field, PROFILE_DURATION, (uint64_t)(span.to - span.from) * NANOSECONDS_PER_MICROSECOND);
    for (uint32_t id = 0; id < profile->notices.count; id++) {
        put_number(&state->field, PROFILE_COMMENT, string_id(state, pf2c_profile_notice(profile, id)));
    }
}

/* The first value for a key wins. */
static void put_label(writer *state, const char *key, const char *value) {
    uint32_t key_id = string_id(state, key);
    for (size_t at = 0; at < state->label_keys.count; at++) {
        if (state->label_keys.items[at] == key_id) return;
    }
    state->failed |= !pf2c_vector_push(&state->label_keys, key_id);
    if (*value == '\0') return;
    put_number(&state->inner, LABEL_KEY, key_id);
    put_number(&state->inner, LABEL_TEXT, string_id(state, value));
    put_nested(&state->message, SAMPLE_LABEL, &state->inner);
}

static void put_numeric_label(writer *state, const char *key, uint32_t value) {
    char digits[sizeof "4294967295"];
    (void)snprintf(digits, sizeof digits, "%u", value);
    put_label(state, key, value ? digits : "");
}

static void put_labels(writer *state, const sum *row) {
    static const char *const states[PF2C_STATE_COUNT] = {"running", "running without GVL", "blocked",
                                                         "waiting for GVL"};
    const pf2c_profile *profile = state->profile;
    state->label_keys.count = 0;
    for (uint32_t id = row->labels; id != 0; id = pf2c_profile_label(profile, id)->parent) {
        const pf2c_label *label = pf2c_profile_label(profile, id);
        put_label(state, pf2c_profile_text(profile, label->key), pf2c_profile_text(profile, label->value));
    }
    if (state->is_series) return;
    const pf2c_thread *thread = pf2c_profile_thread(profile, row->thread);
    pf2c_name_space space;
    put_label(state, "thread", pf2c_names_thread(profile, row->thread, &space));
    put_numeric_label(state, "tid", thread->tid);
    put_numeric_label(state, "pid", pf2c_profile_process(profile, thread->process)->pid);
    put_label(state, "state", states[row->state]);
    if (row->class_name) put_label(state, "class", pf2c_profile_text(profile, row->class_name));
}

static void emit_sample(writer *state, const sum *row) {
    uint32_t id = row->node;
    uint32_t frames = 0;
    do {
        if (++frames == state->depth.most_frames && pf2c_profile_node(state->profile, id)->parent != 0)
            id = state->depth.root;
        const pf2c_node *node = pf2c_profile_node(state->profile, id);
        if (state->location_of[id] == 0) {
            state->location_of[id] = row_id(state, &state->locations, &(location){node->frame, node->line});
        }
        pf2c_buffer_append_varint(&state->inner, state->location_of[id]);
        id = node->parent;
    } while (id != 0);
    put_nested(&state->message, SAMPLE_LOCATIONS, &state->inner);

    for (uint32_t at = 0; at < state->column_count; at++) {
        pf2c_buffer_append_varint(&state->inner, (uint64_t)row->weights[at] * state->columns[at].type.scale);
    }
    put_nested(&state->message, SAMPLE_VALUES, &state->inner);
    put_labels(state, row);
    emit_message(state, PROFILE_SAMPLE);
}

static bool can_go_on(const writer *state) {
    return !state->failed && !state->sink->failed;
}

static void emit_sums(writer *state) {
    sum row = {0};
    for (uint32_t id = 0; id < state->sums.count && can_go_on(state); id++) {
        memcpy(&row, pf2c_table_row(&state->sums, id), state->sums.row_size);
        emit_sample(state, &row);
    }
    pf2c_table_free(&state->sums);
}

static void emit_samples(writer *state) {
    pf2c_select_cursor cursor = {0};
    sum key = {0};
    uint32_t wanted = 0;
    for (uint32_t at = 0; at < state->column_count; at++) wanted |= 1U << state->columns[at].metric;
    for (const pf2c_sample *sample; can_go_on(state) && (sample = pf2c_select_next(state->selection, &cursor));) {
        if (!(sample->metrics & wanted)) continue;
        key.node = sample->node;
        key.labels = sample->labels;
        if (!state->is_series) {
            key.thread = sample->thread;
            key.class_name = sample->class_name;
            key.state = sample->state;
        }
        uint32_t id = row_id(state, &state->sums, &key);
        if (id == 0) return;
        int64_t *weights = (int64_t *)((char *)pf2c_table_row(&state->sums, id - 1) + offsetof(sum, weights));
        for (uint32_t at = 0; at < state->column_count; at++) {
            pf2c_weight_add(&weights[at], pf2c_sample_weight(sample, state->columns[at].metric));
        }
        if ((size_t)state->sums.count * state->sums.row_size >= MAX_SUM_BYTES) emit_sums(state);
    }
    emit_sums(state);
}

static void emit_mappings(writer *state) {
    for (uint32_t id = 0; id < state->mappings.count; id++) {
        uint32_t library = *(const uint32_t *)pf2c_table_row(&state->mappings, id);
        put_number(&state->message, MAPPING_ID, id + 1);
        put_number(&state->message, MAPPING_FILE, string_id(state, pf2c_profile_text(state->profile, library)));
        /* These keep pprof from looking for a binary to symbolize. */
        put_number(&state->message, MAPPING_HAS_FUNCTIONS, true);
        put_number(&state->message, MAPPING_HAS_FILES, true);
        put_number(&state->message, MAPPING_HAS_LINES, true);
        emit_message(state, PROFILE_MAPPING);
    }
}

static void emit_tables(writer *state) {
    /* The first mapping stands for the program: the Ruby frames, which have no library. */
    row_id(state, &state->mappings, &(uint32_t){0});
    for (uint32_t id = 0; id < state->locations.count; id++) {
        const location *row = pf2c_table_row(&state->locations, id);
        put_number(&state->message, LOCATION_ID, id + 1);
        put_number(&state->message, LOCATION_MAPPING,
                   row_id(state, &state->mappings, &pf2c_profile_frame(state->profile, row->frame)->library));
        put_number(&state->inner, LINE_FUNCTION, row_id(state, &state->functions, &row->frame));
        put_number(&state->inner, LINE_NUMBER, row->line);
        put_nested(&state->message, LOCATION_LINE, &state->inner);
        emit_message(state, PROFILE_LOCATION);
    }
    emit_mappings(state);
    /* No system name: given one, pprof takes "<main>" for a C++ template and strips it. */
    for (uint32_t id = 0; id < state->functions.count; id++) {
        uint32_t frame = *(const uint32_t *)pf2c_table_row(&state->functions, id);
        const pf2c_frame *row = pf2c_profile_frame(state->profile, frame);
        put_number(&state->message, FUNCTION_ID, id + 1);
        put_number(&state->message, FUNCTION_NAME, string_id(state, pf2c_names_frame(state->profile, frame)));
        put_number(&state->message, FUNCTION_FILE, string_id(state, pf2c_profile_text(state->profile, row->file)));
        put_number(&state->message, FUNCTION_FIRST_LINE, row->first_line);
        emit_message(state, PROFILE_FUNCTION);
    }
    for (uint32_t id = 0; id < state->strings.starts.count; id++) {
        put_bytes(&state->field, PROFILE_STRING, pf2c_string_pool_text(&state->strings, id),
                  pf2c_string_pool_length(&state->strings, id));
        emit(state);
    }
}

static bool write_profile(const pf2c_selection *selection, bool is_series, pf2c_pprof_depth depth, pf2c_sink *sink,
                          pf2c_error *error) {
    const pf2c_profile *profile = selection->profile;
    writer state = {
        .selection = selection,
        .profile = profile,
        .sink = sink,
        .is_series = is_series,
        .depth = depth,
        .sums = PF2C_TABLE_KEYED(sum, weights),
        .locations = PF2C_TABLE_OF(location),
        .mappings = PF2C_TABLE_OF(uint32_t),
        .functions = PF2C_TABLE_OF(uint32_t),
        .location_of = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t)),
    };
    if (!state.location_of) return pf2c_error_no_memory(error);
    choose_columns(&state);
    emit_header(&state);
    emit_samples(&state);
    emit_tables(&state);

    pf2c_table_free(&state.sums);
    pf2c_table_free(&state.locations);
    pf2c_table_free(&state.mappings);
    pf2c_table_free(&state.functions);
    pf2c_memory_free(state.location_of);
    pf2c_string_pool_free(&state.strings);
    pf2c_vector_free(&state.label_keys);
    pf2c_buffer_free(&state.field);
    pf2c_buffer_free(&state.message);
    pf2c_buffer_free(&state.inner);
    return !state.failed || pf2c_error_no_memory(error);
}

bool pf2c_pprof_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                      pf2c_error *error) {
    return write_profile(selection, false, (pf2c_pprof_depth){0}, sink, error);
}

bool pf2c_pprof_write_series(const pf2c_selection *selection, pf2c_pprof_depth depth, pf2c_sink *sink,
                             pf2c_error *error) {
    return write_profile(selection, true, depth, sink, error);
}
