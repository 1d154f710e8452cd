/* Demangles Rust's symbols, in both of its schemes. No state; runs anywhere. */
#ifndef PF2C_ENGINE_SYMBOLS_DEMANGLE_RUST_H
#define PF2C_ENGINE_SYMBOLS_DEMANGLE_RUST_H

#include <stdbool.h>

enum { PF2C_NAME_SIZE = 512 };

/* Without hashes or generic arguments. False if the symbol is not Rust's. */
bool pf2c_demangle_rust(const char *symbol, char name[PF2C_NAME_SIZE]);

#endif
