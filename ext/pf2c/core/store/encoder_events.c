/* The events of a chunk: stats, amendments, markers, counters, frees, collections and samples. */
#include <string.h>

#include "core/store/encoder_parts.h"

/* One of the series that are interleaved in a table: a thread's samples, or a counter's readings. */
typedef struct {
    uint32_t key[2];
    int64_t last;
} series;

static series *find_series(pf2c_encoding *encoding, pf2c_table *table, series fresh, int column) {
    uint32_t position = pf2c_table_intern(table, &fresh);
    encoding->body.out->failed |= position == PF2C_NO_ID;
    if (position == PF2C_NO_ID) return NULL;
    pf2c_encode_cell(encoding, column, position);
    return pf2c_table_row(table, position);
}

static uint32_t serial_of(const pf2c_encoding *encoding, uint32_t thread) {
    return pf2c_profile_thread(encoding->profile, thread)->serial;
}

static bool encode_stats(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    size_t count = pf2c_encode_share(encoding->stats, profile->stats.count, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    pf2c_buffer *out = pf2c_pack_key(encoding->body, "stats");
    pf2c_pack_array(out, count);
    while (count--) {
        const pf2c_stat *stat = pf2c_profile_stat(profile, (uint32_t)encoding->stats++);
        pf2c_pack_array(out, 2);
        pf2c_pack_unsigned(out, stat->name);
        pf2c_pack_integer(out, stat->value);
    }
    return encoding->stats == profile->stats.count;
}

static bool encode_amendments(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    size_t count = pf2c_encode_share(encoding->amendments, profile->amendments.count, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    for (size_t row = 0; row < count; row++) {
        const pf2c_amendment *amendment = &profile->amendments.items[encoding->amendments++];
        pf2c_encode_cell(encoding, PF2C_AMENDMENT_BLOCK, amendment->block);
        pf2c_encode_cell(encoding, PF2C_AMENDMENT_KEY, amendment->key);
        pf2c_encode_cell(encoding, PF2C_AMENDMENT_VALUE, amendment->value);
    }
    pf2c_encode_columns(encoding, &pf2c_layout_amendments, count);
    return encoding->amendments == profile->amendments.count;
}

/* Encodes those of the next `count` markers that are unfinished, or else those that are not. Returns how many. */
static size_t encode_marker_table(pf2c_encoding *encoding, size_t count, bool is_unfinished) {
    int64_t previous = encoding->now;
    size_t rows = 0;
    for (size_t at = encoding->markers; at < encoding->markers + count; at++) {
        pf2c_marker marker = pf2c_profile_marker(encoding->profile, at);
        if (marker.is_unfinished != is_unfinished) continue;
        pf2c_encode_cell(encoding, PF2C_MARKER_THREAD, serial_of(encoding, marker.thread));
        pf2c_encode_cell(encoding, PF2C_MARKER_START, pf2c_zigzag(marker.start - previous));
        pf2c_encode_cell(encoding, PF2C_MARKER_DURATION, pf2c_encode_length(marker.duration));
        pf2c_encode_cell(encoding, PF2C_MARKER_NAME, marker.name);
        pf2c_encode_cell(encoding, PF2C_MARKER_CATEGORY, marker.category);
        pf2c_encode_cell(encoding, PF2C_MARKER_DATA, marker.data);
        pf2c_encode_cell(encoding, PF2C_MARKER_LABELS, marker.labels);
        pf2c_encode_cell(encoding, PF2C_MARKER_NODE, marker.node);
        pf2c_encode_cell(encoding, PF2C_MARKER_FIBER, marker.fiber);
        pf2c_encode_cell(encoding, PF2C_MARKER_SERIAL, marker.serial);
        previous = marker.start;
        rows++;
    }
    if (rows)
        pf2c_encode_columns(encoding, is_unfinished ? &pf2c_layout_unfinished_markers : &pf2c_layout_markers, rows);
    return rows;
}

static bool encode_markers(pf2c_encoding *encoding) {
    size_t total = encoding->profile->markers.count;
    size_t count = pf2c_encode_share(encoding->markers, total, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    if (encode_marker_table(encoding, count, false) < count) encode_marker_table(encoding, count, true);
    encoding->markers += count;
    return encoding->markers == total;
}

static bool encode_counters(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    size_t count = pf2c_encode_share(encoding->counters, profile->counters.count, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    pf2c_table kinds = PF2C_TABLE_KEYED(series, last);
    int64_t previous = encoding->now;
    for (size_t row = 0; row < count; row++) {
        const pf2c_counter *counter = pf2c_list_row(&profile->counters, encoding->counters++);
        series *kind = find_series(encoding, &kinds, (series){{counter->name, counter->unit}, 0}, PF2C_COUNTER_SERIES);
        if (!kind) break;
        pf2c_encode_cell(encoding, PF2C_COUNTER_TIME, pf2c_zigzag(counter->time - previous));
        pf2c_encode_cell(encoding, PF2C_COUNTER_VALUE, pf2c_zigzag(counter->value - kind->last));
        previous = counter->time;
        kind->last = counter->value;
    }

    pf2c_buffer *out = pf2c_pack_key(pf2c_encode_columns(encoding, &pf2c_layout_counters, count), "names");
    pf2c_pack_array(out, kinds.count);
    for (uint32_t position = 0; position < kinds.count; position++) {
        const series *kind = pf2c_table_row(&kinds, position);
        pf2c_pack_array(out, 2);
        pf2c_pack_unsigned(out, kind->key[0]);
        pf2c_pack_unsigned(out, kind->key[1]);
    }
    pf2c_table_free(&kinds);
    return encoding->counters == profile->counters.count;
}

static bool encode_frees(pf2c_encoding *encoding) {
    const pf2c_frees *frees = &encoding->profile->frees;
    size_t count = 0;
    pf2c_free previous = {.time = encoding->now};
    pf2c_free freed;
    for (; count < PF2C_ROWS_PER_CHUNK && pf2c_frees_next(frees, &encoding->frees_position, &freed); count++) {
        pf2c_encode_cell(encoding, PF2C_FREE_ALLOCATION,
                         pf2c_zigzag((int64_t)(freed.allocation - previous.allocation)));
        pf2c_encode_cell(encoding, PF2C_FREE_TIME, pf2c_zigzag(freed.time - previous.time));
        previous = freed;
    }
    if (count) pf2c_encode_columns(encoding, &pf2c_layout_frees, count);
    encoding->frees += count;
    return encoding->frees == frees->count;
}

/* After the frees: a file that is cut in between must not have a collection without what it freed. */
static bool encode_collections(pf2c_encoding *encoding) {
    pf2c_collection_list list = pf2c_gc_history_of(&encoding->profile->gc_history, 0);
    size_t count = pf2c_encode_share(encoding->collections, list.count, PF2C_ROWS_PER_CHUNK);
    if (count == 0) return true;
    int64_t previous = encoding->now;
    for (size_t row = 0; row < count; row++) {
        pf2c_collection collection = list.items[encoding->collections++];
        pf2c_encode_cell(encoding, PF2C_COLLECTION_START, pf2c_zigzag(collection.start - previous));
        pf2c_encode_cell(encoding, PF2C_COLLECTION_DURATION, pf2c_encode_length(collection.end - collection.start));
        previous = collection.start;
    }
    pf2c_encode_columns(encoding, &pf2c_layout_collections, count);
    return encoding->collections == list.count;
}

typedef struct {
    pf2c_buffer column;
    uint32_t relative; /* bit N: in state N the weight is close to the duration, and stored as the difference */
} weights;

static uint32_t states_near_duration(const char *metric) {
    if (strcmp(metric, PF2C_METRIC_WALL) == 0) return (1U << PF2C_STATE_COUNT) - 1;
    if (strcmp(metric, PF2C_METRIC_CPU) == 0) return 1U << PF2C_STATE_RUNNING | 1U << PF2C_STATE_RUNNING_WITHOUT_GVL;
    return 0;
}

static uint64_t allocation_cell(pf2c_encoding *encoding, uint64_t allocation) {
    if (allocation == 0) return 0;
    uint64_t step = pf2c_zigzag((int64_t)(allocation - encoding->last_allocation));
    encoding->last_allocation = allocation;
    return 1 + step;
}

static void encode_sample(pf2c_encoding *encoding, const pf2c_sample *sample, pf2c_table *threads, weights *metrics) {
    /* Samples of time follow each other without a gap, as long as the others are kept out of their series. */
    series fresh = {{serial_of(encoding, sample->thread), sample->class_name != 0 || pf2c_sample_is_hold(sample)},
                    encoding->now};
    series *thread = find_series(encoding, threads, fresh, PF2C_SAMPLE_THREAD);
    if (!thread) return;
    int64_t duration = (int64_t)pf2c_encode_length(sample->duration);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_STATE, sample->state);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_GAP, pf2c_zigzag(sample->start - thread->last));
    pf2c_encode_cell(encoding, PF2C_SAMPLE_DURATION, (uint64_t)duration);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_NODE, sample->node);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_LABELS, sample->labels);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_CLASS, sample->class_name);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_FIBER, sample->fiber);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_LOCK, sample->lock);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_CLUSTER, sample->cluster);
    pf2c_encode_cell(encoding, PF2C_SAMPLE_ALLOCATION, allocation_cell(encoding, sample->allocation));
    thread->last = sample->start + duration;

    for (uint32_t metric = 0; metric < encoding->profile->metrics.count; metric++) {
        int64_t weight = pf2c_sample_weight(sample, metric);
        bool is_relative = metrics[metric].relative >> sample->state & 1;
        pf2c_buffer_append_varint(&metrics[metric].column,
                                  is_relative ? pf2c_zigzag(weight - duration) : (uint64_t)weight);
    }
}

static void pack_weights(const pf2c_profile *profile, weights *metrics, pf2c_buffer *out) {
    pf2c_pack_array(out, profile->metrics.count);
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        bool is_live = pf2c_profile_metric(profile, id)->is_live;
        pf2c_pack_array(out, is_live ? 5 : 4);
        pf2c_pack_text(out, pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
        pf2c_pack_text(out, pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->unit));
        pf2c_pack_unsigned(out, metrics[id].relative);
        pf2c_pack_column(out, &metrics[id].column);
        if (is_live) pf2c_pack_unsigned(out, 1);
        pf2c_buffer_free(&metrics[id].column);
    }
}

/* Written even with no rows, so that a profile without samples still has its metrics. */
static bool encode_samples(pf2c_encoding *encoding) {
    const pf2c_profile *profile = encoding->profile;
    weights metrics[PF2C_MAX_METRICS] = {0};
    for (uint32_t id = 0; id < profile->metrics.count; id++) {
        metrics[id].relative = states_near_duration(pf2c_profile_text(profile, pf2c_profile_metric(profile, id)->name));
    }
    pf2c_table threads = PF2C_TABLE_KEYED(series, last);
    size_t count = 0;
    encoding->last_allocation = 0;
    for (; count < PF2C_ROWS_PER_CHUNK && pf2c_samples_next(&profile->samples, &encoding->samples); count++) {
        encode_sample(encoding, &encoding->samples.sample, &threads, metrics);
    }

    pf2c_map_packer map = pf2c_encode_open_table(encoding, &pf2c_layout_samples, count);
    pf2c_pack_array(pf2c_pack_key(map, "threads"), threads.count);
    for (uint32_t position = 0; position < threads.count; position++) {
        pf2c_pack_unsigned(map.out, ((const series *)pf2c_table_row(&threads, position))->key[0]);
    }
    pf2c_table_free(&threads);
    pack_weights(profile, metrics, pf2c_pack_key(map, "weights"));
    encoding->noisy_tail = encoding->columns[PF2C_SAMPLE_DURATION].size + encoding->columns[PF2C_SAMPLE_NODE].size;
    pf2c_encode_add_columns(encoding, &pf2c_layout_samples, map);
    pf2c_sample_cursor ahead = encoding->samples;
    return !pf2c_samples_next(&profile->samples, &ahead);
}

bool pf2c_encode_events(pf2c_encoding *encoding) {
    return encode_stats(encoding) && encode_amendments(encoding) && encode_markers(encoding) &&
           encode_counters(encoding) && encode_frees(encoding) && encode_collections(encoding) &&
           encode_samples(encoding);
}
