/* The `msgpack` export: a selection as one new recording for each process, with only the rows that it needs. No state.
 * Not for signal handlers. */
#ifndef PF2C_CORE_STORE_DERIVED_H
#define PF2C_CORE_STORE_DERIVED_H

#include "core/base/sink.h"
#include "core/profile/select.h"

bool pf2c_derived_write(const pf2c_selection *selection, bool gzip, pf2c_sink *sink, pf2c_error *error);

#endif
