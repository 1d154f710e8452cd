/* Finds a function's entry by way of the sorted index in .eh_frame_hdr. */
#include "engine/unwind/cfi.h"

enum { AUGMENTATION_LIMIT = 8, INDEX_ROW_SIZE = 8 };

static pf2c_cursor cursor_in(const pf2c_module *module, uintptr_t address) {
    return (pf2c_cursor){address, module->end, .failed = address < module->start || address > module->end};
}

static uintptr_t index_cell(const pf2c_module *module, uintptr_t cell) {
    int32_t offset;
    memcpy(&offset, (const void *)cell, sizeof(offset));
    return module->unwind_index + (uintptr_t)offset;
}

/* The last entry that starts at or before the address, or 0. Every linker writes the rows in this one encoding. */
static uintptr_t search_index(const pf2c_module *module, uintptr_t address) {
    pf2c_cursor header = cursor_in(module, module->unwind_index);
    uint8_t version = pf2c_cursor_byte(&header), pointer_encoding = pf2c_cursor_byte(&header);
    uint8_t count_encoding = pf2c_cursor_byte(&header), row_encoding = pf2c_cursor_byte(&header);
    pf2c_cursor_number(&header, pointer_encoding);
    uint64_t low = 0, high = pf2c_cursor_number(&header, count_encoding);
    if (header.failed || version != 1 || row_encoding != (PF2C_POINTER_FROM_INDEX | PF2C_POINTER_S32) ||
        high > (header.end - header.at) / INDEX_ROW_SIZE) {
        return 0;
    }
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        /* The caches are cold in a handler, so both ways are fetched at once. */
        __builtin_prefetch((const void *)(header.at + (low + middle) / 2 * INDEX_ROW_SIZE));
        __builtin_prefetch((const void *)(header.at + (middle + high) / 2 * INDEX_ROW_SIZE));
        if (index_cell(module, header.at + middle * INDEX_ROW_SIZE) <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? index_cell(module, header.at + low * INDEX_ROW_SIZE - sizeof(int32_t)) : 0;
}

static pf2c_cursor take_block(pf2c_cursor *cursor, uint64_t size) {
    uintptr_t start = cursor->at;
    pf2c_cursor_skip(cursor, size);
    return (pf2c_cursor){start, cursor->at, cursor->failed};
}

static pf2c_cursor entry_at(const pf2c_module *module, uintptr_t address) {
    pf2c_cursor cursor = cursor_in(module, address);
    uint64_t size = pf2c_cursor_unsigned(&cursor, 4);
    if (size == UINT32_MAX) size = pf2c_cursor_unsigned(&cursor, 8);
    return take_block(&cursor, size);
}

static bool read_augmentation(pf2c_cursor letters, pf2c_cursor data, pf2c_cfi_function *function) {
    while (true) {
        switch (pf2c_cursor_byte(&letters)) {
        case '\0': return !data.failed;
        case 'R': function->pointer_encoding = pf2c_cursor_byte(&data); break;
        case 'P': pf2c_cursor_number(&data, pf2c_cursor_byte(&data)); break;
        case 'L': pf2c_cursor_byte(&data); break;
        case 'S': function->is_signal_frame = true; break;
        case 'B': /* aarch64: return addresses are signed with the other key */
        case 'G': /* aarch64: the frame is tagged */ break;
        default: return false;
        }
    }
}

static bool read_shared_entry(pf2c_cursor entry, pf2c_cfi_function *function, bool *is_augmented) {
    if (pf2c_cursor_unsigned(&entry, 4) != 0) return false;
    uint8_t version = pf2c_cursor_byte(&entry);
    if (version != 1 && version != 3) return false;
    pf2c_cursor letters = entry;
    for (int count = 0; pf2c_cursor_byte(&entry); count++) {
        if (count == AUGMENTATION_LIMIT) return false;
    }
    function->code_factor = pf2c_cursor_uleb(&entry);
    function->data_factor = pf2c_cursor_sleb(&entry);
    uint64_t return_register = version == 1 ? pf2c_cursor_byte(&entry) : pf2c_cursor_uleb(&entry);
    uint8_t first_letter = pf2c_cursor_byte(&letters);
    *is_augmented = first_letter == 'z';
    if (*is_augmented ? !read_augmentation(letters, take_block(&entry, pf2c_cursor_uleb(&entry)), function)
                      : first_letter != '\0') {
        return false;
    }
    function->shared_program = entry;
    return !entry.failed && return_register == pf2c_processor.return_address;
}

bool pf2c_cfi_find(const pf2c_module *module, uintptr_t address, pf2c_cfi_function *function) {
    *function = (pf2c_cfi_function){0};
    pf2c_cursor entry = entry_at(module, search_index(module, address));
    uintptr_t link = entry.at;
    uint64_t distance = pf2c_cursor_unsigned(&entry, 4);
    bool is_augmented = false;
    if (distance == 0 || !read_shared_entry(entry_at(module, link - distance), function, &is_augmented)) return false;

    function->start = pf2c_cursor_pointer(&entry, function->pointer_encoding);
    function->end = function->start + pf2c_cursor_number(&entry, function->pointer_encoding);
    if (is_augmented) pf2c_cursor_skip(&entry, pf2c_cursor_uleb(&entry));
    function->program = entry;
    return !entry.failed && address >= function->start && address < function->end;
}
