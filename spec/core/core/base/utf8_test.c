#include "core/base/utf8.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/vector.h"

Test(utf8, decodes_the_edges_of_each_length) {
    const char *texts[] = {"\x7f",         "\xc2\x80",     "\xdf\xbf",         "\xe0\xa0\x80",    "\xed\x9f\xbf",
                           "\xee\x80\x80", "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    const uint32_t code_points[] = {0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff};
    for (size_t at = 0; at < PF2C_COUNT_OF(texts); at++) {
        uint32_t code_point = 0;
        cr_assert_eq(pf2c_utf8_decode(texts[at], strlen(texts[at]), &code_point), strlen(texts[at]));
        cr_assert_eq(code_point, code_points[at]);
        cr_assert_eq(pf2c_utf8_decode(texts[at], strlen(texts[at]) - 1, &code_point), 0);
    }
}

Test(utf8, refuses_stray_overlong_surrogate_and_too_large) {
    const char *texts[] = {"\x80",         "\xc3(",        "\xc1\xbf",         "\xe0\x9f\xbf",     "\xf0\x8f\xbf\xbf",
                           "\xed\xa0\x80", "\xed\xbf\xbf", "\xf4\x90\x80\x80", "\xf8\x90\x80\x80", "\xff"};
    for (size_t at = 0; at < PF2C_COUNT_OF(texts); at++)
        cr_assert_not(pf2c_utf8_is_clean(texts[at], strlen(texts[at])));
    cr_assert_not(pf2c_utf8_is_clean("a\0", 2));
}

Test(utf8, escapes_and_cuts_between_characters) {
    const size_t size_at_limit[] = {0, 0, 2, 2, 2, 2, 6, 6, 6, 6, 10, 11, 11};
    for (size_t limit = 0; limit < PF2C_COUNT_OF(size_at_limit); limit++) {
        pf2c_buffer out = {0};
        pf2c_utf8_append_clean(&out, "é\xff\0z", 5, limit);
        cr_assert_eq(out.size, size_at_limit[limit]);
        cr_assert(out.size == 0 || memcmp(out.bytes, "é\\xFF\\x00z", out.size) == 0);
        pf2c_buffer_free(&out);
    }
}

Test(utf8, makes_any_bytes_clean) {
    uint64_t random = 1;
    for (int round = 0; round < 2000; round++) {
        uint64_t bytes = pf2c_random_next(&random);
        pf2c_buffer out = {0};
        pf2c_utf8_append_clean(&out, (const char *)&bytes, sizeof bytes, SIZE_MAX);
        cr_assert(pf2c_utf8_is_clean((const char *)out.bytes, out.size));
        cr_assert_eq(out.size == sizeof bytes, pf2c_utf8_is_clean((const char *)&bytes, sizeof bytes));
        pf2c_buffer_free(&out);
    }
}
