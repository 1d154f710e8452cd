/* Spans of time on fibers, and a quick way from a sample or a marker to the span that it belongs to. The rows may
 * outgrow memory. The holder frees it, and keeps other threads out even of lookups. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_FIBER_SPANS_H
#define PF2C_CORE_PROFILE_FIBER_SPANS_H

#include "core/profile/profile.h"

#define PF2C_NO_SPAN SIZE_MAX

typedef struct {
    uint32_t thread;
    uint32_t fiber;
    int64_t start;
    int64_t duration;
} pf2c_fiber_span;

typedef struct {
    pf2c_list rows;                            /* each starts with the fields of a pf2c_fiber_span */
    PF2C_VECTOR(pf2c_fiber_span) block_firsts; /* so that a search unpacks only one block of the list */
    struct pf2c_fiber_place *places;           /* where the latest lookups ended, by fiber */
} pf2c_fiber_spans;

/* `most` is the limit of the list. */
#define PF2C_FIBER_SPANS_OF(type, most) ((pf2c_fiber_spans){.rows = PF2C_LIST_OF(type, most)})

/* By thread, fiber and start. */
static inline int pf2c_fiber_span_compare(const pf2c_fiber_span *left, const pf2c_fiber_span *right) {
    if (left->thread != right->thread) return left->thread < right->thread ? -1 : 1;
    if (left->fiber != right->fiber) return left->fiber < right->fiber ? -1 : 1;
    return (left->start > right->start) - (left->start < right->start);
}

/* Rows come in that order, before any lookup, and none lies within another. False when memory runs out. */
bool pf2c_fiber_spans_add(pf2c_fiber_spans *spans, const void *row);
void pf2c_fiber_spans_free(pf2c_fiber_spans *spans);

/* These yield the position of a row, or PF2C_NO_SPAN. They are quickest if each fiber's events come in time order. */

/* The span that is open at `time`. Of two that overlap, it is the later. */
size_t pf2c_fiber_spans_at(const pf2c_fiber_spans *spans, uint32_t thread, uint32_t fiber, int64_t time);
/* The span in which the sample's stack was taken. It has all of the sample, even one that is longer than itself: a
 * span of 1 ms gets one sample of 9 ms in nine times, which is fair. Sharing by overlap would give it the stacks of
 * its neighbours. Pass the sample as the profile has it, not cut to a window. */
size_t pf2c_fiber_spans_of_sample(const pf2c_fiber_spans *spans, const pf2c_profile *profile,
                                  const pf2c_sample *sample);
/* The span that holds all of the marker, or that a `queue` marker leads up to. Pass it uncut too. */
size_t pf2c_fiber_spans_of_marker(const pf2c_fiber_spans *spans, const pf2c_marker *marker);

#endif
