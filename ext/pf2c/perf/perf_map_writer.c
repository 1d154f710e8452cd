#include "perf/perf_map_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"

enum { FIELDS_FROM_NAME_TO_START = 20 }; /* in /proc/PID/stat */

/* By the wall clock; zero if the system does not say. */
static int64_t process_start(void) {
    char line[1024];
    FILE *status = fopen("/proc/self/stat", "re");
    if (!status) return 0;
    const char *field = fgets(line, sizeof line, status) ? strrchr(line, ')') : NULL;
    (void)fclose(status);
    for (int at = 0; field && at < FIELDS_FROM_NAME_TO_START; at++) field = strchr(field + 1, ' ');
    if (!field) return 0;
    int64_t since_boot = strtoll(field, NULL, 10) * (PF2C_SECOND / sysconf(_SC_CLK_TCK));
    return pf2c_clock_read(CLOCK_REALTIME) - pf2c_clock_read(CLOCK_BOOTTIME) + since_boot;
}

/* Maps outlive their processes, and a pid is used again. The second allows for the coarse times of files. */
static void empty_if_stale(pf2c_trampoline_file *file) {
    pf2c_error ignored;
    struct stat status;
    if (pf2c_trampoline_file_open(file, &ignored) && fstat(file->descriptor, &status) == 0 &&
        pf2c_clock_nanoseconds(status.st_mtim) < process_start() - PF2C_SECOND)
        (void)!ftruncate(file->descriptor, 0);
}

void pf2c_perf_map_writer_start(pf2c_trampoline_file *file) {
    pf2c_trampoline_file_close(file);
    snprintf(file->path, sizeof file->path, "/tmp/perf-%d.map", (int)getpid());
    empty_if_stale(file);
}

void pf2c_perf_map_writer_add(pf2c_buffer *lines, uintptr_t address, size_t size, const char *name) {
    char range[sizeof "ffffffffffffffff ffffffffffffffff "];
    snprintf(range, sizeof range, "%" PRIxPTR " %zx ", address, size);
    pf2c_buffer_append_text(lines, range);
    pf2c_buffer_append_text(lines, name);
    pf2c_buffer_append_text(lines, "\n");
}
