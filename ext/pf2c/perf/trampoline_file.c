#include "perf/trampoline_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The program may have closed the descriptor, and may have been given its number again. */
static bool is_still_ours(const pf2c_trampoline_file *file) {
    struct stat status;
    return file->is_open && fstat(file->descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

bool pf2c_trampoline_file_open(pf2c_trampoline_file *file, pf2c_error *error) {
    if (is_still_ours(file)) return true;
    file->is_open = false;
    int descriptor = open(file->path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (descriptor < 0) return pf2c_error_from_errno(error, file->path);
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_nlink != 1) {
        close(descriptor);
        return pf2c_error_set(error, "%s: not a plain file of this user's", file->path);
    }
    file->is_open = true;
    file->descriptor = descriptor;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return true;
}

/* Past `ulimit -f` the kernel would kill the program. */
static bool has_room(int descriptor, size_t size) {
    struct rlimit limit;
    struct stat status;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
    return fstat(descriptor, &status) == 0 && (rlim_t)status.st_size + size <= limit.rlim_cur;
}

bool pf2c_trampoline_file_append(pf2c_trampoline_file *file, const pf2c_buffer *bytes, pf2c_error *error) {
    if (bytes->failed) return pf2c_error_no_memory(error);
    if (!pf2c_trampoline_file_open(file, error)) return false;
    if (!has_room(file->descriptor, bytes->size)) {
        errno = EFBIG;
        return pf2c_error_from_errno(error, file->path);
    }
    for (size_t done = 0; done < bytes->size;) {
        ssize_t written = write(file->descriptor, bytes->bytes + done, bytes->size - done);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return pf2c_error_from_errno(error, file->path);
        done += (size_t)written;
    }
    return true;
}

void pf2c_trampoline_file_close(pf2c_trampoline_file *file) {
    if (is_still_ours(file)) close(file->descriptor);
    file->is_open = false;
}
