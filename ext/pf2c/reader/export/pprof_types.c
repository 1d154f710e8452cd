#include "reader/export/pprof_types.h"

#include <string.h>

static const struct {
    const char *metric;
    const char *name;
    pf2c_pprof_kind kind;
} known[] = {
    {PF2C_METRIC_CPU, "cpu", PF2C_PPROF_CPU},
    {PF2C_METRIC_WALL, "wall", PF2C_PPROF_WALL},
    {PF2C_METRIC_OBJECTS, "alloc_objects", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_OBJECT_BYTES, "alloc_space", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_RETAINED_OBJECTS, "inuse_objects", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_RETAINED_BYTES, "inuse_object_space", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_MALLOC_CALLS, "malloc_calls", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_MALLOC_BYTES, "malloc_space", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_MALLOC_LIVE_BYTES, "inuse_malloc_space", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_LIVE_BYTES, "inuse_space", PF2C_PPROF_MEMORY},
    {PF2C_METRIC_IO_CALLS, "io_calls", PF2C_PPROF_IO},
    {PF2C_METRIC_IO_BYTES, "io_bytes", PF2C_PPROF_IO},
    {PF2C_METRIC_IO_TIME, "io_time", PF2C_PPROF_IO},
};

pf2c_pprof_type pf2c_pprof_type_of(const char *metric, const char *unit) {
    enum { NANOSECONDS_PER_MICROSECOND = 1000 };
    pf2c_pprof_type type = {metric, unit, 1, PF2C_PPROF_OTHER};
    if (strcmp(unit, PF2C_UNIT_MICROSECONDS) == 0) {
        type.unit = "nanoseconds";
        type.scale = NANOSECONDS_PER_MICROSECOND;
    } else if (strcmp(unit, PF2C_UNIT_OBJECTS) == 0 || strcmp(unit, PF2C_UNIT_CALLS) == 0) {
        type.unit = "count";
    }
    for (size_t at = 0; at < PF2C_COUNT_OF(known); at++) {
        if (strcmp(known[at].metric, metric) != 0) continue;
        type.name = known[at].name;
        type.kind = known[at].kind;
    }
    return type;
}
