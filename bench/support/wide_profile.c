/* Writes a recording in which one thing never repeats, as the recorder would: wide_profile SHAPE COUNT > FILE.
 * There is a sample each millisecond. The tables start afresh every few chunks, as they do under rotation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/store/encoder.h"

enum { STEP = 1000, STEPS_IN_A_CHUNK = 2000, CHUNKS_IN_A_GENERATION = 2, STEPS_IN_A_PROCESS = 100, METHODS = 2000 };
enum { CPU, LIVE_BYTES, OBJECT_BYTES };

typedef enum { MARKS, NAMES, LABELS, STACKS, THREADS, PROCESSES, FREES, COUNTERS, SHAPE_COUNT } shape;

static const char *const shape_names[SHAPE_COUNT] = {"marks",   "names",     "labels", "stacks",
                                                     "threads", "processes", "frees",  "counters"};

typedef struct {
    shape shape;
    pf2c_profile profile;
    pf2c_encoder *encoder;
    pf2c_process process;
    uint64_t random;
    int64_t now;
} generator;

static uint32_t text(generator *state, const char *prefix, uint64_t number) {
    char words[64];
    (void)snprintf(words, sizeof words, "%s%llu", prefix, (unsigned long long)number);
    return pf2c_profile_intern_text(&state->profile, words);
}

static uint32_t label(generator *state, uint32_t parent, const char *key, uint64_t value) {
    pf2c_label pair = {parent, pf2c_profile_intern_text(&state->profile, key), text(state, "", value)};
    return pf2c_profile_intern_label(&state->profile, pair);
}

static uint32_t call(generator *state, uint32_t parent, int64_t choices) {
    uint64_t method = (uint64_t)pf2c_random_below(&state->random, choices);
    pf2c_frame frame = {text(state, "Shop#step_", method), text(state, "/srv/shop/part_", method / 10), 1,
                        PF2C_CATEGORY_APPLICATION};
    pf2c_node node = {parent, pf2c_profile_intern_frame(&state->profile, frame), 2};
    return pf2c_profile_intern_node(&state->profile, node);
}

static void start_tables(generator *state, bool is_new_process) {
    pf2c_profile *profile = &state->profile;
    pf2c_profile_free(profile);
    pf2c_profile_init(profile);
    if (is_new_process) {
        pf2c_encoder_free(state->encoder);
        state->encoder = pf2c_encoder_new(pf2c_random_id());
        state->process = (pf2c_process){.key = pf2c_random_id(), .pid = state->process.pid + 1, .start = state->now};
    }
    pf2c_encoder_reset(state->encoder);
    pf2c_profile_intern_metric(profile, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
    if (state->shape == FREES) {
        pf2c_profile_intern_live_metric(profile, PF2C_METRIC_LIVE_BYTES, PF2C_UNIT_BYTES);
        pf2c_profile_intern_metric(profile, PF2C_METRIC_OBJECT_BYTES, PF2C_UNIT_BYTES);
    }
    state->process.interval = STEP;
    state->process.command = pf2c_profile_intern_text(profile, "ruby shop.rb");
    state->process.default_metric = pf2c_profile_intern_text(profile, PF2C_METRIC_CPU);
    pf2c_profile_intern_process(profile, &state->process);
}

static void flush(generator *state) {
    pf2c_profile_process(&state->profile, 0)->end = state->now;
    pf2c_clock_pair clocks = {INT64_C(1700000000000000) + state->now, state->now};
    pf2c_buffer encoded = {0};
    pf2c_buffer sealed = {0};
    if (state->profile.failed || !pf2c_encoder_encode(state->encoder, &state->profile, clocks, &encoded) ||
        !pf2c_encoder_seal(&encoded, false, &sealed) || fwrite(sealed.bytes, sealed.size, 1, stdout) != 1) {
        perror("wide_profile");
        exit(EXIT_FAILURE);
    }
    pf2c_buffer_free(&encoded);
    pf2c_buffer_free(&sealed);
    pf2c_profile_clear_events(&state->profile);
}

static void add_marker(generator *state, const pf2c_sample *sample, uint64_t step) {
    pf2c_marker marker = {sample->start, sample->duration, sample->thread, .category = PF2C_CATEGORY_MARK};
    marker.name = text(state, "query ", state->shape == NAMES ? step : 0);
    if (state->shape == MARKS) marker.data = label(state, 0, "id", step);
    pf2c_profile_add_marker(&state->profile, marker);
}

/* Most objects die young. One in 50 outlives half of what came before it. */
static void add_object(generator *state, pf2c_sample *sample, uint64_t step) {
    sample->allocation = step + 1;
    pf2c_sample_set_weight(sample, LIVE_BYTES, 4096);
    pf2c_sample_set_weight(sample, OBJECT_BYTES, 4096);
    pf2c_profile_add_free(&state->profile, (pf2c_free){state->now, step % 50 ? step : step / 100 * 50, 0});
}

static void take_step(generator *state, uint64_t step) {
    pf2c_profile *profile = &state->profile;
    pf2c_thread thread = {.serial = 1 + (uint32_t)(step % 4), .start = state->process.start};
    if (state->shape == THREADS) thread = (pf2c_thread){0, (uint32_t)step + 1, 1, 0, state->now, state->now + STEP};
    pf2c_sample sample = {state->now, 1 + pf2c_random_below(&state->random, STEP)};
    sample.thread = pf2c_profile_intern_thread(profile, &thread);
    int64_t choices = state->shape == STACKS ? METHODS : 8;
    sample.node = call(state, call(state, call(state, 0, choices), choices), choices);
    if (state->shape == LABELS) sample.labels = label(state, label(state, 0, "route", step % 20), "request", step);
    if (state->shape == MARKS || state->shape == NAMES) add_marker(state, &sample, step);
    if (state->shape == FREES) add_object(state, &sample, step);
    if (state->shape == COUNTERS) {
        pf2c_counter reading = {state->now, sample.duration, 0, text(state, "level ", step % 4)};
        pf2c_profile_add_counter(profile, reading);
    }
    pf2c_sample_set_weight(&sample, CPU, sample.duration);
    pf2c_profile_add_sample(profile, &sample);
    state->now += STEP;
}

int main(int count, char **arguments) {
    generator state = {.now = 86400000000};
    while (count == 3 && state.shape < SHAPE_COUNT && strcmp(arguments[1], shape_names[state.shape]) != 0)
        state.shape++;
    if (count != 3 || state.shape == SHAPE_COUNT) {
        (void)fputs("usage: wide_profile SHAPE COUNT > FILE\n", stderr);
        return EXIT_FAILURE;
    }
    bool forks = state.shape == PROCESSES;
    uint64_t chunk = forks ? STEPS_IN_A_PROCESS : STEPS_IN_A_CHUNK;
    uint64_t steps = strtoull(arguments[2], NULL, 10);
    for (uint64_t step = 0; step < steps; step++) {
        if (step % (forks ? chunk : chunk * CHUNKS_IN_A_GENERATION) == 0) start_tables(&state, forks || step == 0);
        take_step(&state, step);
        if ((step + 1) % chunk == 0 || step + 1 == steps) flush(&state);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
