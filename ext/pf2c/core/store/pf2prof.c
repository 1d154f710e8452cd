#include "core/store/pf2prof.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/paths.h"
#include "core/store/chunk.h"
#include "core/store/derived.h"
#include "core/store/marshal.h"

#define METRIC "samples"
/* The native function that runs Ruby code. Its callers are dropped, since the Ruby stack describes them better. */
#define INTERPRETER "vm_exec_core"

enum { MAX_FUNCTIONS = 100000, MAX_ROWS = 1500000, MAX_THREADS = 100000, NANOSECONDS_PER_MICROSECOND = 1000 };
/* A sample has two stacks, which become one. */
enum { MAX_DEPTH = PF2C_MAX_STACK_DEPTH / 2 };

typedef struct {
    uint64_t time; /* in nanoseconds; only differences mean anything */
    uint32_t thread;
    uint32_t node;
} tick;

typedef struct {
    pf2c_marshal marshal;
    pf2c_profile profile;
    PF2C_VECTOR(uint32_t) functions;  /* frames */
    PF2C_VECTOR(pf2c_node) locations; /* without a parent */
    PF2C_VECTOR(pf2c_node) stack;     /* leaf first */
    PF2C_VECTOR(tick) ticks;
    pf2c_table threads;
} importer;

static bool can_go_on(const importer *state) {
    return !state->marshal.failed && !state->profile.failed;
}

static uint64_t number_at(importer *state, pf2c_marshal_value hash, const char *key) {
    return pf2c_marshal_unsigned(&state->marshal, pf2c_marshal_get(&state->marshal, hash, key));
}

static uint32_t text_at(importer *state, pf2c_marshal_value hash, const char *key) {
    size_t length = 0;
    const char *text = pf2c_marshal_text(&state->marshal, pf2c_marshal_get(&state->marshal, hash, key), &length);
    return pf2c_profile_intern_bytes(&state->profile, text, length);
}

static pf2c_marshal_list table_at(importer *state, const char *key, int limit) {
    pf2c_marshal_value hash = state->marshal.root;
    pf2c_marshal_list list = pf2c_marshal_array(&state->marshal, pf2c_marshal_get(&state->marshal, hash, key));
    if (list.left > (uint32_t)limit) pf2c_marshal_past_limit(&state->marshal, limit, key);
    return list;
}

static bool is_index(importer *state, uint64_t index, size_t count) {
    if (index >= count) pf2c_marshal_fail(&state->marshal, "the pf2 profile holds an index that is out of range");
    return index < count;
}

static pf2c_category category_of(const char *file) {
    return *file ? pf2c_paths_category(file, NULL) : PF2C_CATEGORY_C_METHOD;
}

static void read_tables(importer *state) {
    pf2c_marshal *marshal = &state->marshal;
    pf2c_marshal_list functions = table_at(state, "functions", MAX_FUNCTIONS);
    for (pf2c_marshal_value each; can_go_on(state) && (each = pf2c_marshal_next(marshal, &functions));) {
        pf2c_frame frame = {.name = text_at(state, each, "name")};
        frame.file = text_at(state, each, "filename");
        frame.first_line = (uint32_t)number_at(state, each, "start_lineno");
        frame.category = category_of(pf2c_profile_text(&state->profile, frame.file));
        state->profile.failed |=
            !pf2c_vector_push(&state->functions, pf2c_profile_intern_frame(&state->profile, frame));
        if (state->profile.strings.text.size > PF2C_MARSHAL_MAX_BYTES / 2) {
            pf2c_marshal_past_limit(marshal, PF2C_MARSHAL_MAX_BYTES / 2 / PF2C_MIB, "MiB of names");
        }
    }
    pf2c_marshal_list locations = table_at(state, "locations", MAX_ROWS);
    for (pf2c_marshal_value each; can_go_on(state) && (each = pf2c_marshal_next(marshal, &locations));) {
        uint64_t function = number_at(state, each, "function_index");
        if (!is_index(state, function, state->functions.count)) return;
        pf2c_node node = {0, state->functions.items[function], (uint32_t)number_at(state, each, "lineno")};
        state->profile.failed |= !pf2c_vector_push(&state->locations, node);
    }
}

static void read_stack(importer *state, pf2c_marshal_value sample, bool is_native) {
    pf2c_marshal_value stack = pf2c_marshal_get(&state->marshal, sample, is_native ? "native_stack" : "stack");
    pf2c_marshal_list list = pf2c_marshal_array(&state->marshal, stack);
    if (list.left > MAX_DEPTH) pf2c_marshal_past_limit(&state->marshal, MAX_DEPTH, "frames in a stack");
    for (pf2c_marshal_value each; (each = pf2c_marshal_next(&state->marshal, &list));) {
        uint64_t location = pf2c_marshal_unsigned(&state->marshal, each);
        if (!is_index(state, location, state->locations.count)) return;
        pf2c_node node = state->locations.items[location];
        if (is_native) {
            pf2c_frame frame = *pf2c_profile_frame(&state->profile, node.frame);
            if (strncmp(pf2c_profile_text(&state->profile, frame.name), INTERPRETER, strlen(INTERPRETER)) == 0) return;
            if (frame.name == 0) continue;
            frame.category = PF2C_CATEGORY_NATIVE;
            node.frame = pf2c_profile_intern_frame(&state->profile, frame);
        }
        state->profile.failed |= !pf2c_vector_push(&state->stack, node);
    }
}

static void read_ticks(importer *state) {
    pf2c_marshal *marshal = &state->marshal;
    pf2c_marshal_list samples = table_at(state, "samples", MAX_ROWS);
    for (pf2c_marshal_value each; can_go_on(state) && (each = pf2c_marshal_next(marshal, &samples));) {
        uint64_t thread = number_at(state, each, "ruby_thread_id");
        tick read = {number_at(state, each, "elapsed_ns"), pf2c_table_intern(&state->threads, &thread), 0};
        read_stack(state, each, true);
        read_stack(state, each, false);
        while (state->stack.count > 0) {
            pf2c_node node = state->stack.items[--state->stack.count];
            node.parent = read.node;
            read.node = pf2c_profile_intern_node(&state->profile, node);
        }
        state->profile.failed |= read.thread == PF2C_NO_ID || !pf2c_vector_push(&state->ticks, read);
        if (state->profile.nodes.count > MAX_ROWS) pf2c_marshal_past_limit(marshal, MAX_ROWS, "distinct stacks");
        if (state->threads.count > MAX_THREADS) pf2c_marshal_past_limit(marshal, MAX_THREADS, "threads");
    }
}

/* Also compares ticks, whose first field is their time. */
static int by_time(const void *left, const void *right) {
    uint64_t one = *(const uint64_t *)left;
    uint64_t other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

/* The file does not say what the interval was. */
static int64_t median_gap(importer *state) {
    if (state->ticks.count < 2) return 0;
    size_t count = state->ticks.count - 1;
    uint64_t *gaps = pf2c_memory_zeroed(count, sizeof *gaps);
    state->profile.failed |= !gaps;
    if (!gaps) return 0;
    for (size_t at = 0; at < count; at++) gaps[at] = state->ticks.items[at + 1].time - state->ticks.items[at].time;
    qsort(gaps, count, sizeof *gaps, by_time);
    int64_t median = (int64_t)(gaps[count / 2] / NANOSECONDS_PER_MICROSECOND);
    pf2c_memory_free(gaps);
    return median;
}

static void add_samples(importer *state, pf2c_process *process) {
    int64_t gap = median_gap(state);
    pf2c_sample sample = {0};
    pf2c_sample_set_weight(&sample, 0, 1);
    for (const tick *each = state->ticks.items; each < state->ticks.items + state->ticks.count; each++) {
        int64_t since_first = (int64_t)((each->time - state->ticks.items->time) / NANOSECONDS_PER_MICROSECOND);
        int64_t end = process->start + since_first + gap;
        sample.start += sample.duration;
        if (sample.start < end - gap) sample.start = end - gap;
        sample.duration = end - sample.start;
        sample.thread = each->thread;
        sample.node = each->node;
        pf2c_profile_add_sample(&state->profile, &sample);
        if (end > process->end) process->end = end;
    }
}

static void build_profile(importer *state) {
    pf2c_profile *profile = &state->profile;
    pf2c_marshal_value root = state->marshal.root;
    pf2c_process process = {.key = pf2c_random_id(), .default_metric = pf2c_profile_intern_text(profile, METRIC)};
    process.command = pf2c_profile_intern_text(profile, "recorded by pf2");
    process.start = (int64_t)(number_at(state, root, "start_timestamp_ns") / NANOSECONDS_PER_MICROSECOND);
    process.end = process.start + (int64_t)(number_at(state, root, "duration_ns") / NANOSECONDS_PER_MICROSECOND);
    pf2c_profile_intern_metric(profile, METRIC, "count");
    if (state->ticks.items) {
        qsort(state->ticks.items, state->ticks.count, sizeof(tick), by_time);
        add_samples(state, &process);
    }
    if (process.end > PF2C_MAX_QUANTITY)
        pf2c_marshal_fail(&state->marshal, "a time in the pf2 profile is out of range");
    pf2c_profile_intern_process(profile, &process);

    char text[80];
    for (uint32_t serial = 1; serial <= state->threads.count; serial++) {
        (void)snprintf(text, sizeof text, "thread %u", serial);
        pf2c_thread thread = {0, serial, 0, pf2c_profile_intern_text(profile, text), process.start, 0};
        pf2c_profile_intern_thread(profile, &thread);
    }
    pf2c_profile_add_notice(profile,
                            "pf2 saves neither its interval nor its time mode, so costs are counts of samples");
    unsigned long long dropped = number_at(state, root, "dropped_sample_count");
    (void)snprintf(text, sizeof text, "pf2 dropped %llu samples", dropped);
    if (dropped) pf2c_profile_add_notice(profile, text);
}

static void check_kind(pf2c_marshal *marshal) {
    if (pf2c_marshal_get(marshal, marshal->root, "functions") && pf2c_marshal_get(marshal, marshal->root, "samples")) {
        return;
    }
    bool is_stackprofs = pf2c_marshal_get(marshal, marshal->root, "frames") != 0;
    pf2c_marshal_fail(marshal, is_stackprofs ? "this is a stackprof dump, not a pf2c profile"
                                             : "this is Ruby Marshal data, not a pf2c or pf2 profile");
}

bool pf2c_pf2prof_convert(const uint8_t *bytes, size_t size, pf2c_sink *sink, pf2c_error *error) {
    importer state = {.threads = PF2C_TABLE_OF(uint64_t)};
    pf2c_profile_init(&state.profile);
    if (pf2c_marshal_open(&state.marshal, bytes, size, error)) check_kind(&state.marshal);
    if (can_go_on(&state)) read_tables(&state);
    if (can_go_on(&state)) read_ticks(&state);
    if (can_go_on(&state)) build_profile(&state);
    pf2c_marshal_free(&state.marshal);
    pf2c_vector_free(&state.functions);
    pf2c_vector_free(&state.locations);
    pf2c_vector_free(&state.stack);
    pf2c_vector_free(&state.ticks);
    pf2c_table_free(&state.threads);

    bool done = !state.marshal.failed && (!state.profile.failed || pf2c_error_no_memory(error));
    if (done) {
        pf2c_selection all = pf2c_select_all(&state.profile);
        done = pf2c_derived_write(&all, false, sink, error);
    }
    pf2c_profile_free(&state.profile);
    return done;
}
