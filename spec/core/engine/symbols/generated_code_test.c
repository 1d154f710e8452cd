#include "engine/symbols/generated_code.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/native_fixtures.h"

enum { PAGE = 65536, REGION = 48 << 20 };

TestSuite(generated_code, .init = fixtures_begin, .fini = fixtures_end);

static uintptr_t jit_end(const char *mappings) {
    FILE *list = fmemopen((void *)mappings, strlen(mappings), "r");
    pf2c_mapping first;
    cr_assert(pf2c_mappings_next(list, &first));
    uintptr_t end = pf2c_generated_code_jit_end(list, &first);
    fclose(list);
    return end;
}

#define ANONYMOUS " 00000000 00:00 0 \n"

Test(generated_code, knows_a_jit_by_name_or_shape) {
    cr_assert_eq(jit_end("1000-3000 r-xp 00000000 00:00 0     [anon:Ruby:rb_yjit_reserve_addr_space]\n"), 0x3000);
    cr_assert_eq(jit_end("1000-3000 r-xp" ANONYMOUS "3000-3001000 ---p" ANONYMOUS), 0x3001000);
    cr_assert_eq(jit_end("1000-2000 rw-p" ANONYMOUS "2000-3000 r-xp" ANONYMOUS "3000-3001000 ---p" ANONYMOUS),
                 0x3001000);
    cr_assert_eq(jit_end("1000-401000 r-xp" ANONYMOUS), 0x401000);
}

Test(generated_code, takes_no_other_generator_for_a_jit) {
    cr_assert_eq(jit_end("1000-11000 rwxp" ANONYMOUS "11000-3001000 ---p" ANONYMOUS), 0);
    cr_assert_eq(jit_end("1000-2000 r-xs 00000000 00:01 7 /memfd:libffi (deleted)\n2000-3001000 ---p" ANONYMOUS), 0);
    cr_assert_eq(jit_end("1000-2000 r-xp" ANONYMOUS "3000-3001000 ---p" ANONYMOUS), 0);
    /* Beside a thread's stack, and beside an arena of malloc. */
    cr_assert_eq(jit_end("1000-2000 r-xp" ANONYMOUS "2000-3000 ---p" ANONYMOUS "3000-803000 rw-p" ANONYMOUS), 0);
    cr_assert_eq(
        jit_end("3fff000-4000000 r-xp" ANONYMOUS "4000000-4021000 rw-p" ANONYMOUS "4021000-8000000 ---p" ANONYMOUS), 0);
}

static uintptr_t map_code(int protection) {
    char *region = mmap(NULL, REGION, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(region + PAGE, PAGE, protection), 0);
    return (uintptr_t)region + PAGE;
}

static const pf2c_symbol *look_up(uintptr_t address, pf2c_symbol_options options) {
    return fixture_look_up(address, pf2c_modules_generation(), options);
}

Test(generated_code, names_a_jit_only_if_one_is_on) {
    uintptr_t code = map_code(PROT_READ | PROT_EXEC), other = map_code(PROT_READ | PROT_WRITE | PROT_EXEC);
    cr_assert_str_eq(look_up(code, (pf2c_symbol_options){0})->frames[0].name, "[generated code]");
    cr_assert_str_eq(look_up(code, (pf2c_symbol_options){.yjit_is_on = true})->frames[0].name, "[yjit]");
    cr_assert_str_eq(look_up(code, (pf2c_symbol_options){.zjit_is_on = true})->frames[0].name, "[zjit]");
    cr_assert_eq(look_up(other, (pf2c_symbol_options){.yjit_is_on = true})->kind, PF2C_SYMBOL_GENERATED);
    cr_assert_eq(look_up(16, (pf2c_symbol_options){.yjit_is_on = true})->kind, PF2C_SYMBOL_UNKNOWN);
}

Test(generated_code, does_not_take_a_library_on_its_way_in_for_generated_code) {
    fixture_shell("echo code > library.so");
    int file = open("library.so", O_RDONLY);
    uintptr_t code = (uintptr_t)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    close(file);
    cr_assert_eq(look_up(code, (pf2c_symbol_options){.yjit_is_on = true})->kind, PF2C_SYMBOL_UNKNOWN);
    unlink("library.so");
    cr_assert_eq(look_up(code, (pf2c_symbol_options){.yjit_is_on = true})->kind, PF2C_SYMBOL_GENERATED);
}

Test(generated_code, believes_the_perf_map_before_the_shape) {
    uintptr_t code = map_code(PROT_READ | PROT_EXEC);
    pf2c_symbol_options options = {.yjit_is_on = true};
    fixture_shell("printf '%lx 10 regexp 7\\n%lx 10 ruby::Foo#bar\\n' > /tmp/perf-%d.map", code, code + 16, getpid());
    pf2c_symbol_kind second = look_up(code + 16, options)->kind;
    fixture_shell("rm /tmp/perf-%d.map", getpid());
    cr_assert_eq(second, PF2C_SYMBOL_TRAMPOLINE);
    cr_assert_str_eq(look_up(code, options)->frames[0].name, "regexp 7");
}
