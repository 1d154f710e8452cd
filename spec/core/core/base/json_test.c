#include "core/base/json.h"

#include <criterion/criterion.h>

static pf2c_buffer buffer;
static pf2c_sink sink;

static void start(void) {
    sink = pf2c_sink_to_buffer(&buffer);
}

static void assert_written(const char *expected) {
    pf2c_sink_write(&sink, "", 1);
    cr_assert(pf2c_sink_close(&sink));
    cr_assert_str_eq((const char *)buffer.bytes, expected);
    pf2c_buffer_free(&buffer);
}

TestSuite(json, .init = start);

Test(json, strings_are_safe_inside_a_script_element) {
    static const char text[] = "</script>&\"\\\n\0é\xe2\x80\xa8\xff";
    pf2c_json_bytes(&sink, text, sizeof text - 1);
    assert_written("\"\\u003c/script\\u003e\\u0026\\\"\\\\\\n\\u0000é\\u2028\\ufffd\"");
}

Test(json, thousandths_are_exact_and_short) {
    static const int64_t values[] = {0, 1, 50, 1000, 9010, -1500, INT64_MIN};
    for (size_t at = 0; at < sizeof values / sizeof *values; at++) {
        pf2c_json_comma(&sink, at);
        pf2c_json_thousandths(&sink, values[at]);
    }
    assert_written("0,0.001,0.05,1,9.01,-1.5,-9223372036854775.808");
}
