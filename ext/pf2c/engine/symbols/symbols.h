/* Names native addresses. What it has read is kept for the whole process, within a fixed budget, under a mutex of its
 * own; no file stays open between calls. A look-up may wait for a disk, so call it under no lock that a fork or the
 * garbage collector takes, and never in a signal handler. A fork does not wait for it. It reads modules that may be
 * unloaded meanwhile, so the fault guard must be installed, and the thread must not block SIGSEGV or SIGBUS. */
#ifndef PF2C_ENGINE_SYMBOLS_SYMBOLS_H
#define PF2C_ENGINE_SYMBOLS_SYMBOLS_H

#include "engine/symbols/symbol.h"

/* Loads libdw, which a look-up otherwise does. A fork has to wait for a library that is being loaded, so this is best
 * called where none can happen: on a thread that holds the GVL. */
void pf2c_symbols_prepare(void);
/* `generation` is that of the stack that held the address. Always gives a name. */
void pf2c_symbols_look_up(uintptr_t address, uint32_t generation, pf2c_symbol_options options, pf2c_symbol *symbol);
/* Frees all that was read. */
void pf2c_symbols_forget(void);

#endif
