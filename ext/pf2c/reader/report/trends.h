/* How each counter moved in a selection's window, summed over the processes that have a selected thread.
 * The holder frees it. Not for signal handlers. */
#ifndef PF2C_READER_REPORT_TRENDS_H
#define PF2C_READER_REPORT_TRENDS_H

#include "core/profile/select.h"

/* The values are small enough that adding or subtracting two cannot overflow. */
typedef struct {
    uint32_t name;
    uint32_t unit;
    uint32_t processes;
    int64_t first; /* the last reading before the window, else the first in it */
    int64_t last;
    int64_t peak;
} pf2c_trend;

/* Fills a table of pf2c_trend. False when memory runs out; free it all the same. */
bool pf2c_trends_build(pf2c_table *trends, const pf2c_selection *selection);
/* All zeroes if there is no reading of that counter. */
pf2c_trend pf2c_trends_find(const pf2c_table *trends, const pf2c_profile *profile, const char *name);
/* The most that the profiler held. Its stat is stored in increments, so a later file of a recording has only a part. */
int64_t pf2c_trends_own_memory(const pf2c_table *trends, const pf2c_profile *profile);

#endif
