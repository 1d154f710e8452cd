/* Turns a symbol into the name in its source: without the suffixes that compilers give to a function's copies and
 * parts, and demangled if it is C++ or Rust. Runs under PF2C_LOCK_SYMBOLS. */
#ifndef PF2C_ENGINE_SYMBOLS_DEMANGLE_H
#define PF2C_ENGINE_SYMBOLS_DEMANGLE_H

#include "engine/symbols/demangle_rust.h"

/* A longer name is cut short. */
void pf2c_demangle(const char *symbol, char name[PF2C_NAME_SIZE]);

#endif
