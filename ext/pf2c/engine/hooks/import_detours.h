/* The hooks that keep the others whole. dlsym's hooks what has just been loaded, before its entry point is called; a
 * hook on dlopen would make the loader search pf2c's RUNPATH in place of the caller's. It also hands hooks out, and
 * ffi_call's swaps them in, for Fiddle and FFI, which call through no import table. They hold no memory. */
#ifndef PF2C_ENGINE_HOOKS_IMPORT_DETOURS_H
#define PF2C_ENGINE_HOOKS_IMPORT_DETOURS_H

#include "engine/hooks/import_hooks.h"

extern const pf2c_import_group pf2c_import_detours;

#endif
