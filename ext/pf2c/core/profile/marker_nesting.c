#include "core/profile/marker_nesting.h"

#include <string.h>

typedef struct {
    pf2c_marker marker;
    uint64_t position;
    int64_t uncut;
} listed_marker;

typedef struct {
    pf2c_nested_marker own;
    int64_t covered_until; /* an Enumerator's markers may overlap those of its caller */
} open_marker;

/* The program's names that share a first word. */
typedef struct {
    listed_marker first;
    uint32_t names;
} family;

typedef struct {
    const pf2c_profile *profile;
    pf2c_string_pool words;
    uint32_t *word_of;            /* by name, plus one */
    PF2C_VECTOR(family) families; /* by word */
    uint32_t *open_by_name;
    PF2C_VECTOR(open_marker) open;
    pf2c_marker_visitor visit;
    void *context;
} nesting;

static int64_t end_of(const pf2c_marker *marker) {
    return marker->start + marker->duration;
}

/* A marker is added when it ends, so of two with the same span the later holds the earlier. */
static int outermost_first(const void *left_row, const void *right_row) {
    const listed_marker *left = left_row;
    const listed_marker *right = right_row;
    if (left->marker.thread != right->marker.thread) return left->marker.thread < right->marker.thread ? -1 : 1;
    if (left->marker.fiber != right->marker.fiber) return left->marker.fiber < right->marker.fiber ? -1 : 1;
    if (left->marker.start != right->marker.start) return left->marker.start < right->marker.start ? -1 : 1;
    if (left->marker.duration != right->marker.duration) return left->marker.duration > right->marker.duration ? -1 : 1;
    return left->position > right->position ? -1 : 1;
}

static bool join_family(nesting *state, const listed_marker *listed) {
    uint32_t *word = &state->word_of[listed->marker.name];
    if (*word == 0) {
        const char *text = pf2c_profile_text(state->profile, listed->marker.name);
        *word = pf2c_string_pool_intern(&state->words, text, strcspn(text, " ")) + 1;
        if (*word == 0) return false;
        if (*word > state->families.count) return pf2c_vector_push(&state->families, (family){*listed, 1});
        state->families.items[*word - 1].names++;
    }
    family *own = &state->families.items[*word - 1];
    if (outermost_first(listed, &own->first) < 0) own->first = *listed;
    return true;
}

static bool holds(const pf2c_marker *outer, const pf2c_marker *inner) {
    return outer->thread == inner->thread && outer->fiber == inner->fiber && end_of(inner) <= end_of(outer);
}

static void cover(open_marker *parent, const pf2c_marker *child) {
    int64_t from = child->start > parent->covered_until ? child->start : parent->covered_until;
    if (end_of(child) <= from) return;
    parent->own.self -= end_of(child) - from;
    parent->covered_until = end_of(child);
}

static bool close_innermost(nesting *state) {
    const pf2c_nested_marker *own = &state->open.items[--state->open.count].own;
    state->open_by_name[own->family]--;
    if (state->open.count > 0) pf2c_weight_add(&state->open.items[state->open.count - 1].own.gc, own->gc);
    return state->visit(state->context, own);
}

/* Closes those that do not hold the marker, and takes its time from the innermost that does. */
static bool enter(nesting *state, const pf2c_marker *marker) {
    while (state->open.count > 0) {
        open_marker *parent = &state->open.items[state->open.count - 1];
        if (holds(&parent->own.marker, marker)) {
            cover(parent, marker);
            if (marker->category == PF2C_CATEGORY_GC) pf2c_weight_add(&parent->own.gc, marker->duration);
            return true;
        }
        if (!close_innermost(state)) return false;
    }
    return true;
}

static bool nest(nesting *state, const listed_marker *listed) {
    const pf2c_marker *marker = &listed->marker;
    pf2c_nested_marker own = {*marker, listed->uncut, .self = marker->duration, .family = marker->name};
    if (marker->category == PF2C_CATEGORY_GC && !enter(state, marker)) return false;
    uint32_t word = marker->category == PF2C_CATEGORY_MARK ? state->word_of[marker->name] : 0;
    if (word == 0 || !state->families.items) return state->visit(state->context, &own);

    const family *kin = &state->families.items[word - 1];
    own.is_by_word = kin->names > 1;
    own.family = kin->first.marker.name;
    if (!enter(state, marker)) return false;
    own.is_repeated = state->open_by_name[own.family]++ > 0;
    return pf2c_vector_push(&state->open, (open_marker){own, marker->start});
}

static bool walk(nesting *state, const pf2c_selection *selection, pf2c_sorter *sorter) {
    listed_marker listed;
    for (size_t at = 0; pf2c_select_next_marker(selection, &at, &listed.marker);) {
        listed.position = at;
        listed.uncut = pf2c_select_uncut_marker(selection, at).duration;
        pf2c_sorter_add(sorter, &listed);
        if (listed.marker.category == PF2C_CATEGORY_MARK && !join_family(state, &listed)) return false;
    }
    for (const listed_marker *next; (next = pf2c_sorter_next(sorter));) {
        if (!nest(state, next)) return false;
        if (!pf2c_select_step(selection, sorter->taken, sorter->sorted.count)) break;
    }
    while (state->open.count > 0) {
        if (!close_innermost(state)) return false;
    }
    return !sorter->failed;
}

bool pf2c_marker_nesting_walk(const pf2c_selection *selection, pf2c_marker_visitor visit, void *context) {
    const pf2c_profile *profile = selection->profile;
    nesting state = {.profile = profile,
                     .word_of = pf2c_memory_zeroed(profile->strings.starts.count, sizeof(uint32_t)),
                     .open_by_name = pf2c_memory_zeroed(profile->strings.starts.count, sizeof(uint32_t)),
                     .visit = visit,
                     .context = context};
    pf2c_sorter sorter = PF2C_SORTER_OF(listed_marker, outermost_first, profile->spill_limit);
    bool done = state.word_of && state.open_by_name && walk(&state, selection, &sorter);
    pf2c_sorter_free(&sorter);
    pf2c_string_pool_free(&state.words);
    pf2c_vector_free(&state.families);
    pf2c_vector_free(&state.open);
    pf2c_memory_free(state.word_of);
    pf2c_memory_free(state.open_by_name);
    return done;
}
