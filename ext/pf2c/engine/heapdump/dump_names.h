/* Writes what an object calls the things that it holds: constants, variables, members and keys.
 * The holder frees what it prepared. Writing is for the process of engine/heapdump/dump_process.h; the rest needs the
 * GVL. */
#ifndef PF2C_ENGINE_HEAPDUMP_DUMP_NAMES_H
#define PF2C_ENGINE_HEAPDUMP_DUMP_NAMES_H

#include <ruby.h>

#include "core/base/string_pool.h"
#include "engine/heapdump/dump_output.h"
#include "engine/heapdump/word_map.h"

/* A name that only Ruby code can find out. */
typedef struct {
    VALUE holder; /* nil for a root */
    uint32_t text;
    VALUE target;
} pf2c_dump_label;

typedef struct {
    pf2c_string_pool texts;
    PF2C_VECTOR(pf2c_dump_label) labels;
    pf2c_word_map first_labels; /* by holder, plus one */
    PF2C_VECTOR(pf2c_dump_label) globals;
    st_table *constants;
    ID members;
} pf2c_dump_names;

/* Takes the memory that writing needs. It may raise. */
void pf2c_dump_names_prepare(pf2c_dump_names *names);
/* `labels` is holder, name, target, and so on, with those of one holder together. Nothing is kept alive or in place.
 * False when memory runs out. */
bool pf2c_dump_names_add_labels(pf2c_dump_names *names, VALUE labels);
void pf2c_dump_names_free(pf2c_dump_names *names);

/* A variable's getter may make objects, so this comes before the walk. */
void pf2c_dump_names_read_globals(pf2c_dump_names *names);
/* These write a member that follows another, or nothing. With nil for `holder`: the labels of roots. */
void pf2c_dump_names_write(const pf2c_dump_names *names, VALUE holder, pf2c_dump_output *output);
void pf2c_dump_names_write_globals(const pf2c_dump_names *names, pf2c_dump_output *output);

#endif
