/* Nested markers, cut into pieces that do not overlap: each moment of a fiber belongs to the innermost marker around
 * it. Add them all, close, then read the pieces. The holder frees them. Not for signal handlers. */
#ifndef PF2C_CORE_TIMELINE_INNERMOST_H
#define PF2C_CORE_TIMELINE_INNERMOST_H

#include "core/profile/fiber_spans.h"
#include "core/profile/select.h"

typedef struct {
    pf2c_fiber_span span;
    uint32_t tag;   /* the caller's */
    uint32_t order; /* a marker is added when it ends, so of two with the same span the later is the outer */
} pf2c_marker_piece;

typedef struct {
    pf2c_sorter sorter;
    pf2c_fiber_spans pieces;
    uint32_t added;
} pf2c_innermost;

pf2c_innermost pf2c_innermost_new(const pf2c_profile *profile);
void pf2c_innermost_add(pf2c_innermost *spans, const pf2c_marker *marker, uint32_t tag);
/* False when memory runs out. */
bool pf2c_innermost_close(pf2c_innermost *spans, const pf2c_selection *selection);
void pf2c_innermost_free(pf2c_innermost *spans);

static inline pf2c_marker_piece pf2c_innermost_piece(const pf2c_innermost *spans, size_t at) {
    return *(const pf2c_marker_piece *)pf2c_list_row(&spans->pieces.rows, at);
}

#endif
