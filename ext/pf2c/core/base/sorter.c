#include "core/base/sorter.h"

#include <string.h>

static void merge(const pf2c_sorter *sorter, uint8_t *left, uint8_t *right, const uint8_t *end) {
    size_t size = sorter->sorted.row_size;
    const uint8_t *moved = memcpy(sorter->spare.bytes, left, (size_t)(right - left));
    for (; left < right; left += size) {
        if (right < end && sorter->order(right, moved) < 0) {
            memcpy(left, right, size);
            right += size;
        } else {
            memcpy(left, moved, size);
            moved += size;
        }
    }
}

/* A merge sort, since qsort need not be stable. Events come nearly in order, and what is in order is not moved. */
static void sort_batch(pf2c_sorter *sorter) {
    size_t total = sorter->batch.size;
    size_t size = sorter->sorted.row_size;
    sorter->failed |= sorter->batch.failed || !pf2c_buffer_room(&sorter->spare, total);
    for (size_t width = size; width < total && !sorter->failed; width *= 2) {
        for (size_t middle = width; middle < total; middle += 2 * width) {
            uint8_t *right = sorter->batch.bytes + middle;
            if (sorter->order(right, right - size) >= 0) continue;
            merge(sorter, right - width, right, right + (total - middle < width ? total - middle : width));
        }
    }
}

static void store_batch(pf2c_sorter *sorter) {
    sort_batch(sorter);
    pf2c_sorter_run run = {.at = sorter->sorted.count};
    for (size_t at = 0; at < sorter->batch.size && !sorter->failed; at += sorter->sorted.row_size) {
        sorter->failed = !pf2c_list_add(&sorter->sorted, sorter->batch.bytes + at);
    }
    run.end = sorter->sorted.count;
    sorter->failed |= !pf2c_vector_push(&sorter->runs, run);
    sorter->batch.size = 0;
}

void pf2c_sorter_add(pf2c_sorter *sorter, const void *row) {
    size_t limit = sorter->sorted.packed.limit;
    if (limit && sorter->batch.size >= limit) store_batch(sorter);
    pf2c_buffer_append(&sorter->batch, row, sorter->sorted.row_size);
    sorter->failed |= sorter->batch.failed;
}

static const uint8_t *head_of(const pf2c_sorter *sorter, const pf2c_sorter_run *run) {
    return run->block + run->at % PF2C_LIST_BLOCK_ROWS * sorter->sorted.row_size;
}

static bool comes_first(const pf2c_sorter *sorter, const pf2c_sorter_run *one, const pf2c_sorter_run *other) {
    int order = sorter->order(head_of(sorter, one), head_of(sorter, other));
    return order < 0 || (order == 0 && one->at < other->at);
}

static void sink_run(pf2c_sorter *sorter, size_t at) {
    pf2c_sorter_run *runs = sorter->runs.items;
    for (size_t child = 2 * at + 1; child < sorter->runs.count; at = child, child = 2 * at + 1) {
        if (child + 1 < sorter->runs.count && comes_first(sorter, &runs[child + 1], &runs[child])) child++;
        if (!comes_first(sorter, &runs[child], &runs[at])) return;
        pf2c_sorter_run lower = runs[at];
        runs[at] = runs[child];
        runs[child] = lower;
    }
}

static void close_input(pf2c_sorter *sorter) {
    sorter->is_closed = true;
    if (sorter->runs.count == 0) {
        sort_batch(sorter);
    } else {
        store_batch(sorter);
        pf2c_buffer_free(&sorter->batch);
    }
    pf2c_buffer_free(&sorter->spare);
    for (size_t at = sorter->runs.count; at-- > 0 && !sorter->failed;) {
        pf2c_sorter_run *run = &sorter->runs.items[at];
        run->block = pf2c_memory_zeroed(PF2C_LIST_BLOCK_ROWS, sorter->sorted.row_size);
        sorter->failed = !run->block;
        if (sorter->failed) return;
        pf2c_list_copy_block(&sorter->sorted, run->at / PF2C_LIST_BLOCK_ROWS, run->block);
        sink_run(sorter, at);
    }
}

static void advance(pf2c_sorter *sorter) {
    pf2c_sorter_run *first = sorter->runs.items;
    if (++first->at == first->end) {
        pf2c_memory_free(first->block);
        *first = sorter->runs.items[--sorter->runs.count];
    } else if (first->at % PF2C_LIST_BLOCK_ROWS == 0) {
        pf2c_list_copy_block(&sorter->sorted, first->at / PF2C_LIST_BLOCK_ROWS, first->block);
    }
    sink_run(sorter, 0);
}

const void *pf2c_sorter_next(pf2c_sorter *sorter) {
    if (!sorter->is_closed) close_input(sorter);
    if (sorter->failed) return NULL;
    size_t before = sorter->taken++;
    if (sorter->runs.count == 0) {
        size_t offset = before * sorter->sorted.row_size;
        return offset < sorter->batch.size ? sorter->batch.bytes + offset : NULL;
    }
    if (before > 0) advance(sorter);
    return sorter->runs.count > 0 ? head_of(sorter, sorter->runs.items) : NULL;
}

void pf2c_sorter_free(pf2c_sorter *sorter) {
    for (size_t at = 0; at < sorter->runs.count; at++) pf2c_memory_free(sorter->runs.items[at].block);
    pf2c_vector_free(&sorter->runs);
    pf2c_buffer_free(&sorter->batch);
    pf2c_buffer_free(&sorter->spare);
    pf2c_list_free(&sorter->sorted);
}
