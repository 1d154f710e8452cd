/* Reads the .pf2prof files of pf2, which are a marshalled Hash. No state. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_PF2PROF_H
#define PF2C_CORE_STORE_PF2PROF_H

#include "core/base/error.h"
#include "core/base/sink.h"

/* Writes the same profile as chunks. It does not close the sink. */
bool pf2c_pf2prof_convert(const uint8_t *bytes, size_t size, pf2c_sink *sink, pf2c_error *error);

#endif
