/* The texts, allocation sites and paths of the dumps in one report. Equal ones get equal ids, so two dumps compare even
 * if every object has moved. The holder frees it. */
#ifndef PF2C_READER_HEAP_CATALOG_H
#define PF2C_READER_HEAP_CATALOG_H

#include "core/base/string_pool.h"
#include "core/base/table.h"

typedef struct {
    uint32_t file;
    uint32_t line; /* or zero */
} pf2c_heap_site;

typedef enum {
    PF2C_STEP_OBJECT,
    PF2C_STEP_THREAD,
    PF2C_STEP_ANCHOR, /* a namespace or a root: it begins a path, and is no holder itself */
} pf2c_heap_step;

/* The way to some objects, as its last step. A parent's id is lower than its child's. */
typedef struct {
    uint32_t parent; /* or PF2C_NO_ID */
    uint32_t name;   /* what the parent calls them, or PF2C_NO_ID */
    uint32_t kind;   /* their class, or the anchor's name */
    pf2c_heap_step step;
    uint32_t depth;
} pf2c_heap_path;

typedef struct {
    pf2c_string_pool texts;
    pf2c_table sites;
    pf2c_table paths;
    bool failed; /* memory ran out */
} pf2c_heap_catalog;

#define PF2C_HEAP_CATALOG_EMPTY                                                                                        \
    ((pf2c_heap_catalog){.sites = PF2C_TABLE_OF(pf2c_heap_site), .paths = PF2C_TABLE_KEYED(pf2c_heap_path, depth)})

void pf2c_heap_catalog_free(pf2c_heap_catalog *catalog);

/* These give PF2C_NO_ID, and set `failed`, when memory runs out. */
uint32_t pf2c_heap_catalog_intern(pf2c_heap_catalog *catalog, const char *text);
uint32_t pf2c_heap_catalog_intern_site(pf2c_heap_catalog *catalog, const char *file, uint32_t line);
uint32_t pf2c_heap_catalog_intern_path(pf2c_heap_catalog *catalog, pf2c_heap_path path);

/* Appends "Cache::ENTRIES → Hash", or only the steps after the path `from` if it passes through that. A `name` is
 * one more step, without its class. Either may be PF2C_NO_ID. */
void pf2c_heap_catalog_describe(const pf2c_heap_catalog *catalog, uint32_t from, uint32_t path, uint32_t name,
                                pf2c_buffer *out);

static inline const char *pf2c_heap_catalog_text(const pf2c_heap_catalog *catalog, uint32_t id) {
    return pf2c_string_pool_text(&catalog->texts, id);
}

static inline const pf2c_heap_path *pf2c_heap_catalog_path(const pf2c_heap_catalog *catalog, uint32_t id) {
    return pf2c_table_row(&catalog->paths, id);
}

static inline bool pf2c_heap_catalog_is_anchor(const pf2c_heap_catalog *catalog, uint32_t path) {
    return path == PF2C_NO_ID || pf2c_heap_catalog_path(catalog, path)->step == PF2C_STEP_ANCHOR;
}

#endif
