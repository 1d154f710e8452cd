/* The table of the formats that a selection can be written in. No state.
 * Nothing under reader/ may run in a signal handler. */
#ifndef PF2C_READER_FORMATS_H
#define PF2C_READER_FORMATS_H

#include "reader/export/export.h"

typedef enum {
    PF2C_GZIP_IF_ASKED,
    PF2C_GZIP_ALWAYS,
    PF2C_GZIP_BY_EXPORTER, /* it reads options->gzip itself */
} pf2c_gzip_rule;

typedef struct {
    const char *name;
    pf2c_exporter *write;
    pf2c_gzip_rule gzip;
} pf2c_format;

/* Ends with one that has no name. */
extern const pf2c_format pf2c_formats[];

/* NULL if there is none of that name. */
const pf2c_format *pf2c_formats_find(const char *name);
/* Runs the exporter, through gzip where that is due. The caller closes the sink. */
bool pf2c_formats_write(const pf2c_format *format, const pf2c_selection *selection, const pf2c_export_options *options,
                        pf2c_sink *sink, pf2c_error *error);

#endif
