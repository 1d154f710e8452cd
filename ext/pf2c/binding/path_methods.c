/* Pf2c::Native::Paths: what a start must know of its files. Ruby's own methods give up the GVL for each question, and
 * beside a busy thread wait 100 ms to get it back. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding/binding.h"

static VALUE paths_kind(VALUE self, VALUE path) {
    struct stat status;
    if (stat(StringValueCStr(path), &status) != 0) return Qnil;
    if (S_ISDIR(status.st_mode)) return ID2SYM(rb_intern("directory"));
    return S_ISREG(status.st_mode) ? ID2SYM(rb_intern("file")) : ID2SYM(rb_intern("special"));
}

static VALUE paths_is_writable(VALUE self, VALUE path) {
    return faccessat(AT_FDCWD, StringValueCStr(path), W_OK, AT_EACCESS) == 0 ? Qtrue : Qfalse;
}

static VALUE paths_link(VALUE self, VALUE path) {
    char target[PATH_MAX];
    ssize_t length = readlink(StringValueCStr(path), target, sizeof target);
    return length < 0 ? Qnil : rb_str_new(target, length);
}

static VALUE paths_read(VALUE self, VALUE path, VALUE most_bytes) {
    long most = NUM2LONG(most_bytes), length = 0;
    VALUE bytes = rb_str_new(NULL, most);
    int file = open(StringValueCStr(path), O_RDONLY | O_CLOEXEC);
    if (file < 0) rb_sys_fail_str(path);
    int failure = 0;
    for (ssize_t count = 1; count != 0 && length < most && !failure;) {
        count = read(file, RSTRING_PTR(bytes) + length, (size_t)(most - length));
        if (count > 0) length += count;
        if (count < 0 && errno != EINTR) failure = errno;
    }
    close(file);
    if (failure) rb_syserr_fail_str(failure, path);
    return rb_str_resize(bytes, length);
}

static VALUE paths_try_creating(VALUE self, VALUE path) {
    int file = open(StringValueCStr(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) rb_sys_fail_str(path);
    close(file);
    unlink(StringValueCStr(path));
    return Qnil;
}

/* It may exist, since another process can be quicker. */
static VALUE paths_make_directory(VALUE self, VALUE path) {
    if (mkdir(StringValueCStr(path), S_IRWXU | S_IRWXG | S_IRWXO) != 0 && errno != EEXIST) rb_sys_fail_str(path);
    return Qnil;
}

void pf2c_binding_define_paths(VALUE native) {
    VALUE paths = rb_define_module_under(native, "Paths");
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(paths, "kind", paths_kind, 1);
    rb_define_singleton_method(paths, "writable?", paths_is_writable, 1);
    rb_define_singleton_method(paths, "link", paths_link, 1);
    rb_define_singleton_method(paths, "read", paths_read, 2);
    rb_define_singleton_method(paths, "try_creating", paths_try_creating, 1);
    rb_define_singleton_method(paths, "make_directory", paths_make_directory, 1);
    rb_ext_ractor_safe(false);
}
