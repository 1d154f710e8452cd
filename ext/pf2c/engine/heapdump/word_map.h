/* A map from words to words, and a stack of words, that never call malloc. A zeroed one is empty, and its holder frees
 * it. They may run in the process that writes a dump. */
#ifndef PF2C_ENGINE_HEAPDUMP_WORD_MAP_H
#define PF2C_ENGINE_HEAPDUMP_WORD_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t value;
} pf2c_word_pair;

typedef struct {
    pf2c_word_pair *pairs;
    size_t count;
    size_t capacity;
} pf2c_word_map;

typedef struct {
    uint64_t *words;
    size_t count;
    size_t capacity;
} pf2c_word_stack;

/* Zero if the key is absent. No key is zero. */
uint64_t pf2c_word_map_get(const pf2c_word_map *map, uint64_t key);
/* The key's value, which starts at zero; valid until the next call. NULL when memory runs out. */
uint64_t *pf2c_word_map_place(pf2c_word_map *map, uint64_t key);
void pf2c_word_map_free(pf2c_word_map *map);

/* False when memory runs out. */
bool pf2c_word_stack_push(pf2c_word_stack *stack, uint64_t word);
void pf2c_word_stack_free(pf2c_word_stack *stack);

#endif
