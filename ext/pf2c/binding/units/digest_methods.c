/* Pf2c::Native::Labels.digest, by which an integration finds the marker that it made for an earlier event. */
#include <ruby/encoding.h>

#include "binding/binding.h"
#include "core/profile/profile.h"

/* False for a value whose text only Ruby code can give. */
static bool add_value(st_index_t *digest, VALUE value) {
    if (RB_SYMBOL_P(value)) value = rb_sym2str(value);
    if (RB_SPECIAL_CONST_P(value)) {
        *digest = rb_hash_uint(*digest, value);
    } else if (RB_TYPE_P(value, T_STRING)) {
        /* No marker holds more of a text than this. */
        long length = RSTRING_LEN(value) < PF2C_MAX_STRING_BYTES ? RSTRING_LEN(value) : PF2C_MAX_STRING_BYTES;
        *digest = rb_hash_uint(*digest, rb_memhash(RSTRING_PTR(value), length) + (st_index_t)ENCODING_GET(value));
    }
    return RB_SPECIAL_CONST_P(value) || RB_TYPE_P(value, T_STRING);
}

static VALUE labels_digest(VALUE self, VALUE payload, VALUE keys, VALUE context) {
    Check_Type(keys, T_ARRAY);
    st_index_t digest = rb_hash_start(0);
    bool is_plain = rb_class_of(payload) == rb_cHash && add_value(&digest, context);
    for (long at = 0; is_plain && at < RARRAY_LEN(keys); at++)
        is_plain = add_value(&digest, rb_hash_lookup(payload, RARRAY_AREF(keys, at)));
    return is_plain ? ST2FIX(rb_hash_end(digest)) : Qnil;
}

void pf2c_binding_define_digests(VALUE native) {
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(rb_define_module_under(native, "Labels"), "digest", labels_digest, 3);
    rb_ext_ractor_safe(false);
}
