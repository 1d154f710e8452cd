#include "support/random_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/sink.h"
#include "core/profile/select.h"

enum { THREADS_PER_PROCESS = 3, DISTINCT_WORDS = 40 };

static uint32_t below(uint64_t *random, uint32_t limit) {
    return limit ? (uint32_t)pf2c_random_below(random, limit) : 0;
}

static uint32_t word(pf2c_profile *profile, uint64_t *random, const char *stem) {
    static const char *const endings[] = {"", "", "", "?", " \"名前\"", "</script>", ";\n\t\\"};
    uint32_t number = below(random, DISTINCT_WORDS);
    char text[64];
    (void)snprintf(text, sizeof text, "%s%u%s", stem, number, endings[number % PF2C_COUNT_OF(endings)]);
    return pf2c_profile_intern_text(profile, text);
}

uint32_t random_profile_add_process(pf2c_profile *profile, uint64_t *random) {
    pf2c_profile_intern_metric(profile, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
    pf2c_profile_intern_metric(profile, PF2C_METRIC_WALL, PF2C_UNIT_MICROSECONDS);
    pf2c_profile_intern_metric(profile, "object-bytes", PF2C_UNIT_BYTES);
    pf2c_profile_intern_live_metric(profile, "live-bytes", PF2C_UNIT_BYTES);
    pf2c_process process = {.key = pf2c_random_next(random), .interval = 9000};
    process.pid = 1 + below(random, 4000000);
    process.parent_pid = below(random, 4000000);
    process.command = word(profile, random, "ruby app");
    process.host = word(profile, random, "host");
    process.ruby = pf2c_profile_intern_text(profile, "ruby 3.4.1");
    process.default_metric = pf2c_profile_intern_text(profile, PF2C_METRIC_WALL);
    process.start = process.end = RANDOM_PROFILE_START + below(random, 1000000);
    uint32_t id = pf2c_profile_intern_process(profile, &process);
    for (uint32_t serial = 1; serial <= THREADS_PER_PROCESS; serial++) {
        pf2c_thread thread = {id, serial, process.pid + serial - 1, .start = process.start};
        pf2c_profile_intern_thread(profile, &thread);
    }
    return id;
}

static uint32_t some_frame(pf2c_profile *profile, uint64_t *random) {
    if (profile->frames.count > 1 && below(random, 3)) return 1 + below(random, profile->frames.count - 1);
    pf2c_frame frame = {.name = word(profile, random, "Class#method")};
    frame.category = below(random, PF2C_CATEGORY_COUNT);
    if (frame.category == PF2C_CATEGORY_NATIVE) frame.library = pf2c_profile_intern_text(profile, "/lib/libc.so.6");
    if (below(random, 4)) {
        frame.file = word(profile, random, "/app/file");
        frame.first_line = 1 + below(random, 300);
    }
    return pf2c_profile_intern_frame(profile, frame);
}

static uint32_t some_stack(pf2c_profile *profile, uint64_t *random) {
    uint32_t node = below(random, profile->nodes.count);
    for (uint32_t more = below(random, 3); more > 0; more--) {
        uint32_t frame = some_frame(profile, random);
        uint32_t first_line = pf2c_profile_frame(profile, frame)->first_line;
        uint32_t line = first_line ? first_line + below(random, 5) : 0;
        node = pf2c_profile_intern_node(profile, (pf2c_node){node, frame, line});
    }
    return node;
}

static uint32_t some_labels(pf2c_profile *profile, uint64_t *random) {
    if (below(random, 2)) return 0;
    pf2c_label label = {.parent = below(random, profile->labels.count)};
    if (below(random, 4)) return label.parent;
    label.key = pf2c_profile_intern_text(profile, below(random, 2) ? "route" : "job");
    label.value = word(profile, random, "value");
    return pf2c_profile_intern_label(profile, label);
}

/* No two samples of a process start together. */
static uint64_t allocation_at(int64_t start) {
    return (uint64_t)(start - RANDOM_PROFILE_START) + 1;
}

static pf2c_sample some_sample(pf2c_profile *profile, uint64_t *random, uint32_t thread, int64_t start) {
    pf2c_sample sample = {.start = start, .thread = thread, .node = some_stack(profile, random)};
    sample.labels = some_labels(profile, random);
    sample.fiber = start % 5 ? 0 : (uint32_t)(start % 300);
    if (below(random, 8) == 0) {
        sample.class_name = word(profile, random, "Class");
        pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(profile, "object-bytes"), 40 << below(random, 20));
        sample.allocation = allocation_at(start);
        pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(profile, "live-bytes"), 40 + start % 1000);
        return sample;
    }
    sample.state = (pf2c_state)below(random, PF2C_STATE_COUNT);
    sample.duration = 1 + below(random, 18000);
    int64_t cpu = sample.state < PF2C_STATE_BLOCKED ? below(random, 20000) : below(random, 2);
    pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(profile, PF2C_METRIC_CPU), cpu);
    pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(profile, PF2C_METRIC_WALL), sample.duration);
    return sample;
}

static void add_source(pf2c_profile *profile, uint64_t *random, uint32_t node) {
    pf2c_source source = {.file = pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame)->file};
    for (size_t at = 0; at < sizeof source.digest; at++) source.digest[at] = (uint8_t)below(random, 256);
    if (source.file) pf2c_profile_add_source(profile, &source);
}

static void add_rare_event(pf2c_profile *profile, uint64_t *random, const pf2c_sample *beside) {
    pf2c_thread *thread = pf2c_profile_thread(profile, beside->thread);
    pf2c_marker marker = {beside->start, beside->duration, beside->thread, .data = beside->labels,
                          .fiber = beside->fiber};
    pf2c_counter counter = {beside->start, (int64_t)below(random, 1 << 30) - 1000, .process = thread->process};
    switch (below(random, 7)) {
    case 0:
        marker.name = word(profile, random, "marker");
        marker.category = below(random, PF2C_CATEGORY_COUNT);
        marker.labels = pf2c_profile_label(profile, beside->labels)->parent;
        marker.node = beside->start % 2 ? beside->node : 0;
        pf2c_profile_add_marker(profile, marker);
        break;
    case 1:
        counter.name = pf2c_profile_intern_text(profile, below(random, 2) ? "rss" : "heap");
        counter.unit = pf2c_profile_intern_text(profile, PF2C_UNIT_BYTES);
        pf2c_profile_add_counter(profile, counter);
        break;
    case 2:
        pf2c_profile_add_stat(profile, thread->process, beside->labels ? "sampling_us" : "other", beside->duration);
        break;
    case 3: pf2c_profile_add_notice(profile, below(random, 2) ? "the rate was lowered" : "a second notice"); break;
    case 4: thread->name = word(profile, random, "worker"); break;
    case 5: thread->end = thread->serial == THREADS_PER_PROCESS ? beside->start + beside->duration : 0; break;
    default: add_source(profile, random, beside->node);
    }
}

void random_profile_add_events(pf2c_profile *profile, uint32_t process, uint64_t *random, size_t samples) {
    while (samples--) {
        pf2c_thread key = {.process = process, .serial = 1 + below(random, THREADS_PER_PROCESS)};
        pf2c_process *row = pf2c_profile_process(profile, process);
        pf2c_sample sample = some_sample(profile, random, pf2c_table_find(&profile->threads, &key), row->end);
        pf2c_profile_add_sample(profile, &sample);
        if (sample.allocation % 2) {
            int64_t time = sample.start + (int64_t)sample.allocation % 500000;
            pf2c_profile_add_free(profile, (pf2c_free){time, sample.allocation, process});
        }
        row->end += sample.duration + below(random, 100) + 1;
        if (below(random, 3) == 0) add_rare_event(profile, random, &sample);
    }
}

void random_profile(pf2c_profile *profile, uint64_t seed, unsigned processes, size_t samples) {
    pf2c_profile_init(profile);
    for (unsigned count = 0; count < processes; count++) random_profile_add_process(profile, &seed);
    while (samples--) random_profile_add_events(profile, below(&seed, processes), &seed, 1);
}

static void describe_text(pf2c_sink *out, const pf2c_profile *profile, uint32_t id) {
    pf2c_text_space space;
    pf2c_sink_format(out, " '%s'", pf2c_profile_value(profile, id, &space));
}

static void describe_owner(pf2c_sink *out, const char *kind, const pf2c_profile *profile, uint32_t process) {
    pf2c_sink_write(out, "", 1);
    pf2c_sink_format(out, "%s %lx", kind, pf2c_profile_process(profile, process)->key);
}

static void describe_on_thread(pf2c_sink *out, const char *kind, const pf2c_profile *profile, uint32_t thread) {
    describe_owner(out, kind, profile, pf2c_profile_thread(profile, thread)->process);
    pf2c_sink_format(out, "/%u", pf2c_profile_thread(profile, thread)->serial);
}

static void describe_labels(pf2c_sink *out, const pf2c_profile *profile, uint32_t id) {
    for (; id; id = pf2c_profile_pair(profile, id).parent) {
        describe_text(out, profile, pf2c_profile_pair(profile, id).key);
        describe_text(out, profile, pf2c_profile_pair(profile, id).value);
    }
}

static void describe_stack(pf2c_sink *out, const pf2c_profile *profile, uint32_t id) {
    for (; id; id = pf2c_profile_node(profile, id)->parent) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        const pf2c_frame *frame = pf2c_profile_frame(profile, node->frame);
        pf2c_sink_format(out, " <- %s %s:%u:%u kind %u", pf2c_profile_text(profile, frame->name),
                         pf2c_profile_text(profile, frame->file), frame->first_line, node->line, frame->category);
        if (frame->library) describe_text(out, profile, frame->library);
    }
}

static void describe_sample(pf2c_sink *out, const pf2c_profile *profile, const pf2c_sample *sample) {
    describe_on_thread(out, "sample", profile, sample->thread);
    pf2c_sink_format(out, " %ld+%ld state %d", sample->start, sample->duration, sample->state);
    for (uint32_t metric = 0; metric < profile->metrics.count; metric++) {
        if (pf2c_sample_weight(sample, metric) == 0) continue;
        describe_text(out, profile, pf2c_profile_metric(profile, metric)->name);
        pf2c_sink_format(out, "=%ld", pf2c_sample_weight(sample, metric));
    }
    describe_text(out, profile, sample->class_name);
    if (sample->allocation) pf2c_sink_format(out, " #%lu", sample->allocation);
    if (sample->fiber) pf2c_sink_format(out, " fiber %u", sample->fiber);
    describe_labels(out, profile, sample->labels);
    describe_stack(out, profile, sample->node);
}

static void describe_events(pf2c_sink *out, const pf2c_profile *profile) {
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile->samples, &cursor);) {
        describe_sample(out, profile, &cursor.sample);
    }
    for (size_t at = 0; at < profile->markers.count; at++) {
        pf2c_marker row = pf2c_profile_marker(profile, at);
        const pf2c_marker *marker = &row;
        describe_on_thread(out, "marker", profile, marker->thread);
        pf2c_sink_format(out, " %ld+%ld kind %u", marker->start, marker->duration, marker->category);
        if (marker->fiber) pf2c_sink_format(out, " fiber %u", marker->fiber);
        describe_text(out, profile, marker->name);
        describe_labels(out, profile, marker->data);
        if (marker->labels) pf2c_sink_text(out, " in");
        describe_labels(out, profile, marker->labels);
        describe_stack(out, profile, marker->node);
    }
    pf2c_free freed;
    for (size_t position = 0; pf2c_frees_next(&profile->frees, &position, &freed);) {
        describe_owner(out, "free", profile, freed.process);
        pf2c_sink_format(out, " #%lu %ld", freed.allocation, freed.time);
    }
    for (size_t at = 0; at < profile->counters.count; at++) {
        const pf2c_counter *counter = pf2c_list_row(&profile->counters, at);
        describe_owner(out, "counter", profile, counter->process);
        pf2c_sink_format(out, " %ld %ld", counter->time, counter->value);
        describe_text(out, profile, counter->name);
        describe_text(out, profile, counter->unit);
    }
    for (uint32_t id = 0; id < profile->stats.count; id++) {
        describe_owner(out, "stat", profile, pf2c_profile_stat(profile, id)->process);
        describe_text(out, profile, pf2c_profile_stat(profile, id)->name);
        pf2c_sink_format(out, " %ld", pf2c_profile_stat(profile, id)->value);
    }
}

static void describe_tables(pf2c_sink *out, const pf2c_profile *profile) {
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        describe_owner(out, "process", profile, id);
        pf2c_sink_format(out, " %u<%u every %ld %ld..%ld", process->pid, process->parent_pid, process->interval,
                         process->start, process->end);
        const uint32_t texts[] = {process->command, process->host, process->ruby, process->default_metric};
        for (size_t at = 0; at < PF2C_COUNT_OF(texts); at++) describe_text(out, profile, texts[at]);
    }
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const pf2c_thread *thread = pf2c_profile_thread(profile, id);
        describe_on_thread(out, "thread", profile, id);
        pf2c_sink_format(out, " %u %ld..%ld", thread->tid, thread->start, thread->end);
        describe_text(out, profile, thread->name);
    }
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        pf2c_sink_format(out, "%cmetric", 0);
        describe_text(out, profile, pf2c_profile_metric(profile, id)->name);
        describe_text(out, profile, pf2c_profile_metric(profile, id)->unit);
        if (pf2c_profile_metric(profile, id)->is_live) pf2c_sink_text(out, " live");
    }
    for (uint32_t id = 0; id < profile->sources.count; id++) {
        const pf2c_source *source = pf2c_profile_source(profile, id);
        pf2c_sink_format(out, "%csource '%s' ", 0, pf2c_profile_text(profile, source->file));
        for (size_t at = 0; at < sizeof source->digest; at++) pf2c_sink_format(out, "%02x", source->digest[at]);
    }
    for (uint32_t id = 0; id < profile->notices.count; id++) {
        pf2c_sink_format(out, "%cnotice '%s'", 0, pf2c_profile_notice(profile, id));
    }
}

static int by_text(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

char *describe_profile(const pf2c_profile *profile) {
    /* Each line starts with a NUL, since names may hold newlines. */
    pf2c_buffer unsorted = {0};
    pf2c_sink out = pf2c_sink_to_buffer(&unsorted);
    describe_tables(&out, profile);
    describe_events(&out, profile);
    pf2c_sink_write(&out, "", 1);
    pf2c_sink_close(&out);

    PF2C_VECTOR(const char *) lines = {0};
    for (size_t at = 0; at + 1 < unsorted.size; at++) {
        if (unsorted.bytes[at] == 0 && !pf2c_vector_push(&lines, (const char *)unsorted.bytes + at + 1)) abort();
    }
    if (lines.items) qsort(lines.items, lines.count, sizeof *lines.items, by_text);
    pf2c_buffer sorted = {0};
    for (size_t at = 0; at < lines.count; at++) {
        pf2c_buffer_append_text(&sorted, lines.items[at]);
        pf2c_buffer_append_text(&sorted, "\n");
    }
    pf2c_buffer_append(&sorted, "", 1);
    pf2c_vector_free(&lines);
    pf2c_buffer_free(&unsorted);
    return (char *)sorted.bytes;
}

int64_t total_weight(const pf2c_profile *profile, const char *metric) {
    uint32_t id = pf2c_profile_find_metric(profile, metric);
    int64_t total = 0;
    for (pf2c_sample_cursor cursor = {0}; id != PF2C_NO_ID && pf2c_samples_next(&profile->samples, &cursor);) {
        total += pf2c_sample_weight(&cursor.sample, id);
    }
    return total;
}

int64_t live_weight(const pf2c_profile *profile, int64_t at) {
    pf2c_selection selection = pf2c_select_all(profile);
    pf2c_select_window(&selection, (pf2c_span){INT64_MIN, at});
    uint32_t metric = pf2c_profile_find_metric(profile, "live-bytes");
    int64_t total = 0;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; metric != PF2C_NO_ID && (sample = pf2c_select_next(&selection, &cursor));) {
        total += pf2c_sample_weight(sample, metric);
    }
    return total;
}
