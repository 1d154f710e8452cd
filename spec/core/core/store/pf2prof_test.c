#include <criterion/criterion.h>

#include "core/store/pf2prof.h"
#include "support/recordings.h"

Test(pf2prof, a_cut_at_any_byte_is_refused_before_anything_is_written) {
    pf2c_buffer file = read_fixture("pf2-0.14.pf2prof");
    for (size_t size = 0; size <= file.size; size++) {
        pf2c_buffer chunks = {0};
        pf2c_sink sink = pf2c_sink_to_buffer(&chunks);
        pf2c_error error;
        bool converted = pf2c_pf2prof_convert(file.bytes, size, &sink, &error);
        cr_assert(pf2c_sink_close(&sink));
        cr_assert_eq(converted, size == file.size);
        cr_assert_eq(chunks.size > 0, converted);
        if (!converted) cr_assert_str_eq(error.message, "the Marshal data is cut or damaged");
        pf2c_buffer_free(&chunks);
    }
    pf2c_buffer_free(&file);
}
