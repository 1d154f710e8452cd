#include "support/sketch.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/profile/paths.h"
#include "reader/formats.h"

enum { LONGEST_REPORT = 1 << 20, FIRST_TID = 100 };

void sketch_init(pf2c_profile *profile, const char *time_mode) {
    cr_assert(pf2c_profile_init(profile));
    pf2c_profile_intern_metric(profile, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
    if (strcmp(time_mode, PF2C_METRIC_WALL) == 0)
        pf2c_profile_intern_metric(profile, PF2C_METRIC_WALL, PF2C_UNIT_MICROSECONDS);
    pf2c_process process = {
        .key = 1, .pid = FIRST_TID, .interval = SKETCH_INTERVAL, .start = SKETCH_START, .end = SKETCH_START};
    process.command = pf2c_profile_intern_text(profile, "ruby app.rb");
    process.default_metric = pf2c_profile_intern_text(profile, time_mode);
    pf2c_profile_intern_process(profile, &process);
    sketch_thread(profile, "");
}

uint32_t sketch_thread(pf2c_profile *profile, const char *name) {
    pf2c_thread thread = {
        .serial = profile->threads.count + 1, .tid = FIRST_TID + profile->threads.count, .start = SKETCH_START};
    thread.name = pf2c_profile_intern_text(profile, name);
    return pf2c_profile_intern_thread(profile, &thread);
}

static uint32_t add_frame(pf2c_profile *profile, uint32_t parent, const char *text, size_t length) {
    const char *path = memchr(text, '@', length);
    const char *colon = path ? path : text + length;
    while (colon > text && isdigit((unsigned char)colon[-1])) colon--;
    colon = colon > text && colon[-1] == ':' ? colon - 1 : NULL;
    pf2c_frame frame = {.category = PF2C_CATEGORY_C_METHOD};
    if (colon && path) {
        frame.file = pf2c_profile_intern_bytes(profile, path + 1, length - (size_t)(path + 1 - text));
        frame.first_line = 1;
        frame.category = pf2c_paths_category(pf2c_profile_text(profile, frame.file), NULL);
        length = (size_t)(colon - text);
    } else if (colon && strncmp(text, "g/", 2) == 0) {
        frame = (pf2c_frame){.file = pf2c_profile_intern_text(profile, "/gems/pool-1.0/lib/pool.rb"),
                             .first_line = 1,
                             .category = PF2C_CATEGORY_GEM};
        text += 2;
        length = (size_t)(colon - text);
    } else if (colon) {
        frame = (pf2c_frame){.file = pf2c_profile_intern_text(profile, "/app/app.rb"),
                             .first_line = 1,
                             .category = PF2C_CATEGORY_APPLICATION};
        length = (size_t)(colon - text);
    } else if (strncmp(text, "[gc", 3) == 0) {
        frame.category = PF2C_CATEGORY_GC;
    } else if (strncmp(text, "[gvl", 4) == 0) {
        frame.category = PF2C_CATEGORY_GVL_WAIT;
    } else if (strncmp(text, "c/", 2) == 0) {
        frame = (pf2c_frame){.library = pf2c_profile_intern_text(profile, "/usr/lib/libruby.so"),
                             .category = PF2C_CATEGORY_NATIVE};
        text += 2;
        length -= 2;
    }
    frame.name = pf2c_profile_intern_bytes(profile, text, length);
    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    return pf2c_profile_intern_node(profile, (pf2c_node){parent, pf2c_profile_intern_frame(profile, frame), line});
}

uint32_t sketch_stack(pf2c_profile *profile, const char *stack) {
    uint32_t node = 0;
    while (*stack) {
        size_t length = strcspn(stack, ";");
        node = add_frame(profile, node, stack, length);
        stack += length + (stack[length] == ';');
    }
    return node;
}

uint32_t sketch_frame(const pf2c_profile *profile, const char *name) {
    uint32_t id = 1;
    while (id < profile->frames.count &&
           strcmp(pf2c_profile_text(profile, pf2c_profile_frame(profile, id)->name), name) != 0)
        id++;
    cr_assert_lt(id, profile->frames.count, "no frame %s", name);
    return id;
}

void sketch_add(pf2c_profile *profile, pf2c_sample sample) {
    pf2c_process *process = pf2c_profile_process(profile, 0);
    sample.start = process->end;
    process->end += sample.duration;
    if (sample.state == PF2C_STATE_RUNNING) pf2c_sample_set_weight(&sample, SKETCH_CPU, sample.duration);
    if (pf2c_profile_find_metric(profile, PF2C_METRIC_WALL) != PF2C_NO_ID)
        pf2c_sample_set_weight(&sample, SKETCH_WALL, sample.duration);
    pf2c_profile_add_sample(profile, &sample);
}

void sketch_run(pf2c_profile *profile, const char *stack, int64_t weight) {
    sketch_add(profile, (pf2c_sample){.duration = weight, .node = sketch_stack(profile, stack)});
}

void sketch_wait(pf2c_profile *profile, uint32_t thread, const char *stack, int64_t weight) {
    sketch_add(profile, (pf2c_sample){.duration = weight,
                                      .thread = thread,
                                      .node = sketch_stack(profile, stack),
                                      .state = PF2C_STATE_BLOCKED});
}

uint32_t sketch_labels(pf2c_profile *profile, const char *const *texts) {
    uint32_t set = 0;
    for (; *texts; texts += 2) {
        pf2c_label label = {.parent = set, .key = pf2c_profile_intern_text(profile, texts[0])};
        label.value = pf2c_profile_intern_text(profile, texts[1]);
        set = pf2c_profile_intern_label(profile, label);
    }
    return set;
}

uint64_t sketch_allocation(pf2c_profile *profile, const char *stack, const char *class_name, int64_t count,
                           int64_t bytes) {
    bool is_malloc = strcmp(class_name, "malloc") == 0;
    pf2c_sample sample = {.start = pf2c_profile_process(profile, 0)->end, .node = sketch_stack(profile, stack)};
    sample.class_name = pf2c_profile_intern_text(profile, class_name);
    sample.allocation = profile->samples.count + 1;
    const char *counted = is_malloc ? PF2C_METRIC_MALLOC_CALLS : PF2C_METRIC_OBJECTS;
    const char *live = is_malloc ? PF2C_METRIC_MALLOC_LIVE_BYTES : PF2C_METRIC_RETAINED_BYTES;
    pf2c_sample_set_weight(&sample, pf2c_profile_intern_metric(profile, counted, PF2C_UNIT_COUNT), count);
    pf2c_sample_set_weight(&sample, pf2c_profile_intern_live_metric(profile, live, PF2C_UNIT_BYTES), bytes);
    pf2c_sample_set_weight(&sample, pf2c_profile_intern_live_metric(profile, PF2C_METRIC_LIVE_BYTES, PF2C_UNIT_BYTES),
                           bytes);
    pf2c_profile_add_sample(profile, &sample);
    return sample.allocation;
}

void sketch_counter(pf2c_profile *profile, const char *name, const char *unit, int64_t value) {
    pf2c_counter counter = {.time = pf2c_profile_process(profile, 0)->end, .value = value};
    counter.name = pf2c_profile_intern_text(profile, name);
    counter.unit = pf2c_profile_intern_text(profile, unit);
    pf2c_profile_add_counter(profile, counter);
}

const char *sketch_export(const pf2c_selection *selection, const char *format, pf2c_export_options options) {
    static char text[LONGEST_REPORT];
    pf2c_buffer buffer = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&buffer);
    pf2c_error error = {0};
    cr_assert(pf2c_formats_write(pf2c_formats_find(format), selection, &options, &sink, &error), "%s", error.message);
    cr_assert(pf2c_sink_close(&sink));
    cr_assert_lt(buffer.size, sizeof text);
    if (buffer.size > 0) memcpy(text, buffer.bytes, buffer.size);
    text[buffer.size] = '\0';
    pf2c_buffer_free(&buffer);
    return text;
}

const char *sketch_squeeze(const char *text) {
    static char squeezed[LONGEST_REPORT];
    size_t size = 0;
    for (; *text; text++) {
        bool follows_blank = size == 0 || squeezed[size - 1] == ' ' || squeezed[size - 1] == '\n';
        if (*text != ' ' || !follows_blank) squeezed[size++] = *text;
    }
    squeezed[size] = '\0';
    return squeezed;
}
