/* Label sets, and the amendments that fill their placeholders. A set with a placeholder is "late": it stays out of the
 * profile, which holds only what it stands for so far. An amendment revisits just the sets that it changes. */
#include "core/store/decoding.h"

/* The lists below are linked by id, and end in PF2C_NO_ID. */
typedef struct {
    pf2c_label label; /* its parent may be late too */
    uint32_t depth;
    uint32_t first_child;
    uint32_t next_child;
    uint32_t next_of_block;
} late_set;

typedef struct {
    uint32_t name;
    uint32_t first_pair;
    uint32_t last_pair;
    uint32_t first_set; /* of those that end in its placeholder */
    bool changed;
} block;

typedef struct {
    uint32_t block;
    uint32_t key;
    uint32_t value;
    uint32_t next;
    int64_t time; /* of its chunk, so that the order of files does not matter */
} block_pair;

pf2c_late_labels pf2c_late_labels_new(void) {
    return (pf2c_late_labels){.sets = PF2C_TABLE_KEYED(late_set, depth),
                              .blocks = PF2C_TABLE_KEYED(block, first_pair),
                              .pairs = PF2C_TABLE_KEYED(block_pair, value)};
}

void pf2c_late_labels_free(pf2c_late_labels *late) {
    pf2c_table_free(&late->sets);
    pf2c_table_free(&late->blocks);
    pf2c_table_free(&late->pairs);
    pf2c_vector_free(&late->stale);
    pf2c_vector_free(&late->changed);
}

static bool is_late(uint32_t set) {
    return set & PF2C_LATE_LABELS;
}

static late_set *set_at(const pf2c_decoding *decoding, uint32_t set) {
    return pf2c_table_row(&decoding->decoder->late.sets, set & ~PF2C_LATE_LABELS);
}

static block *block_named(pf2c_decoding *decoding, uint32_t name) {
    block empty = {name, PF2C_NO_ID, PF2C_NO_ID, PF2C_NO_ID, false};
    return pf2c_decode_intern(decoding, &decoding->decoder->late.blocks, &empty);
}

bool pf2c_decode_is_late(const pf2c_decoding *decoding, uint32_t set) {
    return pf2c_is_deferred(set) ? pf2c_deferred_link_of(&decoding->profile->deferred, set).is_late : is_late(set);
}

unsigned pf2c_decode_set_depth(pf2c_decoding *decoding, uint32_t set) {
    if (pf2c_is_deferred(set)) return pf2c_deferred_link_of(&decoding->profile->deferred, set).depth;
    if (is_late(set)) return set_at(decoding, set)->depth;
    return pf2c_decode_depth(decoding, &decoding->decoder->label_depths, &decoding->profile->labels, set);
}

bool pf2c_decode_set_has_room(pf2c_decoding *decoding, uint32_t set) {
    if (pf2c_decode_set_depth(decoding, set) >= PF2C_MAX_LABEL_DEPTH) {
        pf2c_decode_past_limit(decoding, PF2C_MAX_LABEL_DEPTH, "labels in a set");
    }
    return !decoding->failed;
}

static uint32_t extend(pf2c_decoding *decoding, pf2c_label label) {
    return pf2c_decode_set_has_room(decoding, label.parent) ? pf2c_profile_intern_label(decoding->profile, label) : 0;
}

static uint32_t meaning_of(pf2c_decoding *decoding, pf2c_label label) {
    label.parent = pf2c_samples_labels(&decoding->profile->samples, label.parent);
    if (!pf2c_decode_has_room(decoding, 0)) return 0;
    if (label.key != 0) return extend(decoding, label);

    const block *own = block_named(decoding, label.value);
    uint32_t set = label.parent;
    for (uint32_t id = own ? own->first_pair : PF2C_NO_ID; id != PF2C_NO_ID && !decoding->failed;) {
        const block_pair *pair = pf2c_table_row(&decoding->decoder->late.pairs, id);
        set = extend(decoding, (pf2c_label){set, pair->key, pair->value});
        id = pair->next;
    }
    return set;
}

static uint32_t add_late_set(pf2c_decoding *decoding, pf2c_label label) {
    pf2c_table *sets = &decoding->decoder->late.sets;
    uint32_t id = pf2c_table_find(sets, &label);
    if (id != PF2C_NO_ID) return id | PF2C_LATE_LABELS;

    uint32_t meaning = meaning_of(decoding, label);
    block *own = label.key == 0 ? block_named(decoding, label.value) : NULL;
    if (!pf2c_decode_set_has_room(decoding, label.parent)) return PF2C_NO_ID;
    id = sets->count;
    pf2c_samples *samples = &decoding->profile->samples;
    if (!pf2c_vector_reserve(&samples->late_labels, (size_t)id + 1)) pf2c_decode_no_memory(decoding);
    late_set fresh = {label, pf2c_decode_set_depth(decoding, label.parent) + 1, PF2C_NO_ID, PF2C_NO_ID, PF2C_NO_ID};
    late_set *set = pf2c_decode_intern(decoding, sets, &fresh);
    if (!set) return PF2C_NO_ID;

    samples->late_labels.items[samples->late_labels.count++] = meaning;
    if (own) {
        set->next_of_block = own->first_set;
        own->first_set = id;
    }
    if (is_late(label.parent)) {
        set->next_child = set_at(decoding, label.parent)->first_child;
        set_at(decoding, label.parent)->first_child = id;
    }
    return id | PF2C_LATE_LABELS;
}

uint32_t pf2c_decode_label_set(pf2c_decoding *decoding, pf2c_label label) {
    uint32_t set = label.key == 0 || is_late(label.parent) ? add_late_set(decoding, label) : extend(decoding, label);
    return decoding->failed ? PF2C_NO_ID : set;
}

uint32_t pf2c_decode_find_set(const pf2c_decoding *decoding, pf2c_label label) {
    if (label.key != 0 && !is_late(label.parent)) return pf2c_table_find(&decoding->profile->labels, &label);
    uint32_t id = pf2c_table_find(&decoding->decoder->late.sets, &label);
    return id == PF2C_NO_ID ? id : id | PF2C_LATE_LABELS;
}

static void mark_stale(pf2c_decoding *decoding, uint32_t set) {
    if (!pf2c_vector_push(&decoding->decoder->late.stale, set)) pf2c_decode_no_memory(decoding);
}

static void refresh(pf2c_decoding *decoding, uint32_t id) {
    pf2c_profile *profile = decoding->profile;
    const late_set *set = set_at(decoding, id);
    uint32_t meaning = meaning_of(decoding, set->label);
    if (decoding->failed || meaning == profile->samples.late_labels.items[id]) return;
    profile->samples.late_labels.items[id] = meaning;
    for (uint32_t child = set->first_child; child != PF2C_NO_ID; child = set_at(decoding, child)->next_child) {
        mark_stale(decoding, child);
    }
}

/* Whether the block now says something else. */
static bool amend(pf2c_decoding *decoding, block *own, pf2c_amendment amendment) {
    pf2c_table *pairs = &decoding->decoder->late.pairs;
    uint32_t next_id = pairs->count;
    block_pair fresh = {amendment.block, amendment.key, amendment.value, PF2C_NO_ID, decoding->now};
    block_pair *pair = pf2c_decode_intern(decoding, pairs, &fresh);
    if (!pair || pair->time > decoding->now) return false;
    if (pairs->count == next_id) {
        bool differs = pair->value != amendment.value;
        pair->value = amendment.value;
        pair->time = decoding->now;
        return differs;
    }
    if (own->last_pair == PF2C_NO_ID) {
        own->first_pair = next_id;
    } else {
        ((block_pair *)pf2c_table_row(pairs, own->last_pair))->next = next_id;
    }
    own->last_pair = next_id;
    return true;
}

void pf2c_decode_amend(pf2c_decoding *decoding, pf2c_amendment amendment) {
    block *own = block_named(decoding, amendment.block);
    if (!own || !amend(decoding, own, amendment) || own->changed) return;
    own->changed = true;
    for (uint32_t set = own->first_set; set != PF2C_NO_ID; set = set_at(decoding, set)->next_of_block) {
        mark_stale(decoding, set);
    }
    if (!pf2c_vector_push(&decoding->decoder->late.changed, amendment.block)) pf2c_decode_no_memory(decoding);
}

void pf2c_decode_end_amendments(pf2c_decoding *decoding) {
    pf2c_late_labels *late = &decoding->decoder->late;
    while (late->changed.count > 0) {
        uint32_t id = pf2c_table_find(&late->blocks, &late->changed.items[--late->changed.count]);
        ((block *)pf2c_table_row(&late->blocks, id))->changed = false;
    }
    while (late->stale.count > 0 && !decoding->failed) {
        decoding->result.rows++;
        refresh(decoding, late->stale.items[--late->stale.count]);
    }
}
