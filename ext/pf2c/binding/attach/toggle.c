/* Pf2c::Native::Toggle: what answers `toggle_signal` while Ruby's trap cannot run. */
#include "engine/attach/toggle.h"
#include "binding/binding.h"
#include "binding/spool_object.h"

static const char *copy_of(VALUE string) {
    const char *text = StringValueCStr(string);
    const char *copy = pf2c_memory_copy_text(text, strlen(text));
    if (!copy) rb_memerror();
    return copy;
}

static VALUE toggle_install(VALUE self, VALUE signal, VALUE given) {
    pf2c_toggle toggle = {NUM2INT(signal), .plan = {pf2c_binding_settings(given), PF2C_BY_TOGGLE},
                          .path = copy_of(pf2c_binding_setting(given, "path")),
                          .gzip = RTEST(pf2c_binding_setting(given, "gzip")),
                          .listener = pf2c_binding_loss_listener(pf2c_binding_setting(given, "report_to"))};
    VALUE rotation = pf2c_binding_setting(given, "rotation"), labels = pf2c_binding_setting(given, "labels");
    if (RB_TYPE_P(rotation, T_ARRAY)) {
        toggle.rotation =
            pf2c_binding_rotation(rb_ary_entry(rotation, 1), rb_ary_entry(rotation, 2), rb_ary_entry(rotation, 3));
        toggle.rotation.directory = (char *)copy_of(rb_ary_entry(rotation, 0));
    }
    Check_Type(labels, T_ARRAY);
    for (long at = 0; at < RARRAY_LEN(labels); at++) {
        VALUE text = RARRAY_AREF(labels, at);
        pf2c_guest_plan_add_label(&toggle.plan, StringValueCStr(text));
    }
    pf2c_toggle_install(&toggle);
    return Qnil;
}

static VALUE toggle_stand_by(VALUE self) {
    pf2c_toggle_stand_by();
    return Qnil;
}

static VALUE end_trap(VALUE unused) {
    pf2c_toggle_end_trap();
    return Qnil;
}

static VALUE toggle_in_trap(VALUE self) {
    static const char *const names[] = {[PF2C_TOGGLE_IS_NEW] = "new",
                                        [PF2C_TOGGLE_IS_DONE] = "done",
                                        [PF2C_TOGGLE_HAS_LEFT_ON] = "on",
                                        [PF2C_TOGGLE_HAS_LEFT_OFF] = "off"};
    return rb_ensure(rb_yield, ID2SYM(rb_intern(names[pf2c_toggle_begin_trap()])), end_trap, Qnil);
}

void pf2c_binding_define_toggle(VALUE native) {
    VALUE toggle = rb_define_module_under(native, "Toggle");
    rb_define_singleton_method(toggle, "install", toggle_install, 2);
    rb_define_singleton_method(toggle, "stand_by", toggle_stand_by, 0);
    rb_define_singleton_method(toggle, "in_trap", toggle_in_trap, 0);
}
