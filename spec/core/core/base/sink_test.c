#include "core/base/sink.h"

#include <criterion/criterion.h>
#include <string.h>

#include "core/base/memory.h"

Test(sink, writes_text_numbers_and_formats_in_order) {
    pf2c_buffer out = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&out);
    const int64_t numbers[] = {0, -7, INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < 4; at++) {
        pf2c_sink_integer(&sink, numbers[at]);
        pf2c_sink_text(&sink, " ");
    }
    pf2c_sink_format(&sink, "%s=%03d", "n", 5);
    pf2c_sink_write(&sink, "", 1);
    cr_assert(pf2c_sink_close(&sink));
    cr_assert_str_eq((const char *)out.bytes, "0 -7 9223372036854775807 -9223372036854775808 n=005");
    pf2c_buffer_free(&out);
}

Test(sink, streams_rather_than_holds) {
    pf2c_buffer out = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&out);
    for (int line = 0; line < 100000; line++) pf2c_sink_format(&sink, "%09d\n", line);
    cr_assert_gt(out.size, 900000);
    pf2c_sink_format(&sink, "%200000d", 1);
    cr_assert(pf2c_sink_close(&sink));
    cr_assert_eq(out.size, 1200000);
    cr_assert_arr_eq(out.bytes + 543210, "000054321\n", 10);
    pf2c_buffer_free(&out);
}

static bool count_and_fail(void *calls, const uint8_t *bytes, size_t size) {
    ++*(int *)calls;
    return false;
}

Test(sink, writes_no_more_after_a_failure) {
    int calls = 0;
    pf2c_sink sink = pf2c_sink_to_function(count_and_fail, &calls);
    for (int line = 0; line < 100000; line++) {
        pf2c_sink_text(&sink, "text");
        pf2c_sink_format(&sink, "%d", line);
    }
    cr_assert(sink.failed);
    cr_assert_not(pf2c_sink_close(&sink));
    cr_assert_eq(calls, 1);
    cr_assert_eq(pf2c_memory_in_use(), 0);
}

Test(sink, reports_a_failure_of_the_last_write_and_makes_no_empty_one) {
    int calls = 0;
    pf2c_sink sink = pf2c_sink_to_function(count_and_fail, &calls);
    cr_assert(pf2c_sink_close(&sink));
    sink = pf2c_sink_to_function(count_and_fail, &calls);
    pf2c_sink_text(&sink, "short");
    cr_assert_not(pf2c_sink_close(&sink));
    cr_assert_eq(calls, 1);
}
