#include "engine/symbols/generated_code.h"

#include <unistd.h>

#include "core/profile/profile.h"

enum { LARGE = 1 << 20, BEING_WRITTEN_LIMIT = 256 << 10, MALLOC_ARENA_ALIGNMENT = 64 << 20 };

static bool is_named_for_jit(const pf2c_mapping *mapping) {
    return strncmp(mapping->name, "[anon:Ruby:", strlen("[anon:Ruby:")) == 0 &&
           strstr(mapping->name, "jit_reserve_addr_space");
}

/* YJIT and ZJIT reserve many megabytes with no access, and turn them into code from the start on. A page is writable
 * while it is being written, and never executable then. Other generators map a little at a time, mostly with both. */
uintptr_t pf2c_generated_code_jit_end(FILE *list, const pf2c_mapping *mapping) {
    pf2c_mapping part = *mapping;
    if (is_named_for_jit(&part)) return part.end;
    uintptr_t code_end = 0;
    for (uintptr_t end = part.start; part.start == end && !part.name[0];) {
        size_t size = part.end - part.start;
        if (!part.is_readable && size >= LARGE) return part.start == mapping->start ? 0 : part.end;
        if (part.is_writable) {
            if (part.is_executable || size > BEING_WRITTEN_LIMIT || part.start % MALLOC_ARENA_ALIGNMENT == 0) break;
        } else if (part.is_executable && size >= LARGE) {
            code_end = part.end;
        }
        end = part.end;
        if (!pf2c_mappings_next(list, &part)) break;
    }
    return code_end;
}

static bool is_in_jit(const pf2c_generated_code *finder, uintptr_t address) {
    return address >= finder->jit_start && address < finder->jit_end;
}

/* A file that is mapped as a library would be is one that was loaded since the refresh. Generators that map a file, to
 * have a second view to write through, delete it. */
static bool holds_generated_code(const pf2c_mapping *mapping) {
    return mapping->is_executable && (mapping->name[0] != '/' || strstr(mapping->name, " (deleted)"));
}

/* Whether there is generated code at the address. */
static bool study_mapping(pf2c_generated_code *finder, uintptr_t address, bool may_be_jit, bool is_listed) {
    FILE *list = pf2c_mappings_open();
    if (!list) return false;
    pf2c_mapping mapping;
    bool is_mapped = pf2c_mappings_seek(list, address, &mapping);
    uintptr_t jit_end = is_mapped && may_be_jit ? pf2c_generated_code_jit_end(list, &mapping) : 0;
    fclose(list);
    if (jit_end) {
        finder->jit_start = mapping.start;
        finder->jit_end = jit_end;
        return true;
    }
    if (!is_mapped || !(is_listed || holds_generated_code(&mapping))) return false;
    pf2c_modules_note_generated(mapping.start, mapping.end);
    return true;
}

static pf2c_symbol_kind classify(pf2c_generated_code *finder, uintptr_t address, pf2c_symbol_options options,
                                 const char **name) {
    char path[32];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
    pf2c_perf_map_reader_update(&finder->map, path);
    pf2c_symbol_kind listed = pf2c_perf_map_reader_find(&finder->map, address, name);
    if (listed != PF2C_SYMBOL_UNKNOWN) {
        bool is_jit = listed == PF2C_SYMBOL_YJIT || listed == PF2C_SYMBOL_ZJIT;
        if (!pf2c_modules_is_generated(address)) study_mapping(finder, address, is_jit, true);
        return listed;
    }
    bool jit_is_on = options.yjit_is_on || options.zjit_is_on;
    if (!is_in_jit(finder, address) && !study_mapping(finder, address, jit_is_on, false)) return PF2C_SYMBOL_UNKNOWN;
    if (!jit_is_on || !is_in_jit(finder, address)) return PF2C_SYMBOL_GENERATED;
    return options.zjit_is_on ? PF2C_SYMBOL_ZJIT : PF2C_SYMBOL_YJIT;
}

void pf2c_generated_code_name(pf2c_generated_code *finder, uintptr_t address, pf2c_symbol_options options,
                              pf2c_symbol *symbol) {
    const char *name = "[generated code]";
    symbol->kind = classify(finder, address, options, &name);
    if (is_in_jit(finder, address)) pf2c_modules_note_generated(finder->jit_start, finder->jit_end);
    if (symbol->kind == PF2C_SYMBOL_YJIT) name = PF2C_FRAME_YJIT;
    if (symbol->kind == PF2C_SYMBOL_ZJIT) name = PF2C_FRAME_ZJIT;
    if (symbol->kind == PF2C_SYMBOL_TRAMPOLINE) name = "[trampoline]";
    if (symbol->kind == PF2C_SYMBOL_UNKNOWN) name = "[unknown]";
    symbol->frames[0].name = pf2c_symbol_keep(symbol, name);
}

void pf2c_generated_code_free(pf2c_generated_code *finder) {
    pf2c_perf_map_reader_free(&finder->map);
    *finder = (pf2c_generated_code){0};
}
