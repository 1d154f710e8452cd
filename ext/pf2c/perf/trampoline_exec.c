#include "perf/trampoline_exec.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The margin leaves a heap or a stack room to grow, and the kernel its guard gaps. */
enum { MARGIN = 2 << 20 };

/* The address is only a hint, so nothing that exists is ever replaced. */
static void cover(int zeros, uintptr_t from, uintptr_t to) {
    if (to <= from || to - from <= 2 * (size_t)MARGIN) return;
    size_t size = to - from - 2 * (size_t)MARGIN;
    void *pages = mmap((void *)(from + MARGIN), size, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, zeros, 0);
    if (pages != MAP_FAILED) munmap(pages, size);
}

static void cover_gaps(FILE *maps, int zeros) {
    char *line = NULL;
    size_t capacity = 0;
    for (uintptr_t end = 0; getline(&line, &capacity, maps) > 0;) {
        char *rest;
        cover(zeros, end, strtoull(line, &rest, 16));
        end = strtoull(rest + 1, NULL, 16);
    }
    free(line);
}

void pf2c_trampoline_exec_cover_old_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    /* Of a file, since `perf inject --jit` drops anonymous mappings. */
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (maps && zeros >= 0) cover_gaps(maps, zeros);
    if (maps) fclose(maps);
    if (zeros >= 0) close(zeros);
}
