#include "reader/export/viewer_slices.h"

#include <string.h>

#include "core/base/varint.h"

/* Samples are merged a batch at a time, so that memory stays flat. They come roughly in time order, and a bucket that
 * two batches share only makes two slices. */
enum { BATCH_SAMPLES = 1 << 18, RADIX_BITS = 11 };

#define NOT_FREED INT64_MIN

typedef struct {
    int64_t bucket;
    int64_t bucket_of_free; /* NOT_FREED, if so */
    uint32_t thread;
    uint32_t labels;
    uint32_t class_name;
    uint32_t activity;
    uint64_t fiber;
    uint32_t cohort;
    uint32_t alone; /* tells apart the samples that are not merged */
    int64_t start;
    int64_t end;
    int64_t busy;
    int64_t freed;
} open_slice;

typedef struct {
    uint64_t key; /* slice * nodes + node */
    uint32_t position;
} entry;

typedef struct {
    uint32_t thread;
    uint32_t fiber;
} fiber_key;

typedef struct {
    pf2c_viewer_slices *out;
    const pf2c_profile *profile;
    const pf2c_selection *selection;
    bool *collecting;
    uint32_t time_metrics;
    int64_t origin;
    int64_t resolution;
    int64_t last_start;
    pf2c_table marked_fibers; /* those that merged slices keep apart */
    pf2c_table slices;
    uint32_t last_slice;
    PF2C_VECTOR(entry) entries;
    PF2C_VECTOR(entry) spare;
    PF2C_VECTOR(int64_t) weights; /* by position, then metric */
} sample_batch;

int64_t pf2c_viewer_resolution(const pf2c_selection *selection) {
    pf2c_select_cursor cursor = {0};
    size_t samples = 0;
    while (samples <= PF2C_VIEWER_MAX_EXACT_SAMPLES && pf2c_select_next(selection, &cursor)) samples++;
    if (samples <= PF2C_VIEWER_MAX_EXACT_SAMPLES) return 0;

    static const int64_t steps[] = {1, 2, 5};
    pf2c_span span = pf2c_select_span(selection);
    int64_t least = pf2c_viewer_time_since(span.to, span.from) / PF2C_VIEWER_MAX_BUCKETS;
    for (int64_t power = 1;; power *= 10) {
        for (size_t i = 0; i < PF2C_COUNT_OF(steps); i++) {
            if (steps[i] * power >= least) return steps[i] * power;
        }
    }
}

/* By node, whether its innermost frame that is not native is GC's. For pf2c_memory_free; NULL when memory runs out. */
static bool *find_collecting(const pf2c_profile *profile) {
    bool *collecting = pf2c_memory_zeroed(profile->nodes.count, sizeof(bool));
    for (uint32_t id = 1; collecting && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint32_t category = pf2c_profile_frame(profile, node->frame)->category;
        collecting[id] = category == PF2C_CATEGORY_NATIVE ? collecting[node->parent] : category == PF2C_CATEGORY_GC;
    }
    return collecting;
}

/* A bit for each metric that tells what a thread did. A delay, a slow call of I/O or a sum of allocations has a
 * duration too, but lies over the samples of these. */
static uint32_t find_time_metrics(const pf2c_profile *profile) {
    uint32_t found = 0;
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        const char *name = pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name);
        if (!pf2c_metrics_is_counted(name)) found |= 1U << id;
    }
    return found & ~pf2c_profile_delay_metrics(profile);
}

static bool find_marked_fibers(sample_batch *batch) {
    pf2c_marker marker;
    for (size_t at = 0; batch->resolution && pf2c_select_next_marker(batch->selection, &at, &marker);) {
        if (pf2c_viewer_fiber_of(&marker, batch->resolution) &&
            pf2c_table_intern(&batch->marked_fibers, &(fiber_key){marker.thread, marker.fiber}) == PF2C_NO_ID)
            return false;
    }
    return true;
}

static uint64_t fiber_of(const sample_batch *batch, const pf2c_sample *sample, bool merged) {
    if (sample->fiber == 0) return 0;
    fiber_key key = {sample->thread, sample->fiber};
    return merged && pf2c_table_find(&batch->marked_fibers, &key) == PF2C_NO_ID ? 1 : (uint64_t)sample->fiber + 1;
}

/* Most samples go where the one before them went. */
static uint32_t slice_for(sample_batch *batch, const open_slice *wanted) {
    if (batch->last_slice < batch->slices.count) {
        const open_slice *last = pf2c_table_row(&batch->slices, batch->last_slice);
        if (memcmp(last, wanted, offsetof(open_slice, start)) == 0) return batch->last_slice;
    }
    return batch->last_slice = pf2c_table_intern(&batch->slices, wanted);
}

/* Never before `start`. */
static int64_t time_of_free(const sample_batch *batch, const pf2c_sample *sample, int64_t start) {
    if (!(sample->metrics & batch->selection->live_metrics)) return NOT_FREED;
    int64_t freed = pf2c_profile_freed_at(batch->profile, sample);
    if (freed >= batch->selection->window.to) return NOT_FREED;
    return freed < sample->start ? start : pf2c_viewer_time_since(freed, batch->origin);
}

static bool add_sample(sample_batch *batch, const pf2c_sample *sample, uint32_t cohort) {
    uint32_t position = (uint32_t)batch->entries.count;
    int64_t start = pf2c_viewer_time_since(sample->start, batch->origin);
    int64_t end = start;
    pf2c_weight_add(&end, sample->duration);
    bool merged = sample->duration < batch->resolution;
    int64_t freed = time_of_free(batch, sample, start);
    open_slice wanted = {.bucket = merged ? start / batch->resolution : 0,
                         .bucket_of_free = merged && freed != NOT_FREED ? freed / batch->resolution : freed,
                         .thread = sample->thread,
                         .labels = sample->labels,
                         .class_name = sample->class_name,
                         .activity = batch->collecting[sample->node] ? PF2C_VIEWER_ACTIVITY_GC : sample->state,
                         .fiber = fiber_of(batch, sample, merged),
                         .cohort = cohort,
                         .alone = merged ? 0 : position + 1,
                         .start = start,
                         .end = end,
                         .freed = freed};
    uint32_t id = slice_for(batch, &wanted);
    if (id == PF2C_NO_ID) return false;

    open_slice *slice = pf2c_table_row(&batch->slices, id);
    if (start < slice->start) slice->start = start;
    if (end > slice->end) slice->end = end;
    if (freed > slice->freed) slice->freed = freed;
    if (!sample->metrics || sample->metrics & batch->time_metrics) pf2c_weight_add(&slice->busy, sample->duration);
    if (sample->cluster) batch->out->clustered_metrics |= sample->metrics;

    for (uint32_t metric = 0; metric < batch->profile->metrics.count; metric++) {
        int64_t weight = pf2c_sample_weight(sample, metric);
        if (!pf2c_vector_push(&batch->weights, weight)) return false;
        batch->out->weighty_samples[metric] +=
            weight > 0 && (freed == NOT_FREED || !(batch->selection->live_metrics >> metric & 1));
    }
    entry added = {(uint64_t)id * batch->profile->nodes.count + sample->node, position};
    return pf2c_vector_push(&batch->entries, added);
}

/* A radix sort: qsort would take most of the export's time. The result is in either of the batch's two arrays. */
static const entry *sort_entries(sample_batch *batch) {
    entry *from = batch->entries.items;
    entry *to = batch->spare.items;
    uint64_t key_limit = (uint64_t)batch->slices.count * batch->profile->nodes.count;
    const uint64_t mask = (1U << RADIX_BITS) - 1;
    for (unsigned shift = 0; key_limit >> shift > 0; shift += RADIX_BITS) {
        uint32_t starts[(1U << RADIX_BITS) + 1] = {0};
        for (size_t i = 0; i < batch->entries.count; i++) starts[(from[i].key >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < batch->entries.count; i++) to[starts[from[i].key >> shift & mask]++] = from[i];
        entry *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* Sums the run of entries that share a key, and returns the entry after it. */
static const entry *write_entry(sample_batch *batch, const entry *first, const entry *end) {
    uint32_t metrics = batch->profile->metrics.count;
    const entry *after = first;
    while (after < end && after->key == first->key) after++;
    int64_t first_sum = 0;
    for (uint32_t metric = 0; metric < metrics; metric++) {
        int64_t sum = 0;
        for (const entry *at = first; at < after; at++) {
            pf2c_weight_add(&sum, batch->weights.items[(size_t)at->position * metrics + metric]);
        }
        if (metric == 0) first_sum = sum;
        bool relative = batch->out->relative[metric];
        pf2c_buffer_append_varint(&batch->out->entry_weights[metric],
                                  relative ? pf2c_zigzag(sum - first_sum) : (uint64_t)sum);
    }
    return after;
}

static void write_slice(sample_batch *batch, const open_slice *slice, uint64_t entries) {
    int64_t duration = pf2c_viewer_time_since(slice->end, slice->start);
    const uint64_t values[PF2C_SLICE_COLUMN_COUNT] = {
        [PF2C_SLICE_THREAD] = slice->thread,
        [PF2C_SLICE_FIBER] = slice->fiber,
        [PF2C_SLICE_LABELS] = slice->labels,
        [PF2C_SLICE_CLASS] = slice->class_name,
        [PF2C_SLICE_COHORT] = slice->cohort,
        [PF2C_SLICE_ACTIVITY] = slice->activity,
        [PF2C_SLICE_START] = pf2c_zigzag(pf2c_viewer_time_since(slice->start, batch->last_start)),
        [PF2C_SLICE_DURATION] = (uint64_t)duration,
        [PF2C_SLICE_GAPS] = pf2c_zigzag(pf2c_viewer_time_since(duration, slice->busy)),
        [PF2C_SLICE_LIFE] =
            slice->freed == NOT_FREED ? 0 : (uint64_t)pf2c_viewer_time_since(slice->freed, slice->start) + 1,
        [PF2C_SLICE_ENTRIES] = entries,
    };
    for (size_t i = 0; i < PF2C_SLICE_COLUMN_COUNT; i++) pf2c_buffer_append_varint(&batch->out->columns[i], values[i]);
    batch->last_start = slice->start;
    batch->out->count++;
    batch->out->entries += entries;
}

static bool write_batch(sample_batch *batch) {
    if (batch->entries.count == 0) return true;
    if (!pf2c_vector_reserve(&batch->spare, batch->entries.count)) return false;

    const entry *next = sort_entries(batch);
    const entry *end = next + batch->entries.count;
    uint64_t nodes = batch->profile->nodes.count;
    for (uint32_t id = 0; id < batch->slices.count; id++) {
        uint64_t last_key = id * nodes;
        uint64_t entries = 0;
        for (; next < end && next->key < (id + 1) * nodes; entries++) {
            pf2c_buffer_append_varint(&batch->out->entry_nodes, next->key - last_key);
            last_key = next->key;
            next = write_entry(batch, next, end);
        }
        write_slice(batch, pf2c_table_row(&batch->slices, id), entries);
    }

    batch->out->samples += batch->entries.count;
    batch->entries.count = batch->weights.count = 0;
    pf2c_table_free(&batch->slices);
    return true;
}

static bool has_failed(const pf2c_viewer_slices *slices) {
    bool failed = slices->entry_nodes.failed;
    for (size_t i = 0; i < PF2C_SLICE_COLUMN_COUNT; i++) failed |= slices->columns[i].failed;
    for (size_t i = 0; i < PF2C_MAX_METRICS; i++) failed |= slices->entry_weights[i].failed;
    return failed;
}

bool pf2c_viewer_slices_build(pf2c_viewer_slices *slices, const pf2c_selection *selection,
                              const pf2c_viewer_units *units, int64_t origin, int64_t resolution) {
    memset(slices, 0, sizeof(*slices));
    uint32_t wall = pf2c_profile_find_metric(selection->profile, PF2C_METRIC_WALL);
    if (wall != PF2C_NO_ID) slices->relative[wall] = pf2c_profile_find_metric(selection->profile, PF2C_METRIC_CPU) == 0;
    sample_batch batch = {.out = slices,
                          .profile = selection->profile,
                          .selection = selection,
                          .collecting = find_collecting(selection->profile),
                          .time_metrics = find_time_metrics(selection->profile),
                          .origin = origin,
                          .resolution = resolution,
                          .marked_fibers = PF2C_TABLE_OF(fiber_key),
                          .slices = PF2C_TABLE_KEYED(open_slice, start)};
    pf2c_selection with_the_freed = *selection;
    with_the_freed.keeps_freed = true;
    pf2c_select_cursor cursor = {0};
    bool fits = batch.collecting != NULL && find_marked_fibers(&batch);
    for (const pf2c_sample *sample; fits && (sample = pf2c_select_next(&with_the_freed, &cursor));) {
        fits = add_sample(&batch, sample, pf2c_viewer_cohort_at(units, &cursor)) &&
               (batch.entries.count < BATCH_SAMPLES || write_batch(&batch));
    }
    fits = fits && write_batch(&batch);

    pf2c_memory_free(batch.collecting);
    pf2c_table_free(&batch.marked_fibers);
    pf2c_table_free(&batch.slices);
    pf2c_vector_free(&batch.entries);
    pf2c_vector_free(&batch.spare);
    pf2c_vector_free(&batch.weights);
    return fits && !has_failed(slices);
}

void pf2c_viewer_slices_free(pf2c_viewer_slices *slices) {
    for (size_t i = 0; i < PF2C_SLICE_COLUMN_COUNT; i++) pf2c_buffer_free(&slices->columns[i]);
    pf2c_buffer_free(&slices->entry_nodes);
    for (size_t i = 0; i < PF2C_MAX_METRICS; i++) pf2c_buffer_free(&slices->entry_weights[i]);
}
