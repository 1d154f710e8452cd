#include "reader/export/upload.h"

#include <stdio.h>
#include <string.h>

#include "core/base/gzip.h"
#include "core/profile/copier.h"
#include "reader/export/pprof.h"

/* Upper bounds on the bytes that each of these takes in pprof. */
enum { STACK_BYTES = 64, LEVEL_BYTES = 3, LABEL_BYTES = 10, LOCATION_BYTES = 24, FUNCTION_BYTES = 32 };
enum { MICROSECONDS_PER_SECOND = 1000000, MICROSECONDS_PER_MILLISECOND = 1000 };

typedef struct {
    uint32_t node;
    uint32_t labels;
    uint32_t copied_labels;
} stack;

typedef struct {
    const pf2c_profile *from;
    pf2c_profile to;
    pf2c_copier copier;
    pf2c_label_fitter labels;
    uint32_t metrics[PF2C_MAX_METRICS]; /* ids in `to`, by id in `from` */
    uint32_t wanted;                    /* a bit for each of those */
    pf2c_table stacks;
    size_t stack_bytes;
    bool has_deep_stack;
} excerpt;

static void choose_metrics(excerpt *part, pf2c_metric_kind kind) {
    for (uint32_t id = 0; id < part->from->metrics.count; id++) {
        const pf2c_metric *metric = pf2c_profile_metric(part->from, id);
        const char *name = pf2c_profile_text(part->from, metric->name);
        const char *unit = pf2c_profile_text(part->from, metric->unit);
        if (metric->is_live || pf2c_metrics_kind(name) != kind) continue;
        part->metrics[id] = pf2c_profile_intern_metric(&part->to, name, unit);
        if (part->metrics[id] != PF2C_NO_ID) part->wanted |= 1U << id;
    }
}

static bool is_full(const excerpt *part) {
    size_t bytes = part->stack_bytes + part->to.strings.text.size + (size_t)part->to.nodes.count * LOCATION_BYTES +
                   (size_t)part->to.frames.count * FUNCTION_BYTES;
    return part->stacks.count >= PF2C_UPLOAD_MOST_STACKS || bytes >= PF2C_UPLOAD_MOST_BYTES;
}

static uint32_t note_stack(excerpt *part, const pf2c_sample *sample) {
    stack row = {.node = sample->node, .labels = sample->labels};
    uint32_t id = pf2c_table_find(&part->stacks, &row);
    if (id != PF2C_NO_ID) return ((const stack *)pf2c_table_row(&part->stacks, id))->copied_labels;

    row.copied_labels = pf2c_label_fitter_copy(&part->labels, sample->labels);
    part->to.failed |= pf2c_table_intern(&part->stacks, &row) == PF2C_NO_ID;
    for (uint32_t set = row.copied_labels; set != 0; set = pf2c_profile_label(&part->to, set)->parent)
        part->stack_bytes += LABEL_BYTES;
    uint32_t depth = 0;
    for (uint32_t node = sample->node; node != 0 && depth <= PF2C_UPLOAD_MOST_FRAMES; depth++)
        node = pf2c_profile_node(part->from, node)->parent;
    part->has_deep_stack |= depth > PF2C_UPLOAD_MOST_FRAMES;
    part->stack_bytes += STACK_BYTES + (size_t)depth * LEVEL_BYTES;
    return row.copied_labels;
}

static void add_sample(excerpt *part, const pf2c_sample *sample, pf2c_span *span) {
    pf2c_sample copy = {.start = sample->start,
                        .thread = pf2c_copier_thread(&part->copier, sample->thread),
                        .node = pf2c_copier_node(&part->copier, sample->node),
                        .labels = note_stack(part, sample)};
    for (uint32_t id = 0; id < part->from->metrics.count; id++) {
        if (part->wanted >> id & 1) pf2c_sample_set_weight(&copy, part->metrics[id], pf2c_sample_weight(sample, id));
    }
    pf2c_profile_add_sample(&part->to, &copy);
    if (sample->start < span->from) span->from = sample->start;
    if (sample->start + sample->duration > span->to) span->to = sample->start + sample->duration;
}

static void add_samples(excerpt *part, pf2c_upload *upload) {
    pf2c_sample_cursor cursor = {0};
    upload->span = (pf2c_span){INT64_MAX, 0};
    for (uint64_t passed = 0; !is_full(part) && !part->to.failed && pf2c_samples_next(&part->from->samples, &cursor);) {
        if (++passed <= upload->position) continue;
        upload->position = passed;
        if (cursor.sample.metrics & part->wanted) add_sample(part, &cursor.sample, &upload->span);
    }
}

static void set_time(pf2c_profile *profile, pf2c_upload *upload) {
    pf2c_span *span = &upload->span;
    span->from += upload->millisecond * MICROSECONDS_PER_MILLISECOND - span->from % MICROSECONDS_PER_SECOND;
    if (span->to <= span->from) span->to = span->from + MICROSECONDS_PER_MILLISECOND;
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        pf2c_profile_process(profile, id)->start = span->from;
        pf2c_profile_process(profile, id)->end = span->to;
    }
}

/* Pyroscope would cut a deep stack itself, but from the leaf, which is where the time is spent. */
static pf2c_pprof_depth limit_depth(excerpt *part, pf2c_upload *upload) {
    static const char note[] = "stacks of over 1,000 frames lose their outermost ones";
    if (part->has_deep_stack)
        part->to.failed |= pf2c_string_pool_intern(&upload->notes, note, strlen(note)) == PF2C_NO_ID;
    return (pf2c_pprof_depth){PF2C_UPLOAD_MOST_FRAMES,
                              pf2c_profile_intern_own_node(&part->to, 0, "[truncated]", PF2C_CATEGORY_OTHER)};
}

static bool write_excerpt(const pf2c_profile *profile, pf2c_pprof_depth depth, pf2c_buffer *out, pf2c_error *error) {
    pf2c_selection all = pf2c_select_all(profile);
    all.metric = 0;
    pf2c_sink sink = pf2c_sink_to_buffer(out);
    pf2c_sink compressed = pf2c_gzip_open(&sink);
    bool written = pf2c_pprof_write_series(&all, depth, &compressed, error);
    bool closed = pf2c_gzip_close(&compressed);
    closed &= pf2c_sink_close(&sink);
    return written && (closed || pf2c_error_no_memory(error));
}

bool pf2c_upload_write(const pf2c_profile *profile, pf2c_upload *upload, pf2c_buffer *out, pf2c_error *error) {
    excerpt part = {.from = profile, .stacks = PF2C_TABLE_KEYED(stack, copied_labels)};
    part.copier = pf2c_copier_new(profile, &part.to);
    if (pf2c_profile_init(&part.to)) choose_metrics(&part, upload->kind);
    part.labels = (pf2c_label_fitter){profile, &part.to, &upload->rules, &upload->notes};
    upload->has_host = pf2c_label_fitter_begin(&part.labels);
    pf2c_pprof_depth depth = {0};
    if (part.wanted) {
        add_samples(&part, upload);
        depth = limit_depth(&part, upload);
        uint32_t varied = pf2c_label_fitter_most_varied(&part.labels, &upload->variety);
        (void)snprintf(upload->varied_label, sizeof upload->varied_label, "%s", pf2c_profile_text(&part.to, varied));
    }

    bool written = !part.to.failed || pf2c_error_no_memory(error);
    if (written && part.to.samples.count > 0) {
        set_time(&part.to, upload);
        written = write_excerpt(&part.to, depth, out, error);
    }
    pf2c_table_free(&part.stacks);
    pf2c_label_fitter_free(&part.labels);
    pf2c_copier_free(&part.copier);
    pf2c_profile_free(&part.to);
    return written;
}
