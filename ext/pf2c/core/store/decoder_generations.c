/* The id maps of each generation. A file never says that a generation is over, so when the maps take too much memory
 * they are parked in a spill, and those that a later chunk needs are fetched again. */
#include "core/store/decoding.h"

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
