#include "engine/sources/table.h"

extern const pf2c_sample_source pf2c_counters_source, pf2c_gc_source, pf2c_survivors_source, pf2c_object_hook_source,
    pf2c_retention_source, pf2c_objects_source, pf2c_libc_hooks_source, pf2c_malloc_source, pf2c_liveness_source,
    pf2c_io_source, pf2c_fibers_source, pf2c_other_profilers_source, pf2c_traces_source, pf2c_exceptions_source,
    pf2c_throttling_source, pf2c_leases_source;

/* Each comes after those that it builds on. Metrics appear in a profile in this order. */
const pf2c_sample_source *const pf2c_source_table[] = {
    &pf2c_counters_source,
    &pf2c_gc_source,
    &pf2c_survivors_source,
    &pf2c_object_hook_source,
    &pf2c_retention_source,
    &pf2c_objects_source,
    &pf2c_libc_hooks_source,
    &pf2c_malloc_source,
    &pf2c_liveness_source,
    &pf2c_io_source,
    &pf2c_fibers_source,
    &pf2c_other_profilers_source,
    &pf2c_traces_source,
    &pf2c_exceptions_source,
    &pf2c_throttling_source,
    &pf2c_leases_source,
    NULL,
};

_Static_assert(PF2C_COUNT_OF(pf2c_source_table) - 1 <= PF2C_MAX_SOURCES, "raise PF2C_MAX_SOURCES");
