#include "perf/perf_map_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

void pf2c_perf_map_writer_start(pf2c_trampoline_file *file) {
    pf2c_trampoline_file_close(file);
    snprintf(file->path, sizeof file->path, "/tmp/perf-%d.map", (int)getpid());
}

void pf2c_perf_map_writer_add(pf2c_buffer *lines, uintptr_t address, size_t size, const char *name) {
    char range[sizeof "ffffffffffffffff ffffffffffffffff "];
    snprintf(range, sizeof range, "%" PRIxPTR " %zx ", address, size);
    pf2c_buffer_append_text(lines, range);
    pf2c_buffer_append_text(lines, name);
    pf2c_buffer_append_text(lines, "\n");
}
