#include "engine/cruby/object_kinds.h"

static const char *hidden_name(long type) {
    switch (type) {
    case RUBY_T_STRING: return "(internal String)";
    case RUBY_T_ARRAY: return "(internal Array)";
    case RUBY_T_HASH: return "(internal Hash)";
    case RUBY_T_CLASS: return "Class";
    default: return "(internal)";
    }
}

VALUE pf2c_object_kinds_name(pf2c_object_kind kind, const char **stand_in) {
    VALUE class = RB_FIXNUM_P(kind) ? 0 : rb_class_real(kind);
    VALUE name = class ? rb_class_path_cached(class) : Qnil;
    /* A class inside an anonymous one is named by an address, which would differ in every run. */
    if (RB_TYPE_P(name, T_STRING) && RSTRING_LEN(name) && RSTRING_PTR(name)[0] != '#') return name;
    *stand_in = class ? "(anonymous class)" : hidden_name(RB_FIXNUM_P(kind) ? RB_FIX2LONG(kind) : RUBY_T_NONE);
    return 0;
}
