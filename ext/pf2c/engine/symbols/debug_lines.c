#include "engine/symbols/debug_lines.h"

#ifdef PF2C_WITHOUT_LIBDW

void pf2c_debug_lines_add(const pf2c_module_facts *facts, uintptr_t address, pf2c_symbol *symbol) {
}

void pf2c_debug_lines_free(void) {
}

void pf2c_debug_lines_abandon(void) {
}

#else

#include <dwarf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/symbols/debug_files.h"
#include "engine/symbols/demangle.h"
#include "engine/symbols/libdw.h"

enum { MODULES_KEPT = 16, FILE_SIZE_LIMIT = 256 << 20, NESTING_LIMIT = 64 };

typedef struct {
    Elf *elf;
    Dwarf *dwarf; /* NULL if the file has none */
} debug_file;

typedef struct {
    uintptr_t serial;
    debug_file own;
    debug_file shared; /* what dwz moved to a file that several modules refer to */
} debug_module;

/* The one used last comes first. */
static debug_module modules[MODULES_KEPT];

static bool has_units(Dwarf *dwarf) {
    Dwarf_Off next;
    return pf2c_libdw.dwarf_nextcu(dwarf, 0, &next, NULL, NULL, NULL, NULL) == 0;
}

/* Closes the descriptor. */
static debug_file map_file(int file) {
    debug_file mapped = {0};
    struct stat status;
    if (file < 0) return mapped;
    if (fstat(file, &status) == 0 && status.st_size <= FILE_SIZE_LIMIT) {
        mapped.elf = pf2c_libdw.elf_begin(file, ELF_C_READ_MMAP, NULL);
    }
    if (mapped.elf && pf2c_libdw.elf_cntl(mapped.elf, ELF_C_FDREAD) == 0) {
        mapped.dwarf = pf2c_libdw.dwarf_begin_elf(mapped.elf, DWARF_C_READ, NULL);
    }
    close(file);
    return mapped;
}

static void unmap_file(debug_file *file) {
    if (file->dwarf) pf2c_libdw.dwarf_end(file->dwarf);
    if (file->elf) pf2c_libdw.elf_end(file->elf);
    *file = (debug_file){0};
}

static debug_module load(const pf2c_module_facts *facts, const char *path) {
    debug_module module = {facts->module.serial, map_file(pf2c_debug_files_open_module(facts, path))};
    if (!module.own.dwarf || !has_units(module.own.dwarf)) {
        GElf_Word crc = 0;
        const char *link = module.own.elf ? pf2c_libdw.dwelf_elf_gnu_debuglink(module.own.elf, &crc) : NULL;
        int separate = pf2c_debug_files_open_separate(facts, path, link, crc);
        unmap_file(&module.own);
        module.own = map_file(separate);
    }
    if (!module.own.dwarf) {
        unmap_file(&module.own);
        return module;
    }
    const char *shared_path;
    const void *id;
    ssize_t id_size = pf2c_libdw.dwelf_dwarf_gnu_debugaltlink(module.own.dwarf, &shared_path, &id);
    if (id_size <= 0) return module;
    module.shared = map_file(pf2c_debug_files_open_by_id(id, (size_t)id_size, shared_path));
    if (module.shared.dwarf) {
        pf2c_libdw.dwarf_setalt(module.own.dwarf, module.shared.dwarf);
    } else {
        /* libdw would search for it again, and keep open whatever it found. */
        unmap_file(&module.own);
    }
    return module;
}

static void unload(debug_module *module) {
    unmap_file(&module->own);
    unmap_file(&module->shared);
    module->serial = 0;
}

static Dwarf *dwarf_of(const pf2c_module_facts *facts, const char *path) {
    size_t at = 0;
    while (at < MODULES_KEPT - 1 && modules[at].serial != facts->module.serial) at++;
    if (modules[at].serial != facts->module.serial) {
        unload(&modules[at]);
        modules[at] = load(facts, path);
    }
    debug_module used = modules[at];
    memmove(modules + 1, modules, at * sizeof(*modules));
    modules[0] = used;
    return used.own.dwarf;
}

static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit) {
    if (pf2c_libdw.dwarf_addrdie(dwarf, address, unit)) return true;
    /* Clang writes no index of addresses. */
    size_t header_size;
    for (Dwarf_Off at = 0, next; pf2c_libdw.dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0;
         at = next) {
        if (pf2c_libdw.dwarf_offdie(dwarf, at + header_size, unit) && pf2c_libdw.dwarf_haspc(unit, address) > 0) {
            return true;
        }
    }
    return false;
}

static const char *text_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return pf2c_libdw.dwarf_formstring(pf2c_libdw.dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    pf2c_libdw.dwarf_formudata(pf2c_libdw.dwarf_attr_integrate(entry, name, &attribute), &number);
    return number;
}

static void place_last_frame(pf2c_symbol *symbol, Dwarf_Die *unit, const char *file, uint32_t line) {
    if (!file) return;
    const char *directory = file[0] == '/' ? NULL : text_of(unit, DW_AT_comp_dir);
    bool is_joined = directory && directory[0] == '/';
    char path[PF2C_MODULE_PATH_SIZE];
    snprintf(path, sizeof(path), "%s%s%s", is_joined ? directory : "", is_joined ? "/" : "", file);
    symbol->frames[symbol->frame_count - 1].file = pf2c_symbol_keep(symbol, path);
    symbol->frames[symbol->frame_count - 1].line = line;
}

static void add_inlined_call(pf2c_symbol *symbol, Dwarf_Die *unit, Dwarf_Die *call) {
    const char *name = text_of(call, DW_AT_linkage_name);
    if (!name) name = pf2c_libdw.dwarf_diename(call);
    if (!name) return;
    /* The innermost calls take turns in the last place, so that the line at the address is under its own function. */
    if (symbol->frame_count < PF2C_SYMBOL_FRAME_LIMIT) {
        Dwarf_Files *files;
        if (pf2c_libdw.dwarf_getsrcfiles(unit, &files, NULL) == 0) {
            const char *file = pf2c_libdw.dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
            place_last_frame(symbol, unit, file, (uint32_t)number_of(call, DW_AT_call_line));
        }
        symbol->frame_count++;
    }
    char readable[PF2C_NAME_SIZE];
    pf2c_demangle(name, readable);
    symbol->frames[symbol->frame_count - 1] = (pf2c_symbol_frame){pf2c_symbol_keep(symbol, readable), ""};
}

/* True once a scope that holds the address has been found. */
static bool add_calls_within(pf2c_symbol *symbol, Dwarf_Die *unit, Dwarf_Die *scope, Dwarf_Addr address, int nesting) {
    Dwarf_Die entry;
    if (nesting == NESTING_LIMIT || pf2c_libdw.dwarf_child(scope, &entry) != 0) return false;
    do {
        int tag = pf2c_libdw.dwarf_tag(&entry);
        if (tag == DW_TAG_namespace && add_calls_within(symbol, unit, &entry, address, nesting + 1)) return true;
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
        if (!is_code || pf2c_libdw.dwarf_haspc(&entry, address) <= 0) continue;
        if (tag == DW_TAG_inlined_subroutine) add_inlined_call(symbol, unit, &entry);
        add_calls_within(symbol, unit, &entry, address, nesting + 1);
        return true;
    } while (pf2c_libdw.dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

void pf2c_debug_lines_add(const pf2c_module_facts *facts, uintptr_t address, pf2c_symbol *symbol) {
    Dwarf *dwarf = pf2c_libdw_load(PF2C_LIBDW_NAME) ? dwarf_of(facts, symbol->library) : NULL;
    Dwarf_Die unit;
    address -= facts->bias;
    if (!dwarf || !find_unit(dwarf, address, &unit)) return;
    add_calls_within(symbol, &unit, &unit, address, 0);
    Dwarf_Line *row = pf2c_libdw.dwarf_getsrc_die(&unit, address);
    int line = 0;
    if (row && pf2c_libdw.dwarf_lineno(row, &line) == 0) {
        place_last_frame(symbol, &unit, pf2c_libdw.dwarf_linesrc(row, NULL, NULL), (uint32_t)line);
    }
}

void pf2c_debug_lines_free(void) {
    for (size_t at = 0; at < MODULES_KEPT; at++) unload(&modules[at]);
}

void pf2c_debug_lines_abandon(void) {
    memset(modules, 0, sizeof(modules));
}

#endif
