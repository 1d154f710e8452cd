/* The `speedscope` export: a sampled profile for each thread, in the metric of the selection. No state. Not for signal
 * handlers. */
#ifndef PF2C_READER_EXPORT_SPEEDSCOPE_H
#define PF2C_READER_EXPORT_SPEEDSCOPE_H

#include "reader/export/export.h"

bool pf2c_speedscope_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                           pf2c_error *error);

#endif
