#include "engine/drain/label_sets.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "engine/cruby/label_blocks.h"
#include "engine/cruby/vm.h"

enum { PAIR_CAP = 512, WATCH_CAP = 4096 };

void pf2c_label_sets_init(pf2c_label_sets *sets, pf2c_recording *recording) {
    *sets = (pf2c_label_sets){.recording = recording, .id = pf2c_random_id()};
}

void pf2c_label_sets_forget_recent(pf2c_label_sets *sets) {
    memset(sets->recent, 0, sizeof sets->recent);
}

void pf2c_label_sets_free(pf2c_label_sets *sets) {
    pf2c_vector_free(&sets->watched);
    pf2c_label_sets_forget_recent(sets);
}

static void follow_generation(pf2c_label_sets *sets) {
    if (sets->generation == sets->recording->generation) return;
    sets->generation = sets->recording->generation;
    sets->tables = pf2c_random_id();
    pf2c_label_sets_forget_recent(sets);
}

static uint32_t intern_text(pf2c_profile *profile, const pf2c_label_block *block, size_t at) {
    pf2c_label_text text = pf2c_label_block_text(block, at);
    return pf2c_profile_intern_bytes(profile, text.bytes, text.length);
}

static pf2c_label intern_pair(pf2c_profile *profile, const pf2c_label_block *block, size_t at) {
    pf2c_label label = {.key = intern_text(profile, block, at)};
    label.value = intern_text(profile, block, at + 1);
    return label;
}

static uint32_t add_pairs(pf2c_profile *profile, uint32_t set, pf2c_object block) {
    if (!block) return set;
    const pf2c_label_block *pairs = pf2c_label_block_of(block);
    for (size_t at = 0; at + 1 < pairs->text_count; at += 2) {
        pf2c_label label = intern_pair(profile, pairs, at);
        label.parent = set;
        set = pf2c_profile_intern_label(profile, label);
    }
    return set;
}

static uint32_t intern_placeholder(pf2c_profile *profile, const pf2c_label_block *block) {
    char text[sizeof "0123456789abcdef"];
    (void)snprintf(text, sizeof text, "%016" PRIx64, block->placeholder);
    return pf2c_profile_intern_text(profile, text);
}

/* Records what has been added to a block. It does so again in each generation, since that may be another file. */
static void announce(pf2c_label_sets *sets, pf2c_label_block *block, bool has_new_samples) {
    uint32_t additions = block->additions;
    bool is_known = block->announced_in == sets->tables || !has_new_samples;
    if (is_known && additions == block->announced_additions) return;
    block->announced_in = sets->tables;
    block->announced_additions = additions;
    pf2c_object added = block->added;
    if (!added) return;

    pf2c_profile *profile = &sets->recording->profile;
    const pf2c_label_block *pairs = pf2c_label_block_of(added);
    for (size_t at = 0; at + 1 < pairs->text_count; at += 2) {
        pf2c_label label = intern_pair(profile, pairs, at);
        pf2c_profile_amend_labels(profile, intern_placeholder(profile, block), label.key, label.value);
    }
}

static bool watch(pf2c_label_sets *sets, pf2c_object block) {
    pf2c_label_block *watched = pf2c_label_block_of(block);
    if (watched->watched_by == sets->id) return true;
    if (sets->watched.count == WATCH_CAP || !pf2c_vector_push(&sets->watched, block)) return false;
    /* The placeholder is new for each recording: after a fork two processes may add to their copies of one block. */
    watched->watched_by = sets->id;
    watched->placeholder = pf2c_random_id();
    return true;
}

static uint32_t add_block(pf2c_label_sets *sets, uint32_t set, pf2c_object block) {
    pf2c_profile *profile = &sets->recording->profile;
    pf2c_label_block *labels = pf2c_label_block_of(block);
    set = add_pairs(profile, set, block);
    if (!labels->is_open || sets->is_momentary || !watch(sets, block)) return add_pairs(profile, set, labels->added);
    announce(sets, labels, true);
    return pf2c_profile_intern_label(profile, (pf2c_label){set, 0, intern_placeholder(profile, labels)});
}

static size_t count_pairs(pf2c_object block) {
    return block ? pf2c_label_block_of(block)->text_count / 2U : 0;
}

/* A file limits the pairs in one set. Past the cap the outermost blocks are left out, since the inner ones hide them.
 */
static uint32_t intern_chain(pf2c_label_sets *sets, pf2c_object block) {
    pf2c_object chain[PF2C_BLOCK_MAX_DEPTH];
    size_t count = 0;
    for (size_t pairs = 0; block; block = pf2c_label_block_of(block)->parent) {
        pairs += count_pairs(block) + count_pairs(pf2c_label_block_of(block)->added);
        if (pairs > PAIR_CAP) break;
        chain[count++] = block;
    }
    if (block) {
        pf2c_profile_add_notice(&sets->recording->profile,
                                "Nested blocks had over 512 labels in all, so the outermost were left out.");
    }
    uint32_t set = sets->recording->labels;
    while (count) set = add_block(sets, set, chain[--count]);
    return set;
}

uint32_t pf2c_label_sets_intern(pf2c_label_sets *sets, pf2c_object block) {
    if (!block) return sets->recording->labels;
    follow_generation(sets);
    for (size_t at = 0; at < PF2C_COUNT_OF(sets->recent); at++) {
        if (sets->recent[at].block == block) return sets->recent[at].set;
    }
    size_t oldest = sets->next_recent++ % PF2C_COUNT_OF(sets->recent);
    sets->recent[oldest].block = block;
    return sets->recent[oldest].set = intern_chain(sets, block);
}

void pf2c_label_sets_describe_mark(pf2c_label_sets *sets, pf2c_object mark, pf2c_marker *marker) {
    pf2c_label_block *block = pf2c_label_block_of(mark);
    pf2c_profile *profile = &sets->recording->profile;
    follow_generation(sets);
    if (block->announced_in != sets->tables) {
        block->announced_in = sets->tables;
        block->interned.name = intern_text(profile, block, block->text_count - 1U);
        block->interned.data = add_pairs(profile, 0, mark);
    }
    marker->name = block->interned.name;
    marker->data = block->interned.data;
    if (!marker->is_unfinished) return;
    pf2c_label label = {marker->data, pf2c_profile_intern_text(profile, "unfinished")};
    label.value = pf2c_profile_intern_text(profile, "true");
    marker->data = pf2c_profile_intern_label(profile, label);
}

void pf2c_label_sets_announce(pf2c_label_sets *sets) {
    follow_generation(sets);
    pf2c_label_sets_forget_recent(sets);
    size_t kept = 0;
    for (size_t at = 0; at < sets->watched.count; at++) {
        pf2c_label_block *block = pf2c_label_block_of(sets->watched.items[at]);
        /* Read before the additions, so that none can slip in between them and the closing. */
        bool is_open = block->is_open;
        announce(sets, block, false);
        if (is_open) sets->watched.items[kept++] = sets->watched.items[at];
    }
    sets->watched.count = kept;
}

void pf2c_label_sets_mark(const pf2c_label_sets *sets) {
    for (size_t at = 0; at < PF2C_COUNT_OF(sets->recent); at++) pf2c_vm_mark(sets->recent[at].block);
    for (size_t at = 0; at < sets->watched.count; at++) pf2c_vm_mark(sets->watched.items[at]);
}
