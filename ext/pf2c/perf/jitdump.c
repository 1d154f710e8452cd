#include "perf/jitdump.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "perf/jitdump_unwind.h"

enum { MAGIC = 0x4a695444, VERSION = 1, CODE_LOAD = 0, UNWINDING_INFO = 4, MARKER_BYTES = 1 };

typedef struct {
    uint32_t magic, version, size, elf_machine, padding, pid;
    uint64_t time, flags;
} file_header;

typedef struct {
    uint32_t kind, size;
    uint64_t time;
} record_header;

typedef struct {
    record_header header;
    uint64_t size, index_size, mapped_size;
} unwinding_record;

typedef struct {
    record_header header;
    uint32_t pid, tid;
    uint64_t virtual_address, address, size, number;
} load_record;

static bool append(pf2c_jitdump *dump, pf2c_buffer *bytes, pf2c_error *error) {
    bool is_written = pf2c_trampoline_file_append(&dump->file, bytes, error);
    pf2c_buffer_free(bytes);
    if (!is_written) pf2c_jitdump_close(dump);
    return is_written;
}

/* Where the directory is mounted noexec, a plain mapping does: perf notes those too when it records stacks. */
static bool mark(pf2c_jitdump *dump, pf2c_error *error) {
    void *marker = mmap(NULL, MARKER_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump->file.descriptor, 0);
    if (marker == MAP_FAILED) marker = mmap(NULL, MARKER_BYTES, PROT_READ, MAP_PRIVATE, dump->file.descriptor, 0);
    if (marker != MAP_FAILED) {
        dump->marker = marker;
        return true;
    }
    pf2c_error_from_errno(error, dump->file.path);
    pf2c_jitdump_close(dump);
    return false;
}

bool pf2c_jitdump_open(pf2c_jitdump *dump, const char *directory, pf2c_error *error) {
    pf2c_jitdump_close(dump);
    char *path = dump->file.path;
    if (snprintf(path, PATH_MAX, "%s/jit-%d.dump", directory, (int)getpid()) >= PATH_MAX)
        return pf2c_error_set(error, "the jitdump's directory has too long a name");
    unlink(path);
    dump->opened_at = pf2c_clock_now();
    dump->code_count = 0;
    file_header header = {.magic = MAGIC,
                          .version = VERSION,
                          .size = sizeof header,
                          .elf_machine = pf2c_trampoline_machine_get()->elf_machine,
                          .pid = (uint32_t)getpid(),
                          .time = (uint64_t)dump->opened_at};
    pf2c_buffer bytes = {0};
    pf2c_buffer_append(&bytes, &header, sizeof header);
    return append(dump, &bytes, error) && mark(dump, error);
}

static void add_unwinding(pf2c_buffer *bytes, const pf2c_jitdump_code *code) {
    size_t size = pf2c_jitdump_unwind_size(code->rules);
    unwinding_record record = {
        .header = {UNWINDING_INFO, (uint32_t)(sizeof record + size), (uint64_t)code->since},
        .size = size,
        .index_size = PF2C_JITDUMP_UNWIND_INDEX_BYTES,
        .mapped_size = size,
    };
    pf2c_buffer_append(bytes, &record, sizeof record);
    pf2c_jitdump_unwind_append(bytes, code->code.size, code->rules);
}

static void add_load(pf2c_buffer *bytes, const pf2c_jitdump_code *code, uint64_t number) {
    size_t name_size = strlen(code->name) + 1;
    load_record record = {
        .header = {CODE_LOAD, (uint32_t)(sizeof record + name_size + code->code.size), (uint64_t)code->since},
        .pid = (uint32_t)getpid(),
        .tid = (uint32_t)syscall(SYS_gettid),
        .virtual_address = (uintptr_t)code->code.bytes,
        .address = (uintptr_t)code->code.bytes,
        .size = code->code.size,
        .number = number,
    };
    pf2c_buffer_append(bytes, &record, sizeof record);
    pf2c_buffer_append(bytes, code->name, name_size);
    pf2c_buffer_append(bytes, code->code.bytes, code->code.size);
}

bool pf2c_jitdump_add(pf2c_jitdump *dump, const pf2c_jitdump_code *code, pf2c_error *error) {
    if (!dump->marker) return pf2c_error_set(error, "the jitdump is closed");
    pf2c_buffer bytes = {0};
    add_unwinding(&bytes, code); /* it applies to the load that follows */
    add_load(&bytes, code, dump->code_count++);
    return append(dump, &bytes, error);
}

void pf2c_jitdump_close(pf2c_jitdump *dump) {
    if (dump->marker) munmap(dump->marker, MARKER_BYTES);
    dump->marker = NULL;
    pf2c_trampoline_file_close(&dump->file);
}
