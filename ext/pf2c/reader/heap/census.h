/* All that a report needs of one dump, which is small: the graph is gone once it is taken. A zeroed census is empty,
 * and its holder frees it. */
#ifndef PF2C_READER_HEAP_CENSUS_H
#define PF2C_READER_HEAP_CENSUS_H

#include "core/profile/select.h"
#include "reader/heap/dump_reader.h"

typedef struct {
    int64_t bytes;
    int64_t objects;
} pf2c_heap_amount;

/* The objects at one path whose dominators are in one holder. Holder 0 has what no object of the program's retains:
 * namespaces, their code, and the VM's own. A parent's id is lower than its child's. */
typedef struct {
    uint32_t parent;
    uint32_t path;
    /* Another way to its objects, or PF2C_NO_ID; and the name of its last step, or PF2C_NO_ID. */
    uint32_t other_path;
    uint32_t other_name;
} pf2c_heap_holder;

/* Live objects that are alike in every way. */
typedef struct {
    uint32_t holder;
    uint32_t path;
    uint32_t kind;
    uint32_t site;
    pf2c_heap_amount amount;
} pf2c_heap_group;

typedef struct {
    pf2c_dump_header header;
    pf2c_table holders;
    pf2c_table groups;
    pf2c_heap_amount live;
    pf2c_heap_amount garbage;
    bool ran_out_of_paths;
} pf2c_heap_census;

/* `progress` may be NULL; it hears of the work that follows the reading. */
bool pf2c_heap_census_take(pf2c_heap_census *census, pf2c_dump_source source, void *context, pf2c_heap_catalog *catalog,
                           const pf2c_progress *progress, pf2c_error *error);
void pf2c_heap_census_free(pf2c_heap_census *census);

static inline void pf2c_heap_amount_add(pf2c_heap_amount *sum, pf2c_heap_amount amount, int64_t sign) {
    sum->bytes += sign * amount.bytes;
    sum->objects += sign * amount.objects;
}

#endif
