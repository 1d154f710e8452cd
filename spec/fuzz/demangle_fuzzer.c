/* Symbols come from any library that a program loads. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "engine/symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *symbol = strndup((const char *)bytes, size), name[PF2C_NAME_SIZE];
    if (pf2c_demangle_rust(symbol, name) && (!name[0] || strlen(name) >= PF2C_NAME_SIZE)) abort();
    free(symbol);
    return 0;
}
