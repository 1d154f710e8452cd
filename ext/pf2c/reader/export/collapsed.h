/* Collapsed stacks, as flamegraph.pl reads them: the frames from the root joined by ";", a space, and the weight.
 * No state. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_COLLAPSED_H
#define PF2C_READER_EXPORT_COLLAPSED_H

#include "reader/export/export.h"

bool pf2c_collapsed_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                          pf2c_error *error);

#endif
