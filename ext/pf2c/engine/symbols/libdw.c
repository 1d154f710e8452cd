#include "engine/symbols/libdw.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/os/loader_lock.h"
#include "engine/unwind/modules.h"

#ifdef PF2C_WITHOUT_LIBDW

bool pf2c_libdw_load(const char *name) {
    return false;
}

void pf2c_libdw_release_pages(void) {
}

#else

pf2c_libdw_functions pf2c_libdw;

static bool find_functions(void *library) {
    int missing = 0;
#define FIND(name) missing += !(pf2c_libdw.name = dlsym(library, #name));
    PF2C_LIBDW_FUNCTIONS(FIND)
    return missing == 0 && pf2c_libdw.elf_version(EV_CURRENT) != EV_NONE;
}

bool pf2c_libdw_load(const char *name) {
    static bool has_tried, is_loaded;
    if (!has_tried) {
        void *library = pf2c_loader_open(name);
        is_loaded = library && find_functions(library);
        has_tried = true;
    }
    return is_loaded;
}

/* Only whole pages that cannot be written, which the kernel maps again from the file when they are next used. */
static void release_library_of(uintptr_t function) {
    pf2c_module module;
    if (!pf2c_modules_find(function, &module)) return;
    const ElfW(Ehdr) *header = (const void *)module.start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return;
    const ElfW(Phdr) *segments = (const void *)(module.start + header->e_phoff);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    /* Backwards, since the first segment holds this list. */
    for (size_t at = header->e_phnum; at-- > 0;) {
        if (segments[at].p_type != PT_LOAD || segments[at].p_flags & PF_W) continue;
        uintptr_t start = module.start + segments[at].p_vaddr, end = (start + segments[at].p_filesz) & -page;
        start = (start + page - 1) & -page;
        if (start < end && end <= module.end) (void)madvise((void *)start, end - start, MADV_DONTNEED);
    }
}

void pf2c_libdw_release_pages(void) {
    release_library_of((uintptr_t)pf2c_libdw.dwfl_begin);
    release_library_of((uintptr_t)pf2c_libdw.elf_begin);
}

#endif
