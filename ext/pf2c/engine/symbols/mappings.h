/* The process's memory mappings, from /proc/self/maps. Holds no memory. Not for signal handlers. */
#ifndef PF2C_ENGINE_SYMBOLS_MAPPINGS_H
#define PF2C_ENGINE_SYMBOLS_MAPPINGS_H

#include <stdio.h>

#include "engine/unwind/modules.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
    bool is_readable;
    bool is_writable;
    bool is_executable;
    char name[PF2C_MODULE_PATH_SIZE]; /* a path, a name in brackets, or "" */
} pf2c_mapping;

/* The caller closes it. NULL without /proc. */
FILE *pf2c_mappings_open(void);
bool pf2c_mappings_next(FILE *list, pf2c_mapping *mapping);
/* Reads on to the mapping that holds the address. */
bool pf2c_mappings_seek(FILE *list, uintptr_t address, pf2c_mapping *mapping);
bool pf2c_mappings_find(uintptr_t address, pf2c_mapping *mapping);

#endif
