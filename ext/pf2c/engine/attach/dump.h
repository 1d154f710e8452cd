/* What every thread of this process is doing at this moment, as a profile file for `pf2c threads`
 * (docs/reference/file-format.md). It needs no GVL, and leaves nothing behind. */
#ifndef PF2C_ENGINE_ATTACH_DUMP_H
#define PF2C_ENGINE_ATTACH_DUMP_H

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Appends the file to `chunks`. One thread that Ruby does not know calls it, between pf2c_own_calls_begin and _end,
 * under no lock, whether or not something records. It may take as long as reading symbols does. */
bool pf2c_dump_take(pf2c_buffer *chunks, pf2c_error *error);

#endif
