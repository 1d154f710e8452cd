#include "engine/unwind/modules.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "engine/os/loader_lock.h"
#include "support/native_fixtures.h"

TestSuite(modules, .init = fixtures_begin, .fini = fixtures_end);

Test(modules, starts_a_generation_only_when_a_module_goes) {
    fixture_build("library", "library.so", "");
    pf2c_modules_refresh();
    uint32_t generation = pf2c_modules_generation();
    void *library = fixture_open("library.so");
    uintptr_t function = (uintptr_t)fixture_function(library, "library_enter");
    pf2c_module module;
    cr_assert_not(pf2c_modules_find(function, &module));

    pf2c_modules_refresh();
    cr_assert(pf2c_modules_find(function, &module) && pf2c_modules_generation() == generation);
    dlclose(library);
    pf2c_modules_refresh();
    cr_assert(!pf2c_modules_find(function, &module) && pf2c_modules_generation() == generation + 1);

    pf2c_module_facts facts;
    char path[PF2C_MODULE_PATH_SIZE];
    cr_assert(pf2c_modules_describe(function, generation, &facts, path));
    cr_assert_str_eq(strrchr(path, '/'), "/library.so");
    cr_assert_not(pf2c_modules_describe(function, generation + 1, &facts, path));
}

Test(modules, has_no_code_in_the_gaps_between_its_segments) {
    fixture_build("library", "library.so", "-Wl,-z,max-page-size=0x40000");
    uintptr_t function = (uintptr_t)fixture_function(fixture_open("library.so"), "library_enter");
    pf2c_modules_refresh();
    pf2c_module module;
    cr_assert(pf2c_modules_find(function, &module));
    uintptr_t gap = function + 0x20000;
    cr_assert_lt(gap, module.end);

    pf2c_module_facts facts;
    char path[PF2C_MODULE_PATH_SIZE];
    cr_assert_not(pf2c_modules_find(gap, &module));
    cr_assert_not(pf2c_modules_describe(gap, pf2c_modules_generation(), &facts, path));
}

Test(modules, starts_a_generation_for_a_module_that_it_never_saw) {
    fixture_build("library", "library.so", "");
    pf2c_modules_refresh();
    uint32_t generation = pf2c_modules_generation();
    dlclose(fixture_open("library.so"));
    pf2c_modules_refresh();
    cr_assert_eq(pf2c_modules_generation(), generation + 1);
}

static void churn(int rounds) {
    for (int round = 0; round < rounds; round++) {
        void *library = fixture_open("library.so");
        pf2c_native_stack stack = fixture_stack(library);
        dlclose(library);
        cr_assert_str_eq(fixture_name(&stack, 0), "hidden_step");
    }
}

Test(modules, memory_stops_growing_under_churn) {
    fixture_build("library", "library.so", "");
    churn(150);
    size_t settled = pf2c_memory_in_use();
    churn(150);
    cr_assert_leq(pf2c_memory_in_use(), settled);
}

static sem_t is_inside, may_leave;

static int hold_loader(struct dl_phdr_info *module, size_t size, void *unused) {
    sem_post(&is_inside);
    sem_wait(&may_leave);
    return 1;
}

static void *enter_loader(void *unused) {
    dl_iterate_phdr(hold_loader, NULL);
    return NULL;
}

/* A child that hangs is ended by its alarm. */
static bool passes_in_child(bool (*check)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!check());
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool names_a_function_of_libc(void) {
    pf2c_modules_refresh();
    const pf2c_symbol *symbol =
        fixture_look_up((uintptr_t)getppid, pf2c_modules_generation(), (pf2c_symbol_options){0});
    return strcmp(symbol->frames[0].name, "getppid") == 0;
}

Test(modules, a_child_survives_a_loader_that_was_locked_at_the_fork) {
    pf2c_modules_refresh();
    sem_init(&is_inside, 0, 0);
    sem_init(&may_leave, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, enter_loader, NULL);
    sem_wait(&is_inside);
    bool has_passed = passes_in_child(names_a_function_of_libc);
    sem_post(&may_leave);
    pthread_join(thread, NULL);
    cr_assert(has_passed);
}

static bool finds_a_new_library(void) {
    uintptr_t function = (uintptr_t)dlsym(dlopen("./library.so", RTLD_NOW), "library_enter");
    pf2c_module module;
    while (!pf2c_modules_find(function, &module)) pf2c_modules_refresh();
    return true;
}

static atomic_bool is_forking;

static void note_fork(void) {
    is_forking = true;
}

static int stay_until_fork(struct dl_phdr_info *module, size_t size, void *unused) {
    sem_post(&is_inside);
    do nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    while (!is_forking);
    return 1;
}

/* It outlives the fork, since a thread that starts or ends holds locks of the sanitizer's that the child needs. */
static void *refresh_slowly(void *unused) {
    pf2c_loader_lock();
    dl_iterate_phdr(stay_until_fork, NULL);
    pf2c_loader_unlock();
    sem_wait(&may_leave);
    return NULL;
}

Test(modules, a_fork_during_a_refresh_leaves_the_loader_usable) {
    fixture_build("library", "library.so", "");
    pf2c_modules_refresh();
    sem_init(&is_inside, 0, 0);
    sem_init(&may_leave, 0, 0);
    /* The last to be added runs first, and so before the engine's. */
    pthread_atfork(note_fork, NULL, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, refresh_slowly, NULL);
    sem_wait(&is_inside);
    bool has_passed = passes_in_child(finds_a_new_library);
    sem_post(&may_leave);
    pthread_join(thread, NULL);
    cr_assert(has_passed);
}
