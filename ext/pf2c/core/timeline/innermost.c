#include "core/timeline/innermost.h"

typedef struct {
    pf2c_fiber_spans *pieces;
    PF2C_VECTOR(pf2c_marker_piece) open; /* the outermost first */
    int64_t reached;                     /* the pieces so far end here */
} cutter;

static int outer_before_inner(const void *left_row, const void *right_row) {
    const pf2c_marker_piece *left = left_row;
    const pf2c_marker_piece *right = right_row;
    int by_start = pf2c_fiber_span_compare(&left->span, &right->span);
    if (by_start) return by_start;
    if (left->span.duration != right->span.duration) return left->span.duration > right->span.duration ? -1 : 1;
    return left->order > right->order ? -1 : 1;
}

pf2c_innermost pf2c_innermost_new(const pf2c_profile *profile) {
    return (pf2c_innermost){.sorter = PF2C_SORTER_OF(pf2c_marker_piece, outer_before_inner, profile->spill_limit),
                            .pieces = PF2C_FIBER_SPANS_OF(pf2c_marker_piece, profile->spill_limit)};
}

void pf2c_innermost_add(pf2c_innermost *spans, const pf2c_marker *marker, uint32_t tag) {
    pf2c_marker_piece whole = {{marker->thread, marker->fiber, marker->start, marker->duration}, tag, spans->added++};
    if (marker->duration > 0) pf2c_sorter_add(&spans->sorter, &whole);
}

/* Gives the time up to `until` to the open markers, and closes those that end by then. */
static bool cut_until(cutter *state, int64_t until) {
    for (; state->open.count > 0; state->open.count--) {
        pf2c_marker_piece piece = state->open.items[state->open.count - 1];
        int64_t end = piece.span.start + piece.span.duration;
        int64_t to = end < until ? end : until;
        if (to > state->reached) {
            piece.span.start = state->reached;
            piece.span.duration = to - state->reached;
            piece.order = 0;
            if (!pf2c_fiber_spans_add(state->pieces, &piece)) return false;
            state->reached = to;
        }
        if (end > until) break;
    }
    return true;
}

static bool open_marker(cutter *state, const pf2c_marker_piece *whole) {
    const pf2c_fiber_span *outer = state->open.count > 0 ? &state->open.items[0].span : &whole->span;
    bool is_same_fiber = outer->thread == whole->span.thread && outer->fiber == whole->span.fiber;
    if (!cut_until(state, is_same_fiber ? whole->span.start : INT64_MAX)) return false;
    state->reached = whole->span.start;
    return pf2c_vector_push(&state->open, *whole);
}

bool pf2c_innermost_close(pf2c_innermost *spans, const pf2c_selection *selection) {
    cutter state = {.pieces = &spans->pieces};
    bool fits = true;
    for (const pf2c_marker_piece *whole; fits && (whole = pf2c_sorter_next(&spans->sorter));) {
        fits = open_marker(&state, whole);
        if (!pf2c_select_step(selection, spans->sorter.taken, spans->sorter.sorted.count)) break;
    }
    fits = fits && cut_until(&state, INT64_MAX) && !spans->sorter.failed;
    pf2c_vector_free(&state.open);
    pf2c_sorter_free(&spans->sorter);
    return fits;
}

void pf2c_innermost_free(pf2c_innermost *spans) {
    pf2c_sorter_free(&spans->sorter);
    pf2c_fiber_spans_free(&spans->pieces);
}
