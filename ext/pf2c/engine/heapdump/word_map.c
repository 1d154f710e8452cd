#include "engine/heapdump/word_map.h"

#include <string.h>

#include "core/base/random.h"
#include "engine/os/os.h"

enum { SMALLEST_CAPACITY = 1024 };

static pf2c_word_pair *seek(const pf2c_word_map *map, uint64_t key) {
    for (size_t at = pf2c_random_mix(key);; at++) {
        pf2c_word_pair *pair = &map->pairs[at & (map->capacity - 1)];
        if (pair->key == key || pair->key == 0) return pair;
    }
}

static bool grow(pf2c_word_map *map) {
    pf2c_word_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : SMALLEST_CAPACITY};
    grown.pairs = pf2c_os_map(grown.capacity * sizeof *grown.pairs);
    if (!grown.pairs) return false;
    for (size_t at = 0; at < map->capacity; at++) {
        if (map->pairs[at].key) *seek(&grown, map->pairs[at].key) = map->pairs[at];
    }
    pf2c_word_map_free(map);
    *map = grown;
    return true;
}

uint64_t pf2c_word_map_get(const pf2c_word_map *map, uint64_t key) {
    return map->count ? seek(map, key)->value : 0;
}

uint64_t *pf2c_word_map_place(pf2c_word_map *map, uint64_t key) {
    if (map->count >= map->capacity / 4 * 3 && !grow(map)) return NULL;
    pf2c_word_pair *pair = seek(map, key);
    map->count += pair->key == 0;
    pair->key = key;
    return &pair->value;
}

void pf2c_word_map_free(pf2c_word_map *map) {
    pf2c_os_unmap(map->pairs, map->capacity * sizeof *map->pairs);
    *map = (pf2c_word_map){0};
}

bool pf2c_word_stack_push(pf2c_word_stack *stack, uint64_t word) {
    if (stack->count == stack->capacity) {
        pf2c_word_stack grown = {.count = stack->count,
                                 .capacity = stack->count ? stack->count * 2 : SMALLEST_CAPACITY};
        grown.words = pf2c_os_map(grown.capacity * sizeof word);
        if (!grown.words) return false;
        if (stack->count) memcpy(grown.words, stack->words, stack->count * sizeof word);
        pf2c_word_stack_free(stack);
        *stack = grown;
    }
    stack->words[stack->count++] = word;
    return true;
}

void pf2c_word_stack_free(pf2c_word_stack *stack) {
    pf2c_os_unmap(stack->words, stack->capacity * sizeof *stack->words);
    *stack = (pf2c_word_stack){0};
}
