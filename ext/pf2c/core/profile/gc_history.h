/* When each process collected its garbage, which tells whether an allocation has survived a collection. Any part of the
 * collections gives a safe answer, so a long history is thinned out. A zeroed one is empty, and its holder frees it.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_GC_HISTORY_H
#define PF2C_CORE_PROFILE_GC_HISTORY_H

#include <stdint.h>

#include "core/base/vector.h"

enum { PF2C_MOST_COLLECTIONS = 1 << 14 };

/* It dealt with all that was allocated up to `start`, and had freed the garbage among that by `end`. */
typedef struct {
    int64_t start;
    int64_t end;
} pf2c_collection;

/* In the order of their starts. */
typedef PF2C_VECTOR(pf2c_collection) pf2c_collection_list;

typedef struct {
    PF2C_VECTOR(pf2c_collection_list) processes;
    size_t bytes;
} pf2c_gc_history;

/* Leaves it empty and usable. */
void pf2c_gc_history_clear(pf2c_gc_history *history);
/* Of two with one start the first counts. False when memory runs out. */
bool pf2c_gc_history_add(pf2c_gc_history *history, uint32_t process, pf2c_collection collection);

/* It has at most PF2C_MOST_COLLECTIONS, and is valid until the next is added. */
pf2c_collection_list pf2c_gc_history_of(const pf2c_gc_history *history, uint32_t process);
/* The position of the first that starts at `time` or later; the count if there is none. */
size_t pf2c_gc_history_find(pf2c_collection_list list, int64_t time);
/* Whether what was allocated and freed at these times outlived a collection. True in a process without a history. */
bool pf2c_gc_history_spared(pf2c_collection_list list, int64_t allocated, int64_t freed);

#endif
