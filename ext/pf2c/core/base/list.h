/* A list of fixed-size rows that may outgrow memory. Past a limit the rows are packed in blocks, each as its difference
 * from the row before, and the blocks go into a spill. Reading in order is cheap; a jump unpacks a block. The holder
 * frees it and keeps other threads out. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_LIST_H
#define PF2C_CORE_BASE_LIST_H

#include "core/base/spill.h"
#include "core/base/vector.h"

enum { PF2C_LIST_BLOCK_ROWS = 128, PF2C_LIST_LARGEST_ROW = 128 };

typedef struct {
    size_t count;
    size_t row_size;  /* a multiple of 4 */
    pf2c_buffer tail; /* the rows that follow the packed ones */
    pf2c_spill packed;
    PF2C_VECTOR(uint64_t) block_ends;
    struct pf2c_list_cache *cache;
} pf2c_list;

/* `most` is the limit in bytes; with 0 the rows are never packed. */
#define PF2C_LIST_OF(type, most) ((pf2c_list){.row_size = sizeof(type), .packed.limit = (most)})

/* False when memory runs out. */
bool pf2c_list_add(pf2c_list *list, const void *row);
const void *pf2c_list_packed_row(const pf2c_list *list, size_t at);

/* Valid until the next call on the list. A row that cannot be read back is all zeros, and counts as a spill's fault. */
static inline const void *pf2c_list_row(const pf2c_list *list, size_t at) {
    size_t packed = list->block_ends.count * PF2C_LIST_BLOCK_ROWS;
    return at < packed ? pf2c_list_packed_row(list, at) : list->tail.bytes + (at - packed) * list->row_size;
}

/* Copies a block's rows, or those that it has so far, for a reader that keeps many places in one list. */
void pf2c_list_copy_block(const pf2c_list *list, size_t block, uint8_t *rows);
/* The bytes that grow with the list. */
size_t pf2c_list_memory(const pf2c_list *list);
/* Leaves it empty and usable, with its limit. */
void pf2c_list_free(pf2c_list *list);

#endif
