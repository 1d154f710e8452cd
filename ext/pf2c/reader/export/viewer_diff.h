/* The viewer's diff, as JSON that lib/pf2c/viewer/comparison.js reads: the rows of core/diff/diff.h for each metric
 * that both profiles have. No state. */
#ifndef PF2C_READER_EXPORT_VIEWER_DIFF_H
#define PF2C_READER_EXPORT_VIEWER_DIFF_H

#include "core/base/sink.h"
#include "core/profile/select.h"

bool pf2c_viewer_diff_write(const pf2c_selection *before, const pf2c_selection *after, pf2c_sink *sink,
                            pf2c_error *error);

#endif
