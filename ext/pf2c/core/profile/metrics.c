#include "core/profile/metrics.h"

#include <string.h>

static const pf2c_amount_metric amounts[] = {
    {PF2C_METRIC_OBJECTS, "--allocations", "objects allocated", true},
    {PF2C_METRIC_OBJECT_BYTES, "--allocations", "allocated in the slots of objects", true},
    {PF2C_METRIC_RETAINED_OBJECTS, "--retained", "objects still live", true},
    {PF2C_METRIC_RETAINED_BYTES, "--retained", "still live in the slots of objects", true},
    {PF2C_METRIC_MALLOC_CALLS, "--malloc", "calls to malloc", true},
    {PF2C_METRIC_MALLOC_BYTES, "--malloc", "allocated by malloc", true},
    {PF2C_METRIC_MALLOC_LIVE_BYTES, "--malloc", "still live from malloc", true},
    {PF2C_METRIC_LIVE_BYTES, "--retained --malloc", "still live", true},
    {PF2C_METRIC_IO_CALLS, "--io", "I/O calls", false},
    {PF2C_METRIC_IO_BYTES, "--io", "read and written", false},
    {PF2C_METRIC_IO_TIME, "--io", "in I/O calls", false},
};

const pf2c_amount_metric *pf2c_metrics_amount(const char *name) {
    for (size_t at = 0; at < PF2C_COUNT_OF(amounts); at++) {
        if (strcmp(amounts[at].name, name) == 0) return &amounts[at];
    }
    return NULL;
}

static uint32_t bit_of(const pf2c_profile *profile, const char *name) {
    uint32_t metric = pf2c_profile_find_metric(profile, name);
    return metric == PF2C_NO_ID ? 0 : 1U << metric;
}

pf2c_counting pf2c_metrics_counting(const pf2c_profile *profile) {
    uint32_t sampled = bit_of(profile, PF2C_METRIC_OBJECTS) | bit_of(profile, PF2C_METRIC_MALLOC_CALLS);
    return (pf2c_counting){sampled | bit_of(profile, PF2C_METRIC_IO_CALLS), sampled};
}
