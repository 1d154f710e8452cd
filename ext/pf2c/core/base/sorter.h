/* A stable sort of more rows than memory holds. Batches are sorted and kept in a list, and merged as they are read.
 * Add all rows, then take them. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_BASE_SORTER_H
#define PF2C_CORE_BASE_SORTER_H

#include "core/base/list.h"

/* Below zero if `left` comes first, and zero if they keep the order in which they were added. */
typedef int (*pf2c_row_order)(const void *left, const void *right);

/* A sorted batch, and how far it has been taken. */
typedef struct {
    size_t at;
    size_t end;
    uint8_t *block; /* the rows around `at` */
} pf2c_sorter_run;

typedef struct {
    pf2c_row_order order;
    pf2c_list sorted;
    pf2c_buffer batch;
    pf2c_buffer spare;
    PF2C_VECTOR(pf2c_sorter_run) runs; /* a heap, once the taking has begun */
    size_t taken;
    bool is_closed;
    bool failed; /* memory ran out */
} pf2c_sorter;

/* `most` is the size of a batch in bytes; with 0 there is only one. */
#define PF2C_SORTER_OF(type, by, most) ((pf2c_sorter){.order = (by), .sorted = PF2C_LIST_OF(type, most)})

void pf2c_sorter_add(pf2c_sorter *sorter, const void *row);
/* The next row in order, valid until the next call. NULL at the end, or after a failure. */
const void *pf2c_sorter_next(pf2c_sorter *sorter);
/* Leaves `failed` as it is. */
void pf2c_sorter_free(pf2c_sorter *sorter);

#endif
