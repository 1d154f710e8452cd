/* Reads a perf map, whose lines are START SIZE NAME, as its writers add to it. Where ranges overlap the later line
 * holds. A zeroed map is empty, and its holder frees it. Not for signal handlers. */
#ifndef PF2C_ENGINE_SYMBOLS_PERF_MAP_READER_H
#define PF2C_ENGINE_SYMBOLS_PERF_MAP_READER_H

#include <sys/types.h>

#include "core/base/buffer.h"
#include "core/base/vector.h"
#include "engine/symbols/symbol.h"

enum {
    PF2C_PERF_MAP_LINE_SIZE = 512,       /* the rest of a longer line is dropped */
    PF2C_PERF_MAP_ENTRY_LIMIT = 1 << 17, /* at either limit the older half is dropped */
    PF2C_PERF_MAP_NAMES_LIMIT = 8 << 20,
};

typedef struct {
    uintptr_t start;
    uintptr_t end;
    uint32_t name; /* its place in `names`; only PF2C_SYMBOL_GENERATED has one */
    pf2c_symbol_kind kind;
} pf2c_perf_map_entry;

typedef struct {
    PF2C_VECTOR(pf2c_perf_map_entry) entries;
    pf2c_buffer names;
    char line[PF2C_PERF_MAP_LINE_SIZE]; /* whose end has not been written yet */
    size_t line_length;
    ino_t file;
    off_t offset;
} pf2c_perf_map_reader;

/* Takes in what is new. Reads only a regular file that belongs to this user or root, and follows no symbolic link. */
void pf2c_perf_map_reader_update(pf2c_perf_map_reader *map, const char *path);
void pf2c_perf_map_reader_feed(pf2c_perf_map_reader *map, const char *bytes, size_t size);
/* PF2C_SYMBOL_UNKNOWN if no line covers the address. `*name` is set for PF2C_SYMBOL_GENERATED, and is valid until the
 * map changes. */
pf2c_symbol_kind pf2c_perf_map_reader_find(const pf2c_perf_map_reader *map, uintptr_t address, const char **name);
void pf2c_perf_map_reader_free(pf2c_perf_map_reader *map);

#endif
