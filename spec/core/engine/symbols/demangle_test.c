#include "engine/symbols/demangle.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *readable(const char *symbol) {
    static char name[PF2C_NAME_SIZE];
    pf2c_demangle(symbol, name);
    return name;
}

Test(demangle, folds_a_functions_parts_and_copies) {
    cr_assert_str_eq(readable("gc_mark.cold"), "gc_mark");
    cr_assert_str_eq(readable("gc_mark.constprop.0.isra.0"), "gc_mark");
    cr_assert_str_eq(readable("gc_mark.part.12"), "gc_mark");
    cr_assert_str_eq(readable("memcpy@@GLIBC_2.14"), "memcpy");
    cr_assert_str_eq(readable("__GI_memchr"), "memchr");
    cr_assert_str_eq(readable("main.partition"), "main.partition");
}

Test(demangle, reads_cxx) {
    cr_assert_str_eq(readable("_ZN5shapes"), "_ZN5shapes");
    cr_assert_str_eq(readable("_ZN6shapes6Circle4areaEi.cold"), "shapes::Circle::area(int)");
}

Test(demangle, reads_the_older_rust_scheme) {
    cr_assert_str_eq(readable("_ZN6shapes4area17h0123456789abcdefE.llvm.123"), "shapes::area");
    cr_assert_str_eq(readable("_ZN43_$LT$a..part..Box$u20$as$u20$b..cold..X$GT$4drop17h0123456789abcdefE"),
                     "<a::part::Box as b::cold::X>::drop");
}

Test(demangle, reads_rust_v0) {
    cr_assert_str_eq(readable("_RNvNtCs12ab_6shapes5round4area"), "shapes::round::area");
    cr_assert_str_eq(readable("_RNvMCs_6shapesNtB2_6Circle4area"), "<shapes::Circle>::area");
    cr_assert_str_eq(readable("_RNvXCs_6shapesRSThcENtB2_4Area4area"), "<&[(u8, char)] as shapes::Area>::area");
    cr_assert_str_eq(readable("_RNCINvCs_6shapes4sortjKj8_E0B4_"), "shapes::sort::{{closure}}");
}

Test(demangle, leaves_a_symbol_that_refers_to_itself) {
    cr_assert_str_eq(readable("_RNvB_4area"), "_RNvB_4area");
}

Test(demangle, cuts_a_long_name_short) {
    char symbol[4000] = {0};
    memset(symbol, 'x', sizeof(symbol) - 1);
    cr_assert_eq(strlen(readable(symbol)), PF2C_NAME_SIZE - 1);
}
