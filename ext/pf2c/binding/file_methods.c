/* What pf2c's Ruby code needs of files, and cannot get from Ruby. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding/binding.h"

typedef struct {
    DIR *directory;
    const char *pattern;
    int file;
} reading;

/* Nil unless it is a regular file that can be read whole. */
static VALUE read_file(int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return Qnil;
    VALUE bytes = rb_str_new(NULL, status.st_size);
    return read(file, RSTRING_PTR(bytes), (size_t)status.st_size) == status.st_size ? rb_obj_freeze(bytes) : Qnil;
}

static VALUE read_matches(VALUE argument) {
    reading *job = (reading *)argument;
    VALUE files = rb_hash_new();
    for (const struct dirent *entry; (entry = readdir(job->directory));) { // NOLINT(concurrency-mt-unsafe): ours alone
        if (fnmatch(job->pattern, entry->d_name, FNM_PERIOD) != 0) continue;
        job->file = openat(dirfd(job->directory), entry->d_name, O_RDONLY | O_CLOEXEC);
        VALUE bytes = read_file(job->file);
        close(job->file);
        job->file = -1;
        if (!NIL_P(bytes)) rb_hash_aset(files, rb_utf8_str_new_cstr(entry->d_name), bytes);
    }
    return files;
}

static VALUE end_reading(VALUE argument) {
    const reading *job = (const reading *)argument;
    if (job->file >= 0) close(job->file);
    closedir(job->directory);
    return Qnil;
}

/* The files of a directory that match a pattern, as a Hash from name to bytes. It keeps the GVL: Ruby would give that
 * up several times a file, and beside a busy thread wait 100 ms each time to get it back. */
static VALUE native_read_files(VALUE self, VALUE directory, VALUE pattern) {
    reading job = {.pattern = StringValueCStr(pattern), .file = -1};
    job.directory = opendir(StringValueCStr(directory));
    if (!job.directory) rb_sys_fail_str(directory);
    VALUE files = rb_ensure(read_matches, (VALUE)&job, end_reading, (VALUE)&job);
    RB_GC_GUARD(pattern);
    return files;
}

/* Sets a constant of Pf2c, unless it is set. In Ruby a trap handler or a thread could come between the two steps. */
static VALUE native_define_once(VALUE self, VALUE name, VALUE value) {
    VALUE pf2c = rb_path2class("Pf2c");
    ID id = rb_sym2id(name);
    if (rb_const_defined_at(pf2c, id)) return Qfalse;
    rb_const_set(pf2c, id, value);
    return Qtrue;
}

/* A handler, and not SIG_IGN, which a program that another thread starts meanwhile would inherit. */
static void do_nothing(int signal) {
}

static void replace_size_handler(void (*old)(int), void (*new)(int)) {
    struct sigaction action;
    if (sigaction(SIGXFSZ, NULL, &action) == 0 && action.sa_handler == old)
        sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = new}, NULL);
}

/* Counted under the GVL of the main Ractor. */
static unsigned limited_writers;

static VALUE end_limited_write(VALUE unused) {
    if (--limited_writers == 0) replace_size_handler(do_nothing, SIG_DFL);
    return Qnil;
}

/* Within the block a write past `ulimit -f` fails with EFBIG, where SIGXFSZ would end the process. A handler of the
 * program's stays. The signal is not blocked instead, because a Ruby thread may move to another native one. */
static VALUE native_surviving_size_limit(VALUE self) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return rb_yield(Qnil);
    limited_writers++;
    replace_size_handler(SIG_DFL, do_nothing);
    return rb_ensure(rb_yield, Qnil, end_limited_write, Qnil);
}

/* FakeFS puts classes of its own under these names at the top level. Code inside Pf2c finds the real ones first. */
static void keep_class(VALUE pf2c, const char *name, VALUE klass) {
    rb_const_set(pf2c, rb_intern(name), klass);
    rb_funcall(pf2c, rb_intern("private_constant"), 1, ID2SYM(rb_intern(name)));
}

void pf2c_binding_define_files(VALUE pf2c, VALUE native) {
    keep_class(pf2c, "File", rb_cFile);
    keep_class(pf2c, "Dir", rb_cDir);
    keep_class(pf2c, "IO", rb_cIO);
    rb_define_singleton_method(native, "read_files", native_read_files, 2);
    rb_define_singleton_method(native, "define_once", native_define_once, 2);
    rb_define_singleton_method(native, "surviving_size_limit", native_surviving_size_limit, 0);
}
