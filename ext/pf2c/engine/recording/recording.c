#include "engine/recording/recording.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/profile/metrics.h"

enum {
    NODE_CAP = 80000, /* with room to overshoot before its index doubles, at 98,304 */
    THREAD_CAP = 1 << 14,
    ENDED_THREAD_CAP = 2048,
    STRING_BYTES_CAP = 4 << 20,
    SAMPLE_BYTES_CAP = 1 << 20,
    MARKER_CAP = 1 << 15,
    LABEL_CAP = 1 << 17,
    FREE_CAP = 1 << 16,
    UNWRITTEN_BYTES_CAP = 8 << 20,
    OVERFULL_FACTOR = 2,
};

static bool tables_pass(const pf2c_profile *profile, size_t factor) {
    return profile->nodes.count > factor * NODE_CAP || profile->threads.count > factor * THREAD_CAP ||
           profile->strings.text.size > factor * STRING_BYTES_CAP || profile->labels.count > factor * LABEL_CAP;
}

static bool passes(const pf2c_profile *profile, size_t factor) {
    return tables_pass(profile, factor) || pf2c_spill_size(&profile->samples.packed) > factor * SAMPLE_BYTES_CAP ||
           profile->markers.count > factor * MARKER_CAP;
}

/* The rows of ended threads are of no more use. Those of live threads would only be written again. */
static bool has_mostly_ended_threads(const pf2c_profile *profile) {
    if (profile->threads.count <= ENDED_THREAD_CAP) return false;
    uint32_t ended = 0;
    for (uint32_t id = 0; id < profile->threads.count; id++) ended += pf2c_profile_thread(profile, id)->end != 0;
    return ended > ENDED_THREAD_CAP && ended > profile->threads.count / 2;
}

static uint32_t intern_next(pf2c_profile *profile, const char **text) {
    uint32_t id = pf2c_profile_intern_text(profile, *text);
    *text += strlen(*text) + 1;
    return id;
}

static uint32_t add_metric(pf2c_recording *recording, const char *name) {
    const pf2c_known_metric *known = pf2c_metrics_find(name);
    uint32_t id = (known->is_live ? pf2c_profile_intern_live_metric : pf2c_profile_intern_metric)(&recording->profile,
                                                                                                  name, known->unit);
    recording->profile.failed |= id == PF2C_NO_ID;
    if (recording->profile.failed) return 0;
    if (known->kind == PF2C_KIND_MEMORY) recording->memory_metrics |= 1U << id;
    recording->has_live_metrics |= known->is_live;
    if (strcmp(known->unit, PF2C_UNIT_BYTES) == 0) recording->byte_metrics |= 1U << id;
    if (strcmp(known->unit, PF2C_UNIT_MICROSECONDS) == 0) recording->time_metrics |= 1U << id;
    return id;
}

static void add_metrics(pf2c_recording *recording) {
    recording->cpu_metric = add_metric(recording, PF2C_METRIC_CPU);
    if (recording->settings.records_wall) recording->wall_metric = add_metric(recording, PF2C_METRIC_WALL);
    for (size_t source = 0; source < PF2C_MAX_SOURCES; source++) {
        for (const char *const *name = recording->settings.source_metrics[source]; name && *name; name++)
            recording->source_metrics[source] |= 1U << add_metric(recording, *name);
    }
}

static void begin_tables(pf2c_recording *recording) {
    const pf2c_recording_settings *settings = &recording->settings;
    pf2c_profile *profile = &recording->profile;
    recording->generation++;
    recording->files = PF2C_TABLE_OF(uint32_t);
    recording->files_taken = recording->labels = 0;
    if (!pf2c_profile_init(profile)) return;

    struct utsname system = {0};
    uname(&system);
    const char *texts = (const char *)recording->texts.bytes;
    pf2c_process process = {.key = settings->process_key,
                            .pid = (uint32_t)getpid(),
                            .parent_pid = (uint32_t)getppid(),
                            .interval = settings->interval,
                            .start = settings->start,
                            .end = settings->start};
    process.ruby = intern_next(profile, &texts);
    process.host = pf2c_profile_intern_text(profile, system.nodename);
    process.default_metric =
        pf2c_profile_intern_text(profile, settings->records_wall ? PF2C_METRIC_WALL : PF2C_METRIC_CPU);
    pf2c_profile_intern_process(profile, &process);
    add_metrics(recording);
    for (size_t at = 0; at < settings->label_count; at++) {
        pf2c_label label = {.parent = recording->labels, .key = intern_next(profile, &texts)};
        label.value = intern_next(profile, &texts);
        recording->labels = pf2c_profile_intern_label(profile, label);
    }
}

static void free_tables(pf2c_recording *recording) {
    pf2c_profile_free(&recording->profile);
    pf2c_table_free(&recording->files);
}

pf2c_recording *pf2c_recording_new(const pf2c_recording_settings *settings) {
    pf2c_recording *recording = pf2c_memory_zeroed(1, sizeof *recording);
    if (!recording) return NULL;
    recording->settings = *settings;
    recording->last_collection = (pf2c_collection){settings->start, settings->start};
    recording->settings.ruby = NULL;
    recording->settings.labels = NULL;
    pf2c_buffer_append(&recording->texts, settings->ruby, strlen(settings->ruby) + 1);
    for (size_t at = 0; at < 2 * settings->label_count; at++) {
        pf2c_buffer_append(&recording->texts, settings->labels[at], strlen(settings->labels[at]) + 1);
    }
    recording->encoder = recording->texts.failed ? NULL : pf2c_encoder_new(pf2c_random_id());
    if (recording->encoder) begin_tables(recording);
    if (recording->encoder && !recording->profile.failed) return recording;
    pf2c_recording_free(recording);
    return NULL;
}

void pf2c_recording_free(pf2c_recording *recording) {
    if (!recording) return;
    free_tables(recording);
    if (recording->encoder) pf2c_encoder_free(recording->encoder);
    pf2c_buffer_free(&recording->unwritten);
    pf2c_buffer_free(&recording->texts);
    pf2c_memory_free(recording);
}

void pf2c_recording_add_time(pf2c_recording *recording, pf2c_sample *sample, int64_t end, int64_t cpu, int64_t wall) {
    if (recording->profile.failed) return;
    pf2c_sample_set_weight(sample, recording->cpu_metric, cpu);
    if (recording->settings.records_wall) pf2c_sample_set_weight(sample, recording->wall_metric, wall);
    if (!sample->metrics) return;
    if (!sample->duration) sample->duration = recording->settings.records_wall && wall ? wall : cpu;
    sample->start = end - sample->duration;
    if (sample->start < recording->settings.start) sample->start = recording->settings.start;
    sample->duration = end > sample->start ? end - sample->start : 0;
    pf2c_profile_add_sample(&recording->profile, sample);
}

void pf2c_recording_add_counts(pf2c_recording *recording, pf2c_sample *sample, const pf2c_counts *counts) {
    if (recording->profile.failed) return;
    /* Most calls take less than a microsecond, so the remainder is carried over rather than rounded away. */
    recording->spare_nanoseconds += counts->nanoseconds;
    int64_t time = recording->spare_nanoseconds / PF2C_MICROSECOND;
    recording->spare_nanoseconds %= PF2C_MICROSECOND;
    for (uint32_t left = recording->source_metrics[counts->source]; left; left &= left - 1) {
        uint32_t metric = (uint32_t)__builtin_ctz(left);
        if (pf2c_profile_metric(&recording->profile, metric)->is_live && !counts->allocation) continue;
        int64_t weight = recording->byte_metrics >> metric & 1 ? counts->bytes : counts->count;
        pf2c_sample_set_weight(sample, metric, recording->time_metrics >> metric & 1 ? time : weight);
    }
    sample->allocation = counts->allocation;
    sample->cluster = counts->cluster;
    if (sample->metrics) pf2c_profile_add_sample(&recording->profile, sample);
}

void pf2c_recording_add_free(pf2c_recording *recording, uint64_t allocation, int64_t nanoseconds) {
    pf2c_profile *profile = &recording->profile;
    if (profile->failed) return;
    if (pf2c_recording_is_backed_up(recording) && profile->frees.count > FREE_CAP) {
        pf2c_profile_add_notice(profile, "The disk fell behind and frees were dropped, so less is live than is shown.");
        return;
    }
    pf2c_profile_add_free(profile, (pf2c_free){.time = pf2c_clock_microseconds(nanoseconds), .allocation = allocation});
}

void pf2c_recording_add_collection(pf2c_recording *recording, pf2c_collection collection) {
    recording->last_collection = collection;
    if (recording->has_live_metrics) pf2c_profile_add_collection(&recording->profile, 0, collection);
}

void pf2c_recording_note_source(pf2c_recording *recording, uint32_t file) {
    if (pf2c_profile_text(&recording->profile, file)[0] == '/') pf2c_table_intern(&recording->files, &file);
}

bool pf2c_recording_take_source(pf2c_recording *recording, char path[PF2C_MAX_STRING_BYTES + 1]) {
    if (recording->files_taken == recording->files.count) return false;
    uint32_t file = ((const uint32_t *)recording->files.rows)[recording->files_taken++];
    memcpy(path, pf2c_profile_text(&recording->profile, file),
           pf2c_string_pool_length(&recording->profile.strings, file) + 1);
    return true;
}

void pf2c_recording_add_source(pf2c_recording *recording, const char *path, const uint8_t digest[PF2C_DIGEST_BYTES]) {
    pf2c_source source = {.file = pf2c_profile_intern_text(&recording->profile, path)};
    memcpy(source.digest, digest, sizeof source.digest);
    pf2c_profile_add_source(&recording->profile, &source);
}

bool pf2c_recording_is_full(const pf2c_recording *recording) {
    return passes(&recording->profile, 1) || recording->profile.frees.count > FREE_CAP;
}

bool pf2c_recording_is_backed_up(const pf2c_recording *recording) {
    return recording->unwritten.size > UNWRITTEN_BYTES_CAP;
}

bool pf2c_recording_is_overfull(const pf2c_recording *recording) {
    return recording->profile.failed || passes(&recording->profile, OVERFULL_FACTOR);
}

void pf2c_recording_start_afresh(pf2c_recording *recording) {
    free_tables(recording);
    begin_tables(recording);
    pf2c_encoder_reset(recording->encoder);
}

void pf2c_recording_cut(pf2c_recording *recording, pf2c_clock_pair now) {
    pf2c_profile *profile = &recording->profile;
    size_t whole_size = recording->unwritten.size;
    /* Any chunk may start a file, and a reader that finds no collection at all takes everything for live. */
    pf2c_recording_add_collection(recording, recording->last_collection);
    if (!profile->failed) pf2c_profile_process(profile, 0)->end = now.monotonic;
    bool is_encoded = !profile->failed && pf2c_encoder_encode(recording->encoder, profile, now, &recording->unwritten);
    pf2c_profile_clear_events(profile);
    if (is_encoded && !tables_pass(profile, 1) && !has_mostly_ended_threads(profile)) return;

    pf2c_recording_start_afresh(recording);
    if (is_encoded) return;
    recording->unwritten.size = whole_size;
    recording->unwritten.failed = false;
    pf2c_profile_add_notice(profile, "The profiler ran out of memory, and some samples are missing.");
}
