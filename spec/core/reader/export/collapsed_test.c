#include "reader/export/export.h"

#include <criterion/criterion.h>

#include "support/sketch.h"

Test(collapsed, gives_one_line_for_each_stack_whatever_its_lines_and_names) {
    pf2c_profile profile;
    sketch_init(&profile, "cpu");
    sketch_run(&profile, "a:1;b:2", 1);
    sketch_run(&profile, "a:3;b:4", 2);
    sketch_run(&profile, "a:3;b", 4);
    sketch_run(&profile, "a:3", 8);
    uint32_t awkward = pf2c_profile_intern_own_node(&profile, 0, "x;y\nz", PF2C_CATEGORY_OTHER);
    sketch_add(&profile, (pf2c_sample){.duration = 1, .node = awkward});
    pf2c_selection all = pf2c_select_all(&profile);
    cr_assert_str_eq(sketch_export(&all, "collapsed", (pf2c_export_options){0}), "a 8\na;b 7\nx:y\\x0Az 1\n");
    pf2c_profile_free(&profile);
}
