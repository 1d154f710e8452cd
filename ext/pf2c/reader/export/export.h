/* What every exporter looks like, and the table of them (in export.c). No state. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_EXPORT_H
#define PF2C_READER_EXPORT_EXPORT_H

#include "core/base/sink.h"
#include "core/profile/select.h"

/* A zeroed one holds the defaults. */
typedef struct {
    bool without_source;
    bool gzip;

    /* For text. */
    bool colour;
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
typedef bool (*pf2c_exporter)(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                              pf2c_error *error);

typedef enum {
    PF2C_GZIP_IF_ASKED,
    PF2C_GZIP_ALWAYS,
    PF2C_GZIP_BY_EXPORTER, /* it reads options->gzip itself */
} pf2c_gzip_rule;

typedef struct {
    const char *name;
    pf2c_exporter write;
    pf2c_gzip_rule gzip;
} pf2c_format;

/* NULL if there is none of that name. */
const pf2c_format *pf2c_export_find(const char *name);
/* NULL past the last. */
const pf2c_format *pf2c_export_at(size_t position);
/* Runs the exporter, through gzip where that is due. The caller closes the sink. */
bool pf2c_export_run(const pf2c_format *format, const pf2c_selection *selection, const pf2c_export_options *options,
                     pf2c_sink *sink, pf2c_error *error);

#endif
