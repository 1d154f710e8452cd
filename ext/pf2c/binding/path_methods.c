/* Pf2c::Native::Paths: what a start must know of its files, without giving up the GVL for each question. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding/binding.h"
#include "binding/disk_calls.h"

typedef struct {
    const char *path;
    void *answer;
    size_t room;
    size_t length;
} question;

static bool ask(bool (*work)(void *), VALUE path, question *asked) {
    asked->path = StringValueCStr(path);
    bool is_answered = pf2c_disk_call(work, asked);
    RB_GC_GUARD(path);
    return is_answered;
}

static bool get_status(void *argument) {
    const question *asked = argument;
    return stat(asked->path, asked->answer) == 0;
}

static VALUE paths_kind(VALUE self, VALUE path) {
    struct stat status = {0};
    if (!ask(get_status, path, &(question){.answer = &status})) return Qnil;
    if (S_ISDIR(status.st_mode)) return ID2SYM(rb_intern("directory"));
    return S_ISREG(status.st_mode) ? ID2SYM(rb_intern("file")) : ID2SYM(rb_intern("special"));
}

static bool is_writable(void *asked) {
    return faccessat(AT_FDCWD, ((const question *)asked)->path, W_OK, AT_EACCESS) == 0;
}

/* Nil if there is no such file. */
static VALUE paths_is_writable(VALUE self, VALUE path) {
    if (ask(is_writable, path, &(question){0})) return Qtrue;
    return errno == ENOENT ? Qnil : Qfalse;
}

static bool read_link(void *argument) {
    question *asked = argument;
    ssize_t length = readlink(asked->path, asked->answer, asked->room);
    asked->length = (size_t)length;
    return length >= 0;
}

static VALUE paths_link(VALUE self, VALUE path) {
    char target[PATH_MAX];
    question asked = {.answer = target, .room = sizeof target};
    return ask(read_link, path, &asked) ? rb_str_new(target, (long)asked.length) : Qnil;
}

static bool read_file(void *argument) {
    question *asked = argument;
    int file = open(asked->path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    int failure = 0;
    for (ssize_t count = 1; count != 0 && asked->length < asked->room && !failure;) {
        count = read(file, (char *)asked->answer + asked->length, asked->room - asked->length);
        if (count > 0) asked->length += (size_t)count;
        if (count < 0 && errno != EINTR) failure = errno;
    }
    close(file);
    errno = failure;
    return !failure;
}

static VALUE paths_read(VALUE self, VALUE path, VALUE most_bytes) {
    VALUE bytes = rb_str_new(NULL, NUM2LONG(most_bytes));
    question asked = {.answer = RSTRING_PTR(bytes), .room = (size_t)RSTRING_LEN(bytes)};
    if (!ask(read_file, path, &asked)) rb_sys_fail_str(path);
    return rb_str_resize(bytes, (long)asked.length);
}

static bool create_and_remove(void *argument) {
    const question *asked = argument;
    int file = open(asked->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return false;
    close(file);
    unlink(asked->path);
    return true;
}

static VALUE paths_try_creating(VALUE self, VALUE path) {
    if (!ask(create_and_remove, path, &(question){0})) rb_sys_fail_str(path);
    return Qnil;
}

/* It may exist, since another process can be quicker. */
static bool make_directory(void *asked) {
    return mkdir(((const question *)asked)->path, S_IRWXU | S_IRWXG | S_IRWXO) == 0 || errno == EEXIST;
}

static VALUE paths_make_directory(VALUE self, VALUE path) {
    if (!ask(make_directory, path, &(question){0})) rb_sys_fail_str(path);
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
