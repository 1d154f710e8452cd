#include "core/base/list.h"

#include <string.h>

#include "core/base/varint.h"

/* A packed row is a mask of the 32-bit words that changed, and then their differences. All are varints. */
enum { WORD = sizeof(uint32_t), MOST_WORDS = PF2C_LIST_LARGEST_ROW / WORD, LARGEST_VARINT = 5 };
enum { LARGEST_BLOCK = PF2C_LIST_BLOCK_ROWS * (MOST_WORDS + 1) * LARGEST_VARINT, CACHED_BLOCKS = 256 };

struct pf2c_list_cache {
    size_t blocks[CACHED_BLOCKS]; /* each plus one */
    uint8_t packed[LARGEST_BLOCK];
    uint8_t rows[];
};

static size_t block_size(const pf2c_list *list) {
    return PF2C_LIST_BLOCK_ROWS * list->row_size;
}

static bool pack_block(pf2c_list *list, const uint8_t *rows) {
    uint8_t *at = pf2c_spill_room(&list->packed, LARGEST_BLOCK);
    if (!at || !pf2c_vector_reserve(&list->block_ends, list->block_ends.count + 1)) return false;
    uint32_t before[MOST_WORDS] = {0};
    uint32_t changes[MOST_WORDS];
    for (const uint8_t *end = rows + block_size(list); rows < end;) {
        uint32_t changed = 0;
        for (size_t word = 0; word < list->row_size / WORD; word++, rows += WORD) {
            uint32_t value = 0;
            memcpy(&value, rows, WORD);
            changes[word] = value - before[word];
            before[word] = value;
            changed |= (uint32_t)(changes[word] != 0) << word;
        }
        at = pf2c_varint_put(at, changed);
        for (; changed; changed &= changed - 1) {
            at = pf2c_varint_put(at, pf2c_zigzag((int32_t)changes[__builtin_ctz(changed)]));
        }
    }
    list->packed.tail.size = (size_t)(at - list->packed.tail.bytes);
    list->block_ends.items[list->block_ends.count++] = pf2c_spill_size(&list->packed);
    return true;
}

static bool pack_tail(pf2c_list *list) {
    bool is_first = !list->cache;
    if (is_first) list->cache = pf2c_memory_zeroed(1, sizeof *list->cache + CACHED_BLOCKS * block_size(list));
    size_t done = 0;
    while (list->cache && done < list->tail.size && pack_block(list, list->tail.bytes + done)) done += block_size(list);
    pf2c_buffer_drop_front(&list->tail, done);
    if (list->tail.size > 0) return false;
    if (is_first) pf2c_buffer_free(&list->tail);
    return true;
}

bool pf2c_list_add(pf2c_list *list, const void *row) {
    bool is_full = list->cache || (list->packed.limit && list->tail.size > list->packed.limit);
    if (list->count % PF2C_LIST_BLOCK_ROWS == 0 && is_full && !pack_tail(list)) return false;
    pf2c_buffer_append(&list->tail, row, list->row_size);
    list->count += !list->tail.failed;
    return !list->tail.failed;
}

static void unpack_block(const pf2c_list *list, size_t block, uint8_t *rows) {
    uint64_t start = block ? list->block_ends.items[block - 1] : 0;
    size_t size = (size_t)(list->block_ends.items[block] - start);
    const uint8_t *at = list->cache->packed;
    const uint8_t *end = pf2c_spill_copy(&list->packed, start, list->cache->packed, size) ? at + size : at;
    uint32_t words[MOST_WORDS] = {0};
    for (size_t row = 0; row < PF2C_LIST_BLOCK_ROWS; row++) {
        uint64_t changed = 0;
        pf2c_varint_get(&at, end, &changed);
        for (uint64_t change = 0; changed && pf2c_varint_get(&at, end, &change); changed &= changed - 1) {
            words[__builtin_ctzll(changed) % MOST_WORDS] += (uint32_t)pf2c_unzigzag(change);
        }
        memcpy(rows + row * list->row_size, words, list->row_size);
    }
}

const void *pf2c_list_packed_row(const pf2c_list *list, size_t at) {
    size_t block = at / PF2C_LIST_BLOCK_ROWS;
    size_t slot = block % CACHED_BLOCKS;
    uint8_t *rows = list->cache->rows + slot * block_size(list);
    if (list->cache->blocks[slot] != block + 1) {
        uint64_t faults = pf2c_spill_faults();
        unpack_block(list, block, rows);
        list->cache->blocks[slot] = pf2c_spill_faults() == faults ? block + 1 : 0;
    }
    return rows + at % PF2C_LIST_BLOCK_ROWS * list->row_size;
}

void pf2c_list_copy_block(const pf2c_list *list, size_t block, uint8_t *rows) {
    if (block < list->block_ends.count) {
        unpack_block(list, block, rows);
        return;
    }
    size_t first = block * PF2C_LIST_BLOCK_ROWS;
    size_t count = list->count - first < PF2C_LIST_BLOCK_ROWS ? list->count - first : PF2C_LIST_BLOCK_ROWS;
    memcpy(rows, pf2c_list_row(list, first), count * list->row_size);
}

size_t pf2c_list_memory(const pf2c_list *list) {
    return list->tail.size + list->packed.tail.size + list->block_ends.count * sizeof(uint64_t);
}

void pf2c_list_free(pf2c_list *list) {
    pf2c_buffer_free(&list->tail);
    pf2c_spill_free(&list->packed);
    pf2c_vector_free(&list->block_ends);
    pf2c_memory_free(list->cache);
    *list = (pf2c_list){.row_size = list->row_size, .packed = list->packed};
}
