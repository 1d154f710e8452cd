#include "core/profile/gc_history.h"

#include <string.h>

void pf2c_gc_history_clear(pf2c_gc_history *history) {
    for (size_t at = 0; at < history->processes.count; at++) pf2c_vector_free(&history->processes.items[at]);
    pf2c_vector_free(&history->processes);
    history->bytes = 0;
}

/* Keeps about half at most, evenly spread in time, and always the last. */
static void thin_out(pf2c_collection_list *list) {
    pf2c_collection last = list->items[list->count - 1];
    int64_t gap = (last.start - list->items[0].start) / (PF2C_MOST_COLLECTIONS / 2);
    size_t kept = 1;
    for (size_t at = 1; at + 1 < list->count; at++) {
        if (list->items[at].start - list->items[kept - 1].start > gap) list->items[kept++] = list->items[at];
    }
    list->items[kept] = last;
    list->count = kept + 1;
}

static bool insert(pf2c_collection_list *list, pf2c_collection collection) {
    if (list->count == PF2C_MOST_COLLECTIONS) thin_out(list);
    size_t at = pf2c_gc_history_find(*list, collection.start);
    if (at < list->count && list->items[at].start == collection.start) return true;
    if (!pf2c_vector_reserve(list, list->count + 1)) return false;
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof collection);
    list->items[at] = collection;
    return true;
}

bool pf2c_gc_history_add(pf2c_gc_history *history, uint32_t process, pf2c_collection collection) {
    while (history->processes.count <= process) {
        if (!pf2c_vector_push(&history->processes, (pf2c_collection_list){0})) return false;
        history->bytes += sizeof(pf2c_collection_list);
    }
    pf2c_collection_list *list = &history->processes.items[process];
    size_t capacity = list->capacity;
    bool fits = insert(list, collection);
    history->bytes += (list->capacity - capacity) * sizeof collection;
    return fits;
}

pf2c_collection_list pf2c_gc_history_of(const pf2c_gc_history *history, uint32_t process) {
    return process < history->processes.count ? history->processes.items[process] : (pf2c_collection_list){0};
}

size_t pf2c_gc_history_find(pf2c_collection_list list, int64_t time) {
    size_t low = 0;
    for (size_t high = list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list.items[middle].start < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool pf2c_gc_history_spared(pf2c_collection_list list, int64_t allocated, int64_t freed) {
    size_t first = pf2c_gc_history_find(list, allocated);
    return list.count == 0 || (first < list.count && freed > list.items[first].end);
}
