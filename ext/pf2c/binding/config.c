/* Pf2c::Native.each_config_entry, for lib/pf2c/options/config_file.rb. */
#include "binding/binding.h"
#include "core/config/config_file.h"

static VALUE string_of(pf2c_config_text text) {
    return rb_utf8_str_new(text.bytes, (long)text.length);
}

static VALUE value_of(const pf2c_config_entry *entry) {
    if (entry->kind == PF2C_CONFIG_TEXT) return string_of(entry->value);
    if (entry->kind == PF2C_CONFIG_NULL) return Qnil;
    return ID2SYM(rb_intern(entry->kind == PF2C_CONFIG_LIST ? "list" : "mapping"));
}

static VALUE yield_entries(VALUE argument) {
    pf2c_config_file *file = (pf2c_config_file *)argument;
    pf2c_config_entry entry;
    while (!file->problem.message[0] && pf2c_config_file_next(file, &entry)) {
        rb_yield_values(4, SIZET2NUM(entry.line), entry.nested ? Qtrue : Qfalse, string_of(entry.key),
                        value_of(&entry));
    }
    if (!file->problem.message[0]) return Qnil;
    return rb_assoc_new(file->line ? SIZET2NUM(file->line) : Qnil, rb_utf8_str_new_cstr(file->problem.message));
}

static VALUE close_file(VALUE argument) {
    pf2c_config_file_close((pf2c_config_file *)argument);
    return Qnil;
}

/* Yields each entry's line, whether it is nested, its key and its value. Gives nil, or a line and the problem there. */
static VALUE each_config_entry(VALUE self, VALUE bytes) {
    VALUE content = rb_str_new_frozen(StringValue(bytes));
    pf2c_config_file file;
    (void)pf2c_config_file_open(&file, RSTRING_PTR(content), (size_t)RSTRING_LEN(content));
    VALUE problem = rb_ensure(yield_entries, (VALUE)&file, close_file, (VALUE)&file);
    RB_GC_GUARD(content);
    return problem;
}

void pf2c_binding_define_config(VALUE native) {
    rb_define_const(native, "MAX_CONFIG_BYTES", INT2FIX(PF2C_CONFIG_FILE_MAX_BYTES));
    rb_define_singleton_method(native, "each_config_entry", each_config_entry, 1);
}
