/* The named parts that follow the line of JSON in the viewer's data (viewer.h). A zeroed list is empty, and its holder
 * frees it. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_VIEWER_PARTS_H
#define PF2C_READER_EXPORT_VIEWER_PARTS_H

#include "core/base/sink.h"
#include "core/base/vector.h"

enum { PF2C_VIEWER_MAX_COLUMNS = 12 };

typedef struct {
    PF2C_VECTOR(struct pf2c_viewer_part) list;
    bool failed; /* memory ran out */
} pf2c_viewer_parts;

/* Columns of varints that are filled a row at a time. */
typedef struct {
    const char *names[PF2C_VIEWER_MAX_COLUMNS];
    pf2c_buffer columns[PF2C_VIEWER_MAX_COLUMNS];
} pf2c_viewer_table;

void pf2c_viewer_table_add(pf2c_viewer_table *table, const uint64_t row[PF2C_VIEWER_MAX_COLUMNS]);
#define PF2C_VIEWER_ROW(table, ...)                                                                                    \
    pf2c_viewer_table_add((table), (const uint64_t[PF2C_VIEWER_MAX_COLUMNS]){__VA_ARGS__})

/* These take the bytes over. A numbered part is named "PREFIX.NUMBER". */
void pf2c_viewer_parts_add(pf2c_viewer_parts *parts, const char *name, pf2c_buffer *bytes);
void pf2c_viewer_parts_add_numbered(pf2c_viewer_parts *parts, const char *prefix, uint32_t number, pf2c_buffer *bytes);
void pf2c_viewer_parts_add_table(pf2c_viewer_parts *parts, pf2c_viewer_table *table);

/* Ends the line of JSON with the member that lists the parts, and writes them. */
void pf2c_viewer_parts_write(const pf2c_viewer_parts *parts, pf2c_sink *sink);
void pf2c_viewer_parts_free(pf2c_viewer_parts *parts);

/* A file may hold any times, so differences wrap rather than overflow. */
static inline int64_t pf2c_viewer_time_since(int64_t time, int64_t origin) {
    return (int64_t)((uint64_t)time - (uint64_t)origin);
}

#endif
