#include "perf/trampoline_table.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/fork.h"
#include "core/base/string_pool.h"
#include "perf/jitdump.h"
#include "perf/perf_map_writer.h"
#include "perf/trampoline_jit_region.h"

enum { SLOT_BYTES = PF2C_TRAMPOLINE_SLOT_BYTES, ARENA_SLOTS = 512, ARENA_BYTES = SLOT_BYTES * ARENA_SLOTS };
enum { STACK_NEEDED = 16 * 1024, SMALLEST_PAGE = 4096 };

static const char PREFIX[] = "ruby::";

/* Under PF2C_LOCK_TRAMPOLINES. */
static struct {
    char *directory;
    pf2c_string_pool names;
    uint32_t count;
    uint8_t *arenas[PF2C_TRAMPOLINE_LIMIT / ARENA_SLOTS];
    pf2c_trampoline_file map;
    pf2c_jitdump dump;
    pf2c_error problem;
    /* These two are read without the lock. Setting a flag releases the arena's address to whoever sees it set. */
    atomic_bool has_files;
    atomic_bool is_dumped[PF2C_TRAMPOLINE_LIMIT];
} table;

/* Ruby leaves a stack overflow by longjmp. If one is near, let it come before the lock is held. */
__attribute__((noinline)) static void touch_stack(void) {
    volatile char room[STACK_NEEDED];
    for (size_t at = sizeof room; at > 0; at -= SMALLEST_PAGE) room[at - 1] = 0;
    room[0] = 0;
}

static void lock(void) {
    pf2c_lock(PF2C_LOCK_TRAMPOLINES);
}

static void enter(void) {
    touch_stack();
    lock();
}

static void leave(void) {
    pf2c_unlock(PF2C_LOCK_TRAMPOLINES);
}

/* Most children only exec, and should leave no files behind. */
static void leave_in_child(void) {
    atomic_store(&table.has_files, false);
    leave();
}

__attribute__((constructor)) static void watch_forks(void) {
    pf2c_fork_watch(PF2C_LOCK_TRAMPOLINES, (pf2c_fork_steps){lock, leave, leave_in_child});
}

static void note(const pf2c_error *error) {
    if (!table.problem.message[0]) table.problem = *error;
}

static pf2c_machine_bytes code_of(uint32_t id) {
    const uint8_t *slot = table.arenas[id / ARENA_SLOTS] + (size_t)(id % ARENA_SLOTS) * SLOT_BYTES;
    return (pf2c_machine_bytes){slot, pf2c_trampoline_machine_get()->stub.size};
}

static void write_map(uint32_t from) {
    pf2c_error error;
    pf2c_buffer lines = {0};
    for (uint32_t id = from; id < table.count; id++) {
        pf2c_machine_bytes code = code_of(id);
        pf2c_perf_map_writer_add(&lines, (uintptr_t)code.bytes, code.size, pf2c_string_pool_text(&table.names, id));
    }
    if (!pf2c_trampoline_file_append(&table.map, &lines, &error)) note(&error);
    pf2c_buffer_free(&lines);
}

/* Dated from the start of the dump, since no address ever changes its meaning. */
static void write_dump(const char *name, pf2c_machine_bytes code, pf2c_machine_bytes rules) {
    pf2c_error error;
    pf2c_jitdump_code record = {.name = name, .code = code, .rules = rules, .since = table.dump.opened_at};
    if (!pf2c_jitdump_add(&table.dump, &record, &error)) note(&error);
}

static void dump_stub(uint32_t id) {
    write_dump(pf2c_string_pool_text(&table.names, id), code_of(id), pf2c_trampoline_machine_get()->stub_rules);
    atomic_store_explicit(&table.is_dumped[id], true, memory_order_release);
}

static void make_files(void) {
    if (atomic_load(&table.has_files) || table.count == 0) return;
    pf2c_error error;
    pf2c_perf_map_writer_start(&table.map);
    write_map(0);
    if (!pf2c_jitdump_open(&table.dump, table.directory, &error)) note(&error);
    for (uint32_t id = 0; id < table.count; id++) {
        if (atomic_load(&table.is_dumped[id])) dump_stub(id);
    }
    atomic_store(&table.has_files, true);
}

static bool fill_arena(uint8_t *arena) {
    pf2c_machine_bytes stub = pf2c_trampoline_machine_get()->stub;
    if (mprotect(arena, ARENA_BYTES, PROT_READ | PROT_WRITE) != 0) return false;
    for (size_t at = 0; at < ARENA_BYTES; at += SLOT_BYTES) memcpy(arena + at, stub.bytes, stub.size);
    __builtin___clear_cache((char *)arena, (char *)arena + ARENA_BYTES);
    return mprotect(arena, ARENA_BYTES, PROT_READ | PROT_EXEC) == 0;
}

/* It lies between two readable margins. The kernel would join it to a JIT's code beside it, which then could not be
 * told apart, and with inaccessible margins it would pass for such code itself. */
static uint8_t *make_arena(pf2c_error *error) {
    const size_t size = 3 * (size_t)ARENA_BYTES;
    uint8_t *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        pf2c_error_no_memory(error);
        return NULL;
    }
    if (fill_arena(pages + ARENA_BYTES)) return pages + ARENA_BYTES;
    pf2c_error_from_errno(error, "cannot make memory executable");
    munmap(pages, size);
    return NULL;
}

static bool add_new(const char *name, size_t length, pf2c_error *error) {
    if (table.count == PF2C_TRAMPOLINE_LIMIT) return pf2c_error_set(error, "more than %d names", PF2C_TRAMPOLINE_LIMIT);
    uint8_t **arena = &table.arenas[table.count / ARENA_SLOTS];
    if (!*arena) *arena = make_arena(error);
    if (!*arena) return false;
    if (pf2c_string_pool_intern(&table.names, name, length) == PF2C_NO_ID) return pf2c_error_no_memory(error);
    table.count++;
    if (atomic_load(&table.has_files)) write_map(table.count - 1);
    make_files();
    return true;
}

/* Both files end a name at a control character or two, and a terminal obeys the rest. */
static size_t spell(char *spelled, const char *name, size_t length) {
    size_t kept = PF2C_TRAMPOLINE_NAME_BYTES - strlen(PREFIX);
    if (length <= kept) kept = length;
    while (kept > 0 && kept < length && (name[kept] & 0xc0) == 0x80) kept--;
    char *to = mempcpy(spelled, PREFIX, strlen(PREFIX));
    memcpy(to, name, kept);
    for (size_t at = 0; at < kept; at++) {
        if ((uint8_t)to[at] < ' ' || to[at] == 0x7f) to[at] = '?';
    }
    return strlen(PREFIX) + kept;
}

bool pf2c_trampoline_table_start(const char *directory, pf2c_error *error) {
    if (!PF2C_HAS_TRAMPOLINES) return pf2c_error_set(error, "trampolines need x86-64 or aarch64");
    if (table.directory) return true;
    table.directory = pf2c_memory_copy_text(directory, strlen(directory));
    return table.directory || pf2c_error_no_memory(error);
}

uint32_t pf2c_trampoline_table_add(const char *name, size_t length) {
    if (!table.directory) return PF2C_NO_ID;
    pf2c_error error;
    char spelled[PF2C_TRAMPOLINE_NAME_BYTES];
    length = spell(spelled, name, length);
    enter();
    uint32_t id = pf2c_string_pool_find(&table.names, spelled, length);
    if (id == PF2C_NO_ID && add_new(spelled, length, &error)) {
        id = table.count - 1;
    } else if (id == PF2C_NO_ID) {
        note(&error);
    }
    leave();
    return id;
}

static uintptr_t call_plainly(uintptr_t argument, pf2c_trampoline_body body) {
    return body(argument);
}

/* Out of line, so that a wrapped call's frame stays small. */
__attribute__((noinline)) static bool announce(uint32_t id) {
    int program_errno = errno;
    enter();
    make_files();
    bool exists = id < table.count;
    if (exists && !atomic_load(&table.is_dumped[id])) dump_stub(id);
    leave();
    errno = program_errno;
    return exists;
}

pf2c_trampoline pf2c_trampoline_table_stub(uint32_t id) {
    if (id >= PF2C_TRAMPOLINE_LIMIT) return call_plainly;
    bool is_announced = atomic_load_explicit(&table.is_dumped[id], memory_order_acquire) &&
                        atomic_load_explicit(&table.has_files, memory_order_relaxed); /* only a fork clears it */
    if (!is_announced && !announce(id)) return call_plainly;
    return (pf2c_trampoline)((uintptr_t)table.arenas[id / ARENA_SLOTS] + (size_t)(id % ARENA_SLOTS) * SLOT_BYTES);
}

void pf2c_trampoline_table_follow_fork(void) {
    enter();
    make_files();
    leave();
}

void pf2c_trampoline_table_describe_jit(const char *name, size_t size) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) return;
    pf2c_machine_bytes region = pf2c_trampoline_jit_region_find(maps, size);
    fclose(maps);
    enter();
    make_files();
    if (region.bytes && table.count > 0) write_dump(name, region, pf2c_trampoline_machine_get()->jit_rules(region));
    leave();
}

bool pf2c_trampoline_table_problem(pf2c_error *problem) {
    enter();
    *problem = table.problem;
    leave();
    return problem->message[0] != '\0';
}
