/* The reports for people (docs/reference/reports.md). No state. */
#ifndef PF2C_READER_REPORT_TEXT_H
#define PF2C_READER_REPORT_TEXT_H

#include "reader/export/export.h"

/* The whole report; or one table if `group_by` is set; or the methods of `methods` in detail; or the markers. */
pf2c_exporter pf2c_text_write;
/* The hot lines, in their source (annotate.c). */
pf2c_exporter pf2c_text_annotate;

#endif
