#include "engine/symbols/libdw.h"

#include <dlfcn.h>

#include "engine/os/loader_lock.h"

#ifdef PF2C_WITHOUT_LIBDW

bool pf2c_libdw_load(const char *name) {
    return false;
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

#endif
