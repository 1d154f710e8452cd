/* Runs the stubs, and has libgcc unwind through one by the very data that goes into a jitdump. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "perf/jitdump_unwind.h"
#include "perf/trampoline_table.h"

#define CHECK(condition) check(condition, #condition)

enum { CODE_BYTES = 65536, MAX_FRAMES = 16 };

void __register_frame(void *eh_frame); // NOLINT(bugprone-reserved-identifier): libgcc's, with no header

static int failures;
static uintptr_t frames[MAX_FRAMES];
static size_t frame_count;

static void check(bool holds, const char *condition) {
    if (!holds) fprintf(stderr, "trampoline: not true: %s\n", condition);
    failures += !holds;
}

static uintptr_t twice(uintptr_t number) {
    return 2 * number;
}

static uintptr_t return_address(uintptr_t unused) {
    return (uintptr_t)__builtin_return_address(0);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused) {
    frames[frame_count++] = _Unwind_GetIP(context);
    return frame_count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uintptr_t unwind(uintptr_t unused) {
    frame_count = 0;
    _Unwind_Backtrace(note_frame, NULL);
    return frame_count;
}

static void check_table(void) {
    char directory[] = "/tmp/pf2c-aarch64-XXXXXX";
    char path[64];
    pf2c_error error;
    CHECK(mkdtemp(directory) && pf2c_trampoline_table_start(directory, &error));
    for (uintptr_t number = 0; number < 600; number++) {
        char name[16];
        int length = snprintf(name, sizeof name, "m%d", (int)number);
        pf2c_trampoline stub = pf2c_trampoline_table_stub(pf2c_trampoline_table_add(name, (size_t)length));
        CHECK(stub(number, twice) == 2 * number);
        CHECK(stub(0, return_address) - (uintptr_t)stub < pf2c_trampoline_machine_get()->stub.size);
    }
    CHECK(!pf2c_trampoline_table_problem(&error));
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    CHECK(unlink(path) == 0);
    snprintf(path, sizeof path, "%s/jit-%d.dump", directory, (int)getpid());
    CHECK(unlink(path) == 0 && rmdir(directory) == 0);
}

/* Lays out a stub and its unwind data as perf does. */
__attribute__((noinline)) static void check_unwinding(pf2c_machine_bytes rules) {
    pf2c_machine_bytes stub = pf2c_trampoline_machine_get()->stub;
    size_t data_at = (stub.size + 7) / 8 * 8;
    pf2c_buffer data = {0};
    pf2c_jitdump_unwind_append(&data, stub.size, rules);
    CHECK(data_at + data.size <= PF2C_TRAMPOLINE_SLOT_BYTES);
    char *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, stub.bytes, stub.size);
    memcpy(code + data_at, data.bytes, data.size);
    pf2c_buffer_free(&data);
    __builtin___clear_cache(code, code + stub.size);
    CHECK(mprotect(code, CODE_BYTES, PROT_READ | PROT_EXEC) == 0);
    __register_frame(code + data_at);

    CHECK(((pf2c_trampoline)(uintptr_t)code)(0, unwind) > 3);
    CHECK(frames[1] - (uintptr_t)code < stub.size);
    CHECK(frames[3] == (uintptr_t)__builtin_return_address(0));
}

int main(void) {
    const pf2c_trampoline_machine *machine = pf2c_trampoline_machine_get();
    check_table();
    check_unwinding(machine->stub_rules);
    /* A stub keeps a frame pointer, as the JITs' code does. */
    check_unwinding(machine->jit_rules(machine->stub));
    if (failures == 0) puts("trampoline: passed");
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
