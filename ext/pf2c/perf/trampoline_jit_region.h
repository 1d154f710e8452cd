/* Finds where YJIT or ZJIT keeps its code, which Ruby does not tell. No state; not for signal handlers. */
#ifndef PF2C_PERF_TRAMPOLINE_JIT_REGION_H
#define PF2C_PERF_TRAMPOLINE_JIT_REGION_H

#include <stdio.h>

#include "perf/trampoline_machine.h"

/* A JIT reserves its region whole and makes it executable from the start on. So of the nameless executable mappings in
 * `maps` (as /proc/self/maps) that are followed by such a reserve, or are a full region of the very size, this is the
 * one nearest to `size`. It is empty if there is none. */
pf2c_machine_bytes pf2c_trampoline_jit_region_find(FILE *maps, size_t size);

#endif
