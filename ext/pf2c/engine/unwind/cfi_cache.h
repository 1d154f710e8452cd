/* Compiled rules by address, in static memory that all threads share without a lock. Safe in a signal handler, under
 * the fault guard. */
#ifndef PF2C_ENGINE_UNWIND_CFI_CACHE_H
#define PF2C_ENGINE_UNWIND_CFI_CACHE_H

#include "engine/unwind/cfi.h"

/* Compiles the rule if it is not there. */
bool pf2c_cfi_cache_rule(const pf2c_module *module, uintptr_t address, bool was_interrupted, pf2c_cfi_rule *rule);

#endif
