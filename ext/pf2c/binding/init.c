#include "binding/binding.h"

RUBY_FUNC_EXPORTED void Init_pf2c(void) {
    VALUE pf2c = rb_define_module("Pf2c");
    VALUE native = rb_define_module_under(pf2c, "Native");
    pf2c_binding_define_bytes(native);
    pf2c_binding_define_config(native);
    pf2c_binding_define_files(pf2c, native);
    pf2c_binding_define_paths(native);
    pf2c_binding_define_spool(native);
    pf2c_binding_define_sampler(native);
    pf2c_binding_define_toggle(native);
    pf2c_binding_define_model(native);
    pf2c_binding_define_selection(native);
    pf2c_binding_define_figures(native);
    pf2c_binding_define_delays(native);
    pf2c_binding_define_export(native);
    pf2c_binding_define_pf2_import(native);
    pf2c_binding_define_upload(native);
    pf2c_binding_define_viewer(native);
    pf2c_binding_define_labels(native);
    pf2c_binding_define_marks(native);
    pf2c_binding_define_digests(native);
    pf2c_binding_define_leases(native);
    pf2c_binding_define_listener(native);
    pf2c_binding_define_heap(native);
    pf2c_binding_define_threads(native);
    pf2c_binding_define_trace(native);
#ifdef PF2C_POSIX
    rb_define_const(native, "POSIX_BUILD", Qtrue);
#else
    pf2c_binding_define_trampolines(native);
    pf2c_binding_define_heap_dump(native);
#endif
    rb_funcall(pf2c, rb_intern("private_constant"), 1, ID2SYM(rb_intern("Native")));
}
