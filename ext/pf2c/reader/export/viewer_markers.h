/* The markers that the page shows: all of the selection's, or the longest if a browser could not hold them all. The
 * holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_VIEWER_MARKERS_H
#define PF2C_READER_EXPORT_VIEWER_MARKERS_H

#include "core/profile/select.h"

enum { PF2C_VIEWER_MAX_MARKERS = 250000 };

typedef struct {
    PF2C_VECTOR(pf2c_marker) shown;
    PF2C_VECTOR(size_t) positions; /* of each, for pf2c_select_uncut_marker */
    size_t selected;
    /* Their deferred data. The page numbers these rows after the profile's own. */
    pf2c_string_pool strings;
    pf2c_table labels;
    bool lacks_values; /* there was too much text, so some values are "…" */
} pf2c_viewer_markers;

/* Keeps `most` of them at most. False when memory runs out; free the result all the same. */
bool pf2c_viewer_markers_build(pf2c_viewer_markers *markers, const pf2c_selection *selection, size_t most);
void pf2c_viewer_markers_free(pf2c_viewer_markers *markers);

#endif
