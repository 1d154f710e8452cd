/* The markers of a selection, and how they lie within each other on their fibers. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_MARKER_NESTING_H
#define PF2C_CORE_PROFILE_MARKER_NESTING_H

#include "core/profile/select.h"

typedef struct {
    pf2c_marker marker;
    int64_t uncut; /* its duration, with what lies outside the window */
    int64_t self;  /* without the GC and the program's markers within it; I/O is a part of its work */
    int64_t gc;    /* the pauses on its fiber, with those in the markers within it */
    /* Its name. Of the program's names that share a first word, such as "require json", one stands for all. */
    uint32_t family;
    bool is_by_word;
    bool is_repeated; /* it is within another of its family */
} pf2c_nested_marker;

/* False stops the walk. */
typedef bool (*pf2c_marker_visitor)(void *context, const pf2c_nested_marker *own);

/* Visits each marker once, in no useful order. False if memory runs out or the visitor says so. */
bool pf2c_marker_nesting_walk(const pf2c_selection *selection, pf2c_marker_visitor visit, void *context);

#endif
