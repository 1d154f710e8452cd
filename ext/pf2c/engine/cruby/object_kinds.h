/* What a new object is counted as. It owns nothing, allocates nothing, and is safe in the hook for new objects. */
#ifndef PF2C_ENGINE_CRUBY_OBJECT_KINDS_H
#define PF2C_ENGINE_CRUBY_OBJECT_KINDS_H

#include <ruby.h>

/* A class, or else the object's type as a Fixnum. */
typedef VALUE pf2c_object_kind;

/* The object need not be filled in: only its type and its class are read. */
static inline pf2c_object_kind pf2c_object_kinds_of(VALUE object) {
    enum ruby_value_type type = RB_BUILTIN_TYPE(object);
    VALUE class = type == RUBY_T_IMEMO || type == RUBY_T_ICLASS || type == RUBY_T_CLASS ? 0 : RBASIC(object)->klass;
    return class ? class : RB_INT2FIX(type);
}

/* The class's own String; or zero, with static text in `stand_in`. */
VALUE pf2c_object_kinds_name(pf2c_object_kind kind, const char **stand_in);

#endif
