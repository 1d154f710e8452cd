#include "engine/symbols/perf_map_reader.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UPDATE_SIZE_LIMIT = 64 << 20 };

static bool take_number(char **text, uintptr_t *number) {
    if (!isxdigit((unsigned char)**text)) return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static pf2c_symbol_kind kind_of(const char *name) {
    static const struct {
        const char *prefix;
        pf2c_symbol_kind kind;
    } writers[] = {{"[JIT] ", PF2C_SYMBOL_YJIT}, {"zjit::", PF2C_SYMBOL_ZJIT}, {"ruby::", PF2C_SYMBOL_TRAMPOLINE}};
    for (size_t at = 0; at < PF2C_COUNT_OF(writers); at++) {
        if (strncmp(name, writers[at].prefix, strlen(writers[at].prefix)) == 0) return writers[at].kind;
    }
    return PF2C_SYMBOL_GENERATED;
}

/* A JIT's lines are known by other means too, but a trampoline's are not, and those are old. */
static void drop_older_half(pf2c_perf_map_reader *map) {
    size_t half = map->entries.count / 2, kept = 0;
    uint32_t dropped_names = map->entries.items[half].name;
    for (size_t at = 0; at < map->entries.count; at++) {
        pf2c_perf_map_entry entry = map->entries.items[at];
        if (at < half && (entry.kind != PF2C_SYMBOL_TRAMPOLINE || kept >= half / 2)) continue;
        entry.name = at < half ? 0 : entry.name - dropped_names;
        map->entries.items[kept++] = entry;
    }
    map->entries.count = kept;
    pf2c_buffer_drop_front(&map->names, dropped_names);
}

/* Ranges without names of their own need only one entry where they touch. */
static bool extend_last(pf2c_perf_map_reader *map, uintptr_t start, uintptr_t end, pf2c_symbol_kind kind) {
    if (map->entries.count == 0 || kind == PF2C_SYMBOL_GENERATED) return false;
    pf2c_perf_map_entry *last = &map->entries.items[map->entries.count - 1];
    if (last->kind != kind || start < last->start || start > last->end) return false;
    if (end > last->end) last->end = end;
    return true;
}

static void add(pf2c_perf_map_reader *map, uintptr_t start, uintptr_t end, const char *name) {
    pf2c_symbol_kind kind = kind_of(name);
    if (map->names.failed || extend_last(map, start, end, kind)) return;
    bool is_full = map->entries.count >= PF2C_PERF_MAP_ENTRY_LIMIT || map->names.size >= PF2C_PERF_MAP_NAMES_LIMIT;
    if (is_full && map->entries.count > 0) drop_older_half(map);
    pf2c_perf_map_entry entry = {start, end, (uint32_t)map->names.size, kind};
    if (kind == PF2C_SYMBOL_GENERATED) pf2c_buffer_append(&map->names, name, strlen(name) + 1);
    if (!map->names.failed) (void)pf2c_vector_push(&map->entries, entry);
}

static void end_line(pf2c_perf_map_reader *map) {
    while (map->line_length && isspace((unsigned char)map->line[map->line_length - 1])) map->line_length--;
    map->line[map->line_length] = '\0';
    map->line_length = 0;
    char *text = map->line + strspn(map->line, " \t");
    uintptr_t start, size;
    if (take_number(&text, &start) && take_number(&text, &size) && start + size > start && *text) {
        add(map, start, start + size, text);
    }
}

void pf2c_perf_map_reader_feed(pf2c_perf_map_reader *map, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] == '\n') {
            end_line(map);
        } else if (map->line_length < PF2C_PERF_MAP_LINE_SIZE - 1) {
            map->line[map->line_length++] = bytes[at];
        }
    }
}

static void read_on(pf2c_perf_map_reader *map, int file, const struct stat *status) {
    /* A child's map is a new file, but the code that its parent's named is still there. */
    if (status->st_ino != map->file || status->st_size < map->offset) {
        map->file = status->st_ino;
        map->offset = 0;
        map->line_length = 0;
    }
    char block[8192];
    for (off_t limit = map->offset + UPDATE_SIZE_LIMIT; map->offset < status->st_size && map->offset < limit;) {
        ssize_t size = pread(file, block, sizeof(block), map->offset);
        if (size <= 0) return;
        pf2c_perf_map_reader_feed(map, block, (size_t)size);
        map->offset += size;
    }
}

void pf2c_perf_map_reader_update(pf2c_perf_map_reader *map, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (status.st_uid == geteuid() || status.st_uid == 0)) {
        read_on(map, file, &status);
    }
    close(file);
}

pf2c_symbol_kind pf2c_perf_map_reader_find(const pf2c_perf_map_reader *map, uintptr_t address, const char **name) {
    for (size_t at = map->entries.count; at-- > 0;) {
        const pf2c_perf_map_entry *entry = &map->entries.items[at];
        if (address < entry->start || address >= entry->end) continue;
        if (entry->kind == PF2C_SYMBOL_GENERATED) *name = (const char *)map->names.bytes + entry->name;
        return entry->kind;
    }
    return PF2C_SYMBOL_UNKNOWN;
}

void pf2c_perf_map_reader_free(pf2c_perf_map_reader *map) {
    pf2c_vector_free(&map->entries);
    pf2c_buffer_free(&map->names);
    *map = (pf2c_perf_map_reader){0};
}
