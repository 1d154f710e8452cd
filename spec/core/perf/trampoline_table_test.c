#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf/trampoline_machine.h"
#include "perf/trampoline_table.h"

static char directory[] = "/tmp/pf2c-trampolines-XXXXXX";
static char text[1 << 20];
static size_t text_size;

static const char *map_of(pid_t pid) {
    static char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)pid);
    return path;
}

static const char *dump_of(pid_t pid) {
    static char path[64];
    snprintf(path, sizeof path, "%s/jit-%d.dump", directory, (int)pid);
    return path;
}

static void remove_files(pid_t pid) {
    unlink(map_of(pid));
    unlink(dump_of(pid));
}

static void start(void) {
    pf2c_error error;
    cr_assert(mkdtemp(directory));
    remove_files(getpid());
    cr_assert(pf2c_trampoline_table_start(directory, &error));
}

static void finish(void) {
    remove_files(getpid());
    rmdir(directory);
}

static const char *read_text(const char *path) {
    FILE *file = fopen(path, "r");
    text_size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    text[text_size] = '\0';
    if (file) fclose(file);
    return text;
}

static bool holds(const char *path, const char *part) {
    read_text(path);
    return memmem(text, text_size, part, strlen(part)) != NULL;
}

static uint32_t add(const char *name) {
    return pf2c_trampoline_table_add(name, strlen(name));
}

static uintptr_t twice(uintptr_t number) {
    return 2 * number;
}

static uintptr_t return_address(uintptr_t unused) {
    return (uintptr_t)__builtin_return_address(0);
}

TestSuite(trampoline_table, .init = start, .fini = finish, .disabled = !PF2C_HAS_TRAMPOLINES);

Test(trampoline_table, calls_the_body_from_the_range_that_the_map_names) {
    add("first");
    uint32_t id = add("Foo#bar foo.rb:1");
    cr_assert_eq(pf2c_trampoline_table_stub(id)(21, twice), 42);

    char *rest;
    uintptr_t from = strtoull(strchr(read_text(map_of(getpid())), '\n') + 1, &rest, 16);
    size_t size = strtoull(rest, &rest, 16);
    cr_assert_str_eq(rest, " ruby::Foo#bar foo.rb:1\n");
    cr_assert_lt(pf2c_trampoline_table_stub(id)(0, return_address) - from, size);
}

Test(trampoline_table, gives_equal_names_one_stub) {
    uint32_t first = add("a");
    cr_assert_neq(add("b"), first);
    cr_assert_eq(add("a"), first);
}

Test(trampoline_table, calls_the_body_for_an_unknown_id_and_makes_no_file) {
    cr_assert_eq(pf2c_trampoline_table_stub(7)(1, twice), 2);
    cr_assert_eq(pf2c_trampoline_table_stub(PF2C_NO_ID)(2, twice), 4);
    cr_assert_neq(access(map_of(getpid()), F_OK), 0);
}

Test(trampoline_table, dumps_a_stub_at_its_first_call_only) {
    uint32_t id = add("lazy");
    cr_assert_not(holds(dump_of(getpid()), "ruby::lazy"));
    pf2c_trampoline_table_stub(id);
    cr_assert(holds(dump_of(getpid()), "ruby::lazy"));
    size_t size = text_size;
    pf2c_trampoline_table_stub(id);
    read_text(dump_of(getpid()));
    cr_assert_eq(text_size, size);
}

Test(trampoline_table, keeps_a_name_to_one_line_of_whole_characters) {
    char name[3000] = "a\n\033";
    for (size_t at = strlen(name); at + 2 < sizeof name; at += 2) {
        name[at] = '\xc3';
        name[at + 1] = '\xa9';
    }
    add(name);
    const char *written = strstr(read_text(map_of(getpid())), "ruby::a??\xc3\xa9");
    cr_assert(written);
    cr_assert_eq(strlen(written), PF2C_TRAMPOLINE_NAME_BYTES);
    cr_assert_str_eq(text + text_size - 3, "\xc3\xa9\n");
}

Test(trampoline_table, stops_at_its_limit_and_says_so) {
    pf2c_error problem;
    for (uint32_t number = 0; number < PF2C_TRAMPOLINE_LIMIT; number++) {
        char name[16];
        snprintf(name, sizeof name, "%x", number);
        if (add(name) != number) cr_assert_fail("no stub for %u", number);
    }
    cr_assert_not(pf2c_trampoline_table_problem(&problem));
    cr_assert_eq(add("one more"), PF2C_NO_ID);
    cr_assert(pf2c_trampoline_table_problem(&problem));
    cr_assert_eq(pf2c_trampoline_table_stub(PF2C_TRAMPOLINE_LIMIT - 1)(4, twice), 8);
}

static atomic_uint newest;
static atomic_bool is_done;

static void *call_until_done(void *wrong) {
    while (!is_done) *(bool *)wrong |= pf2c_trampoline_table_stub(newest)(3, twice) != 6;
    return NULL;
}

/* Opening a page for writing would take its right to execute, and the other thread would die. */
Test(trampoline_table, adds_stubs_while_another_thread_runs_them) {
    bool wrong = false;
    pthread_t thread;
    newest = add("first");
    cr_assert_eq(pthread_create(&thread, NULL, call_until_done, &wrong), 0);
    for (int number = 0; number < 2000; number++) {
        char name[16];
        snprintf(name, sizeof name, "%d", number);
        newest = add(name);
    }
    is_done = true;
    pthread_join(thread, NULL);
    cr_assert_not(wrong);
    cr_assert_not(holds("/proc/self/maps", " rwx"));
}

Test(trampoline_table, repeats_its_entries_in_a_forked_child) {
    pf2c_trampoline_table_stub(add("called"));
    add("idle");
    pid_t child = fork();
    if (child == 0) _exit(add("late") == 2 ? 0 : 1);
    int status;
    waitpid(child, &status, 0);
    bool is_repeated = holds(map_of(child), "ruby::idle") && holds(map_of(child), "ruby::late") &&
                       holds(dump_of(child), "ruby::called");
    remove_files(child);
    cr_assert(status == 0 && is_repeated);
    cr_assert_not(holds(map_of(getpid()), "ruby::late"));
}

Test(trampoline_table, keeps_what_a_jit_wrote_to_the_map) {
    FILE *map = fopen(map_of(getpid()), "w");
    cr_assert_not_null(map);
    fputs("1000 10 [JIT] theirs\n", map);
    fclose(map);
    add("ours");
    cr_assert(holds(map_of(getpid()), "theirs\n") && holds(map_of(getpid()), "ruby::ours\n"));
}

Test(trampoline_table, leaves_no_room_beside_its_stubs_for_a_jits_code) {
    uintptr_t stub = (uintptr_t)pf2c_trampoline_table_stub(add("first"));
    const char *maps = read_text("/proc/self/maps");
    char edge[64];
    snprintf(edge, sizeof edge, "-%lx r--p", (unsigned long)stub);
    cr_assert(strstr(maps, edge));
    snprintf(edge, sizeof edge, "\n%lx-", (unsigned long)stub);
    const char *next_line = strchr(strstr(maps, edge) + 1, '\n');
    cr_assert_eq(strncmp(strchr(next_line, ' '), " r--p", strlen(" r--p")), 0);
}
