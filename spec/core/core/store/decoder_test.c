/* Limits that take a large profile to reach. Single wrong values are in spec/integration/file_format_spec.rb. */
#include <criterion/criterion.h>
#include <string.h>

#include "core/store/chunk.h"
#include "support/recordings.h"

Test(decoder, the_deepest_stack_loads_and_exports_and_a_deeper_one_is_refused) {
    pf2c_profile source;
    random_profile(&source, 52, 1, 0);
    pf2c_sample sample = {.start = pf2c_profile_process(&source, 0)->start};
    for (int depth = 0; depth < PF2C_MAX_STACK_DEPTH; depth++) {
        sample.node = pf2c_profile_intern_own_node(&source, sample.node, "again", PF2C_CATEGORY_APPLICATION);
    }
    pf2c_sample_set_weight(&sample, pf2c_profile_find_metric(&source, "wall"), 1);
    pf2c_profile_add_sample(&source, &sample);
    pf2c_buffer file = {0};
    append_recording(&source, &file);
    loaded result = load(&file);
    cr_assert(result.ok, "%s", result.error.message);
    const char *formats[] = {"msgpack", "pprof", "speedscope", "callgrind", "collapsed"};
    for (size_t at = 0; at < PF2C_COUNT_OF(formats); at++) {
        pf2c_selection all = pf2c_select_all(&result.profile);
        pf2c_buffer exported = export_selection(&all, formats[at], false);
        cr_assert_gt(exported.size, 0);
        pf2c_buffer_free(&exported);
    }

    pf2c_profile_intern_own_node(&source, sample.node, "once more", PF2C_CATEGORY_APPLICATION);
    append_recording(&source, &file);
    assert_refused(&file, "limit of 32768 frames in a stack");
    pf2c_profile_free(&result.profile);
    pf2c_profile_free(&source);
    pf2c_buffer_free(&file);
}
