/* What every exporter looks like; reader/formats.c has the table of them. No state. */
#ifndef PF2C_READER_EXPORT_EXPORT_H
#define PF2C_READER_EXPORT_EXPORT_H

#include "core/base/sink.h"
#include "core/profile/select.h"

typedef enum { PF2C_BY_DEFAULT, PF2C_BY_SELF, PF2C_BY_TOTAL } pf2c_text_order;

/* A zeroed one holds the defaults. */
typedef struct {
    bool without_source;
    bool gzip;

    /* For text. */
    bool colour;
    bool json;                     /* the same tables, for programs */
    pf2c_text_order order;         /* of the tables that have both self and total */
    bool markers;                  /* in place of samples */
    const char *source_directory;  /* where else to look for source files */
    const char *working_directory; /* paths under it are shown relative to it */
    const char *group_by;
    const bool *methods; /* by frame: those to show in detail */
    uint32_t limit;      /* rows in a table */
    uint32_t width;      /* of the terminal; 0 cuts nothing */
} pf2c_export_options;

/* Sets `error` and yields false on a failure of its own. It need not report a failed sink or cancelled work, and does
 * not close the sink. */
typedef bool pf2c_exporter(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                           pf2c_error *error);

/* Each is in the file of its name. */
pf2c_exporter pf2c_callgrind_write, pf2c_collapsed_write, pf2c_firefox_write, pf2c_speedscope_write;

#endif
