/* The `pprof` export, before gzip: every metric, with threads and labels as tags. No state. */
#ifndef PF2C_READER_EXPORT_PPROF_H
#define PF2C_READER_EXPORT_PPROF_H

#include "reader/export/export.h"

/* A deeper stack keeps its innermost frames, and gets the frame of the node `root` in place of the rest. */
typedef struct {
    uint32_t most_frames;
    uint32_t root;
} pf2c_pprof_depth;

pf2c_exporter pf2c_pprof_write;
/* For one upload to Pyroscope: only the metrics of the same kind as the selection's, and only the program's own labels,
 * since every distinct set of tags becomes a series there. */
bool pf2c_pprof_write_series(const pf2c_selection *selection, pf2c_pprof_depth depth, pf2c_sink *sink,
                             pf2c_error *error);

#endif
