#include "core/store/decoder.h"

#include <string.h>

#include "core/store/decoding.h"

/* Leaves room under 512 MiB for the reader's buffers and for one table of a chunk, between two checks. */
enum { DEFAULT_MEMORY_LIMIT = 384 * PF2C_MIB, MEMORY_FOR_A_BYTE_OF_INPUT = 4 };

typedef struct {
    uint64_t id;
    int64_t offset;
} recording;

typedef struct {
    uint64_t recording;
    uint64_t sequence;
} chunk_id;

pf2c_decoder *pf2c_decoder_new(pf2c_profile *profile) {
    pf2c_decoder *decoder = pf2c_memory_zeroed(1, sizeof *decoder);
    if (!decoder) return NULL;
    decoder->profile = profile;
    decoder->recordings = PF2C_TABLE_KEYED(recording, offset);
    decoder->generations.table = PF2C_TABLE_KEYED(pf2c_generation, strings);
    decoder->seen = PF2C_TABLE_OF(chunk_id);
    decoder->marker_serials = PF2C_TABLE_KEYED(pf2c_marker_serial, offset);
    decoder->late = pf2c_late_labels_new();
    decoder->filter = (pf2c_read_filter){.times = {0, INT64_MAX, INT64_MAX}, .start = INT64_MAX};
    pf2c_decoder_limit_memory(decoder, DEFAULT_MEMORY_LIMIT);
    return decoder;
}

void pf2c_decoder_free(pf2c_decoder *decoder) {
    if (!decoder) return;
    pf2c_generations_free(&decoder->generations);
    pf2c_table_free(&decoder->recordings);
    pf2c_table_free(&decoder->seen);
    pf2c_table_free(&decoder->marker_serials);
    pf2c_late_labels_free(&decoder->late);
    pf2c_vector_free(&decoder->node_depths);
    pf2c_vector_free(&decoder->label_depths);
    pf2c_vector_free(&decoder->processes);
    pf2c_vector_free(&decoder->threads);
    pf2c_memory_free(decoder->resolved);
    pf2c_vector_free(&decoder->path);
    pf2c_string_pool_free(&decoder->filter.texts);
    pf2c_vector_free(&decoder->filter.labels);
    pf2c_memory_free(decoder);
}

void pf2c_decoder_limit_memory(pf2c_decoder *decoder, size_t bytes) {
    decoder->budget = pf2c_budget_of(bytes);
    decoder->generations.parked.limit = decoder->budget.spill;
    pf2c_profile_spill_after(decoder->profile, decoder->budget.spill);
}

void pf2c_decoder_count_input(pf2c_decoder *decoder, size_t bytes) {
    size_t *limit = &decoder->budget.memory;
    if (__builtin_add_overflow(*limit, bytes * MEMORY_FOR_A_BYTE_OF_INPUT, limit)) *limit = SIZE_MAX;
}

void pf2c_decoder_keep_times(pf2c_decoder *decoder, pf2c_read_times times) {
    decoder->filter.times = times;
    decoder->filter.is_set = true;
}

void pf2c_decoder_keep_holders(pf2c_decoder *decoder) {
    decoder->filter.keeps_holders = true;
}

bool pf2c_decoder_keep_label(pf2c_decoder *decoder, const char *key, const char *value) {
    pf2c_read_filter *filter = &decoder->filter;
    pf2c_wanted_label label = {.key_text = pf2c_string_pool_intern(&filter->texts, key, strlen(key))};
    label.value_text = pf2c_string_pool_intern(&filter->texts, value, strlen(value));
    filter->is_set = true;
    return label.key_text != PF2C_NO_ID && label.value_text != PF2C_NO_ID && pf2c_vector_push(&filter->labels, label);
}

void pf2c_decoder_skim(pf2c_decoder *decoder) {
    decoder->filter.skims = true;
}

int64_t pf2c_decoder_assumed_start(const pf2c_decoder *decoder) {
    return decoder->filter.assumed_start;
}

/* False also for a chunk that was read before. */
static bool decode_identity(pf2c_decoding *decoding) {
    pf2c_decoder *decoder = decoding->decoder;
    decoding->part = "id";
    const msgpack_object *id = pf2c_decode_array(decoding, pf2c_unpack_find(decoding->body, "id"), 3).ptr;
    if (!id) return false;
    chunk_id chunk = {.recording = pf2c_decode_unsigned(decoding, &id[0], UINT64_MAX)};
    chunk.sequence = pf2c_decode_unsigned(decoding, &id[1], UINT64_MAX);
    uint64_t reset = pf2c_decode_unsigned(decoding, &id[2], chunk.sequence);
    if (pf2c_table_find(&decoder->seen, &chunk) != PF2C_NO_ID) return false;

    decoding->part = "clock";
    const msgpack_object *clock = pf2c_decode_array(decoding, pf2c_unpack_find(decoding->body, "clock"), 2).ptr;
    if (!clock) return false;
    int64_t monotonic = pf2c_decode_quantity(decoding, &clock[1]);
    /* The first offset holds for the whole recording, so that a step of the wall clock cannot reorder it. */
    recording first = {chunk.recording, pf2c_decode_quantity(decoding, &clock[0]) - monotonic};
    const recording *known = pf2c_decode_intern(decoding, &decoder->recordings, &first);
    if (!known) return false;
    decoding->offset = known->offset;
    decoding->now = pf2c_decode_time(decoding, monotonic + known->offset);
    decoding->tables = pf2c_decode_generation(decoding, chunk.recording, reset);
    return pf2c_decode_intern(decoding, &decoder->seen, &chunk) != NULL;
}

static int64_t decode_moment(pf2c_decoding *decoding, const msgpack_object *value) {
    return pf2c_decode_time(decoding, pf2c_decode_quantity(decoding, value) + decoding->offset);
}

static void decode_description(pf2c_decoding *decoding, const msgpack_object *map, pf2c_process *process) {
    process->parent_pid = (uint32_t)pf2c_decode_unsigned(decoding, pf2c_unpack_find(map, "parent_pid"), UINT32_MAX);
    process->command = pf2c_decode_text(decoding, pf2c_unpack_find(map, "command"));
    process->host = pf2c_decode_text(decoding, pf2c_unpack_find(map, "host"));
    process->ruby = pf2c_decode_text(decoding, pf2c_unpack_find(map, "ruby"));
    process->default_metric = pf2c_decode_text(decoding, pf2c_unpack_find(map, "metric"));
    process->interval = (int64_t)pf2c_decode_unsigned(decoding, pf2c_unpack_find(map, "interval"), PF2C_MAX_QUANTITY);
}

static bool decode_process(pf2c_decoding *decoding) {
    decoding->part = "process";
    const msgpack_object *map = pf2c_unpack_find(decoding->body, "process");
    const msgpack_object *start = pf2c_unpack_find(map, "start");
    pf2c_process read = {.key = pf2c_decode_unsigned(decoding, pf2c_unpack_find(map, "key"), UINT64_MAX)};
    read.pid = (uint32_t)pf2c_decode_unsigned(decoding, pf2c_unpack_find(map, "pid"), UINT32_MAX);
    read.end = decode_moment(decoding, pf2c_unpack_find(map, "end"));
    read.start = start ? decode_moment(decoding, start) : read.end;
    if (read.end < read.start) read.end = read.start;
    const msgpack_object *unfinished = pf2c_unpack_find(map, "unfinished");
    read.is_unfinished = unfinished && pf2c_decode_unsigned(decoding, unfinished, 1);
    if (decoding->failed) return false;

    decoding->process = pf2c_profile_intern_process(decoding->profile, &read);
    if (!pf2c_decode_has_room(decoding, 0)) return false;
    pf2c_process *process = pf2c_profile_process(decoding->profile, decoding->process);
    pf2c_decode_start_by(decoding, read.start);
    if (read.end == process->end) process->is_unfinished &= read.is_unfinished;
    if (read.end > process->end) {
        process->end = read.end;
        process->is_unfinished = read.is_unfinished;
    }
    if (start && pf2c_decode_is_latest(decoding, &decoding->decoder->processes, decoding->process)) {
        decode_description(decoding, map, process);
    }
    return !decoding->failed;
}

bool pf2c_decoder_add(pf2c_decoder *decoder, const uint8_t *body, size_t size, pf2c_decoded *decoded,
                      pf2c_error *error) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    pf2c_decoding decoding = {decoder, decoder->profile, &unpacked.data, .error = error};
    decoding.failed = !pf2c_unpack(body, size, &unpacked, error);
    if (!decoding.failed && decode_identity(&decoding) && decode_process(&decoding) && !decoder->filter.skims) {
        decoding.caps = pf2c_decode_caps(&decoding);
        pf2c_decode_tables(&decoding);
        pf2c_decode_find_wanted_labels(&decoding);
        pf2c_decode_events(&decoding);
        pf2c_decode_samples(&decoding);
        pf2c_decode_has_room(&decoding, 0);
    }
    *decoded = decoding.result;
    msgpack_unpacked_destroy(&unpacked);
    return !decoding.failed;
}
