#include "perf/trampoline_jit_region.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_REGION = 1 << 20 };

typedef struct {
    uintptr_t start, end;
    bool is_code, is_reserve;
} mapping;

/* "START-END PERMISSIONS OFFSET DEVICE INODE NAME". Some kernels let Ruby name its region "[anon:...]". */
static mapping parse(const char *line) {
    char *rest;
    mapping found = {.start = strtoull(line, &rest, 16)};
    if (*rest != '-') return found;
    found.end = strtoull(rest + 1, &rest, 16);
    const char *name = strpbrk(rest, "/[");
    if (name && strncmp(name, "[anon:", strlen("[anon:")) != 0) return found;
    found.is_code = strncmp(rest, " r-xp", strlen(" r-xp")) == 0;
    found.is_reserve = strncmp(rest, " ---p", strlen(" ---p")) == 0;
    return found;
}

static size_t distance(size_t left, size_t right) {
    return left > right ? left - right : right - left;
}

static void consider(pf2c_machine_bytes *best, mapping code, size_t size) {
    if (best->bytes && distance(best->size, size) <= distance(code.end - code.start, size)) return;
    *best = (pf2c_machine_bytes){(const uint8_t *)code.start, code.end - code.start};
}

pf2c_machine_bytes pf2c_trampoline_jit_region_find(FILE *maps, size_t size) {
    pf2c_machine_bytes best = {0};
    mapping previous = {0};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        mapping next = parse(line);
        if (previous.is_code && next.is_reserve && previous.end == next.start) consider(&best, previous, size);
        if (next.is_code && next.end - next.start == size && size >= SMALLEST_REGION) consider(&best, next, size);
        previous = next;
    }
    free(line);
    return best;
}
