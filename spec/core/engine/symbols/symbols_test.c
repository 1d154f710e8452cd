#include "engine/symbols/symbols.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "engine/symbols/debug_files.h"
#include "engine/symbols/libdw.h"
#include "support/native_fixtures.h"

TestSuite(symbols, .init = fixtures_begin, .fini = fixtures_end);

static const char *hidden_name(void) {
    pf2c_native_stack stack = fixture_stack(fixture_open("library.so"));
    cr_assert_str_eq(fixture_name(&stack, 1), "library_enter");
    return fixture_name(&stack, 0);
}

static bool is_offset(const char *name) {
    return strncmp(name, "library.so+0x", strlen("library.so+0x")) == 0;
}

static void split_debug_file(const char *flags) {
    fixture_build("library", "library.so", flags);
    fixture_shell("objcopy --only-keep-debug library.so library.debug && "
                  "objcopy --strip-all --add-gnu-debuglink=library.debug library.so");
}

static void install_by_build_id(const char *file, const char *library) {
    fixture_shell("id=$(readelf -n %s | sed -n 's/.*Build ID: //p') && rest=${id#??} && "
                  "to=root/.build-id/${id%%$rest} && mkdir -p $to && mv %s $to/$rest.debug",
                  library, file);
    pf2c_debug_files_root = "root";
}

static void check_lines(void) {
    pf2c_native_stack stack = fixture_stack(fixture_open("library.so"));
    int open_files = fixture_open_files();
    const pf2c_symbol *symbol =
        fixture_look_up(stack.addresses[0], stack.generation, (pf2c_symbol_options){.with_lines = true});
    cr_assert_eq(symbol->frame_count, 2);
    cr_assert_str_eq(symbol->frames[0].name, "hidden_step");
    cr_assert_str_eq(symbol->frames[1].name, "inlined_call");
    cr_assert(symbol->frames[0].line == 18 && symbol->frames[1].line == 12);
    for (int at = 0; at < 2; at++) cr_assert_not_null(strstr(symbol->frames[at].file, "/fixtures/native/library.c"));
    cr_assert_eq(fixture_open_files(), open_files);
}

Test(symbols, names_a_static_function_and_its_library_and_keeps_no_file_open) {
    fixture_build("library", "library.so", "-g");
    pf2c_native_stack stack = fixture_stack(fixture_open("library.so"));
    int open_files = fixture_open_files();
    const pf2c_symbol *symbol = fixture_look_up(stack.addresses[0], stack.generation, (pf2c_symbol_options){0});
    cr_assert(symbol->kind == PF2C_SYMBOL_FUNCTION && symbol->frame_count == 1 && symbol->frames[0].line == 0);
    cr_assert_str_eq(symbol->frames[0].name, "hidden_step");
    cr_assert_str_eq(strrchr(symbol->library, '/'), "/library.so");
    cr_assert_eq(fixture_open_files(), open_files);
}

Test(symbols, gives_lines_and_inlined_calls_on_request) {
    fixture_build("library", "library.so", "-g");
    check_lines();
}

Test(symbols, gives_lines_without_an_index_of_addresses) {
    fixture_build("library", "library.so", "-g");
    fixture_shell("objcopy --remove-section=.debug_aranges library.so");
    check_lines();
}

Test(symbols, gives_all_of_an_unnamed_function_one_name) {
    fixture_build("library", "library.so", "-s");
    pf2c_native_stack stack = fixture_stack(fixture_open("library.so"));
    char name[64];
    snprintf(name, sizeof(name), "%s", fixture_name(&stack, 0));
    cr_assert(is_offset(name), "%s", name);
    stack.addresses[0] -= 4;
    cr_assert_str_eq(fixture_name(&stack, 0), name);
}

Test(symbols, follows_a_debug_link) {
    split_debug_file("-g -gz -Wl,--build-id=none");
    fixture_shell("mkdir .debug && mv library.debug .debug");
    check_lines();
}

Test(symbols, refuses_a_debug_file_with_the_wrong_checksum) {
    split_debug_file("-g");
    fixture_shell("echo >> library.debug");
    cr_assert(is_offset(hidden_name()));
}

Test(symbols, follows_a_build_id) {
    split_debug_file("-g -Wl,--build-id");
    install_by_build_id("library.debug", "library.so");
    check_lines();
}

Test(symbols, refuses_a_debug_file_with_the_wrong_build_id) {
    fixture_build("library", "library.so", "-s -Wl,--build-id");
    fixture_build("library", "other.so", "-DHIDDEN_STEP=other_step -Wl,--build-id");
    install_by_build_id("other.so", "library.so");
    cr_assert(is_offset(hidden_name()));
}

Test(symbols, takes_no_names_from_a_file_that_replaced_the_library) {
    fixture_build("library", "library.so", "");
    fixture_open("library.so");
    fixture_build("library", "next.so", "-DHIDDEN_STEP=other_step");
    cr_assert_eq(rename("next.so", "library.so"), 0);
    cr_assert(is_offset(hidden_name()));
}

Test(symbols, finds_a_library_that_was_loaded_by_a_relative_path) {
    fixture_build("library", "library.so", "");
    void *library = dlopen("./library.so", RTLD_NOW);
    cr_assert_eq(chdir("/"), 0);
    pf2c_native_stack stack = fixture_stack(library);
    cr_assert_str_eq(fixture_name(&stack, 0), "hidden_step");
}

Test(symbols, gives_exported_names_without_libdw) {
    cr_assert_not(pf2c_libdw_load("libdw-that-is-not-installed.so"));
    fixture_build("library", "library.so", "-g -Wl,--hash-style=gnu");
    cr_assert(is_offset(hidden_name()));
    fixture_build("library", "older.so", "-g -Wl,--hash-style=sysv");
    pf2c_native_stack stack = fixture_stack(fixture_open("older.so"));
    const pf2c_symbol *symbol =
        fixture_look_up(stack.addresses[1], stack.generation, (pf2c_symbol_options){.with_lines = true});
    cr_assert_str_eq(symbol->frames[0].name, "library_enter");
    cr_assert_eq(symbol->frames[0].line, 0);
}

Test(symbols, gives_an_offset_in_a_library_that_is_unloaded_and_deleted) {
    fixture_build("library", "library.so", "");
    void *library = fixture_open("library.so");
    pf2c_native_stack stack = fixture_stack(library);
    dlclose(library);
    cr_assert_eq(unlink("library.so"), 0);
    cr_assert(is_offset(fixture_name(&stack, 1)));
}

#ifdef __x86_64__
Test(symbols, names_the_vdso) {
    if (!getauxval(AT_SYSINFO_EHDR)) cr_skip_test("this kernel has no vdso");
    uintptr_t function = (uintptr_t)dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_clock_gettime");
    const pf2c_symbol *symbol = fixture_look_up(function, pf2c_modules_generation(), (pf2c_symbol_options){0});
    cr_assert_str_eq(symbol->frames[0].name, "clock_gettime");
    cr_assert_str_eq(symbol->library, "linux-vdso.so.1");
}
#endif
