/* Reads a dump of pf2c's or of ObjectSpace.dump_all into a graph. The caller frees the graph, whatever happens. */
#ifndef PF2C_READER_HEAP_DUMP_READER_H
#define PF2C_READER_HEAP_DUMP_READER_H

#include "core/base/error.h"
#include "reader/heap/catalog.h"
#include "reader/heap/dump_input.h"
#include "reader/heap/object_graph.h"

/* What a dump says of itself. One from dump_all says nothing. */
typedef struct {
    bool is_ours;
    uint64_t pid;
    uint64_t time; /* seconds since the epoch */
    uint64_t rss;
    uint32_t ruby;           /* a text, or PF2C_NO_ID */
    uint64_t absent_objects; /* that others refer to */
    uint64_t bad_lines;
    uint64_t first_bad_line;
    bool is_cut; /* it ends in the middle of a line */
} pf2c_dump_header;

/* The error does not name the file. */
bool pf2c_dump_reader_read(pf2c_dump_source source, void *context, pf2c_heap_catalog *catalog, pf2c_graph *graph,
                           pf2c_dump_header *facts, pf2c_error *error);

#endif
