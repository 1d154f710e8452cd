#include "reader/threads/folds.h"

#include <stdlib.h>
#include <string.h>

#include "core/profile/names.h"

typedef struct {
    uint32_t process;
    pf2c_node top;
    uint32_t doing;
    uint32_t holder;
    uint32_t kind; /* what sets it apart from others with its stack */
    uint32_t node; /* the first member's; no part of the key */
} likeness;

enum { ORDINARY, DEADLOCKED, HOLDING, BACKGROUND };

typedef struct {
    const pf2c_strand *strand;
    uint32_t process_place;
    uint32_t fold;
} placed;

static bool is_of_runtime(const pf2c_profile *profile, uint32_t frame) {
    static const char *const starts[] = {"libruby",    "ruby",    "libc.",    "libc-",
                                         "libpthread", "ld-musl", "monitor.", "pf2c."};
    const char *library = pf2c_names_library(profile, frame);
    for (size_t at = 0; at < PF2C_COUNT_OF(starts); at++) {
        if (strncmp(library, starts[at], strlen(starts[at])) == 0) return true;
    }
    return !library[0];
}

static uint32_t telling_node(const pf2c_profile *profile, const pf2c_strand *strand) {
    if (strand->doing <= PF2C_DOING_C) return strand->node;
    uint32_t below = pf2c_names_below_native(profile, strand->node);
    for (uint32_t id = strand->node; id != below; id = pf2c_profile_node(profile, id)->parent) {
        if (!is_of_runtime(profile, pf2c_profile_node(profile, id)->frame)) return strand->node;
    }
    return below;
}

/* A built-in method such as Queue#pop has a line only until a JIT compiles it. */
static pf2c_node top_of(const pf2c_profile *profile, uint32_t node) {
    pf2c_node top = *pf2c_profile_node(profile, node);
    if (!pf2c_names_has_source(profile, top.frame)) top.line = 0;
    return top;
}

static uint32_t kind_of(const pf2c_strand *strand) {
    if (strand->rank == PF2C_RANK_DEADLOCKED) return DEADLOCKED;
    if (strand->rank >= PF2C_RANK_BACKGROUND) return BACKGROUND;
    return strand->waiters ? HOLDING : ORDINARY;
}

static int order(int64_t left, int64_t right) {
    return (left > right) - (left < right);
}

static int by_urgency(const void *first, const void *second) {
    const pf2c_strand *left = ((const placed *)first)->strand, *right = ((const placed *)second)->strand;
    if (left->rank != right->rank) return order(left->rank, right->rank);
    if (left->unit.duration != right->unit.duration) return order(right->unit.duration, left->unit.duration);
    if (left->duration != right->duration) return order(right->duration, left->duration);
    return order(left - right, 0);
}

static int by_place(const void *first, const void *second) {
    const placed *left = first, *right = second;
    if (left->process_place != right->process_place) return order(left->process_place, right->process_place);
    return left->fold != right->fold ? order(left->fold, right->fold) : by_urgency(first, second);
}

/* In the order of urgency, so that each process and each fold is numbered by its most urgent strand. */
static bool number_folds(const pf2c_snapshot *snapshot, placed *places, pf2c_table *known, bool keeps_all_frames) {
    pf2c_table processes = PF2C_TABLE_OF(uint32_t);
    bool failed = false;
    for (size_t at = 0; at < snapshot->strands.count && !failed; at++) {
        const pf2c_strand *strand = places[at].strand;
        uint32_t node = keeps_all_frames ? strand->node : telling_node(snapshot->profile, strand);
        likeness key = {strand->process, top_of(snapshot->profile, node),
                        strand->doing,   pf2c_snapshot_first_holder(snapshot, strand),
                        kind_of(strand), node};
        places[at].fold = pf2c_table_intern(known, &key);
        places[at].process_place = pf2c_table_intern(&processes, &strand->process);
        failed = places[at].fold == PF2C_NO_ID || places[at].process_place == PF2C_NO_ID;
    }
    pf2c_table_free(&processes);
    return !failed;
}

bool pf2c_folds_build(pf2c_folds *folds, const pf2c_snapshot *snapshot, bool keeps_all_frames) {
    size_t count = snapshot->strands.count;
    *folds = (pf2c_folds){.members = (const pf2c_strand **)pf2c_memory_zeroed(count + 1, sizeof(pf2c_strand *))};
    placed *places = folds->members ? pf2c_memory_zeroed(count + 1, sizeof *places) : NULL;
    if (!places) return false;
    for (size_t at = 0; at < count; at++) places[at].strand = &snapshot->strands.items[at];
    qsort(places, count, sizeof *places, by_urgency);
    pf2c_table known = PF2C_TABLE_KEYED(likeness, node);
    bool done =
        number_folds(snapshot, places, &known, keeps_all_frames) && pf2c_vector_reserve(&folds->all, known.count);
    if (done) qsort(places, count, sizeof *places, by_place);
    for (size_t at = 0; done && at < count; at++) {
        folds->members[at] = places[at].strand;
        if (at == 0 || places[at].fold != places[at - 1].fold) {
            const likeness *key = pf2c_table_row(&known, places[at].fold);
            folds->all.items[folds->all.count++] = (pf2c_fold){key->node, &folds->members[at]};
        }
        folds->all.items[folds->all.count - 1].count++;
    }
    pf2c_table_free(&known);
    pf2c_memory_free(places);
    return done;
}

void pf2c_folds_free(pf2c_folds *folds) {
    pf2c_vector_free(&folds->all);
    pf2c_memory_free((void *)folds->members);
}

size_t pf2c_folds_of_process(const pf2c_folds *folds, size_t first) {
    size_t end = first;
    uint32_t process = folds->all.items[first].members[0]->process;
    while (end < folds->all.count && folds->all.items[end].members[0]->process == process) end++;
    return end - first;
}
