#include "core/base/buffer.h"

#include <criterion/criterion.h>

Test(buffer, appends_and_drops) {
    pf2c_buffer buffer = {0};
    pf2c_buffer_drop_front(&buffer, 0);
    pf2c_buffer_append(&buffer, NULL, 0);
    cr_assert_not_null(pf2c_buffer_room(&buffer, 0));
    pf2c_buffer_append_text(&buffer, "hello");
    pf2c_buffer_append_varint(&buffer, 300);
    pf2c_buffer_drop_front(&buffer, 3);
    cr_assert_eq(buffer.size, 4);
    cr_assert_arr_eq(buffer.bytes, "lo\xac\x02", 4);
    pf2c_buffer_free(&buffer);
}

Test(buffer, stays_failed_until_it_is_freed) {
    pf2c_buffer buffer = {0};
    pf2c_buffer_append_text(&buffer, "a");
    cr_assert_null(pf2c_buffer_room(&buffer, SIZE_MAX));
    pf2c_buffer_append_text(&buffer, "b");
    pf2c_buffer_append_varint(&buffer, 1);
    cr_assert(buffer.failed && buffer.size == 1);
    pf2c_buffer_free(&buffer);
    cr_assert_not(buffer.failed);
}
