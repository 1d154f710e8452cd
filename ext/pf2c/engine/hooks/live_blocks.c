#include "engine/hooks/live_blocks.h"

#include "core/base/random.h"
#include "engine/os/os.h"

/* Hashing touches every page of a table, so a block goes into the first of ever larger tiers that has room near its
 * place. The last alone has room for all. */
enum { PLACES_PER_SAMPLE = 2, SMALLEST_TIER = 1024, TIER_GROWTH = 4, PLACES_SEARCHED = 8, LAST_PLACES_SEARCHED = 48 };
static const uint64_t ONE_CHANGE = UINT64_C(1) << 32;

struct pf2c_live_blocks {
    size_t size;
    uint32_t capacity;
    _Atomic uint32_t used;  /* samples past these have never been touched */
    _Atomic uint64_t spare; /* a list; the high half counts its changes, so that a stale `next` is never installed */
    _Atomic uint64_t freed;
    size_t first_tier; /* sizes; a tier starts at half its size */
    size_t last_tier;
    atomic_size_t largest_tier_used;
    _Atomic uintptr_t *addresses;
    pf2c_live_list *lists;
    pf2c_live_sample samples[];
};

pf2c_live_counts pf2c_live_filter;

static bool count_in(size_t cell) {
    uint8_t count = pf2c_live_filter.fine[cell];
    do {
        if (count == UINT8_MAX) return false;
    } while (!atomic_compare_exchange_weak(&pf2c_live_filter.fine[cell], &count, count + 1));
    pf2c_live_filter.coarse[cell % PF2C_LIVE_COARSE_CELLS]++;
    return true;
}

static void count_out(size_t cell) {
    pf2c_live_filter.fine[cell]--;
    pf2c_live_filter.coarse[cell % PF2C_LIVE_COARSE_CELLS]--;
}

pf2c_live_blocks *pf2c_live_blocks_new(uint32_t capacity) {
    size_t last_tier = (size_t)capacity * PLACES_PER_SAMPLE, places = last_tier / 2 + last_tier;
    size_t size = sizeof(pf2c_live_blocks) + capacity * sizeof(pf2c_live_sample) +
                  places * (sizeof(uintptr_t) + sizeof(pf2c_live_list));
    pf2c_live_blocks *blocks = pf2c_os_map(size);
    if (!blocks) return NULL;
    blocks->size = size;
    blocks->capacity = capacity;
    blocks->first_tier = blocks->last_tier = last_tier;
    while (blocks->first_tier / TIER_GROWTH >= SMALLEST_TIER) blocks->first_tier /= TIER_GROWTH;
    blocks->addresses = (_Atomic uintptr_t *)(blocks->samples + capacity);
    blocks->lists = (pf2c_live_list *)(blocks->addresses + places);
    return blocks;
}

void pf2c_live_blocks_discard(pf2c_live_blocks *blocks, bool is_unused) {
    /* Only what is not zero is written, which spares a forked child the copying of pages. */
    for (size_t coarse = 0; coarse < PF2C_LIVE_COARSE_CELLS; coarse++) {
        if (!pf2c_live_filter.coarse[coarse]) continue;
        pf2c_live_filter.coarse[coarse] = 0;
        for (size_t cell = coarse; cell < PF2C_LIVE_FINE_CELLS; cell += PF2C_LIVE_COARSE_CELLS) {
            if (pf2c_live_filter.fine[cell]) pf2c_live_filter.fine[cell] = 0;
        }
    }
    if (is_unused) pf2c_os_unmap(blocks, blocks->size);
}

size_t pf2c_live_blocks_resident_bytes(pf2c_live_blocks *blocks) {
    return pf2c_os_resident_part(blocks, blocks->size);
}

pf2c_live_sample *pf2c_live_blocks_first(pf2c_live_blocks *blocks, pf2c_live_list list) {
    return list ? &blocks->samples[list - 1] : NULL;
}

static uint64_t changed_to(uint64_t stack, pf2c_live_list top) {
    return ((stack + ONE_CHANGE) & ~(ONE_CHANGE - 1)) | top;
}

static void push(pf2c_live_blocks *blocks, _Atomic uint64_t *stack, pf2c_live_list sample) {
    uint64_t old = *stack;
    do {
        blocks->samples[sample - 1].next = (pf2c_live_list)old;
    } while (!atomic_compare_exchange_weak(stack, &old, changed_to(old, sample)));
}

static pf2c_live_list take_unused(pf2c_live_blocks *blocks) {
    for (uint64_t old = blocks->spare; (pf2c_live_list)old;) {
        pf2c_live_list top = (pf2c_live_list)old;
        if (atomic_compare_exchange_weak(&blocks->spare, &old, changed_to(old, blocks->samples[top - 1].next)))
            return top;
    }
    for (uint32_t used = blocks->used; used < blocks->capacity;) {
        if (atomic_compare_exchange_weak(&blocks->used, &used, used + 1)) return used + 1;
    }
    return 0;
}

pf2c_live_sample *pf2c_live_blocks_prepend(pf2c_live_blocks *blocks, pf2c_live_list *list) {
    pf2c_live_list taken = take_unused(blocks);
    if (!taken) return NULL;
    blocks->samples[taken - 1].next = *list;
    *list = taken;
    return &blocks->samples[taken - 1];
}

void pf2c_live_blocks_end_first(pf2c_live_blocks *blocks, pf2c_live_list *list, int64_t now) {
    pf2c_live_list first = *list;
    pf2c_live_sample *sample = &blocks->samples[first - 1];
    *list = sample->next;
    sample->freed_at = now;
    push(blocks, sample->allocation ? &blocks->freed : &blocks->spare, first);
}

/* The first place near the block's own that holds `address`, or zero. */
static size_t search(const pf2c_live_blocks *blocks, size_t tier, const void *block, uintptr_t address) {
    size_t home = pf2c_random_mix((uintptr_t)block);
    size_t steps = tier == blocks->last_tier ? LAST_PLACES_SEARCHED : PLACES_SEARCHED;
    for (size_t step = 0; step < steps; step++) {
        size_t place = tier / 2 + ((home + step) & (tier - 1));
        if (atomic_load_explicit(&blocks->addresses[place], memory_order_relaxed) == address) return place;
    }
    return 0;
}

bool pf2c_live_blocks_put(pf2c_live_blocks *blocks, const void *block, pf2c_live_list list) {
    if (!count_in(pf2c_live_filter_cell(block))) return false;
    for (size_t tier = blocks->first_tier; tier <= blocks->last_tier; tier *= TIER_GROWTH) {
        size_t used = blocks->largest_tier_used;
        while (used < tier && !atomic_compare_exchange_weak(&blocks->largest_tier_used, &used, tier)) continue;
        for (size_t place; (place = search(blocks, tier, block, 0));) {
            if (!atomic_compare_exchange_strong(&blocks->addresses[place], &(uintptr_t){0}, (uintptr_t)block)) continue;
            blocks->lists[place] = list;
            return true;
        }
    }
    count_out(pf2c_live_filter_cell(block));
    return false;
}

pf2c_live_list pf2c_live_blocks_take(pf2c_live_blocks *blocks, const void *block) {
    if (!block || !pf2c_live_blocks_may_hold(block)) return 0;
    for (size_t tier = blocks->first_tier; tier <= blocks->largest_tier_used; tier *= TIER_GROWTH) {
        size_t place = search(blocks, tier, block, (uintptr_t)block);
        if (!place) continue;
        pf2c_live_list list = blocks->lists[place];
        blocks->addresses[place] = 0;
        count_out(pf2c_live_filter_cell(block));
        return list;
    }
    return 0;
}

static pf2c_live_list reverse(pf2c_live_blocks *blocks, pf2c_live_list list) {
    pf2c_live_list reversed = 0;
    while (list) {
        pf2c_live_list rest = atomic_exchange(&blocks->samples[list - 1].next, reversed);
        reversed = list;
        list = rest;
    }
    return reversed;
}

void pf2c_live_blocks_take_frees(pf2c_live_blocks *blocks, void (*report)(uint64_t allocation, int64_t time, void *),
                                 void *argument) {
    for (pf2c_live_list list = reverse(blocks, (pf2c_live_list)atomic_exchange(&blocks->freed, 0)); list;) {
        const pf2c_live_sample *sample = &blocks->samples[list - 1];
        pf2c_live_list rest = sample->next;
        report(sample->allocation, sample->freed_at, argument);
        push(blocks, &blocks->spare, list);
        list = rest;
    }
}
