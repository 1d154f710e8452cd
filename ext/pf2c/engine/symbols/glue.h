/* Tells the parts of the VM by their functions' names. Glue is what gets it from one method or block to the next, and
 * says nothing that the Ruby stack does not. Runs anywhere. */
#ifndef PF2C_ENGINE_SYMBOLS_GLUE_H
#define PF2C_ENGINE_SYMBOLS_GLUE_H

#include "engine/symbols/symbol.h"

/* For a function of the interpreter's own module. */
pf2c_symbol_kind pf2c_glue_kind_of(const char *name);

#endif
