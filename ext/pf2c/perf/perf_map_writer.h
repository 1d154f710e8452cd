/* Adds lines to /tmp/perf-PID.map, which the JITs may be writing too: so their lines stay, and ours go in whole.
 * The caller owns the file and the buffer. Not for signal handlers. */
#ifndef PF2C_PERF_PERF_MAP_WRITER_H
#define PF2C_PERF_PERF_MAP_WRITER_H

#include "perf/trampoline_file.h"

/* Turns `file` to this process's map, and empties one that an earlier process with its pid has left. */
void pf2c_perf_map_writer_start(pf2c_trampoline_file *file);
/* `name` holds no line break. */
void pf2c_perf_map_writer_add(pf2c_buffer *lines, uintptr_t address, size_t size, const char *name);

#endif
