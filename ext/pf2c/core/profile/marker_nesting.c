#include "core/profile/marker_nesting.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    pf2c_nested_marker *own;
    int64_t covered_until; /* the markers of fibers may overlap */
} open_marker;

static int64_t end_of(const pf2c_marker *marker) {
    return marker->start + marker->duration;
}

/* A marker is added when it ends, so of two with the same span the later holds the earlier. `self` is its position. */
static int outermost_first(const void *left_row, const void *right_row) {
    const pf2c_nested_marker *left = left_row;
    const pf2c_nested_marker *right = right_row;
    if (left->marker.thread != right->marker.thread) return left->marker.thread < right->marker.thread ? -1 : 1;
    if (left->marker.start != right->marker.start) return left->marker.start < right->marker.start ? -1 : 1;
    if (left->marker.duration != right->marker.duration) return left->marker.duration > right->marker.duration ? -1 : 1;
    return left->self > right->self ? -1 : 1;
}

static bool holds(const pf2c_marker *outer, const pf2c_marker *inner) {
    return outer->thread == inner->thread && end_of(inner) <= end_of(outer);
}

static void cover(open_marker *parent, const pf2c_marker *child) {
    int64_t from = child->start > parent->covered_until ? child->start : parent->covered_until;
    if (end_of(child) <= from) return;
    parent->own->self -= end_of(child) - from;
    parent->covered_until = end_of(child);
}

static bool nest(pf2c_nested_markers *markers, uint32_t *open_by_name) {
    PF2C_VECTOR(open_marker) open = {0};
    bool fits = true;
    for (size_t at = 0; fits && at < markers->count; at++) {
        pf2c_nested_marker *own = &markers->items[at];
        own->self = own->marker.duration;
        if (own->marker.category != PF2C_CATEGORY_MARK) continue;
        while (open.count > 0 && !holds(&open.items[open.count - 1].own->marker, &own->marker)) {
            open_by_name[open.items[--open.count].own->family]--;
        }
        if (open.count > 0) cover(&open.items[open.count - 1], &own->marker);
        own->is_repeated = open_by_name[own->family]++ > 0;
        fits = pf2c_vector_push(&open, (open_marker){own, own->marker.start});
    }
    pf2c_vector_free(&open);
    return fits;
}

typedef struct {
    uint32_t first_name;
    uint32_t names;
} family;

static bool find_families(pf2c_nested_markers *markers, const pf2c_profile *profile) {
    pf2c_string_pool words = {0};
    uint32_t *word_of = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *word_of); /* by name, plus one */
    family *families = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *families); /* by word */
    bool fits = word_of && families;
    for (size_t at = 0; fits && at < markers->count; at++) {
        uint32_t name = markers->items[at].marker.name;
        if (word_of[name] || markers->items[at].marker.category != PF2C_CATEGORY_MARK) continue;
        const char *text = pf2c_profile_text(profile, name);
        word_of[name] = pf2c_string_pool_intern(&words, text, strcspn(text, " ")) + 1;
        fits = word_of[name] != 0;
        if (fits && families[word_of[name] - 1].names++ == 0) families[word_of[name] - 1].first_name = name;
    }
    for (size_t at = 0; fits && at < markers->count; at++) {
        pf2c_nested_marker *own = &markers->items[at];
        uint32_t word = word_of[own->marker.name];
        own->is_by_word = own->marker.category == PF2C_CATEGORY_MARK && families[word - 1].names > 1;
        own->family = own->is_by_word ? families[word - 1].first_name : own->marker.name;
    }
    pf2c_memory_free(families);
    pf2c_memory_free(word_of);
    pf2c_string_pool_free(&words);
    return fits;
}

bool pf2c_marker_nesting_find(pf2c_nested_markers *markers, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    for (size_t at = 0; at < profile->markers.count; at++) {
        pf2c_nested_marker own = {.marker = profile->markers.items[at], .self = (int64_t)at};
        if (pf2c_select_marker(selection, &own.marker) && !pf2c_vector_push(markers, own)) return false;
    }
    if (markers->count > 1) qsort(markers->items, markers->count, sizeof *markers->items, outermost_first);
    uint32_t *open_by_name = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *open_by_name);
    bool done = open_by_name && find_families(markers, profile) && nest(markers, open_by_name);
    pf2c_memory_free(open_by_name);
    return done;
}
