/* The reports for people (docs/reports.md). No state. Not for signal handlers. */
#ifndef PF2C_READER_REPORT_TEXT_H
#define PF2C_READER_REPORT_TEXT_H

#include "reader/export/export.h"

/* The whole report; or one table if `group_by` is set; or the methods of `methods` in detail; or the markers. */
bool pf2c_text_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                     pf2c_error *error);
/* The hot lines, in their source. */
bool pf2c_text_annotate(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                        pf2c_error *error);

#endif
