#include "perf/jitdump_unwind.h"

enum { WORD = 4, ALIGNMENT = 8, MINUS_EIGHT = 0x78 };
/* How a pointer is stored. */
enum { UNSIGNED_4 = 0x03, SIGNED_4 = 0x0b, FROM_HERE = 0x10, FROM_SECTION = 0x30 };
/* What comes before the rules, the length included. */
enum { CIE_HEAD_BYTES = 2 * WORD + 9, FDE_HEAD_BYTES = 4 * WORD + 1 };

static size_t aligned(size_t size) {
    return (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

static size_t cie_size(void) {
    return aligned(CIE_HEAD_BYTES + pf2c_trampoline_machine_get()->entry_rules.size);
}

static size_t fde_size(pf2c_machine_bytes rules) {
    return aligned(FDE_HEAD_BYTES + rules.size);
}

size_t pf2c_jitdump_unwind_size(pf2c_machine_bytes rules) {
    return cie_size() + fde_size(rules) + WORD + PF2C_JITDUMP_UNWIND_INDEX_BYTES;
}

static void append_word(pf2c_buffer *out, size_t value) {
    uint32_t word = (uint32_t)value;
    pf2c_buffer_append(out, &word, sizeof word);
}

static void append_backward(pf2c_buffer *out, size_t distance) {
    append_word(out, 0 - distance);
}

/* A zero is the rule that does nothing. */
static void append_rules(pf2c_buffer *out, pf2c_machine_bytes rules, size_t room) {
    static const uint8_t padding[ALIGNMENT] = {0};
    pf2c_buffer_append(out, rules.bytes, rules.size);
    pf2c_buffer_append(out, padding, room - rules.size);
}

static void append_cie(pf2c_buffer *out) {
    const pf2c_trampoline_machine *machine = pf2c_trampoline_machine_get();
    /* The version, the augmentation, the factors of code and data, the return address, the augmentation's data. */
    const uint8_t head[] = {1, 'z', 'R', 0, 1, MINUS_EIGHT, machine->return_register, 1, FROM_HERE | SIGNED_4};
    append_word(out, cie_size() - WORD);
    append_word(out, 0);
    pf2c_buffer_append(out, head, sizeof head);
    append_rules(out, machine->entry_rules, cie_size() - CIE_HEAD_BYTES);
}

static void append_fde(pf2c_buffer *out, size_t code_size, pf2c_machine_bytes rules) {
    const uint8_t augmentation_size = 0;
    append_word(out, fde_size(rules) - WORD);
    append_word(out, cie_size() + WORD);
    append_backward(out, aligned(code_size) + cie_size() + 2 * (size_t)WORD);
    append_word(out, code_size);
    pf2c_buffer_append(out, &augmentation_size, 1);
    append_rules(out, rules, fde_size(rules) - FDE_HEAD_BYTES);
}

static void append_index(pf2c_buffer *out, size_t code_size, size_t frames_size) {
    const uint8_t head[] = {1, FROM_HERE | SIGNED_4, UNSIGNED_4, FROM_SECTION | SIGNED_4};
    pf2c_buffer_append(out, head, sizeof head);
    append_backward(out, frames_size + sizeof head);
    append_word(out, 1);
    append_backward(out, aligned(code_size) + frames_size);
    append_backward(out, frames_size - cie_size());
}

void pf2c_jitdump_unwind_append(pf2c_buffer *out, size_t code_size, pf2c_machine_bytes rules) {
    append_cie(out);
    append_fde(out, code_size, rules);
    append_word(out, 0);
    append_index(out, code_size, cie_size() + fde_size(rules) + WORD);
}
