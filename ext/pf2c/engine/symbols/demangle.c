#include "engine/symbols/demangle.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/vector.h"
#include "engine/os/loader_lock.h"

enum { SYMBOL_SIZE = 1024 };

typedef char *cxx_demangler(const char *symbol, char *buffer, size_t *size, int *status);

static void cut_suffixes(char *symbol) {
    static const char *const suffixes[] = {"cold", "isra",       "part",        "constprop", "lto_priv",
                                           "llvm", "localalias", "specialized", "__uniq"};
    for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");
        for (size_t at = 0; at < PF2C_COUNT_OF(suffixes); at++) {
            /* Rust's older scheme writes :: as two dots. */
            if (dot > symbol && dot[-1] != '.' && strlen(suffixes[at]) == length &&
                memcmp(dot + 1, suffixes[at], length) == 0) {
                *dot = '\0';
                return;
            }
        }
    }
}

/* A program with C++ in it has usually loaded the library already. */
static cxx_demangler *find_cxx_demangler(void) {
    static cxx_demangler *demangler;
    static bool has_tried;
    if (!has_tried) {
        void *library = pf2c_loader_open("libstdc++.so.6");
        if (library) demangler = (cxx_demangler *)dlsym(library, "__cxa_demangle");
        has_tried = true;
    }
    return demangler;
}

static bool demangle_cxx(const char *symbol, char name[PF2C_NAME_SIZE]) {
    cxx_demangler *demangler = strncmp(symbol, "_Z", 2) == 0 ? find_cxx_demangler() : NULL;
    int status;
    char *readable = demangler ? demangler(symbol, NULL, NULL, &status) : NULL;
    if (!readable) return false;
    snprintf(name, PF2C_NAME_SIZE, "%s", readable);
    free(readable);
    return true;
}

void pf2c_demangle(const char *symbol, char name[PF2C_NAME_SIZE]) {
    /* glibc calls its own functions by aliases with this prefix. */
    if (strncmp(symbol, "__GI_", strlen("__GI_")) == 0) symbol += strlen("__GI_");
    char plain[SYMBOL_SIZE];
    snprintf(plain, sizeof(plain), "%s", symbol);
    plain[strcspn(plain, "@")] = '\0';
    cut_suffixes(plain);
    if (!pf2c_demangle_rust(plain, name) && !demangle_cxx(plain, name)) {
        snprintf(name, PF2C_NAME_SIZE, "%.*s", PF2C_NAME_SIZE - 1, plain);
    }
}
