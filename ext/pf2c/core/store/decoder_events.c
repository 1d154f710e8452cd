/* The stats, markers, counters, collections and frees of a chunk. One whose name was in a missing chunk is left out. */
#include "core/store/decoding.h"

static uint32_t decode_name(pf2c_decoding *decoding, const msgpack_object *value) {
    uint32_t id = pf2c_decode_look_up(&decoding->tables->strings, pf2c_decode_unsigned(decoding, value, UINT32_MAX));
    return pf2c_decode_use_string(decoding, id, PF2C_FOR_CODE);
}

static void decode_stats(pf2c_decoding *decoding) {
    const msgpack_object *value = pf2c_unpack_find(decoding->body, "stats");
    if (!value) return;
    decoding->part = "stats";
    msgpack_object_array stats = pf2c_decode_array(decoding, value, 0);
    decoding->result.rows += stats.size;
    for (uint32_t row = 0; row < stats.size; row++) {
        const msgpack_object *pair = pf2c_decode_array(decoding, &stats.ptr[row], 2).ptr;
        if (!pair) return;
        uint32_t name = decode_name(decoding, &pair[0]);
        int64_t amount = pf2c_decode_quantity(decoding, &pair[1]);
        pf2c_decode_count(decoding, &decoding->decoder->stat_total, amount < 0 ? -amount : amount);
        if (decoding->failed) return;
        if (name == PF2C_NO_ID) continue;
        uint32_t id = pf2c_table_intern(&decoding->profile->stats, &(pf2c_stat){decoding->process, name, 0});
        if (id == PF2C_NO_ID) {
            pf2c_decode_no_memory(decoding);
            return;
        }
        ((pf2c_stat *)pf2c_table_row(&decoding->profile->stats, id))->value += amount;
    }
}

/* Once a marker has ended, only a file that is read out of order can have another version of it. So those are the
 * first to be forgotten when there are too many. */
static void forget_serials(pf2c_decoding *decoding) {
    pf2c_table *all = &decoding->decoder->marker_serials;
    pf2c_table kept = PF2C_TABLE_KEYED(pf2c_marker_serial, offset);
    for (uint32_t id = 0; id < all->count && kept.count < all->count / 2; id++) {
        const pf2c_marker_serial *row = pf2c_table_row(all, id);
        if (pf2c_profile_revised_marker(decoding->profile, row->offset).is_unfinished)
            pf2c_decode_intern(decoding, &kept, row);
    }
    pf2c_table_free(all);
    *all = kept;
}

static void add_first_version(pf2c_decoding *decoding, pf2c_marker marker) {
    struct pf2c_decoder *decoder = decoding->decoder;
    if (decoder->marker_serials.count >= decoder->budget.marker_serials) forget_serials(decoding);
    pf2c_marker_serial row = {decoding->process, marker.serial,
                              pf2c_profile_add_revised_marker(decoding->profile, marker)};
    if (!decoding->profile->failed) pf2c_decode_intern(decoding, &decoder->marker_serials, &row);
}

/* Each file of a series cuts a marker off at its own start, so the earliest start of any version counts. */
static void revise(pf2c_profile *profile, uint64_t offset, pf2c_marker marker) {
    pf2c_marker known = pf2c_profile_revised_marker(profile, offset);
    bool is_later = marker.is_unfinished == known.is_unfinished
                        ? marker.start + marker.duration > known.start + known.duration
                        : known.is_unfinished;
    pf2c_marker last = is_later ? marker : known;
    int64_t start = marker.start < known.start ? marker.start : known.start;
    last.duration += last.start - start;
    last.start = start;
    pf2c_spill_overwrite(&profile->revised_markers, offset, &last, sizeof last);
}

static void add_marker(pf2c_decoding *decoding, pf2c_marker marker, uint32_t thread_serial) {
    const pf2c_table *serials = &decoding->decoder->marker_serials;
    uint32_t known =
        marker.serial ? pf2c_table_find(serials, &(pf2c_marker_serial){decoding->process, marker.serial}) : PF2C_NO_ID;
    if (known == PF2C_NO_ID && !pf2c_decode_keeps_marker(decoding, &marker)) {
        decoding->profile->skipped_markers++;
        return;
    }
    marker.thread = pf2c_decode_thread(decoding, thread_serial);
    pf2c_decode_use_marker(decoding, &marker);
    if (decoding->failed) return;
    if (known != PF2C_NO_ID) {
        revise(decoding->profile, ((const pf2c_marker_serial *)pf2c_table_row(serials, known))->offset, marker);
    } else if (marker.serial) {
        add_first_version(decoding, marker);
    } else {
        pf2c_profile_add_marker(decoding->profile, marker);
    }
}

static void decode_markers(pf2c_decoding *decoding, const pf2c_layout *layout) {
    pf2c_rows rows = pf2c_decode_rows(decoding, layout);
    pf2c_column *columns = rows.columns;
    pf2c_marker marker = {.start = decoding->now, .is_unfinished = layout == &pf2c_layout_unfinished_markers};
    for (size_t row = 0; row < rows.count; row++) {
        uint32_t serial = pf2c_decode_word(decoding, &columns[PF2C_MARKER_THREAD]);
        marker.start += pf2c_decode_difference(decoding, &columns[PF2C_MARKER_START]);
        marker.duration = pf2c_decode_length(decoding, &columns[PF2C_MARKER_DURATION]);
        pf2c_decode_time(decoding, pf2c_decode_time(decoding, marker.start) + marker.duration);
        marker.name = pf2c_decode_reference(decoding, &columns[PF2C_MARKER_NAME], &decoding->tables->strings);
        marker.category = pf2c_decode_category(decoding, &columns[PF2C_MARKER_CATEGORY]);
        marker.data = pf2c_decode_reference(decoding, &columns[PF2C_MARKER_DATA], &decoding->tables->labels);
        marker.data = pf2c_decode_or_empty(marker.data);
        marker.labels = pf2c_decode_reference(decoding, &columns[PF2C_MARKER_LABELS], &decoding->tables->labels);
        marker.labels = pf2c_decode_or_empty(marker.labels);
        marker.node = pf2c_decode_reference(decoding, &columns[PF2C_MARKER_NODE], &decoding->tables->nodes);
        marker.node = pf2c_decode_or_empty(marker.node);
        marker.fiber = pf2c_decode_word(decoding, &columns[PF2C_MARKER_FIBER]);
        marker.serial = (uint32_t)pf2c_decode_cell(decoding, &columns[PF2C_MARKER_SERIAL], PF2C_MAX_MARKER_SERIAL);
        if (decoding->failed) return;
        if (marker.name != PF2C_NO_ID) add_marker(decoding, marker, serial);
    }
}

/* `latest` has a place for the latest reading of each series. */
static void decode_readings(pf2c_decoding *decoding, pf2c_rows *rows, msgpack_object_array names, int64_t *latest) {
    pf2c_counter counter = {.time = decoding->now, .process = decoding->process};
    for (size_t row = 0; row < rows->count; row++) {
        size_t series = pf2c_decode_cell(decoding, &rows->columns[PF2C_COUNTER_SERIES], names.size - 1);
        const msgpack_object *pair = pf2c_decode_array(decoding, &names.ptr[series], 2).ptr;
        if (!pair) return;
        counter.name = decode_name(decoding, &pair[0]);
        counter.unit = decode_name(decoding, &pair[1]);
        counter.time += pf2c_decode_difference(decoding, &rows->columns[PF2C_COUNTER_TIME]);
        pf2c_decode_time(decoding, counter.time);
        latest[series] += pf2c_decode_difference(decoding, &rows->columns[PF2C_COUNTER_VALUE]);
        counter.value = latest[series];
        if (counter.value < -PF2C_MAX_QUANTITY || counter.value > PF2C_MAX_QUANTITY) {
            pf2c_decode_fault(decoding, "a value is out of range");
        }
        if (decoding->failed) return;
        if (counter.name != PF2C_NO_ID && counter.unit != PF2C_NO_ID) {
            pf2c_profile_add_counter(decoding->profile, counter);
        }
    }
}

static void decode_counters(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_counters);
    if (rows.count == 0) return;
    msgpack_object_array names = pf2c_decode_array(decoding, pf2c_unpack_find(rows.map, "names"), 1);
    int64_t *latest = pf2c_memory_zeroed(names.size, sizeof *latest);
    if (!latest) pf2c_decode_no_memory(decoding);
    if (latest && names.ptr) decode_readings(decoding, &rows, names, latest);
    pf2c_memory_free(latest);
}

static void decode_collections(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_collections);
    pf2c_profile *profile = decoding->profile;
    if (rows.count > 0 && profile->uncollected_node == 0)
        profile->uncollected_node =
            pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_UNCOLLECTED, PF2C_CATEGORY_OTHER);
    pf2c_collection collection = {.start = decoding->now};
    for (size_t row = 0; row < rows.count; row++) {
        collection.start += pf2c_decode_difference(decoding, &rows.columns[PF2C_COLLECTION_START]);
        int64_t duration = pf2c_decode_length(decoding, &rows.columns[PF2C_COLLECTION_DURATION]);
        collection.end = pf2c_decode_time(decoding, pf2c_decode_time(decoding, collection.start) + duration);
        if (decoding->failed) return;
        if (pf2c_decode_needs_collection(decoding, collection))
            pf2c_profile_add_collection(profile, decoding->process, collection);
    }
}

static void decode_frees(pf2c_decoding *decoding) {
    pf2c_rows rows = pf2c_decode_rows(decoding, &pf2c_layout_frees);
    pf2c_free freed = {.time = decoding->now, .process = decoding->process};
    int64_t last_needed = pf2c_decode_last_needed_free(decoding);
    for (size_t row = 0; row < rows.count; row++) {
        uint64_t step = pf2c_decode_cell(decoding, &rows.columns[PF2C_FREE_ALLOCATION], UINT64_MAX);
        freed.allocation = pf2c_decode_allocation(decoding, freed.allocation, step);
        freed.time += pf2c_decode_difference(decoding, &rows.columns[PF2C_FREE_TIME]);
        pf2c_decode_time(decoding, freed.time);
        if (decoding->failed) return;
        if (freed.time <= last_needed) pf2c_profile_add_free(decoding->profile, freed);
    }
}

void pf2c_decode_events(pf2c_decoding *decoding) {
    decode_stats(decoding);
    decode_markers(decoding, &pf2c_layout_markers);
    decode_markers(decoding, &pf2c_layout_unfinished_markers);
    decode_counters(decoding);
    decode_collections(decoding);
    decode_frees(decoding);
}
