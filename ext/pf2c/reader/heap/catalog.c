#include "reader/heap/catalog.h"

#include <string.h>

#define ARROW " → "

/* Of a longer path, the middle is left out. */
enum { FIRST_STEPS = 4, LAST_STEPS = 4 };

void pf2c_heap_catalog_free(pf2c_heap_catalog *catalog) {
    pf2c_string_pool_free(&catalog->texts);
    pf2c_table_free(&catalog->sites);
    pf2c_table_free(&catalog->paths);
}

static uint32_t checked(pf2c_heap_catalog *catalog, uint32_t id) {
    catalog->failed |= id == PF2C_NO_ID;
    return id;
}

uint32_t pf2c_heap_catalog_intern(pf2c_heap_catalog *catalog, const char *text) {
    return checked(catalog, pf2c_string_pool_intern(&catalog->texts, text, strlen(text)));
}

uint32_t pf2c_heap_catalog_intern_site(pf2c_heap_catalog *catalog, const char *file, uint32_t line) {
    pf2c_heap_site site = {pf2c_heap_catalog_intern(catalog, file), line};
    return checked(catalog, pf2c_table_intern(&catalog->sites, &site));
}

uint32_t pf2c_heap_catalog_intern_path(pf2c_heap_catalog *catalog, pf2c_heap_path path) {
    path.depth = path.parent == PF2C_NO_ID ? 0 : pf2c_heap_catalog_path(catalog, path.parent)->depth + 1;
    return checked(catalog, pf2c_table_intern(&catalog->paths, &path));
}

typedef struct {
    const pf2c_heap_catalog *catalog;
    pf2c_buffer *out;
    size_t start;
    const char *anchor; /* the last word, if it is one */
} description;

static void add_word(description *text, const char *word) {
    if (text->out->size > text->start) pf2c_buffer_append_text(text->out, ARROW);
    pf2c_buffer_append_text(text->out, word);
    text->anchor = NULL;
}

/* A constant's name is "::NAME", and joins that of its namespace. */
static void add_name(description *text, uint32_t id) {
    if (id == PF2C_NO_ID) return;
    const char *name = pf2c_heap_catalog_text(text->catalog, id);
    if (!text->anchor || strncmp(name, "::", 2) != 0) return add_word(text, name);
    bool is_top_level = strcmp(text->anchor, "Object") == 0;
    if (is_top_level) text->out->size = text->start;
    pf2c_buffer_append_text(text->out, is_top_level ? name + 2 : name);
    text->anchor = NULL;
}

static void add_step(description *text, const pf2c_heap_path *path) {
    add_name(text, path->name);
    if (path->step == PF2C_STEP_THREAD && path->parent == PF2C_NO_ID && path->name != PF2C_NO_ID) return;
    const char *kind = pf2c_heap_catalog_text(text->catalog, path->kind);
    add_word(text, kind);
    if (path->step == PF2C_STEP_ANCHOR) text->anchor = kind;
}

static const pf2c_heap_path *ancestor(const pf2c_heap_catalog *catalog, uint32_t path, uint32_t steps_back) {
    for (; steps_back > 0; steps_back--) path = pf2c_heap_catalog_path(catalog, path)->parent;
    return pf2c_heap_catalog_path(catalog, path);
}

void pf2c_heap_catalog_describe(const pf2c_heap_catalog *catalog, uint32_t from, uint32_t path, uint32_t name,
                                pf2c_buffer *out) {
    description text = {.catalog = catalog, .out = out, .start = out->size};
    uint32_t count = 0;
    for (uint32_t at = path; at != PF2C_NO_ID && (at != from || at == path); count++) {
        at = pf2c_heap_catalog_path(catalog, at)->parent;
    }
    for (uint32_t at = 0; at < count; at++) {
        if (at == FIRST_STEPS && count > FIRST_STEPS + LAST_STEPS + 1) {
            add_word(&text, "…");
            at = count - LAST_STEPS;
        }
        add_step(&text, ancestor(catalog, path, count - 1 - at));
    }
    add_name(&text, name);
}
