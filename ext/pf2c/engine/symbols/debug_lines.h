/* Source lines and inlined calls, from DWARF. The debug information of the few modules used last stays in memory, with
 * no file open. Runs under PF2C_LOCK_SYMBOLS. */
#ifndef PF2C_ENGINE_SYMBOLS_DEBUG_LINES_H
#define PF2C_ENGINE_SYMBOLS_DEBUG_LINES_H

#include "engine/symbols/symbol.h"

/* Adds to a symbol that has its one frame and its library. */
void pf2c_debug_lines_add(const pf2c_module_facts *facts, uintptr_t address, pf2c_symbol *symbol);
void pf2c_debug_lines_free(void);
/* After a fork that caught another thread in here: lets go of everything without touching it. */
void pf2c_debug_lines_abandon(void);

#endif
