/* What `pf2c threads --json` prints (docs/reference/live.md). No state. */
#ifndef PF2C_READER_THREADS_JSON_H
#define PF2C_READER_THREADS_JSON_H

#include "core/base/sink.h"
#include "reader/threads/folds.h"

void pf2c_threads_json_write(const pf2c_snapshot *snapshot, const pf2c_folds *folds, pf2c_sink *sink);

#endif
