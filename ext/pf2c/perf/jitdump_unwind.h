/* The unwind data of one piece of generated code: an .eh_frame and then its .eh_frame_hdr. perf places them at the
 * first multiple of 8 after the code, and their addresses are relative to that. Not for signal handlers. */
#ifndef PF2C_PERF_JITDUMP_UNWIND_H
#define PF2C_PERF_JITDUMP_UNWIND_H

#include "core/base/buffer.h"
#include "perf/trampoline_machine.h"

enum { PF2C_JITDUMP_UNWIND_INDEX_BYTES = 20 };

/* Of both sections. */
size_t pf2c_jitdump_unwind_size(pf2c_machine_bytes rules);
void pf2c_jitdump_unwind_append(pf2c_buffer *out, size_t code_size, pf2c_machine_bytes rules);

#endif
