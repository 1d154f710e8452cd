/* Pf2c::Native::Spool: the file that a recording appends to. Pf2c::Native::SeriesFile: one file of a rotating
 * spool, for a command that writes the chunks of other processes. */
#include "binding/spool_object.h"
#include "binding/binding.h"
#include "binding/bytes_object.h"
#include "binding/disk_calls.h"

#include "core/base/memory.h"
#include "engine/recording/series.h"

static void free_spool(void *data) {
    pf2c_spool_object *object = data;
    if (object->is_lent) return;
    pf2c_spool_close(&object->spool);
    pf2c_memory_free(object);
}

static const rb_data_type_t spool_type = {.wrap_struct_name = "Pf2c spool",
                                          .function = {.dfree = free_spool},
                                          .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};

pf2c_spool_object *pf2c_binding_spool(VALUE self) {
    return rb_check_typeddata(self, &spool_type);
}

static VALUE new_closed(VALUE klass) {
    VALUE self = rb_data_typed_object_wrap(klass, NULL, &spool_type);
    pf2c_spool_object *object = pf2c_memory_zeroed(1, sizeof *object);
    if (!object) rb_memerror();
    RTYPEDDATA_DATA(self) = object;
    return self;
}

typedef struct {
    pf2c_spool *spool;
    const char *path;
    bool creates;
    pf2c_rotation rotation;
    pf2c_error error;
} opening;

static VALUE new_open(VALUE klass, bool (*work)(void *), VALUE path, opening *wanted) {
    VALUE self = new_closed(klass);
    wanted->spool = &pf2c_binding_spool(self)->spool;
    wanted->path = StringValueCStr(path);
    if (!pf2c_disk_call(work, wanted)) pf2c_binding_raise(&wanted->error);
    RB_GC_GUARD(path);
    return self;
}

static bool open_named(void *argument) {
    opening *wanted = argument;
    return pf2c_spool_open(wanted->spool, wanted->path, wanted->creates, &wanted->error);
}

static VALUE spool_open(VALUE klass, VALUE path, VALUE create) {
    return new_open(klass, open_named, path, &(opening){.creates = RTEST(create)});
}

static bool open_beside(void *argument) {
    opening *wanted = argument;
    return pf2c_spool_open_beside(wanted->spool, wanted->path, &wanted->error);
}

static VALUE spool_beside(VALUE klass, VALUE out) {
    if (*StringValueCStr(out) != '/') rb_raise(rb_eArgError, "the path is not absolute");
    return new_open(klass, open_beside, out, &(opening){0});
}

static bool open_temporary(void *argument) {
    opening *wanted = argument;
    return pf2c_spool_open_temporary(wanted->spool, wanted->path, &wanted->error);
}

static VALUE spool_temporary(VALUE klass, VALUE directory) {
    return new_open(klass, open_temporary, directory, &(opening){0});
}

pf2c_rotation pf2c_binding_rotation(VALUE id, VALUE period_s, VALUE most_bytes) {
    pf2c_rotation rotation = {.id = NUM2UINT(id), .period_s = NUM2LL(period_s), .most_bytes = NUM2LL(most_bytes)};
    if (rotation.period_s < 1) rb_raise(rb_eArgError, "a period lasts a second or more");
    return rotation;
}

static bool open_rotating(void *argument) {
    opening *wanted = argument;
    wanted->rotation.directory = (char *)wanted->path;
    if (!pf2c_spool_open_rotating(wanted->spool, &wanted->rotation, &wanted->error)) return false;
    pf2c_series_open(&wanted->spool->rotation);
    return true;
}

static VALUE spool_rotating(VALUE klass, VALUE directory, VALUE id, VALUE period_s, VALUE most_bytes) {
    opening wanted = {.rotation = pf2c_binding_rotation(id, period_s, most_bytes)};
    return new_open(klass, open_rotating, directory, &wanted);
}

static VALUE copy_to_string(VALUE buffer) {
    const pf2c_buffer *bytes = (const pf2c_buffer *)buffer;
    return rb_str_new((const char *)bytes->bytes, (long)bytes->size);
}

static VALUE free_buffer(VALUE buffer) {
    pf2c_buffer_free((pf2c_buffer *)buffer);
    return Qnil;
}

VALUE pf2c_binding_take_bytes(pf2c_buffer *buffer) {
    return rb_ensure(copy_to_string, (VALUE)buffer, free_buffer, (VALUE)buffer);
}

/* They must be read before any Ruby code runs, and not be freed. */
static pf2c_buffer borrow_bytes(VALUE string) {
    Check_Type(string, T_STRING);
    return (pf2c_buffer){.bytes = (uint8_t *)RSTRING_PTR(string), .size = (size_t)RSTRING_LEN(string)};
}

static VALUE spool_append(VALUE self, VALUE chunks) {
    pf2c_buffer bytes = borrow_bytes(chunks);
    pf2c_error error;
    if (!pf2c_spool_append(&pf2c_binding_spool(self)->spool, &bytes, &error)) pf2c_binding_raise(&error);
    return Qnil;
}

VALUE pf2c_binding_read_spool(VALUE self) {
    VALUE bytes = pf2c_binding_new_bytes();
    pf2c_error error;
    bool is_read = pf2c_spool_read(&pf2c_binding_spool(self)->spool, pf2c_binding_bytes(bytes), &error);
    pf2c_binding_account_bytes(bytes);
    if (!is_read) pf2c_binding_raise(&error);
    return bytes;
}

static VALUE spool_busy_elsewhere(VALUE self) {
    return pf2c_spool_is_busy_elsewhere(&pf2c_binding_spool(self)->spool) ? Qtrue : Qfalse;
}

static VALUE spool_open_elsewhere(VALUE self) {
    return pf2c_spool_is_open_elsewhere(&pf2c_binding_spool(self)->spool) ? Qtrue : Qfalse;
}

static VALUE spool_claim(VALUE self) {
    return pf2c_spool_claim(&pf2c_binding_spool(self)->spool) ? Qtrue : Qfalse;
}

static VALUE spool_path(VALUE self) {
    const char *path = pf2c_binding_spool(self)->spool.path;
    return path ? rb_filesystem_str_new_cstr(path) : Qnil;
}

static VALUE spool_descriptor(VALUE self) {
    return INT2NUM(pf2c_held_file_descriptor(&pf2c_binding_spool(self)->spool.file));
}

pf2c_loss_listener pf2c_binding_loss_listener(VALUE address) {
    pf2c_loss_listener listener;
    (void)snprintf(listener.text, sizeof listener.text, "%s", StringValueCStr(address));
    return listener;
}

static VALUE spool_report_to(VALUE self, VALUE address) {
    pf2c_binding_spool(self)->spool.listener = pf2c_binding_loss_listener(address);
    return Qnil;
}

static VALUE spool_report_loss(VALUE klass, VALUE address, VALUE reason) {
    pf2c_loss_listener listener = pf2c_binding_loss_listener(address);
    pf2c_loss_report(&listener, 0, StringValueCStr(reason));
    return Qnil;
}

static VALUE spool_close(VALUE self) {
    pf2c_spool_object *object = pf2c_binding_spool(self);
    if (!object->is_lent) pf2c_spool_close(&object->spool);
    return Qnil;
}

static const rb_data_type_t file_type = {.wrap_struct_name = "Pf2c series file",
                                         .function = {.dfree = RUBY_TYPED_DEFAULT_FREE},
                                         .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};

static pf2c_series_file *file_of(VALUE self) {
    return rb_check_typeddata(self, &file_type);
}

static pf2c_rotation *rotation_of(VALUE spool) {
    pf2c_rotation *rotation = &pf2c_binding_spool(spool)->spool.rotation;
    if (!rotation->directory) rb_raise(rb_eArgError, "the spool does not rotate");
    return rotation;
}

static VALUE file_new(VALUE klass, VALUE period, VALUE part) {
    VALUE self = rb_data_typed_object_zalloc(klass, sizeof(pf2c_series_file), &file_type);
    *file_of(self) = (pf2c_series_file){.period = NUM2LL(period), .part = NUM2UINT(part)};
    return self;
}

static VALUE file_part(VALUE self) {
    return UINT2NUM(file_of(self)->part);
}

static VALUE file_state(VALUE self, VALUE spool) {
    static const char *const names[] = {[PF2C_SERIES_FILE_HAS_ROOM] = "has_room",
                                        [PF2C_SERIES_FILE_IS_FULL] = "full",
                                        [PF2C_SERIES_FILE_IS_GONE] = "gone"};
    const char *name = names[pf2c_series_look_at(rotation_of(spool), file_of(self))];
    return ID2SYM(rb_intern(name));
}

static VALUE file_append(VALUE self, VALUE spool, VALUE chunks) {
    pf2c_buffer bytes = borrow_bytes(chunks);
    pf2c_error error;
    if (!pf2c_series_append(rotation_of(spool), file_of(self), &bytes, &error)) pf2c_binding_raise(&error);
    return Qnil;
}

static void define_series_file(VALUE native) {
    VALUE klass = rb_define_class_under(native, "SeriesFile", rb_cObject);
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "new", file_new, 2);
    rb_define_method(klass, "part", file_part, 0);
    rb_define_method(klass, "state", file_state, 1);
    rb_define_method(klass, "append", file_append, 2);
}

void pf2c_binding_define_spool(VALUE native) {
    define_series_file(native);
    VALUE klass = rb_define_class_under(native, "Spool", rb_cObject);
    rb_undef_alloc_func(klass);
    rb_define_singleton_method(klass, "open", spool_open, 2);
    rb_define_singleton_method(klass, "beside", spool_beside, 1);
    rb_define_singleton_method(klass, "temporary", spool_temporary, 1);
    rb_define_singleton_method(klass, "rotating", spool_rotating, 4);
    rb_define_method(klass, "read", pf2c_binding_read_spool, 0);
    rb_define_method(klass, "append", spool_append, 1);
    rb_define_method(klass, "busy_elsewhere?", spool_busy_elsewhere, 0);
    rb_define_method(klass, "open_elsewhere?", spool_open_elsewhere, 0);
    rb_define_method(klass, "claim", spool_claim, 0);
    rb_define_method(klass, "path", spool_path, 0);
    rb_define_method(klass, "descriptor", spool_descriptor, 0);
    rb_define_method(klass, "report_to", spool_report_to, 1);
    rb_define_singleton_method(klass, "report_loss", spool_report_loss, 2);
    rb_define_method(klass, "close", spool_close, 0);
}
