/* The text of `pf2c heap`. It owns nothing. */
#ifndef PF2C_READER_HEAP_HEAP_REPORT_H
#define PF2C_READER_HEAP_HEAP_REPORT_H

#include "reader/export/export.h"
#include "reader/heap/census.h"

/* With an `earlier` census, it shows what grew. As an exporter does, it leaves the sink open. */
bool pf2c_heap_report_write(const pf2c_heap_catalog *catalog, const pf2c_heap_census *earlier,
                            const pf2c_heap_census *census, const pf2c_export_options *options, pf2c_sink *sink,
                            pf2c_error *error);

#endif
