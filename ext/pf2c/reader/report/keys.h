/* The keys that samples are grouped by, and the name that a sample has in each. Groups are told apart by the text that
 * their row shows, so two profiles can share a pool of names. */
#ifndef PF2C_READER_REPORT_KEYS_H
#define PF2C_READER_REPORT_KEYS_H

#include "core/profile/application.h"
#include "reader/report/grid.h"

enum { PF2C_MAX_KEYS = 4 };

typedef enum {
    PF2C_KEY_METHOD,
    PF2C_KEY_FUNCTION,
    PF2C_KEY_LINE,
    PF2C_KEY_FILE,
    PF2C_KEY_GEM,
    PF2C_KEY_THREAD,
    PF2C_KEY_PROCESS,
    PF2C_KEY_CLASS,
    PF2C_KEY_LABEL,
    /* For the reports' own use. */
    PF2C_KEY_LINE_METHOD, /* the Ruby method of the line */
    PF2C_KEY_CAUSE,       /* the C method or native function that the line called; may be empty */
    PF2C_KEY_OWN_LINE,    /* the nearest line of the application, else the line */
} pf2c_key_kind;

typedef struct {
    pf2c_key_kind kind;
    const char *label; /* its key, without a NUL; NULL for every label */
    size_t label_length;
} pf2c_key;

typedef struct {
    size_t count;
    pf2c_key items[PF2C_MAX_KEYS];
} pf2c_keys;

/* From "line,class" or "label:route", into which the keys point. */
bool pf2c_keys_parse(pf2c_keys *keys, const char *text, pf2c_error *error);
void pf2c_keys_column(pf2c_grid *grid, pf2c_key key);
/* A cell with a name in that key. JSON gets a line's file and number apart. */
void pf2c_keys_cell(pf2c_grid *grid, pf2c_key_kind kind, pf2c_style style, const char *name);

/* Fill in the first three fields; the holder frees the rest. */
typedef struct {
    const pf2c_page *page;
    pf2c_keys keys;
    pf2c_string_pool *names;
    bool failed;                    /* memory ran out, and names mean nothing */
    uint32_t *known[PF2C_MAX_KEYS]; /* by node, thread, string or label set: the name, plus one */
    uint32_t *sites;
    pf2c_application application;
    pf2c_buffer text;
} pf2c_namer;

/* The sample's name in the key at that position, as an id in `names`. */
uint32_t pf2c_namer_name(pf2c_namer *namer, size_t position, const pf2c_sample *sample);
/* The nearest node of the stack that has source, or 0. Only after a name was asked for. */
const pf2c_node *pf2c_namer_site(const pf2c_namer *namer, uint32_t node);
void pf2c_namer_free(pf2c_namer *namer);

#endif
