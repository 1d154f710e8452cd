#include "engine/unwind/cfi_cache.h"

#include <stdatomic.h>

enum { SLOT_BITS = 12, RULE_WORDS = 3 };
#define SCATTER UINT64_C(0x9e3779b97f4a7c15)

_Static_assert(sizeof(pf2c_cfi_rule) == RULE_WORDS * sizeof(uint64_t), "a rule fills its words");

/* The seal is a hash of the key and the words, so a slot that two threads wrote at once matches no key. */
static struct {
    _Alignas(32) _Atomic uint64_t seal;
    _Atomic uint64_t words[RULE_WORDS];
} slots[1 << SLOT_BITS];

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * SCATTER;
    return hash ^ hash >> 32;
}

static uint64_t seal_of(uint64_t key, const uint64_t words[RULE_WORDS]) {
    for (size_t at = 0; at < RULE_WORDS; at++) key = mix(key, words[at]);
    return key | 1;
}

bool pf2c_cfi_cache_rule(const pf2c_module *module, uintptr_t address, bool was_interrupted, pf2c_cfi_rule *rule) {
    /* Calls are few and come again; an interrupted instruction seldom does, but its neighbours share its rule. */
    uintptr_t in_block = address % PF2C_CFI_BLOCK_SIZE;
    uint64_t key = mix(mix(was_interrupted, module->serial << 1), was_interrupted ? address - in_block : address),
             words[RULE_WORDS];
    size_t slot = key >> (64 - SLOT_BITS);
    for (size_t at = 0; at < RULE_WORDS; at++) {
        words[at] = atomic_load_explicit(&slots[slot].words[at], memory_order_relaxed);
    }
    if (atomic_load_explicit(&slots[slot].seal, memory_order_relaxed) == seal_of(key, words)) {
        memcpy(rule, words, sizeof(words));
        if (in_block >= rule->first_in_block && in_block <= rule->last_in_block) return true;
    }

    pf2c_cfi_function function;
    if (!pf2c_cfi_find(module, address, &function) || !pf2c_cfi_compile(module, &function, address, rule)) return false;
    memcpy(words, rule, sizeof(words));
    for (size_t at = 0; at < RULE_WORDS; at++) {
        atomic_store_explicit(&slots[slot].words[at], words[at], memory_order_relaxed);
    }
    atomic_store_explicit(&slots[slot].seal, seal_of(key, words), memory_order_relaxed);
    return true;
}
