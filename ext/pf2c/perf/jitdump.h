/* Writes jit-PID.dump, from which `perf inject --jit` makes an ELF file for each piece of generated code: unlike a perf
 * map, it says how to unwind. A zeroed one is closed, and its holder closes it. One thread at a time; not for signal
 * handlers. The format is Linux's tools/perf/util/jitdump.h. */
#ifndef PF2C_PERF_JITDUMP_H
#define PF2C_PERF_JITDUMP_H

#include "perf/trampoline_file.h"
#include "perf/trampoline_machine.h"

typedef struct {
    pf2c_trampoline_file file;
    void *marker; /* perf learns of the file by seeing it mapped; NULL while it is closed */
    int64_t opened_at;
    uint64_t code_count;
} pf2c_jitdump;

typedef struct {
    const char *name;
    pf2c_machine_bytes code;
    pf2c_machine_bytes rules;
    int64_t since; /* on the monotonic clock; it names the samples from then on */
} pf2c_jitdump_code;

/* Replaces what an earlier process with this pid left in `directory`. */
bool pf2c_jitdump_open(pf2c_jitdump *dump, const char *directory, pf2c_error *error);
/* After a failure the dump is closed: nothing could be read past a torn record. */
bool pf2c_jitdump_add(pf2c_jitdump *dump, const pf2c_jitdump_code *code, pf2c_error *error);
void pf2c_jitdump_close(pf2c_jitdump *dump);

#endif
