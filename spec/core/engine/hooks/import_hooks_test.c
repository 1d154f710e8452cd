#include "engine/hooks/import_hooks.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/vector.h"
#include "engine/hooks/import_detours.h"
#include "engine/hooks/import_table.h"
#include "engine/symbols/mappings.h"
#include "support/native_fixtures.h"

typedef pid_t asker(void);
typedef void *looker(void *, const char *);

static asker *real_getppid;
static atomic_int calls;

static pid_t on_getppid(void) {
    calls++;
    return real_getppid();
}

static void *nowhere;
static const pf2c_import imports[] = {{"getppid", (void *)on_getppid, (void **)&real_getppid, NULL},
                                      {"no_such_function", (void *)on_getppid, &nowhere, NULL}};
static const pf2c_import_group group = {imports, PF2C_COUNT_OF(imports)};

static void set_hooks(bool are_in) {
    pf2c_error error;
    cr_assert(
        pf2c_import_hooks_set((const pf2c_import_group *[]){&group, &pf2c_import_detours}, are_in ? 2 : 0, &error),
        "%s", error.message);
}

static void end(void) {
    set_hooks(false);
    fixtures_end();
}

TestSuite(import_hooks, .init = fixtures_begin, .fini = end);

static void *load(const char *source, const char *flags, int mode) {
    fixture_build(source, "libimporter.so", flags);
    void *library = dlopen("./libimporter.so", mode);
    cr_assert_not_null(library, "%s", dlerror());
    return library;
}

static bool is_hooked(void *library, const char *function) {
    int before = calls;
    cr_assert_eq(((asker *)dlsym(library, function))(), getppid());
    return calls == before + 1;
}

Test(import_hooks, hooks_and_unhooks_however_a_library_is_linked) {
    static const char *const ways[] = {"-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-Wl,-z,norelro"};
    for (size_t at = 0; at < PF2C_COUNT_OF(ways); at++) {
        void *library = load("caller", ways[at], RTLD_LAZY);
        set_hooks(true);
        cr_assert(is_hooked(library, "importer_call"), "%s", ways[at]);
        cr_assert(is_hooked(library, "importer_call"), "%s, again", ways[at]);
        set_hooks(false);
        cr_assert_not(is_hooked(library, "importer_call"), "%s", ways[at]);
        dlclose(library);
    }
}

static int find_slot(struct dl_phdr_info *module, size_t size, void *found) {
    pf2c_import_table table;
    if (!strstr(module->dlpi_name, "libimporter") || !pf2c_import_table_open(&table, module)) return 0;
    while (pf2c_import_table_next(&table, found)) {
        const pf2c_import_slot *slot = found;
        if (strcmp(slot->name, "getppid") != 0) continue;
        cr_assert(strncmp(pf2c_import_table_version(&table, slot), "GLIBC_2.", strlen("GLIBC_2.")) == 0);
        return 1;
    }
    return 0;
}

Test(import_hooks, seals_the_table_again) {
    load("caller", "-Wl,-z,now,-z,relro", RTLD_NOW);
    set_hooks(true);
    pf2c_import_slot slot;
    pf2c_mapping mapping;
    cr_assert(dl_iterate_phdr(find_slot, &slot));
    cr_assert_eq(*slot.address, (void *)on_getppid);
    cr_assert(pf2c_mappings_find((uintptr_t)slot.address, &mapping));
    cr_assert_not(mapping.is_writable);
}

Test(import_hooks, leaves_its_own_module_alone) {
    set_hooks(true);
    getppid();
    cr_assert_eq(calls, 0);
}

Test(import_hooks, hooks_a_pointer_in_data_unless_the_library_has_changed_it) {
    void *library = load("importer", "", RTLD_NOW);
    asker **pointer = dlsym(library, "importer_pointer");
    set_hooks(true);
    cr_assert(is_hooked(library, "importer_call_through_pointer"));
    asker *copy = *pointer;
    *pointer = getpid;
    set_hooks(false);
    cr_assert_eq(*pointer, getpid);
    set_hooks(true);
    cr_assert_eq(*pointer, getpid);
    set_hooks(false);
    cr_assert_eq(copy(), getppid());
}

Test(import_hooks, hooks_a_later_library_when_a_symbol_is_looked_up) {
    looker *look_up = dlsym(load("importer", "", RTLD_NOW), "importer_look_up");
    set_hooks(true);
    fixture_build("caller", "liblater.so", "");
    void *later = fixture_open("liblater.so");
    cr_assert_not(is_hooked(later, "importer_call"));
    cr_assert_not_null(look_up(later, "importer_call"));
    cr_assert(is_hooked(later, "importer_call"));
}

Test(import_hooks, keeps_the_scope_and_the_error_of_a_look_up) {
    void *library = load("importer", "", RTLD_NOW | RTLD_LOCAL);
    looker *look_up = dlsym(library, "importer_look_up");
    set_hooks(true);
    cr_assert_eq(look_up(RTLD_DEFAULT, "importer_call"), dlsym(library, "importer_call"));
    cr_assert_null(dlerror());
    cr_assert_null(look_up(library, "no_such_function"));
    cr_assert_not_null(dlerror());
}

Test(import_hooks, hands_out_the_hook_but_not_to_a_wrapper) {
    void *library = load("importer", "", RTLD_NOW);
    looker *look_up = dlsym(library, "importer_look_up");
    set_hooks(true);
    cr_assert_eq(look_up(RTLD_DEFAULT, "getppid"), (void *)on_getppid);
    cr_assert_eq(look_up(RTLD_NEXT, "getppid"), (void *)getppid);
    set_hooks(false);
    cr_assert_eq(look_up(RTLD_DEFAULT, "getppid"), (void *)getppid);
}

static atomic_bool is_done;

static void *churn(void *loads) {
    while (!is_done) {
        void *library = dlopen("./libimporter.so", RTLD_LAZY);
        if (!library || ((asker *)dlsym(library, "importer_call"))() != getppid()) return library;
        dlclose(library);
        ++*(atomic_int *)loads;
    }
    return loads;
}

Test(import_hooks, does_not_touch_a_library_that_is_half_loaded) {
    fixture_build("caller", "libimporter.so", "-Wl,-z,now,-z,relro");
    set_hooks(true);
    atomic_int loads = 0;
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, churn, &loads);
    while (loads < 200 && pthread_tryjoin_np(thread, &result) != 0) pf2c_import_hooks_follow();
    cr_assert_geq(loads, 200);
    is_done = true;
    pthread_join(thread, &result);
    cr_assert_eq(result, &loads);
}

static void unwind(void *result) {
    pf2c_native_stack *stack = result;
    cr_assert(pf2c_unwind_hooked_call(stack));
}

Test(import_hooks, starts_a_hooked_call_s_stack_at_its_caller) {
    pf2c_native_stack stack;
    fixture_entry *call_back = fixture_function(load("importer", "", RTLD_NOW), "importer_call_back");
    set_hooks(true);
    call_back(unwind, &stack);
    cr_assert_str_eq(fixture_name(&stack, 0), "importer_call_back");
}
