/* Pf2c::Native::Bytes: the chunks of a recording. It answers a few of String's methods, but keeps a long recording in a
 * temporary file, and not in the program's memory. */
#include "binding/bytes_object.h"

#include "binding/binding.h"

enum { BYTES_IN_MEMORY = 8 << 20, PIECE_BYTES = 1 << 18 };

typedef struct {
    pf2c_spill spill;
    size_t accounted; /* bytes that Ruby's GC knows of; the file counts, so that it is not kept for long */
} bytes_object;

static VALUE bytes_class;

static void free_bytes(void *data) {
    bytes_object *object = data;
    pf2c_spill_free(&object->spill);
    rb_gc_adjust_memory_usage(-(ssize_t)object->accounted);
    ruby_xfree(object);
}

static size_t size_of_bytes(const void *data) {
    return sizeof(bytes_object) + ((const bytes_object *)data)->spill.tail.capacity;
}

static const rb_data_type_t bytes_type = {.wrap_struct_name = "Pf2c::Native::Bytes",
                                          .function = {.dfree = free_bytes, .dsize = size_of_bytes},
                                          .flags = RUBY_TYPED_WB_PROTECTED};

pf2c_spill *pf2c_binding_bytes(VALUE self) {
    return &((bytes_object *)rb_check_typeddata(self, &bytes_type))->spill;
}

VALUE pf2c_binding_new_bytes(void) {
    bytes_object *object = NULL;
    VALUE self = TypedData_Make_Struct(bytes_class, bytes_object, &bytes_type, object);
    object->spill.limit = BYTES_IN_MEMORY;
    return self;
}

void pf2c_binding_account_bytes(VALUE self) {
    bytes_object *object = rb_check_typeddata(self, &bytes_type);
    size_t growth = (size_t)pf2c_spill_size(&object->spill) - object->accounted;
    object->accounted += growth;
    rb_gc_adjust_memory_usage((ssize_t)growth);
}

static void copy_out(const pf2c_spill *spill, uint64_t offset, void *out, size_t size) {
    if (!pf2c_spill_copy(spill, offset, out, size)) pf2c_binding_raise_unreadable();
}

VALUE pf2c_binding_append_bytes(VALUE self, VALUE more) {
    pf2c_spill *spill = pf2c_binding_bytes(self);
    if (RB_TYPE_P(more, T_STRING)) {
        if (!pf2c_spill_append(spill, RSTRING_PTR(more), (size_t)RSTRING_LEN(more))) rb_memerror();
    } else {
        const pf2c_spill *other = pf2c_binding_bytes(more);
        for (uint64_t at = 0, end = pf2c_spill_size(other); at < end; at += PIECE_BYTES) {
            size_t size = end - at < PIECE_BYTES ? (size_t)(end - at) : PIECE_BYTES;
            uint8_t *room = pf2c_spill_room(spill, size);
            if (!room) rb_memerror();
            copy_out(other, at, room, size);
            spill->tail.size += size;
        }
    }
    RB_GC_GUARD(more);
    pf2c_binding_account_bytes(self);
    return self;
}

static VALUE bytes_new(VALUE klass) {
    return pf2c_binding_new_bytes();
}

static VALUE bytes_write(VALUE self, VALUE string) {
    pf2c_binding_append_bytes(self, StringValue(string));
    return LONG2NUM(RSTRING_LEN(string));
}

static VALUE bytes_size(VALUE self) {
    return ULL2NUM(pf2c_spill_size(pf2c_binding_bytes(self)));
}

static VALUE bytes_slice(VALUE self, VALUE from, VALUE length) {
    uint64_t offset = NUM2ULL(from);
    size_t size = NUM2SIZET(length);
    const pf2c_spill *spill = pf2c_binding_bytes(self);
    if (offset > pf2c_spill_size(spill)) return Qnil;
    if (size > pf2c_spill_size(spill) - offset) size = (size_t)(pf2c_spill_size(spill) - offset);
    VALUE slice = rb_str_new(NULL, (long)size);
    copy_out(spill, offset, RSTRING_PTR(slice), size);
    RB_GC_GUARD(self);
    return slice;
}

void pf2c_binding_define_bytes(VALUE native) {
    rb_global_variable(&bytes_class);
    bytes_class = rb_define_class_under(native, "Bytes", rb_cObject);
    rb_undef_alloc_func(bytes_class);
    rb_define_singleton_method(bytes_class, "new", bytes_new, 0);
    rb_define_method(bytes_class, "<<", pf2c_binding_append_bytes, 1);
    rb_define_method(bytes_class, "write", bytes_write, 1);
    rb_define_method(bytes_class, "bytesize", bytes_size, 0);
    rb_define_method(bytes_class, "byteslice", bytes_slice, 2);
}
