#include "core/profile/metrics.h"

#include <string.h>

const pf2c_known_metric pf2c_metrics[] = {
    {PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS, false, PF2C_KIND_CPU, "cpu", "Time", NULL, "CPU time"},
    {PF2C_METRIC_WALL, PF2C_UNIT_MICROSECONDS, false, PF2C_KIND_WALL, "wall", "Time", "--time-mode wall", "wall time"},
    {PF2C_METRIC_GVL_DELAY, PF2C_UNIT_MICROSECONDS, false, PF2C_KIND_DELAY, "gvl_delay", "Time", "--time-mode wall",
     "GVL delay"},
    {PF2C_METRIC_LOCK_DELAY, PF2C_UNIT_MICROSECONDS, false, PF2C_KIND_DELAY, "lock_delay", "Time", "--time-mode wall",
     "lock delay"},
    {PF2C_METRIC_LIVE_BYTES, PF2C_UNIT_BYTES, true, PF2C_KIND_MEMORY, "inuse_space", "Still live",
     "--retained --malloc", "still live"},
    {PF2C_METRIC_RETAINED_OBJECTS, PF2C_UNIT_OBJECTS, true, PF2C_KIND_MEMORY, "inuse_objects", "Still live",
     "--retained", "objects still live"},
    {PF2C_METRIC_RETAINED_BYTES, PF2C_UNIT_BYTES, true, PF2C_KIND_MEMORY, "inuse_object_space", "Still live",
     "--retained", "still live in the slots of objects"},
    {PF2C_METRIC_MALLOC_LIVE_BYTES, PF2C_UNIT_BYTES, true, PF2C_KIND_MEMORY, "inuse_malloc_space", "Still live",
     "--malloc", "still live from malloc"},
    {PF2C_METRIC_OBJECTS, PF2C_UNIT_OBJECTS, false, PF2C_KIND_MEMORY, "alloc_objects", "Allocated", "--allocations",
     "objects allocated"},
    {PF2C_METRIC_OBJECT_BYTES, PF2C_UNIT_BYTES, false, PF2C_KIND_MEMORY, "alloc_space", "Allocated", "--allocations",
     "allocated in the slots of objects"},
    {PF2C_METRIC_MALLOC_CALLS, PF2C_UNIT_CALLS, false, PF2C_KIND_MEMORY, "malloc_calls", "Allocated", "--malloc",
     "calls to malloc"},
    {PF2C_METRIC_MALLOC_BYTES, PF2C_UNIT_BYTES, false, PF2C_KIND_MEMORY, "malloc_space", "Allocated", "--malloc",
     "allocated by malloc"},
    {PF2C_METRIC_IO_TIME, PF2C_UNIT_MICROSECONDS, false, PF2C_KIND_IO, "io_time", "I/O", "--io", "in I/O calls"},
    {PF2C_METRIC_IO_CALLS, PF2C_UNIT_CALLS, false, PF2C_KIND_IO, "io_calls", "I/O", "--io", "I/O calls"},
    {PF2C_METRIC_IO_BYTES, PF2C_UNIT_BYTES, false, PF2C_KIND_IO, "io_bytes", "I/O", "--io", "read and written"},
    {PF2C_METRIC_EXCEPTIONS, PF2C_UNIT_COUNT, false, PF2C_KIND_EXCEPTIONS, "exceptions", "Raised", "--exceptions",
     "exceptions raised"},
};
const size_t pf2c_metrics_count = sizeof pf2c_metrics / sizeof *pf2c_metrics;

const pf2c_known_metric *pf2c_metrics_find(const char *name) {
    for (size_t at = 0; at < pf2c_metrics_count; at++) {
        if (strcmp(pf2c_metrics[at].name, name) == 0) return &pf2c_metrics[at];
    }
    return NULL;
}

pf2c_metric_kind pf2c_metrics_kind(const char *name) {
    const pf2c_known_metric *metric = pf2c_metrics_find(name);
    return metric ? metric->kind : PF2C_KIND_OTHER;
}

bool pf2c_metrics_is_counted(const char *name) {
    pf2c_metric_kind kind = pf2c_metrics_kind(name);
    return kind == PF2C_KIND_MEMORY || kind == PF2C_KIND_IO || kind == PF2C_KIND_EXCEPTIONS;
}
