/* Writes a long recording of a large program, as the recorder would: large_profile SAMPLES STACKS cpu|wall > FILE.
 * A sample each 9 ms, a chunk each 2 s, two counters each 100 ms, and a few threads that take turns. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/profile/stat_names.h"
#include "core/store/encoder.h"

enum { INTERVAL = 9000, FLUSH_PERIOD = 2000000, COUNTER_PERIOD = 100000, SAMPLES_PER_TURN = 11 };
enum { THREADS = 4, METHODS = 6000, METHODS_PER_FILE = 12, TRUNK_DEPTH = 25, MOST_NEW_FRAMES = 4 };

typedef struct {
    pf2c_profile profile;
    pf2c_encoder *encoder;
    uint64_t random;
    int64_t now;
    int64_t resident;
    int64_t slots;
    uint32_t *stacks;
    size_t stack_count;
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

static void take_sample(generator *state, uint32_t thread, uint32_t node) {
    pf2c_sample sample = {state->now, INTERVAL / 2 + below(state, INTERVAL), thread, node};
    pf2c_sample_set_weight(&sample, 0, sample.duration - (below(state, 4) ? below(state, 3) : below(state, 200)));
    if (state->profile.metrics.count > 1) pf2c_sample_set_weight(&sample, 1, sample.duration);
    pf2c_profile_add_sample(&state->profile, &sample);
    state->now += sample.duration;
    if (state->now / COUNTER_PERIOD != sample.start / COUNTER_PERIOD) read_counters(state);
    if (state->now / FLUSH_PERIOD != sample.start / FLUSH_PERIOD) flush(state);
}

int main(int count, char **arguments) {
    size_t samples = count == 4 ? strtoul(arguments[1], NULL, 10) : 0;
    size_t stacks = count == 4 ? strtoul(arguments[2], NULL, 10) : 0;
    if (stacks == 0 || samples < stacks) {
        (void)fputs("usage: large_profile SAMPLES STACKS cpu|wall > FILE\n", stderr);
        return EXIT_FAILURE;
    }
    generator state = {.encoder = pf2c_encoder_new(), .now = 86400000000, .resident = 1 << 28, .slots = 900000};
    state.stacks = pf2c_memory_zeroed(stacks, sizeof *state.stacks);
    start(&state, arguments[3]);
    uint32_t thread = 0;
    for (size_t taken = 0; taken < samples; taken++) {
        if (below(&state, SAMPLES_PER_TURN) == 0) thread = (uint32_t)below(&state, THREADS);
        bool is_new = state.stack_count * samples <= taken * stacks;
        take_sample(&state, thread, is_new ? new_stack(&state) : state.stacks[skewed_below(&state, state.stack_count)]);
    }
    flush(&state);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
