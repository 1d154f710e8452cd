/* The samples of a chunk. Their threads, times and weights need no other chunk, so they count whatever is missing. */
#include <string.h>

#include "core/profile/names.h"
#include "core/profile/stat_names.h"
#include "core/store/decoding.h"

enum { NODES_AT_ONCE = 256, LONGEST_GAP_US = 1000 };

typedef struct {
    pf2c_column column;
    uint32_t metric;
    uint32_t relative; /* bit N: in state N the column holds the difference from the duration */
} weights;

typedef struct {
    uint32_t serial;
    uint32_t thread; /* PF2C_NO_ID until a sample of it is kept */
    int64_t end;     /* of its latest sample */
} track;

typedef struct {
    pf2c_rows rows;
    weights weights[PF2C_MAX_METRICS];
    size_t weight_count;
    uint32_t listed; /* bit N: it has metric N */
    uint32_t wall_metric;
    track *tracks;
    size_t track_count;
    uint64_t allocation; /* the latest */
    uint32_t cpu_wait;   /* the name of that frame, or PF2C_NO_ID */
    bool has_held;
    pf2c_sample held; /* the latest, until the next shows whether it lags */
} sample_table;

static uint32_t decode_metric(pf2c_decoding *decoding, msgpack_object_array entry) {
    pf2c_profile *profile = decoding->profile;
    const msgpack_object *fields = entry.ptr;
    bool is_live = entry.size > 4 && pf2c_decode_unsigned(decoding, &fields[4], UINT32_MAX) & 1;
    char name[PF2C_MAX_STRING_BYTES + 1];
    char unit[PF2C_MAX_STRING_BYTES + 1];
    pf2c_decode_copy_text(decoding, &fields[0], name);
    pf2c_decode_copy_text(decoding, &fields[1], unit);
    if (!pf2c_decode_has_room(decoding, 0)) return 0;
    uint32_t metric = (is_live ? pf2c_profile_intern_live_metric : pf2c_profile_intern_metric)(profile, name, unit);
    if (!pf2c_decode_has_room(decoding, 0)) return 0;
    if (metric >= PF2C_MAX_METRICS) {
        pf2c_decode_past_limit(decoding, PF2C_MAX_METRICS, "metrics");
        return 0;
    }
    if (strcmp(pf2c_profile_text(profile, pf2c_profile_metric(profile, metric)->unit), unit) != 0) {
        pf2c_decode_fault(decoding, "a metric has two units");
    }
    return metric;
}

static void open_weights(pf2c_decoding *decoding, sample_table *table) {
    msgpack_object_array list = pf2c_decode_array(decoding, pf2c_unpack_find(table->rows.map, "weights"), 0);
    for (uint32_t position = 0; position < list.size; position++) {
        msgpack_object_array entry = pf2c_decode_array(decoding, &list.ptr[position], 4);
        const msgpack_object *fields = entry.ptr;
        if (!fields) return;
        weights read = {.metric = decode_metric(decoding, entry)};
        read.relative = (uint32_t)pf2c_decode_unsigned(decoding, &fields[2], UINT32_MAX);
        read.column = pf2c_decode_column(decoding, &fields[3]);
        if (table->listed >> read.metric & 1) pf2c_decode_fault(decoding, "a metric is listed twice");
        if (decoding->failed) return;
        table->listed |= 1U << read.metric;
        table->weights[table->weight_count++] = read;
    }
}

static void open_tracks(pf2c_decoding *decoding, sample_table *table) {
    msgpack_object_array serials = pf2c_decode_array(decoding, pf2c_unpack_find(table->rows.map, "threads"), 1);
    decoding->result.rows += serials.size;
    table->tracks = pf2c_memory_zeroed(serials.size, sizeof *table->tracks);
    if (!table->tracks) {
        pf2c_decode_no_memory(decoding);
        return;
    }
    for (; table->track_count < serials.size && !decoding->failed; table->track_count++) {
        uint64_t serial = pf2c_decode_unsigned(decoding, &serials.ptr[table->track_count], UINT32_MAX);
        table->tracks[table->track_count] = (track){(uint32_t)serial, PF2C_NO_ID, decoding->now};
    }
}

static void decode_weights(pf2c_decoding *decoding, sample_table *table, pf2c_sample *sample) {
    sample->metrics = 0;
    for (weights *each = table->weights; each < table->weights + table->weight_count; each++) {
        int64_t weight = each->relative >> sample->state & 1
                             ? sample->duration + pf2c_decode_difference(decoding, &each->column)
                             : pf2c_decode_length(decoding, &each->column);
        if (weight < 0) {
            pf2c_decode_fault(decoding, "a weight is negative");
            return;
        }
        pf2c_decode_count(decoding, &decoding->decoder->weight_totals[each->metric], weight);
        pf2c_sample_set_weight(sample, each->metric, weight);
    }
}

/* The metric of the process's time mode. If the chunk that named it is missing, the weights show which it was. */
static uint32_t default_metric(pf2c_decoding *decoding, const sample_table *table) {
    pf2c_profile *profile = decoding->profile;
    pf2c_process *process = pf2c_profile_process(profile, decoding->process);
    if (process->default_metric == 0) {
        uint32_t wall = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL);
        bool has_wall = false;
        for (size_t at = 0; at < table->weight_count; at++) has_wall |= table->weights[at].metric == wall;
        process->default_metric = pf2c_profile_intern_text(profile, has_wall ? PF2C_METRIC_WALL : PF2C_METRIC_CPU);
    }
    return pf2c_table_find(&profile->metrics, &process->default_metric);
}

static void count_as_lost(pf2c_decoding *decoding, const sample_table *table, pf2c_sample *sample) {
    pf2c_profile *profile = decoding->profile;
    sample->node = pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    decoding->result.lost_stacks = true;
    uint32_t metric = default_metric(decoding, table);
    if (metric != PF2C_NO_ID) {
        pf2c_profile_add_stat(profile, decoding->process, PF2C_STAT_LOST_DAMAGED, pf2c_sample_weight(sample, metric));
    }
    /* The chunks with the start times of the process and thread may be missing, so samples can move them. */
    pf2c_decode_start_by(decoding, sample->start);
    pf2c_thread *thread = pf2c_profile_thread(profile, sample->thread);
    if (sample->start < thread->start) thread->start = sample->start;
}

/* Time without a core is cut off the end of a sample, and follows it under the same stack. */
static bool is_cut_from(const pf2c_profile *profile, uint32_t name, const pf2c_sample *wait, const pf2c_sample *first) {
    bool has_only_wall = wait->state < PF2C_STATE_BLOCKED && (wait->metrics & (wait->metrics - 1)) == 0;
    if (!has_only_wall || wait->thread != first->thread) return false;
    /* Times are rounded apart, and a wait for the GVL that was too short to be sampled may lie between the two. */
    int64_t gap = wait->start - first->start - first->duration;
    if (gap < -1 || gap > (first->state == PF2C_STATE_BLOCKED ? LONGEST_GAP_US : 1)) return false;
    const pf2c_node *top = pf2c_profile_node(profile, wait->node);
    if (pf2c_profile_frame(profile, top->frame)->name != name) return false;
    /* The first may have native frames on top of that stack, and then those of GC or a wait for the GVL. */
    uint32_t node = pf2c_names_below_native(profile, first->node);
    const pf2c_node *own = pf2c_profile_node(profile, node);
    pf2c_category category = pf2c_names_category(profile, node);
    bool is_added = category == PF2C_CATEGORY_GC || category == PF2C_CATEGORY_GVL_WAIT;
    return (is_added ? own->parent : node) == top->parent;
}

static void keep_sample(pf2c_profile *profile, sample_table *table, const pf2c_sample *sample) {
    if (table->cpu_wait == PF2C_NO_ID) {
        pf2c_profile_add_sample(profile, sample);
        return;
    }
    if (table->has_held) {
        int64_t lag = sample->start + sample->duration - table->held.start - table->held.duration;
        if (lag > 0 && lag <= UINT32_MAX && is_cut_from(profile, table->cpu_wait, sample, &table->held))
            table->held.lag = (uint32_t)lag;
        pf2c_profile_add_sample(profile, &table->held);
    }
    table->held = *sample;
    table->has_held = true;
}

static void add_sample(pf2c_decoding *decoding, sample_table *table, track *on, pf2c_sample *sample) {
    /* A lost sample is always kept, since it can move the start of the profile. */
    if (sample->node != PF2C_NO_ID && !pf2c_decode_keeps_sample(decoding, sample, table->wall_metric)) {
        decoding->profile->skipped_samples++;
        return;
    }
    if (on->thread == PF2C_NO_ID) on->thread = pf2c_decode_thread(decoding, on->serial);
    sample->thread = on->thread;
    if ((sample->node | sample->labels | sample->class_name) & PF2C_DEFERRED) {
        sample->node = pf2c_decode_use_node(decoding, sample->node);
        sample->labels = pf2c_decode_use_labels(decoding, sample->labels);
        sample->class_name = pf2c_decode_use_string(decoding, sample->class_name, PF2C_FOR_CODE);
    }
    if (decoding->failed) return;
    if (sample->node == PF2C_NO_ID) count_as_lost(decoding, table, sample);
    keep_sample(decoding->profile, table, sample);
}

/* Reads every field of a sample except its node. */
static void decode_sample(pf2c_decoding *decoding, sample_table *table, pf2c_sample *sample) {
    pf2c_column *columns = table->rows.columns;
    const pf2c_generation *tables = decoding->tables;
    track *on = &table->tracks[pf2c_decode_cell(decoding, &columns[PF2C_SAMPLE_THREAD], table->track_count - 1)];
    sample->state = (pf2c_state)pf2c_decode_cell(decoding, &columns[PF2C_SAMPLE_STATE], PF2C_STATE_COUNT - 1);
    sample->start = pf2c_decode_time(decoding, on->end + pf2c_decode_difference(decoding, &columns[PF2C_SAMPLE_GAP]));
    sample->duration = pf2c_decode_length(decoding, &columns[PF2C_SAMPLE_DURATION]);
    on->end = pf2c_decode_time(decoding, sample->start + sample->duration);
    pf2c_decode_count(decoding, &decoding->decoder->duration_total, sample->duration);
    sample->labels =
        pf2c_decode_or_empty(pf2c_decode_reference(decoding, &columns[PF2C_SAMPLE_LABELS], &tables->labels));
    sample->class_name =
        pf2c_decode_or_empty(pf2c_decode_reference(decoding, &columns[PF2C_SAMPLE_CLASS], &tables->strings));
    sample->fiber = pf2c_decode_word(decoding, &columns[PF2C_SAMPLE_FIBER]);
    sample->lock = pf2c_decode_word(decoding, &columns[PF2C_SAMPLE_LOCK]);
    sample->cluster = pf2c_decode_word(decoding, &columns[PF2C_SAMPLE_CLUSTER]);
    uint64_t cell = pf2c_decode_cell(decoding, &columns[PF2C_SAMPLE_ALLOCATION], UINT64_MAX);
    if (cell) table->allocation = pf2c_decode_allocation(decoding, table->allocation, cell - 1);
    sample->allocation = cell ? table->allocation : 0;
    decode_weights(decoding, table, sample);
    if (!decoding->failed) add_sample(decoding, table, on, sample);
}

void pf2c_decode_samples(pf2c_decoding *decoding) {
    sample_table table = {.rows = pf2c_decode_rows(decoding, &pf2c_layout_samples)};
    if (!table.rows.map) return;
    open_weights(decoding, &table);
    if (table.rows.count == 0) return;
    table.wall_metric = pf2c_profile_find_metric(decoding->profile, PF2C_METRIC_WALL);
    open_tracks(decoding, &table);
    table.cpu_wait =
        pf2c_string_pool_find(&decoding->profile->strings, PF2C_FRAME_CPU_WAIT, strlen(PF2C_FRAME_CPU_WAIT));
    uint64_t first = pf2c_spill_size(&decoding->profile->samples.packed);
    pf2c_sample sample = {0};
    for (size_t left = table.rows.count, batch = 0; left > 0 && !decoding->failed; left -= batch) {
        /* Each look-up of a node is likely to miss the cache. In a loop of their own the misses overlap. */
        uint32_t nodes[NODES_AT_ONCE];
        batch = left < NODES_AT_ONCE ? left : NODES_AT_ONCE;
        for (size_t at = 0; at < batch; at++)
            nodes[at] = pf2c_decode_word(decoding, &table.rows.columns[PF2C_SAMPLE_NODE]);
        for (size_t at = 0; at < batch; at++) nodes[at] = pf2c_decode_look_up(&decoding->tables->nodes, nodes[at]);
        for (size_t at = 0; at < batch && !decoding->failed; at++) {
            sample.node = nodes[at];
            decode_sample(decoding, &table, &sample);
        }
    }
    if (table.has_held) pf2c_profile_add_sample(decoding->profile, &table.held);
    if (table.listed & pf2c_profile_delay_metrics(decoding->profile) &&
        !pf2c_samples_set_charged(&decoding->profile->samples, first)) {
        pf2c_decode_no_memory(decoding);
    }
    pf2c_memory_free(table.tracks);
}
