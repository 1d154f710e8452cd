#include "engine/symbols/glue.h"

#include <criterion/criterion.h>

Test(glue, tells_the_parts_of_the_vm_by_name) {
    cr_assert_eq(pf2c_glue_kind_of("vm_call_cfunc_with_frame_"), PF2C_SYMBOL_GLUE);
    cr_assert_eq(pf2c_glue_kind_of("rb_vm_opt_send_without_block"), PF2C_SYMBOL_GLUE);
    cr_assert_eq(pf2c_glue_kind_of("gc_sweep_step"), PF2C_SYMBOL_COLLECTOR);
    cr_assert_eq(pf2c_glue_kind_of("yjit::core::branch_stub_hit"), PF2C_SYMBOL_COMPILER);
    cr_assert_eq(pf2c_glue_kind_of("rb_gc_impl_malloc"), PF2C_SYMBOL_FUNCTION);
    cr_assert_eq(pf2c_glue_kind_of("vm_search_method_slowpath0"), PF2C_SYMBOL_FUNCTION);
}
