/* What `pf2c threads` prints for people. No state. */
#ifndef PF2C_READER_THREADS_TEXT_H
#define PF2C_READER_THREADS_TEXT_H

#include "reader/export/export.h"
#include "reader/threads/folds.h"

/* Unless it `is_full`, it is cut to what can be read in a minute. Running out of memory sets the sink's `failed`. */
void pf2c_threads_text_write(const pf2c_snapshot *snapshot, const pf2c_folds *folds, bool is_full,
                             const pf2c_export_options *options, pf2c_sink *sink);

#endif
