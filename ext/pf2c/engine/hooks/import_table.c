#include "engine/hooks/import_table.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/vector.h"
#include "engine/unwind/unwind_registers.h"

#ifdef __aarch64__
enum { CALL = R_AARCH64_JUMP_SLOT, ADDRESS = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#else
enum { CALL = R_X86_64_JUMP_SLOT, ADDRESS = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#endif

enum { VERSION_NUMBER = 0x7fff };

static bool is_in_segment(const struct dl_phdr_info *module, const void *address, ElfW(Word) permission) {
    for (size_t at = 0; at < module->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[at];
        bool is_inside = (uintptr_t)address - (module->dlpi_addr + segment->p_vaddr) < segment->p_memsz;
        if (segment->p_type == PT_LOAD && (segment->p_flags & permission) && is_inside) return true;
    }
    return false;
}

bool pf2c_import_table_module_holds(const struct dl_phdr_info *module, const void *address) {
    return is_in_segment(module, address, PF_R | PF_X);
}

static uintptr_t value_of(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag) {
    while (dynamic->d_tag != tag && dynamic->d_tag != DT_NULL) dynamic++;
    return dynamic->d_tag == tag ? dynamic->d_un.d_val : 0;
}

/* The loader adds the module's bias to some entries, and only where it can write to them. */
static const void *pointer_of(const struct dl_phdr_info *module, const ElfW(Dyn) * dynamic, ElfW(Sxword) tag) {
    uintptr_t value = value_of(dynamic, tag);
    bool is_whole = !value || pf2c_import_table_module_holds(module, (const void *)value);
    return (const void *)(is_whole ? value : module->dlpi_addr + value);
}

static void find_relocations(pf2c_import_table *table, const ElfW(Dyn) * dynamic) {
    const ElfW(Rela) *data = pointer_of(table->module, dynamic, DT_RELA);
    const ElfW(Rela) *calls = pointer_of(table->module, dynamic, DT_JMPREL);
    if (data) {
        /* Those that name no symbol come first, and are most. */
        table->relocations[0].next = data + value_of(dynamic, DT_RELACOUNT);
        table->relocations[0].end = data + value_of(dynamic, DT_RELASZ) / sizeof *data;
    }
    if (calls && value_of(dynamic, DT_PLTREL) == DT_RELA) {
        table->relocations[1].next = calls;
        table->relocations[1].end = calls + value_of(dynamic, DT_PLTRELSZ) / sizeof *calls;
    }
}

bool pf2c_import_table_open(pf2c_import_table *table, const struct dl_phdr_info *module) {
    *table = (pf2c_import_table){.module = module};
    const ElfW(Dyn) *dynamic = NULL;
    uintptr_t page_mask = -(uintptr_t)sysconf(_SC_PAGESIZE);
    for (size_t at = 0; at < module->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[at];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) dynamic = (const ElfW(Dyn) *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            table->sealed_start = start & page_mask;
            table->sealed_end = (start + segment->p_memsz) & page_mask;
        }
    }
    if (!dynamic || !pf2c_processor.is_supported) return false;
    table->symbols = pointer_of(module, dynamic, DT_SYMTAB);
    table->names = pointer_of(module, dynamic, DT_STRTAB);
    table->versions = pointer_of(module, dynamic, DT_VERSYM);
    table->needed_versions = pointer_of(module, dynamic, DT_VERNEED);
    find_relocations(table, dynamic);
    return table->symbols && table->names;
}

bool pf2c_import_table_next(pf2c_import_table *table, pf2c_import_slot *slot) {
    for (size_t list = 0; list < PF2C_COUNT_OF(table->relocations); list++) {
        while (table->relocations[list].next < table->relocations[list].end) {
            const ElfW(Rela) *relocation = table->relocations[list].next++;
            uint64_t info = relocation->r_info;
            uint64_t type = ELF64_R_TYPE(info), symbol = ELF64_R_SYM(info);
            if (!symbol || relocation->r_addend || (type != CALL && type != ADDRESS && type != POINTER)) continue;
            *slot = (pf2c_import_slot){.name = table->names + table->symbols[symbol].st_name,
                                       .address = (void **)(table->module->dlpi_addr + relocation->r_offset),
                                       .symbol = symbol,
                                       .is_for_calls = type == CALL,
                                       .is_variable = type == POINTER};
            return true;
        }
    }
    return false;
}

static bool protect(const pf2c_import_table *table, int protection) {
    return mprotect((void *)table->sealed_start, table->sealed_end - table->sealed_start, protection) == 0;
}

void pf2c_import_table_close(pf2c_import_table *table) {
    if (table->is_unsealed) protect(table, PROT_READ);
    table->is_unsealed = false;
}

void *pf2c_import_table_read(const pf2c_import_table *table, const pf2c_import_slot *slot) {
    if ((uintptr_t)slot->address % sizeof(void *) || !is_in_segment(table->module, slot->address, PF_W)) return NULL;
    return __atomic_load_n(slot->address, __ATOMIC_RELAXED);
}

bool pf2c_import_table_replace(pf2c_import_table *table, const pf2c_import_slot *slot, void *old, void *new) {
    uintptr_t address = (uintptr_t)slot->address;
    if (address >= table->sealed_start && address < table->sealed_end && !table->is_unsealed) {
        table->is_unsealed = protect(table, PROT_READ | PROT_WRITE);
        if (!table->is_unsealed) return false;
    }
    /* A pointer in data is the module's to change at any time. */
    __atomic_compare_exchange_n(slot->address, &old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return true;
}

bool pf2c_import_table_is_unbound(const pf2c_import_table *table, const pf2c_import_slot *slot, const void *value) {
    const ElfW(Sym) *symbol = &table->symbols[slot->symbol];
    bool is_own_function = (uintptr_t)value == table->module->dlpi_addr + symbol->st_value;
    return slot->is_for_calls && !is_own_function && is_in_segment(table->module, value, PF_X);
}

bool pf2c_import_table_stands_in(const pf2c_import_table *table, const pf2c_import_slot *slot) {
    const ElfW(Sym) *symbol = &table->symbols[slot->symbol];
    return symbol->st_shndx == SHN_UNDEF && symbol->st_value != 0;
}

static const void *further(const void *entry, ElfW(Word) offset) {
    return offset ? (const char *)entry + offset : NULL;
}

const char *pf2c_import_table_version(const pf2c_import_table *table, const pf2c_import_slot *slot) {
    if (!table->versions) return "";
    ElfW(Half) number = table->versions[slot->symbol] & VERSION_NUMBER;
    for (const ElfW(Verneed) *file = table->needed_versions; file; file = further(file, file->vn_next)) {
        for (const ElfW(Vernaux) *need = further(file, file->vn_aux); need; need = further(need, need->vna_next)) {
            if (need->vna_other == number) return table->names + need->vna_name;
        }
    }
    return "";
}
