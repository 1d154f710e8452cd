#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#include "perf/jitdump.h"
#include "perf/jitdump_unwind.h"

static uint8_t bytes[4096];

static uint64_t number_at(size_t at, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes + at, size);
    return number;
}

static size_t relative_to(size_t base, size_t at) {
    return base + (size_t)(int32_t)number_at(at, 4);
}

TestSuite(jitdump, .disabled = !PF2C_HAS_TRAMPOLINES);

/* The offsets are those of perf's own structures. */
Test(jitdump, writes_a_header_and_then_unwind_data_before_its_code) {
    char directory[] = "/tmp/pf2c-jitdump-XXXXXX";
    const pf2c_trampoline_machine *machine = pf2c_trampoline_machine_get();
    pf2c_jitdump_code code = {.name = "name", .code = machine->stub, .rules = machine->stub_rules, .since = 99};
    pf2c_jitdump dump = {0};
    pf2c_error error;
    cr_assert(mkdtemp(directory));
    for (int run = 0; run < 2; run++)
        cr_assert(pf2c_jitdump_open(&dump, directory, &error) && pf2c_jitdump_add(&dump, &code, &error));
    size_t size = (size_t)pread(dump.file.descriptor, bytes, sizeof bytes, 0);
    pf2c_jitdump_close(&dump);
    cr_assert(unlink(dump.file.path) == 0 && rmdir(directory) == 0);

    cr_assert_arr_eq(bytes, "DTiJ\1\0\0\0\50\0\0\0", 12);
    cr_assert_eq(number_at(20, 4), (uint64_t)getpid());
    cr_assert_eq(number_at(40, 4), 4);
    cr_assert_eq(number_at(44, 4), 40 + number_at(56, 8));
    size_t load = 40 + number_at(44, 4);
    cr_assert_eq(number_at(load, 4), 0);
    cr_assert_eq(load + number_at(load + 4, 4), size);
    cr_assert_eq(number_at(load + 8, 8), 99);
    cr_assert_eq(number_at(load + 32, 8), (uintptr_t)code.code.bytes);
    cr_assert_str_eq((char *)bytes + load + 56, "name");
    cr_assert_arr_eq(bytes + size - code.code.size, code.code.bytes, code.code.size);
    cr_assert_not(pf2c_jitdump_add(&dump, &code, &error));
}

Test(jitdump, points_from_the_index_to_the_entry_and_from_both_to_the_code) {
    pf2c_machine_bytes rules = pf2c_trampoline_machine_get()->stub_rules;
    for (size_t code_size = 1; code_size <= 17; code_size++) {
        pf2c_buffer data = {0};
        pf2c_jitdump_unwind_append(&data, code_size, rules);
        cr_assert_eq(data.size, pf2c_jitdump_unwind_size(rules));
        size_t frames = (code_size + 7) / 8 * 8;
        size_t index = frames + data.size - PF2C_JITDUMP_UNWIND_INDEX_BYTES;
        memcpy(bytes + frames, data.bytes, data.size);
        pf2c_buffer_free(&data);

        size_t entry = relative_to(index, index + 16);
        cr_assert_eq(relative_to(index + 4, index + 4), frames);
        cr_assert_eq(relative_to(index, index + 12), 0);
        cr_assert_eq(entry + 4 - number_at(entry + 4, 4), frames);
        cr_assert_eq(relative_to(entry + 8, entry + 8), 0);
        cr_assert_eq(number_at(entry + 12, 4), code_size);
    }
}

/* perf maps them there, and they would hide the next stub. */
Test(jitdump, has_unwind_data_that_fits_behind_a_stub) {
    const pf2c_trampoline_machine *machine = pf2c_trampoline_machine_get();
    cr_assert_leq((machine->stub.size + 7) / 8 * 8 + pf2c_jitdump_unwind_size(machine->stub_rules),
                  PF2C_TRAMPOLINE_SLOT_BYTES);
}
