/* Writes a long recording of a large program, as the recorder would:
 *
 *     large_profile SAMPLES STACKS cpu|wall|service > FILE
 *
 * A sample each 9 ms, a chunk each 2 s, two counters each 100 ms, and a few threads that take turns. A service is in
 * wall mode, and has a labelled request for every ten samples, with three queries and waits for the GVL. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/select.h"
#include "core/profile/stat_names.h"
#include "core/store/encoder.h"

enum { INTERVAL = 9000, FLUSH_PERIOD = 2000000, COUNTER_PERIOD = 100000, SAMPLES_PER_TURN = 11 };
enum { THREADS = 4, METHODS = 6000, METHODS_PER_FILE = 12, TRUNK_DEPTH = 25, MOST_NEW_FRAMES = 4 };
enum { ROUTES = 40, HOG_ROUTE = 30, HOG_SAMPLES = 6, QUERIES = 3, TABLES = 30, WAITING_STACKS = 2000 };

/* A thread of a service, and its request. */
typedef struct {
    int64_t ready_at;
    int64_t started;
    uint32_t route;
    uint32_t labels;
    uint32_t queries;
    uint32_t node; /* of its last query */
} worker;

typedef struct {
    pf2c_profile profile;
    pf2c_encoder *encoder;
    uint64_t random;
    int64_t now;
    int64_t resident;
    int64_t slots;
    uint32_t *stacks;
    size_t stack_count;
    size_t stacks_wanted;
    size_t samples;
    size_t samples_wanted;
    worker workers[THREADS];
} generator;

static int64_t below(generator *state, int64_t limit) {
    return pf2c_random_below(&state->random, limit);
}

/* Zipf's law: a few are hot, and the tail is long. */
static size_t skewed_below(generator *state, size_t limit) {
    double share = (double)below(state, 1 << 30) / (1 << 30);
    return (size_t)pow((double)limit + 1, share) - 1;
}

static uint32_t call(generator *state, uint32_t parent) {
    uint32_t method = (uint32_t)skewed_below(state, METHODS);
    uint32_t file = method / METHODS_PER_FILE;
    bool is_gems = file % 3 != 0;
    char text[96];
    pf2c_frame frame = {.first_line = 5 + method % METHODS_PER_FILE * 20};
    frame.category = is_gems ? PF2C_CATEGORY_GEM : PF2C_CATEGORY_APPLICATION;
    (void)snprintf(text, sizeof text, "Shop::Component%u#operation_%u", file, method);
    frame.name = pf2c_profile_intern_text(&state->profile, text);
    (void)snprintf(text, sizeof text, "/srv/%s/lib/component_%u.rb", is_gems ? "gems/toolkit-1.0.0" : "shop", file);
    frame.file = pf2c_profile_intern_text(&state->profile, text);
    pf2c_node node = {parent, pf2c_profile_intern_frame(&state->profile, frame), frame.first_line};
    node.line += 1 + (uint32_t)below(state, 8);
    return pf2c_profile_intern_node(&state->profile, node);
}

/* Branches off anywhere in the tree, which gives stacks about 45 frames deep. */
static uint32_t new_stack(generator *state) {
    uint32_t known = state->profile.nodes.count;
    uint32_t node = TRUNK_DEPTH + (uint32_t)below(state, known - TRUNK_DEPTH);
    for (int64_t more = 1 + below(state, MOST_NEW_FRAMES); more > 0 || node < known; more--) node = call(state, node);
    return state->stacks[state->stack_count++] = node;
}

static void start(generator *state, const char *mode) {
    pf2c_profile *profile = &state->profile;
    pf2c_profile_init(profile);
    pf2c_profile_intern_metric(profile, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
    pf2c_profile_intern_metric(profile, mode, PF2C_UNIT_MICROSECONDS);
    pf2c_process process = {.key = pf2c_random_id(), .pid = 4242, .interval = INTERVAL, .start = state->now};
    process.command = pf2c_profile_intern_text(profile, "ruby shop.rb");
    process.default_metric = pf2c_profile_intern_text(profile, mode);
    pf2c_profile_intern_process(profile, &process);
    for (uint32_t serial = 1; serial <= THREADS; serial++) {
        pf2c_profile_intern_thread(profile, &(pf2c_thread){0, serial, process.pid + serial - 1, .start = state->now});
    }
    for (uint32_t node = 0; node < TRUNK_DEPTH;) node = call(state, node);
}

static void read_counter(generator *state, const char *name, const char *unit, int64_t value) {
    pf2c_counter counter = {state->now, value, 0, pf2c_profile_intern_text(&state->profile, name)};
    counter.unit = pf2c_profile_intern_text(&state->profile, unit);
    pf2c_profile_add_counter(&state->profile, counter);
}

static void read_counters(generator *state) {
    if (below(state, 4) == 0) state->resident += (below(state, 65) - 32) * 4096;
    read_counter(state, "resident memory", PF2C_UNIT_BYTES, state->resident);
    read_counter(state, "live objects", "count", state->slots + below(state, 50000));
}

static void flush(generator *state) {
    pf2c_profile *profile = &state->profile;
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_SAMPLING_US, 900 + below(state, 400));
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_BACKGROUND_US, 1500 + below(state, 900));
    pf2c_profile_add_stat(profile, 0, PF2C_STAT_PROCESS_CPU_US, FLUSH_PERIOD - below(state, 30000));
    pf2c_profile_process(profile, 0)->end = state->now;
    pf2c_clock_pair clocks = {INT64_C(1700000000000000) + state->now, state->now};
    pf2c_buffer encoded = {0};
    pf2c_buffer sealed = {0};
    if (profile->failed || !pf2c_encoder_encode(state->encoder, profile, clocks, &encoded) ||
        !pf2c_encoder_seal(&encoded, false, &sealed) || fwrite(sealed.bytes, sealed.size, 1, stdout) != 1) {
        perror("large_profile");
        exit(EXIT_FAILURE);
    }
    pf2c_buffer_free(&encoded);
    pf2c_buffer_free(&sealed);
    pf2c_profile_clear_events(profile);
}

static uint32_t next_stack(generator *state) {
    bool is_new = state->stack_count * state->samples_wanted <= state->samples * state->stacks_wanted;
    return is_new && state->stack_count < state->stacks_wanted ? new_stack(state)
                                                               : state->stacks[skewed_below(state, state->stack_count)];
}

static void add_sample(generator *state, pf2c_sample *sample) {
    if (state->profile.metrics.count > 1) pf2c_sample_set_weight(sample, 1, sample->duration);
    pf2c_profile_add_sample(&state->profile, sample);
    state->samples++;
}

static void pass_time(generator *state, int64_t until) {
    int64_t before = state->now;
    state->now = until;
    if (until / COUNTER_PERIOD != before / COUNTER_PERIOD) read_counters(state);
    if (until / FLUSH_PERIOD != before / FLUSH_PERIOD) flush(state);
}

static void run(generator *state, uint32_t thread) {
    pf2c_sample sample = {state->now, INTERVAL / 2 + below(state, INTERVAL), thread, next_stack(state),
                          state->workers[thread].labels};
    pf2c_sample_set_weight(&sample, 0, sample.duration - (below(state, 4) ? below(state, 3) : below(state, 200)));
    add_sample(state, &sample);
    pass_time(state, state->now + sample.duration);
}

static uint32_t pair(generator *state, uint32_t parent, const char *key, const char *value) {
    pf2c_label label = {parent, pf2c_profile_intern_text(&state->profile, key),
                        pf2c_profile_intern_text(&state->profile, value)};
    return pf2c_profile_intern_label(&state->profile, label);
}

static void mark(generator *state, uint32_t thread, const char *name, pf2c_span span, uint32_t data) {
    pf2c_profile_add_marker(&state->profile, (pf2c_marker){span.from, span.to - span.from, thread,
                                                           pf2c_profile_intern_text(&state->profile, name),
                                                           PF2C_CATEGORY_MARK, data, state->workers[thread].labels});
}

static void begin_request(generator *state, worker *own) {
    char route[32];
    *own = (worker){own->ready_at, own->ready_at, (uint32_t)skewed_below(state, ROUTES), .node = own->node};
    (void)snprintf(route, sizeof route, "/things_%u/:id", own->route);
    own->labels = pair(state, pair(state, pair(state, 0, "method", "GET"), "route", route), "action", "show");
}

static void end_request(generator *state, uint32_t thread) {
    worker *own = &state->workers[thread];
    char name[32];
    (void)snprintf(name, sizeof name, "GET /things_%u/:id", own->route);
    mark(state, thread, name, (pf2c_span){own->started, own->ready_at}, pair(state, 0, "status", "200"));
    begin_request(state, own);
}

/* One query in a thousand is slow. */
static void query(generator *state, uint32_t thread) {
    worker *own = &state->workers[thread];
    size_t known = state->stack_count < WAITING_STACKS ? state->stack_count : WAITING_STACKS;
    own->node = pf2c_profile_intern_own_node(&state->profile, state->stacks[skewed_below(state, known)],
                                             "PG::Connection#exec", PF2C_CATEGORY_C_METHOD);
    int64_t length = INTERVAL + below(state, below(state, 1000) ? 3 * INTERVAL : 100 * INTERVAL);
    add_sample(state, &(pf2c_sample){state->now, length, thread, own->node, own->labels, .state = PF2C_STATE_BLOCKED});
    own->ready_at = state->now + length;

    uint32_t table = (own->route + own->queries++) % TABLES;
    char name[32];
    char sql[80];
    (void)snprintf(name, sizeof name, "sql Thing%u Load", table);
    (void)snprintf(sql, sizeof sql, "SELECT * FROM things_%u WHERE id = $1 LIMIT $2", table);
    mark(state, thread, name, (pf2c_span){state->now, own->ready_at}, pair(state, 0, "sql", sql));
}

/* The thread that has been ready for longest gets the GVL, and runs up to its next query. */
static void serve(generator *state) {
    uint32_t thread = 0;
    for (uint32_t id = 1; id < THREADS; id++)
        thread = state->workers[id].ready_at < state->workers[thread].ready_at ? id : thread;
    worker *own = &state->workers[thread];
    if (own->queries == QUERIES) end_request(state, thread);
    if (own->ready_at > state->now) pass_time(state, own->ready_at);
    if (own->ready_at < state->now) {
        uint32_t node = pf2c_profile_intern_own_node(&state->profile, own->node, "[gvl wait]", PF2C_CATEGORY_GVL_WAIT);
        add_sample(state, &(pf2c_sample){own->ready_at, state->now - own->ready_at, thread, node, own->labels,
                                         .state = PF2C_STATE_WAITING_FOR_GVL});
    }
    for (int64_t left = own->route == HOG_ROUTE ? HOG_SAMPLES : 1 + (below(state, 5) < 2); left > 0; left--)
        run(state, thread);
    query(state, thread);
}

static void write_service(generator *state) {
    for (worker *own = state->workers; own < state->workers + THREADS; own++) {
        own->ready_at = state->now;
        begin_request(state, own);
    }
    while (state->samples < state->samples_wanted) serve(state);
}

static void write_program(generator *state) {
    for (uint32_t thread = 0; state->samples < state->samples_wanted;) {
        if (below(state, SAMPLES_PER_TURN) == 0) thread = (uint32_t)below(state, THREADS);
        run(state, thread);
    }
}

int main(int count, char **arguments) {
    size_t samples = count == 4 ? strtoul(arguments[1], NULL, 10) : 0;
    size_t stacks = count == 4 ? strtoul(arguments[2], NULL, 10) : 0;
    if (stacks == 0 || samples < stacks) {
        (void)fputs("usage: large_profile SAMPLES STACKS cpu|wall|service > FILE\n", stderr);
        return EXIT_FAILURE;
    }
    generator state = {
        .encoder = pf2c_encoder_new(pf2c_random_id()), .now = 86400000000, .resident = 1 << 28, .slots = 900000};
    state.stacks = pf2c_memory_zeroed(stacks, sizeof *state.stacks);
    state.stacks_wanted = stacks;
    state.samples_wanted = samples;
    bool is_service = strcmp(arguments[3], "service") == 0;
    start(&state, is_service ? PF2C_METRIC_WALL : arguments[3]);
    (is_service ? write_service : write_program)(&state);
    flush(&state);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
