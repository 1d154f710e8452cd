/* The `callgrind` export: the cost of each line and of each call, in every metric. No state. Not for signal handlers.
 */
#ifndef PF2C_READER_EXPORT_CALLGRIND_H
#define PF2C_READER_EXPORT_CALLGRIND_H

#include "reader/export/export.h"

bool pf2c_callgrind_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                          pf2c_error *error);

#endif
