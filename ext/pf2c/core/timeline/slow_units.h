/* The filters --slowest and --slower-than: they narrow a selection to the samples and markers of some of its units.
 * No state. Not for signal handlers. */
#ifndef PF2C_CORE_TIMELINE_SLOW_UNITS_H
#define PF2C_CORE_TIMELINE_SLOW_UNITS_H

#include "core/profile/select.h"

/* Both must hold. */
typedef struct {
    double percent; /* the slowest of each name, rounded up; 100 for all. Tests run once each, and share one name. */
    int64_t slower_than; /* microseconds; 0 for all */
} pf2c_slow_units_request;

typedef struct {
    size_t ranked;
    size_t kept;
    int64_t slowest; /* of those ranked */
} pf2c_slow_units_result;

/* False if the metric was sampled in only some units. That slowed them, so too many of the slowest would be theirs. */
bool pf2c_slow_units_can_weigh(const pf2c_selection *selection, pf2c_error *error);

/* Call it once, after the other filters: the units that pass those are ranked, each by its whole time. Labels that no
 * unit has are taken for a part of the work within units, and so choose among the samples alone.
 * False when memory runs out, or the selection's work is cancelled. */
bool pf2c_slow_units_select(pf2c_selection *selection, pf2c_slow_units_request request, pf2c_slow_units_result *result);

#endif
