/* Says whose code lies at an address outside every module. A zeroed finder knows nothing yet, and its holder frees it.
 * Not for signal handlers. */
#ifndef PF2C_ENGINE_SYMBOLS_GENERATED_CODE_H
#define PF2C_ENGINE_SYMBOLS_GENERATED_CODE_H

#include "engine/symbols/mappings.h"
#include "engine/symbols/perf_map_reader.h"

typedef struct {
    pf2c_perf_map_reader map;
    uintptr_t jit_start; /* what is known of the region of Ruby's JIT, which is never given back */
    uintptr_t jit_end;
} pf2c_generated_code;

/* Sets the symbol's kind and its one frame's name. */
void pf2c_generated_code_name(pf2c_generated_code *finder, uintptr_t address, pf2c_symbol_options options,
                              pf2c_symbol *symbol);
void pf2c_generated_code_free(pf2c_generated_code *finder);

/* Where the region of Ruby's JIT ends, if the mapping just read from the list is part of one; otherwise 0. */
uintptr_t pf2c_generated_code_jit_end(FILE *list, const pf2c_mapping *mapping);

#endif
