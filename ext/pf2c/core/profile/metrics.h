/* The one table of the metrics that pf2c records. The engine, the flags, the reports, pprof and the viewer take theirs
 * from it. A profile may also hold metrics that it does not list. No state. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_METRICS_H
#define PF2C_CORE_PROFILE_METRICS_H

#include <stdbool.h>
#include <stddef.h>

#define PF2C_METRIC_CPU "cpu"
#define PF2C_METRIC_WALL "wall"
#define PF2C_METRIC_GVL_DELAY "gvl-delay"
#define PF2C_METRIC_LOCK_DELAY "lock-delay"
#define PF2C_METRIC_OBJECTS "objects"
#define PF2C_METRIC_OBJECT_BYTES "object-bytes"
#define PF2C_METRIC_RETAINED_OBJECTS "retained-objects"
#define PF2C_METRIC_RETAINED_BYTES "retained-bytes"
#define PF2C_METRIC_MALLOC_CALLS "malloc-calls"
#define PF2C_METRIC_MALLOC_BYTES "malloc-bytes"
#define PF2C_METRIC_MALLOC_LIVE_BYTES "malloc-live-bytes"
#define PF2C_METRIC_LIVE_BYTES "live-bytes"
#define PF2C_METRIC_IO_CALLS "io-calls"
#define PF2C_METRIC_IO_BYTES "io-bytes"
#define PF2C_METRIC_IO_TIME "io-time"
#define PF2C_METRIC_EXCEPTIONS "exceptions"
#define PF2C_UNIT_MICROSECONDS "microseconds"
#define PF2C_UNIT_BYTES "bytes"
#define PF2C_UNIT_OBJECTS "objects"
#define PF2C_UNIT_CALLS "calls"
#define PF2C_UNIT_COUNT "count"

/* What a metric measures. Pyroscope files a whole upload under one kind. */
typedef enum {
    PF2C_KIND_OTHER,
    PF2C_KIND_CPU,
    PF2C_KIND_WALL,
    PF2C_KIND_DELAY,
    PF2C_KIND_MEMORY,
    PF2C_KIND_IO,
    PF2C_KIND_EXCEPTIONS
} pf2c_metric_kind;

typedef struct {
    const char *name;
    const char *unit;
    bool is_live; /* a weight counts only until its sample's allocation is freed */
    pf2c_metric_kind kind;
    const char *pprof_name; /* Go's name where there is one, since pprof's readers know those */
    const char *group;      /* its heading in the viewer's menu */
    const char *flags;      /* those that record it; NULL if every recording has it */
    const char *meaning;    /* follows a total: "12 MB allocated by malloc" */
} pf2c_known_metric;

/* In the order in which they are offered to the user. */
extern const pf2c_known_metric pf2c_metrics[];
extern const size_t pf2c_metrics_count;

/* NULL for a name that is not in the table. */
const pf2c_known_metric *pf2c_metrics_find(const char *name);
/* PF2C_KIND_OTHER for a name that is not in the table. */
pf2c_metric_kind pf2c_metrics_kind(const char *name);
/* Whether its samples come from counting objects, calls or exceptions, rather than from a timer. */
bool pf2c_metrics_is_counted(const char *name);

#endif
