/* When each sampled allocation was freed. Ids rise one by one, so neighbours share a page, and a free takes about 2
 * bytes besides its time. The holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_PROFILE_FREES_H
#define PF2C_CORE_PROFILE_FREES_H

#include "core/base/spill.h"
#include "core/base/table.h"

#define PF2C_NEVER_FREED INT64_MAX

typedef struct {
    int64_t time;
    uint64_t allocation;
    uint32_t process;
} pf2c_free;

typedef struct {
    pf2c_table pages;
    pf2c_spill times; /* by page, then by slot */
    size_t count;
} pf2c_frees;

pf2c_frees pf2c_frees_new(void);
/* Leaves it empty and usable. */
void pf2c_frees_clear(pf2c_frees *frees);

/* Of two frees of one allocation the earlier counts. False when memory runs out. */
bool pf2c_frees_add(pf2c_frees *frees, pf2c_free freed);
/* The time of the free, or PF2C_NEVER_FREED. */
int64_t pf2c_frees_find(const pf2c_frees *frees, uint32_t process, uint64_t allocation);
/* Finds the first free at or after `*position`, which starts at zero, and moves past it. False at the end. */
bool pf2c_frees_next(const pf2c_frees *frees, size_t *position, pf2c_free *freed);

#endif
