#include "core/store/decoding.h"

#include <limits.h>
#include <string.h>

#include "core/base/utf8.h"

/* The worst case: while a hash index doubles, the old and the new one are both in memory. */
enum { INDEX_BYTES_PER_ROW = 32 };

void pf2c_decode_fault(pf2c_decoding *decoding, const char *what) {
    if (!decoding->failed) pf2c_error_set(decoding->error, "invalid \"%s\" in a chunk: %s", decoding->part, what);
    decoding->failed = true;
}

void pf2c_decode_past_limit(pf2c_decoding *decoding, long long limit, const char *what) {
    if (!decoding->failed) pf2c_error_set(decoding->error, "the profile is past the limit of %lld %s", limit, what);
    decoding->failed = true;
}

void pf2c_decode_no_memory(pf2c_decoding *decoding) {
    if (!decoding->failed) pf2c_error_no_memory(decoding->error);
    decoding->failed = true;
}

/* Counts what is filled: the spare capacity of a large block is never touched, and takes no RAM. */
static size_t memory_taken(const struct pf2c_decoder *decoder) {
    const pf2c_profile *profile = decoder->profile;
    const pf2c_table *tables[] = {&profile->frames,     &profile->nodes,
                                  &profile->labels,     &profile->sources,
                                  &profile->processes,  &profile->threads,
                                  &profile->stats,      &profile->notices,
                                  &decoder->recordings, &decoder->generations.table,
                                  &decoder->seen,       &profile->frees.pages,
                                  &decoder->late.sets,  &decoder->late.blocks,
                                  &decoder->late.pairs, &decoder->marker_serials};
    size_t bytes = decoder->generations.bytes + decoder->generations.parked.tail.size + profile->strings.text.size +
                   profile->strings.starts.count * (sizeof(size_t) + INDEX_BYTES_PER_ROW) +
                   profile->samples.packed.tail.size + profile->frees.times.tail.size + profile->gc_history.bytes +
                   profile->deferred.text.tail.size + pf2c_list_memory(&profile->markers) +
                   profile->revised_markers.tail.size + pf2c_list_memory(&profile->counters) +
                   pf2c_list_memory(&profile->deferred.strings) + pf2c_list_memory(&profile->deferred.links) +
                   (decoder->node_depths.count + decoder->label_depths.count) * sizeof(uint16_t) +
                   (decoder->processes.count + decoder->threads.count) * sizeof(int64_t);
    for (size_t at = 0; at < PF2C_COUNT_OF(tables); at++) {
        bytes += (size_t)tables[at]->count * (tables[at]->row_size + INDEX_BYTES_PER_ROW);
    }
    return bytes;
}

/* The first release read whatever fitted in memory, with no caps, so its files must still open whole that far. */
const pf2c_caps *pf2c_decode_caps(const pf2c_decoding *decoding) {
    static const pf2c_caps none = {{INT_MAX, INT_MAX, INT_MAX, INT_MAX}, INT_MAX, INT_MAX, INT_MAX};
    _Static_assert(PF2C_PURPOSE_COUNT == 4, "each purpose needs a cap");
    const pf2c_budget *budget = &decoding->decoder->budget;
    if (pf2c_unpack_find(decoding->body, "revision")) return &budget->caps;
    size_t taken = memory_taken(decoding->decoder);
    return taken < budget->uncapped_memory && taken + budget->spill < budget->memory ? &none : &budget->caps;
}

/* The errno that keeps events in memory, or 0. */
static int spill_trouble(const pf2c_profile *profile) {
    const pf2c_spill *spills[] = {&profile->samples.packed, &profile->markers.packed, &profile->counters.packed,
                                  &profile->frees.times,    &profile->deferred.text,  &profile->deferred.links.packed};
    int trouble = 0;
    for (size_t at = 0; at < PF2C_COUNT_OF(spills) && !trouble; at++) trouble = spills[at]->trouble;
    return trouble;
}

bool pf2c_decode_has_room(pf2c_decoding *decoding, size_t more) {
    size_t limit = decoding->decoder->budget.memory;
    if (decoding->profile->failed) pf2c_decode_no_memory(decoding);
    if (decoding->failed || memory_taken(decoding->decoder) + more <= limit) return !decoding->failed;

    pf2c_decode_past_limit(decoding, (long long)(limit / PF2C_MIB), "MiB in memory");
    int trouble = spill_trouble(decoding->profile);
    if (!trouble) return false;
    return pf2c_error_set(decoding->error,
                          "the profile is too large for memory, and a temporary file in %s failed (%s); set TMPDIR",
                          pf2c_spill_directory(), strerror(trouble));
}

void pf2c_decode_start_by(pf2c_decoding *decoding, int64_t time) {
    pf2c_process *process = pf2c_profile_process(decoding->profile, decoding->process);
    if (time < process->start) process->start = time;
    if (time < decoding->decoder->filter.start) decoding->decoder->filter.start = time;
}

bool pf2c_decode_is_latest(pf2c_decoding *decoding, pf2c_described *described, uint32_t id) {
    while (described->count <= id && !decoding->failed) {
        if (!pf2c_vector_push(described, -1)) pf2c_decode_no_memory(decoding);
    }
    if (decoding->failed || described->items[id] > decoding->now) return false;
    described->items[id] = decoding->now;
    return true;
}

void *pf2c_decode_intern(pf2c_decoding *decoding, pf2c_table *table, const void *row) {
    uint32_t id = decoding->failed ? PF2C_NO_ID : pf2c_table_intern(table, row);
    if (id != PF2C_NO_ID) return pf2c_table_row(table, id);
    pf2c_decode_no_memory(decoding);
    return NULL;
}

_Static_assert(offsetof(pf2c_node, parent) == 0 && offsetof(pf2c_label, parent) == 0, "a row starts with its parent");

/* Works from the table, which may hold rows that no chunk put there. */
unsigned pf2c_decode_depth(pf2c_decoding *decoding, pf2c_depths *depths, const pf2c_table *table, uint32_t id) {
    if (!pf2c_vector_reserve(depths, (size_t)id + 1)) {
        pf2c_decode_no_memory(decoding);
        return 0;
    }
    for (; depths->count <= id; depths->count++) {
        const uint32_t *parent = pf2c_table_row(table, (uint32_t)depths->count);
        depths->items[depths->count] = depths->count ? (uint16_t)(depths->items[*parent] + 1) : 0;
    }
    return depths->items[id];
}

static bool has_type(pf2c_decoding *decoding, const msgpack_object *value, msgpack_object_type type) {
    if (value && value->type == type) return true;
    pf2c_decode_fault(decoding, "a value is missing or of the wrong type");
    return false;
}

uint64_t pf2c_decode_unsigned(pf2c_decoding *decoding, const msgpack_object *value, uint64_t most) {
    if (!has_type(decoding, value, MSGPACK_OBJECT_POSITIVE_INTEGER)) return 0;
    if (value->via.u64 <= most) return value->via.u64;
    pf2c_decode_fault(decoding, "a number is out of range");
    return 0;
}

int64_t pf2c_decode_quantity(pf2c_decoding *decoding, const msgpack_object *value) {
    bool is_negative = value && value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
    if (is_negative && value->via.i64 >= -PF2C_MAX_QUANTITY) return value->via.i64;
    return (int64_t)pf2c_decode_unsigned(decoding, value, PF2C_MAX_QUANTITY);
}

msgpack_object_str pf2c_decode_checked_text(pf2c_decoding *decoding, const msgpack_object *value) {
    msgpack_object_str none = {.ptr = ""};
    if (!has_type(decoding, value, MSGPACK_OBJECT_STR) || value->via.str.size == 0) return none;
    if (value->via.str.size > PF2C_MAX_STRING_BYTES) {
        pf2c_decode_past_limit(decoding, PF2C_MAX_STRING_BYTES, "bytes in a string");
    } else if (!pf2c_utf8_is_clean(value->via.str.ptr, value->via.str.size)) {
        pf2c_decode_fault(decoding, "a string is not UTF-8, or holds a NUL");
    }
    return decoding->failed ? none : value->via.str;
}

uint32_t pf2c_decode_text(pf2c_decoding *decoding, const msgpack_object *value) {
    msgpack_object_str text = pf2c_decode_checked_text(decoding, value);
    return pf2c_profile_intern_bytes(decoding->profile, text.ptr, text.size);
}

void pf2c_decode_copy_text(pf2c_decoding *decoding, const msgpack_object *value, char *text) {
    msgpack_object_str checked = pf2c_decode_checked_text(decoding, value);
    memcpy(text, checked.ptr, checked.size);
    text[checked.size] = '\0';
}

msgpack_object_array pf2c_decode_array(pf2c_decoding *decoding, const msgpack_object *value, size_t least) {
    if (!has_type(decoding, value, MSGPACK_OBJECT_ARRAY)) return (msgpack_object_array){0};
    if (value->via.array.size >= least) return value->via.array;
    pf2c_decode_fault(decoding, "an array is too short");
    return (msgpack_object_array){0};
}

pf2c_column pf2c_decode_column(pf2c_decoding *decoding, const msgpack_object *value) {
    if (!value || !has_type(decoding, value, MSGPACK_OBJECT_BIN) || value->via.bin.size == 0) return (pf2c_column){0};
    const uint8_t *bytes = (const uint8_t *)value->via.bin.ptr;
    return (pf2c_column){bytes, bytes + value->via.bin.size};
}

pf2c_rows pf2c_decode_rows(pf2c_decoding *decoding, const pf2c_layout *layout) {
    pf2c_rows rows = {.map = pf2c_unpack_find(decoding->body, layout->key)};
    if (!rows.map || !pf2c_decode_has_room(decoding, 0)) return (pf2c_rows){0};
    decoding->part = layout->key;
    rows.count = pf2c_decode_unsigned(decoding, pf2c_unpack_find(rows.map, "count"), SIZE_MAX);
    if (rows.count > PF2C_MAX_CHUNK_ROWS) pf2c_decode_past_limit(decoding, PF2C_MAX_CHUNK_ROWS, "rows in a chunk");
    for (size_t column = 0; column < PF2C_MAX_COLUMNS && layout->columns[column]; column++) {
        rows.columns[column] = pf2c_decode_column(decoding, pf2c_unpack_find(rows.map, layout->columns[column]));
    }
    if (decoding->failed) return (pf2c_rows){0};
    decoding->result.rows += rows.count;
    return rows;
}

/* A file never says that a generation is over. So when the id maps take too much memory they are parked in a spill, and
 * those that a later chunk needs are fetched again. */
enum { MAPS = 4 };

/* What the allocator takes for a map, however short. */
enum { SMALLEST_MAP_BYTES = 96 };

static pf2c_id_map *map_of(pf2c_generation *tables, size_t at) {
    pf2c_id_map *maps[MAPS] = {&tables->strings, &tables->frames, &tables->nodes, &tables->labels};
    return maps[at];
}

void pf2c_decode_grow_map(pf2c_decoding *decoding, pf2c_id_map *map, size_t count) {
    if (decoding->failed || count <= map->count) return;
    /* Doubled, to allow for the spare capacity of a small map. */
    size_t more = (count - map->count) * 2 * sizeof *map->items + (map->count ? 0 : SMALLEST_MAP_BYTES);
    if (!pf2c_decode_has_room(decoding, more)) return;
    if (!pf2c_vector_reserve(map, count)) {
        pf2c_decode_no_memory(decoding);
        return;
    }
    decoding->decoder->generations.bytes += more;
    while (map->count < count) map->items[map->count++] = PF2C_NO_ID;
}

static void free_maps(pf2c_generation *tables) {
    for (size_t at = 0; at < MAPS; at++) pf2c_vector_free(map_of(tables, at));
}

/* Each map is stored as its length and then its ids. */
static void park_all(pf2c_decoding *decoding, pf2c_generations *all) {
    for (; all->in_memory.count > 0; all->in_memory.count--) {
        pf2c_generation *tables = pf2c_table_row(&all->table, all->in_memory.items[all->in_memory.count - 1]);
        tables->parked_at = pf2c_spill_size(&all->parked);
        for (size_t at = 0; at < MAPS; at++) {
            const pf2c_id_map *map = map_of(tables, at);
            if (!pf2c_spill_append(&all->parked, &map->count, sizeof map->count) ||
                (map->count > 0 && !pf2c_spill_append(&all->parked, map->items, map->count * sizeof *map->items))) {
                pf2c_decode_no_memory(decoding);
                return;
            }
        }
        free_maps(tables);
        tables->place = PF2C_MAPS_PARKED;
    }
    all->bytes = all->bytes_fetched = 0;
}

static void fetch(pf2c_decoding *decoding, pf2c_generations *all, pf2c_generation *tables) {
    size_t bytes_before = all->bytes;
    uint64_t offset = tables->parked_at;
    for (size_t at = 0; at < MAPS && !decoding->failed; at++) {
        pf2c_id_map *map = map_of(tables, at);
        size_t count = 0;
        if (!pf2c_spill_copy(&all->parked, offset, &count, sizeof count)) break;
        pf2c_decode_grow_map(decoding, map, count);
        size_t size = map->count * sizeof *map->items;
        pf2c_spill_copy(&all->parked, offset + sizeof count, map->items, size);
        offset += sizeof count + size;
    }
    all->bytes_fetched += all->bytes - bytes_before;
}

pf2c_generation *pf2c_decode_generation(pf2c_decoding *decoding, uint64_t recording, uint64_t reset) {
    pf2c_generations *all = &decoding->decoder->generations;
    /* What had to be fetched is in use. Making room for it keeps many processes from pushing each other out. */
    if (all->bytes > decoding->decoder->budget.id_maps + 2 * all->bytes_fetched) park_all(decoding, all);
    pf2c_generation *tables = pf2c_decode_intern(decoding, &all->table, &(pf2c_generation){recording, reset});
    if (!tables || tables->place == PF2C_MAPS_IN_MEMORY) return tables;

    if (tables->place == PF2C_MAPS_PARKED) fetch(decoding, all, tables);
    tables->place = PF2C_MAPS_IN_MEMORY;
    uint32_t id = (uint32_t)(tables - (pf2c_generation *)all->table.rows);
    if (!pf2c_vector_push(&all->in_memory, id)) pf2c_decode_no_memory(decoding);
    return tables;
}

void pf2c_generations_free(pf2c_generations *all) {
    for (uint32_t id = 0; id < all->table.count; id++) free_maps(pf2c_table_row(&all->table, id));
    pf2c_table_free(&all->table);
    pf2c_vector_free(&all->in_memory);
    pf2c_spill_free(&all->parked);
}
