#include "engine/symbols/debug_files.h"

#ifndef PF2C_WITHOUT_LIBDW

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "engine/symbols/libdw.h"
#include "engine/symbols/mappings.h"

const char *pf2c_debug_files_root = "/usr/lib/debug";

static int kept_if(bool is_wanted, int file) {
    if (!is_wanted && file >= 0) close(file);
    return is_wanted ? file : -1;
}

static int open_regular(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return kept_if(file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode), file);
}

static int open_with_stamp(const pf2c_module_facts *facts, const char *path) {
    uint8_t stamp[PF2C_MODULE_STAMP_SIZE];
    int file = open_regular(path);
    if (file < 0 || !facts->module.stamp_at) return file;
    bool is_whole = pread(file, stamp, sizeof(stamp), (off_t)facts->stamp_offset) == sizeof(stamp);
    return kept_if(is_whole && memcmp(stamp, facts->module.stamp, sizeof(stamp)) == 0, file);
}

int pf2c_debug_files_open_module(const pf2c_module_facts *facts, const char *path) {
    int file = open_with_stamp(facts, path);
    if (file >= 0) return file;
    /* The kernel knows where it is after a chdir, or a symbolic link that now leads to another release. */
    pf2c_mapping mapping;
    return pf2c_mappings_find(facts->module.start, &mapping) && mapping.name[0] == '/'
               ? open_with_stamp(facts, mapping.name)
               : -1;
}

static int open_with_id(const char *path, const uint8_t *id, size_t id_size) {
    int file = open_regular(path);
    if (file < 0) return -1;
    Elf *elf = pf2c_libdw.elf_begin(file, ELF_C_READ_MMAP, NULL);
    const void *found = NULL;
    bool has_id =
        elf && pf2c_libdw.dwelf_elf_gnu_build_id(elf, &found) == (ssize_t)id_size && memcmp(found, id, id_size) == 0;
    pf2c_libdw.elf_end(elf);
    return kept_if(has_id, file);
}

int pf2c_debug_files_open_by_id(const uint8_t *id, size_t id_size, const char *path) {
    if (id_size < 2 || id_size > PF2C_BUILD_ID_LIMIT) return -1;
    char digits[2 * PF2C_BUILD_ID_LIMIT + 1], standard[PATH_MAX];
    for (size_t at = 0; at < id_size; at++) snprintf(digits + 2 * at, 3, "%02x", id[at]);
    snprintf(standard, sizeof(standard), "%s/.build-id/%.2s/%s.debug", pf2c_debug_files_root, digits, digits + 2);
    int file = open_with_id(standard, id, id_size);
    return file < 0 && path ? open_with_id(path, id, id_size) : file;
}

static int open_with_crc(const char *path, uint32_t crc) {
    int file = open_regular(path);
    if (file < 0) return -1;
    uint8_t block[16384];
    uLong sum = 0;
    for (ssize_t size; (size = read(file, block, sizeof(block))) > 0;) sum = crc32(sum, block, (uInt)size);
    return kept_if(sum == crc, file);
}

int pf2c_debug_files_open_separate(const pf2c_module_facts *facts, const char *path, const char *link, uint32_t crc) {
    int file = pf2c_debug_files_open_by_id(facts->build_id, facts->build_id_size, NULL);
    char directory[PATH_MAX], candidate[PATH_MAX];
    if (file >= 0 || !link || !realpath(path, directory)) return file;
    *strrchr(directory, '/') = '\0';

    const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {pf2c_debug_files_root, ""}};
    for (size_t at = 0; file < 0 && at < sizeof(places) / sizeof(*places); at++) {
        int length = snprintf(candidate, sizeof(candidate), "%s%s%s/%s", places[at][0], directory, places[at][1], link);
        if (length < PATH_MAX) file = open_with_crc(candidate, crc);
    }
    return file;
}

#endif
