/* Keeps the profile's tables within memory, whatever the input holds. At first every row is interned as it comes. Past
 * the eager limits a new row is deferred, and is interned only when an event that passes the filter needs it; the data
 * of markers never is. Past the caps, what is new counts as [overflow], and the reader is told. */
#include <stdio.h>
#include <string.h>

#include "core/store/decoding.h"

enum { BYTES_BESIDE_A_STRING = 32 };

/* Each is a share of the limit on memory. The figures are those for the default of 384 MiB. */
pf2c_budget pf2c_budget_of(size_t memory) {
    return (pf2c_budget){
        .memory = memory,
        .spill = memory / 32,            /* 12 MiB */
        .id_maps = memory / 24,          /* 16 MiB */
        .eager_text = memory / 24,       /* 16 MiB */
        .eager_labels = memory / 2048,   /* 196,608 */
        .eager_nodes = memory / 768,     /* 524,288 */
        .eager_threads = memory / 6144,  /* 65,536 */
        .marker_serials = memory / 1536, /* 262,144 */
        .uncapped_memory = memory + memory / 12,
        .caps.text = {[PF2C_FOR_CODE] = memory / 12,
                      [PF2C_FOR_LABELS] = memory / 8,
                      [PF2C_FOR_MARKERS] = memory / 96,
                      [PF2C_FOR_THREADS] = memory / 24},
        .caps.labels = memory / 512,  /* 786,432 */
        .caps.nodes = memory / 192,   /* 2,097,152 */
        .caps.threads = memory / 768, /* 524,288 */
    };
}

/* Rows that tell what is known of an overflow may go this far past a cap. */
static size_t with_reserve(size_t cap) {
    return cap + cap / 4;
}

static uint32_t overflow(pf2c_decoding *decoding, pf2c_purpose purpose) {
    decoding->result.overflowed |= 1U << purpose;
    return pf2c_profile_intern_text(decoding->profile, PF2C_OVERFLOW);
}

static uint32_t checked(pf2c_decoding *decoding, uint32_t deferred) {
    if (deferred == PF2C_NO_ID) pf2c_decode_no_memory(decoding);
    return deferred;
}

uint32_t pf2c_decode_string_row(pf2c_decoding *decoding, msgpack_object_str text) {
    const pf2c_string_pool *strings = &decoding->profile->strings;
    if (strings->text.size + strings->starts.count * BYTES_BESIDE_A_STRING >= decoding->decoder->budget.eager_text &&
        !pf2c_decode_is_wanted_text(decoding, text)) {
        uint32_t known = pf2c_string_pool_find(strings, text.ptr, text.size);
        if (known != PF2C_NO_ID) return known;
        return checked(decoding, pf2c_deferred_add_string(&decoding->profile->deferred, text.ptr, text.size));
    }
    return pf2c_profile_intern_bytes(decoding->profile, text.ptr, text.size);
}

/* PF2C_NO_ID if it is new, and the strings for that purpose have reached `cap` bytes. */
static uint32_t admit_text(pf2c_decoding *decoding, const char *text, pf2c_purpose purpose, size_t cap) {
    size_t length = strlen(text);
    uint32_t known = pf2c_string_pool_find(&decoding->profile->strings, text, length);
    if (known != PF2C_NO_ID || decoding->decoder->text_spent[purpose] >= cap) return known;
    decoding->decoder->text_spent[purpose] += length + BYTES_BESIDE_A_STRING;
    return pf2c_profile_intern_bytes(decoding->profile, text, length);
}

static uint32_t admit_string(pf2c_decoding *decoding, uint32_t id, pf2c_purpose purpose, size_t cap) {
    if (!pf2c_is_deferred(id)) return id;
    pf2c_text_space space;
    return admit_text(decoding, pf2c_profile_value(decoding->profile, id, &space), purpose, cap);
}

uint32_t pf2c_decode_use_string(pf2c_decoding *decoding, uint32_t id, pf2c_purpose purpose) {
    if (!pf2c_is_deferred(id)) return id;
    id = admit_string(decoding, id, purpose, decoding->caps->text[purpose]);
    return id == PF2C_NO_ID ? overflow(decoding, purpose) : id;
}

typedef uint32_t (*link_admitter)(pf2c_decoding *decoding, pf2c_deferred_link link);

static pf2c_resolved *resolved_slot(const pf2c_decoding *decoding, uint32_t id) {
    return &decoding->decoder->resolved[id % PF2C_RESOLVED_SLOTS];
}

/* Climbs to the nearest row whose id is known, then interns on the way back down. */
static uint32_t resolve(pf2c_decoding *decoding, uint32_t id, link_admitter admit) {
    struct pf2c_decoder *decoder = decoding->decoder;
    if (!decoder->resolved) decoder->resolved = pf2c_memory_zeroed(PF2C_RESOLVED_SLOTS, sizeof(pf2c_resolved));
    if (!decoder->resolved) pf2c_decode_no_memory(decoding);
    decoder->path.count = 0;
    while (!decoding->failed && pf2c_is_deferred(id) && resolved_slot(decoding, id)->deferred != id) {
        if (!pf2c_vector_push(&decoder->path, id)) pf2c_decode_no_memory(decoding);
        id = pf2c_deferred_link_of(&decoding->profile->deferred, id).parent;
    }
    if (decoding->failed) return 0;
    if (pf2c_is_deferred(id)) id = resolved_slot(decoding, id)->interned;
    while (decoder->path.count > 0) {
        uint32_t deferred = decoder->path.items[--decoder->path.count];
        pf2c_deferred_link link = pf2c_deferred_link_of(&decoding->profile->deferred, deferred);
        link.parent = id;
        id = admit(decoding, link);
        if (decoding->failed) return 0;
        *resolved_slot(decoding, deferred) = (pf2c_resolved){deferred, id};
    }
    return id;
}

static uint32_t defer_link(pf2c_decoding *decoding, pf2c_deferred_link link) {
    return checked(decoding, pf2c_deferred_add_link(&decoding->profile->deferred, link));
}

static size_t count_labels(const pf2c_decoding *decoding) {
    const pf2c_late_labels *late = &decoding->decoder->late;
    return (size_t)decoding->profile->labels.count + late->sets.count + late->blocks.count + late->pairs.count;
}

static uint32_t defer_label(pf2c_decoding *decoding, pf2c_label label) {
    if (!pf2c_decode_set_has_room(decoding, label.parent)) return PF2C_NO_ID;
    uint16_t depth = (uint16_t)(pf2c_decode_set_depth(decoding, label.parent) + 1);
    bool is_late = label.key == 0 || pf2c_decode_is_late(decoding, label.parent);
    return defer_link(decoding, (pf2c_deferred_link){label.parent, label.key, label.value, depth, is_late});
}

uint32_t pf2c_decode_label_row(pf2c_decoding *decoding, pf2c_label label) {
    label.key = pf2c_decode_use_string(decoding, label.key, PF2C_FOR_LABELS);
    if (pf2c_is_deferred(label.parent) || pf2c_is_deferred(label.value)) return defer_label(decoding, label);
    if (count_labels(decoding) < decoding->decoder->budget.eager_labels) return pf2c_decode_label_set(decoding, label);
    uint32_t known = pf2c_decode_find_set(decoding, label);
    return known == PF2C_NO_ID ? defer_label(decoding, label) : known;
}

/* PF2C_NO_ID for a new value once there are too many labels. */
static uint32_t admit_value(pf2c_decoding *decoding, uint32_t value) {
    size_t cap = count_labels(decoding) < decoding->caps->labels ? decoding->caps->text[PF2C_FOR_LABELS] : 0;
    return admit_string(decoding, value, PF2C_FOR_LABELS, cap);
}

/* Only a new value is given up at first, so that `route` stays right beside a `request` that overflows. */
static uint32_t admit_label(pf2c_decoding *decoding, pf2c_deferred_link link) {
    pf2c_label label = {link.parent, link.key, admit_value(decoding, link.value)};
    if (label.value == PF2C_NO_ID) {
        label.value = overflow(decoding, PF2C_FOR_LABELS);
        if (label.key == 0) return label.parent;
    }
    if (count_labels(decoding) >= with_reserve(decoding->caps->labels) &&
        pf2c_decode_find_set(decoding, label) == PF2C_NO_ID) {
        label = (pf2c_label){.value = overflow(decoding, PF2C_FOR_LABELS)};
        label.key = pf2c_profile_intern_text(decoding->profile, "labels");
    }
    return pf2c_decode_label_set(decoding, label);
}

uint32_t pf2c_decode_use_labels(pf2c_decoding *decoding, uint32_t set) {
    return pf2c_is_deferred(set) ? resolve(decoding, set, admit_label) : set;
}

bool pf2c_decode_use_amendment(pf2c_decoding *decoding, pf2c_amendment *amendment) {
    amendment->block = admit_value(decoding, amendment->block);
    if (amendment->block == PF2C_NO_ID || count_labels(decoding) >= with_reserve(decoding->caps->labels)) {
        overflow(decoding, PF2C_FOR_LABELS);
        return false;
    }
    amendment->key = pf2c_decode_use_string(decoding, amendment->key, PF2C_FOR_LABELS);
    amendment->value = pf2c_decode_use_string(decoding, amendment->value, PF2C_FOR_LABELS);
    return true;
}

/* A stack that overflows keeps its last frame, so that the self costs of methods and lines stay right. */
static uint32_t admit_node(pf2c_decoding *decoding, pf2c_deferred_link link) {
    pf2c_profile *profile = decoding->profile;
    pf2c_node node = {link.parent, link.key, link.value};
    size_t cap = decoding->caps->nodes;
    if (profile->nodes.count >= cap && pf2c_table_find(&profile->nodes, &node) == PF2C_NO_ID) {
        decoding->result.overflowed |= 1U << PF2C_FOR_CODE;
        node.parent = pf2c_profile_intern_own_node(profile, 0, PF2C_OVERFLOW, PF2C_CATEGORY_OTHER);
        if (profile->nodes.count >= with_reserve(cap) && pf2c_table_find(&profile->nodes, &node) == PF2C_NO_ID) {
            return node.parent;
        }
    }
    return pf2c_profile_intern_node(profile, node);
}

uint32_t pf2c_decode_node_row(pf2c_decoding *decoding, pf2c_node node) {
    pf2c_profile *profile = decoding->profile;
    bool is_deferred = pf2c_is_deferred(node.parent);
    unsigned depth = is_deferred
                         ? pf2c_deferred_link_of(&profile->deferred, node.parent).depth
                         : pf2c_decode_depth(decoding, &decoding->decoder->node_depths, &profile->nodes, node.parent);
    if (depth >= PF2C_MAX_STACK_DEPTH) pf2c_decode_past_limit(decoding, PF2C_MAX_STACK_DEPTH, "frames in a stack");
    if (decoding->failed) return PF2C_NO_ID;

    pf2c_deferred_link link = {node.parent, node.frame, node.line, (uint16_t)(depth + 1), false};
    if (is_deferred) return defer_link(decoding, link);
    /* Without a filter every stack will be needed. */
    if (!decoding->decoder->filter.is_set || profile->nodes.count < decoding->decoder->budget.eager_nodes) {
        return admit_node(decoding, link);
    }
    uint32_t known = pf2c_table_find(&profile->nodes, &node);
    return known == PF2C_NO_ID ? defer_link(decoding, link) : known;
}

uint32_t pf2c_decode_use_node(pf2c_decoding *decoding, uint32_t node) {
    return pf2c_is_deferred(node) ? resolve(decoding, node, admit_node) : node;
}

/* The marker keeps the first word of its name, by which reports group it. The whole name moves into its data. */
static void shorten_name(pf2c_decoding *decoding, pf2c_marker *marker) {
    enum { LONGEST_WORD = 100 };
    pf2c_text_space space;
    const char *name = pf2c_profile_value(decoding->profile, marker->name, &space);
    if (!pf2c_decode_is_late(decoding, marker->data) &&
        pf2c_decode_set_depth(decoding, marker->data) < PF2C_MAX_LABEL_DEPTH) {
        uint32_t key = pf2c_profile_intern_text(decoding->profile, "name");
        marker->data = defer_label(decoding, (pf2c_label){marker->data, key, marker->name});
    }
    marker->name = overflow(decoding, PF2C_FOR_MARKERS);
    size_t length = strcspn(name, " ");
    if (length > LONGEST_WORD || name[length] == '\0') return;

    char shorter[LONGEST_WORD + sizeof " " PF2C_OVERFLOW];
    (void)snprintf(shorter, sizeof shorter, "%.*s " PF2C_OVERFLOW, (int)length, name);
    size_t cap = with_reserve(decoding->caps->text[PF2C_FOR_MARKERS]);
    uint32_t id = admit_text(decoding, shorter, PF2C_FOR_MARKERS, cap);
    if (id != PF2C_NO_ID) marker->name = id;
}

void pf2c_decode_use_marker(pf2c_decoding *decoding, pf2c_marker *marker) {
    marker->labels = pf2c_decode_use_labels(decoding, marker->labels);
    marker->node = pf2c_decode_use_node(decoding, marker->node);
    if (pf2c_decode_is_late(decoding, marker->data)) marker->data = pf2c_decode_use_labels(decoding, marker->data);
    size_t cap = decoding->caps->text[PF2C_FOR_MARKERS];
    uint32_t name = admit_string(decoding, marker->name, PF2C_FOR_MARKERS, cap);
    if (name == PF2C_NO_ID) {
        shorten_name(decoding, marker);
    } else {
        marker->name = name;
    }
}

uint32_t pf2c_decode_use_thread(pf2c_decoding *decoding, pf2c_thread thread) {
    pf2c_profile *profile = decoding->profile;
    if (profile->threads.count >= decoding->caps->threads &&
        pf2c_table_find(&profile->threads, &thread) == PF2C_NO_ID) {
        thread = (pf2c_thread){thread.process, UINT32_MAX, 0, overflow(decoding, PF2C_FOR_THREADS), thread.start, 0};
    }
    uint32_t id = decoding->failed ? PF2C_NO_ID : pf2c_profile_intern_thread(profile, &thread);
    if (id == PF2C_NO_ID) pf2c_decode_no_memory(decoding);
    return id;
}
