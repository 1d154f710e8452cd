/* The VM's own figures for the counters: read where that is safe, and kept for the collector to record. */
#ifndef PF2C_ENGINE_SOURCES_COUNTERS_H
#define PF2C_ENGINE_SOURCES_COUNTERS_H

#include <stdint.h>

typedef enum {
    PF2C_LEVEL_HEAP_SLOTS,
    PF2C_LEVEL_LIVE_SLOTS,
    PF2C_LEVEL_MINOR_GCS,
    PF2C_LEVEL_MAJOR_GCS,
    PF2C_LEVEL_YJIT_CODE,
    PF2C_LEVEL_YJIT_MEMORY,
    PF2C_LEVEL_ZJIT_CODE,
    PF2C_LEVEL_ZJIT_MEMORY,
    PF2C_LEVEL_COUNT
} pf2c_level;

/* With the GVL. After its first call it may also run in the collector's hooks. */
void pf2c_levels_read_heap(void);
/* Calls Ruby methods, and so may raise. */
void pf2c_levels_read_jits(void);
/* Anywhere. Zero until it has been read. */
int64_t pf2c_levels_latest(pf2c_level level);

#endif
