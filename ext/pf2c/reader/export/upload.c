#include "reader/export/upload.h"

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
    uint32_t metrics[PF2C_MAX_METRICS]; /* ids in `to`, by id in `from` */
    uint32_t wanted;                    /* a bit for each of those */
    pf2c_table stacks;
    size_t stack_bytes;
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

/* [a-zA-Z_][a-zA-Z0-9_]*, and not with two underscores in front, which are Pyroscope's own. */
static uint32_t copy_label_name(excerpt *part, uint32_t id) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    char name[PF2C_MAX_STRING_BYTES + 2] = "_";
    char *end = name + 1;
    for (const char *text = pf2c_profile_text(part->from, id); *text; text++)
        *end++ = *(strchr(allowed, *text) ? text : "_");
    *end = '\0';
    const char *start = name[1] >= '0' && name[1] <= '9' ? name : name + 1;
    while (start[0] == '_' && start[1] == '_') start++;
    return pf2c_profile_intern_text(&part->to, start);
}

static uint32_t copy_labels(excerpt *part, uint32_t id) {
    PF2C_VECTOR(pf2c_label) pairs = {0};
    for (; id != 0; id = pf2c_profile_label(part->from, id)->parent)
        part->to.failed |= !pf2c_vector_push(&pairs, *pf2c_profile_label(part->from, id));
    part->stack_bytes += pairs.count * LABEL_BYTES;

    uint32_t set = 0;
    while (pairs.count > 0) {
        pf2c_label pair = pairs.items[--pairs.count];
        pf2c_label copy = {set, copy_label_name(part, pair.key), pf2c_copier_string(&part->copier, pair.value)};
        set = pf2c_profile_intern_label(&part->to, copy);
    }
    pf2c_vector_free(&pairs);
    return set;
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

    row.copied_labels = copy_labels(part, sample->labels);
    part->to.failed |= pf2c_table_intern(&part->stacks, &row) == PF2C_NO_ID;
    part->stack_bytes += STACK_BYTES;
    for (uint32_t node = sample->node; node != 0; node = pf2c_profile_node(part->from, node)->parent)
        part->stack_bytes += LEVEL_BYTES;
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

static bool write_excerpt(const pf2c_profile *profile, pf2c_buffer *out, pf2c_error *error) {
    pf2c_selection all = pf2c_select_all(profile);
    all.metric = 0;
    pf2c_sink sink = pf2c_sink_to_buffer(out);
    pf2c_sink compressed = pf2c_gzip_open(&sink);
    bool written = pf2c_pprof_write_series(&all, &(pf2c_export_options){0}, &compressed, error);
    bool closed = pf2c_gzip_close(&compressed);
    closed &= pf2c_sink_close(&sink);
    return written && (closed || pf2c_error_no_memory(error));
}

bool pf2c_upload_write(const pf2c_profile *profile, pf2c_upload *upload, pf2c_buffer *out, pf2c_error *error) {
    excerpt part = {.from = profile, .stacks = PF2C_TABLE_KEYED(stack, copied_labels)};
    part.copier = pf2c_copier_new(profile, &part.to);
    if (pf2c_profile_init(&part.to)) choose_metrics(&part, upload->kind);
    if (part.wanted) add_samples(&part, upload);

    bool written = !part.to.failed || pf2c_error_no_memory(error);
    if (written && part.to.samples.count > 0) {
        set_time(&part.to, upload);
        written = write_excerpt(&part.to, out, error);
    }
    pf2c_table_free(&part.stacks);
    pf2c_copier_free(&part.copier);
    pf2c_profile_free(&part.to);
    return written;
}
