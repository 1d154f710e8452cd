/* The `pprof` export, before gzip: every metric, with threads and labels as tags. No state. */
#ifndef PF2C_READER_EXPORT_PPROF_H
#define PF2C_READER_EXPORT_PPROF_H

#include "reader/export/export.h"

pf2c_exporter pf2c_pprof_write;
/* For one upload to Pyroscope: only the metrics of the same kind as the selection's, and only the program's own labels,
 * since every distinct set of tags becomes a series there. */
bool pf2c_pprof_write_series(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                             pf2c_error *error);

#endif
