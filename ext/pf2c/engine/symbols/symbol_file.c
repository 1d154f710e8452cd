/* A module's symbols from its file, its debug file or its MiniDebugInfo. They are copied, so that nothing stays open
 * or mapped; the DWARF sections, which are the bulk of a debug file, are not touched. */
#include "engine/symbols/symbol_table.h"

#ifdef PF2C_WITHOUT_LIBDW

void pf2c_symbol_table_add_from_file(pf2c_symbol_table *table, const pf2c_module_facts *facts, const char *path) {
}

#else

#include <string.h>
#include <unistd.h>

#include "engine/symbols/debug_files.h"
#include "engine/symbols/libdw.h"

/* In place of libdw's own search, which would go on to ask debuginfod over the network. */
static int find_debug_file(Dwfl_Module *module, void **facts, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word crc, char **found_path) {
    return pf2c_debug_files_open_separate(*facts, path, link, crc);
}

/* The stubs through which a module calls others have no symbols. */
static void add_call_stubs(pf2c_symbol_table *table, Elf *elf) {
    size_t names;
    if (!elf || pf2c_libdw.elf_getshdrstrndx(elf, &names) != 0) return;
    for (Elf_Scn *section = NULL; (section = pf2c_libdw.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!pf2c_libdw.gelf_getshdr(section, &header)) continue;
        const char *name = pf2c_libdw.elf_strptr(elf, names, header.sh_name);
        if (name && strncmp(name, ".plt", strlen(".plt")) == 0) {
            pf2c_symbol_table_add(table, header.sh_addr, header.sh_size, "[plt]", STT_FUNC);
        }
    }
}

static void add_symbols(pf2c_symbol_table *table, Dwfl_Module *module) {
    int count = pf2c_libdw.dwfl_module_getsymtab(module);
    for (int at = 1; at < count; at++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name = pf2c_libdw.dwfl_module_getsym_info(module, at, &symbol, &start, &section, NULL, NULL);
        if (name && section != SHN_UNDEF) pf2c_symbol_table_add(table, start, symbol.st_size, name, symbol.st_info);
    }
    GElf_Addr bias;
    if (table->rows.count > 0) add_call_stubs(table, pf2c_libdw.dwfl_module_getelf(module, &bias));
}

void pf2c_symbol_table_add_from_file(pf2c_symbol_table *table, const pf2c_module_facts *facts, const char *path) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    int file = pf2c_libdw_load(PF2C_LIBDW_NAME) ? pf2c_debug_files_open_module(facts, path) : -1;
    if (file < 0) return;
    Dwfl *session = pf2c_libdw.dwfl_begin(&callbacks);
    /* On success the descriptor is the session's. */
    Dwfl_Module *module = session ? pf2c_libdw.dwfl_report_elf(session, path, path, file, 0, true) : NULL;
    if (module) {
        void **user_data;
        pf2c_libdw.dwfl_report_end(session, NULL, NULL);
        pf2c_libdw.dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
        *user_data = (void *)facts;
        add_symbols(table, module);
    } else {
        close(file);
    }
    pf2c_libdw.dwfl_end(session);
}

#endif
