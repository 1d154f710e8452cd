/* The Firefox Profiler's processed format, version 64. No state. Not for signal handlers. */
#ifndef PF2C_READER_EXPORT_FIREFOX_H
#define PF2C_READER_EXPORT_FIREFOX_H

#include "reader/export/export.h"

bool pf2c_firefox_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                        pf2c_error *error);

#endif
