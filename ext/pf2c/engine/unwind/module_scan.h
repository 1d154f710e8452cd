/* Reads a module's facts from its program headers. For a callback of dl_iterate_phdr, while it cannot be unloaded. */
#ifndef PF2C_ENGINE_UNWIND_MODULE_SCAN_H
#define PF2C_ENGINE_UNWIND_MODULE_SCAN_H

#include <link.h>

#include "engine/unwind/modules.h"

/* Leaves the serial number zero. False for a module with nothing in memory. */
bool pf2c_module_scan(const struct dl_phdr_info *info, pf2c_module_facts *facts);

#endif
