/* elfutils' libdw and libelf, loaded when first needed so that a program that is not profiled does not pay for them.
 * Runs under PF2C_LOCK_SYMBOLS. */
#ifndef PF2C_ENGINE_SYMBOLS_LIBDW_H
#define PF2C_ENGINE_SYMBOLS_LIBDW_H

#include <stdbool.h>

#define PF2C_LIBDW_NAME "libdw.so.1"

/* Only the first call tries. False in a build without libdw. */
bool pf2c_libdw_load(const char *name);
/* Takes the libraries' code out of the process's resident memory, until it is next run. */
void pf2c_libdw_release_pages(void);

#ifndef PF2C_WITHOUT_LIBDW

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

/* clang-format off */
#define PF2C_LIBDW_FUNCTIONS(X) \
    X(elf_version) X(elf_begin) X(elf_cntl) X(elf_end) X(elf_nextscn) X(elf_getshdrstrndx) X(elf_strptr) \
    X(gelf_getshdr) X(dwelf_elf_gnu_build_id) X(dwelf_elf_gnu_debuglink) X(dwelf_dwarf_gnu_debugaltlink) \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_module_info) X(dwfl_module_getelf) \
    X(dwfl_module_getsymtab) X(dwfl_module_getsym_info) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_setalt) X(dwarf_addrdie) X(dwarf_nextcu) X(dwarf_offdie) X(dwarf_haspc) \
    X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_diename) X(dwarf_attr_integrate) X(dwarf_formstring) \
    X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_linesrc) X(dwarf_lineno) X(dwarf_getsrcfiles) X(dwarf_filesrc)
/* clang-format on */

typedef struct {
#define PF2C_LIBDW_FIELD(name) __typeof__(name) *(name);
    PF2C_LIBDW_FUNCTIONS(PF2C_LIBDW_FIELD)
} pf2c_libdw_functions;

/* Filled once pf2c_libdw_load has returned true. */
extern pf2c_libdw_functions pf2c_libdw;

#endif
#endif
