#include "engine/symbols/mappings.h"

#include <stdlib.h>
#include <string.h>

enum { FIELDS_BEFORE_NAME = 4, LINE_SIZE = PF2C_MODULE_PATH_SIZE + 128 };

FILE *pf2c_mappings_open(void) {
    return fopen("/proc/self/maps", "re");
}

bool pf2c_mappings_next(FILE *list, pf2c_mapping *mapping) {
    char line[LINE_SIZE], *at;
    if (!fgets(line, sizeof(line), list)) return false;
    size_t length = strcspn(line, "\n");
    for (int letter = (unsigned char)line[length]; letter != '\n' && letter != EOF;) letter = getc(list);
    line[length] = '\0';

    mapping->start = strtoull(line, &at, 16);
    if (*at != '-') return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strlen(at) < strlen(" rwx")) return false;
    mapping->is_readable = at[1] == 'r';
    mapping->is_writable = at[2] == 'w';
    mapping->is_executable = at[3] == 'x';
    for (int field = 0; field < FIELDS_BEFORE_NAME; field++) {
        at += strspn(at, " ");
        at += strcspn(at, " ");
    }
    snprintf(mapping->name, sizeof(mapping->name), "%s", at + strspn(at, " "));
    return true;
}

bool pf2c_mappings_seek(FILE *list, uintptr_t address, pf2c_mapping *mapping) {
    while (pf2c_mappings_next(list, mapping)) {
        if (address < mapping->end) return address >= mapping->start;
    }
    return false;
}

bool pf2c_mappings_find(uintptr_t address, pf2c_mapping *mapping) {
    FILE *list = pf2c_mappings_open();
    if (!list) return false;
    bool is_found = pf2c_mappings_seek(list, address, mapping);
    fclose(list);
    return is_found;
}
