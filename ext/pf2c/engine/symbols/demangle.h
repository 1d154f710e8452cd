/* Turns a symbol into the name in its source: without the suffixes that compilers give to a function's copies and
 * parts, and demangled if it is C++ or Rust. Runs under the mutex of engine/symbols/symbols.h. */
#ifndef PF2C_ENGINE_SYMBOLS_DEMANGLE_H
#define PF2C_ENGINE_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

enum { PF2C_NAME_SIZE = 512 };

/* A longer name is cut short. */
void pf2c_demangle(const char *symbol, char name[PF2C_NAME_SIZE]);
/* Both of Rust's schemes, without hashes or a function's generic arguments. False if it is neither. Runs anywhere. */
bool pf2c_demangle_rust(const char *symbol, char name[PF2C_NAME_SIZE]);

#endif
