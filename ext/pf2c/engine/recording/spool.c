#include "engine/recording/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "engine/os/os.h"

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY, READ_BYTES = 256 * 1024 };

/* Programs assume that the lowest descriptors are theirs: a closed standard stream, or 3 and up from a supervisor. */
enum { LOWEST_DESCRIPTOR = 100 };

int pf2c_spool_move_out_of_the_way(int descriptor) {
    int moved = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (moved < 0) return descriptor;
    close(descriptor);
    return moved;
}

static bool adopt(pf2c_spool *spool, int descriptor, const char *name, pf2c_error *error) {
    struct stat status;
    *spool = (pf2c_spool){.descriptor = pf2c_spool_move_out_of_the_way(descriptor)};
    if (descriptor < 0 || fstat(spool->descriptor, &status) != 0) return pf2c_error_from_errno(error, name);
    spool->device = status.st_dev;
    spool->inode = status.st_ino;
    return true;
}

bool pf2c_spool_open(pf2c_spool *spool, const char *path, bool create, pf2c_error *error) {
    if (!adopt(spool, open(path, OPEN_FLAGS | (create ? O_CREAT : 0), 0666), path, error)) return false;
    spool->path = pf2c_memory_copy_text(path, strlen(path));
    if (spool->path) return true;
    pf2c_spool_close(spool);
    return pf2c_error_no_memory(error);
}

bool pf2c_spool_open_temporary(pf2c_spool *spool, const char *directory, pf2c_error *error) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/pf2c-XXXXXX", directory);
    int descriptor = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    return adopt(spool, descriptor, directory, error);
}

bool pf2c_spool_open_rotating(pf2c_spool *spool, pf2c_rotation rotation, pf2c_error *error) {
    rotation.directory = pf2c_memory_copy_text(rotation.directory, strlen(rotation.directory));
    *spool = (pf2c_spool){.descriptor = -1, .rotation = rotation};
    return rotation.directory || pf2c_error_no_memory(error);
}

static bool is_the_file(const pf2c_spool *spool, int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == spool->device && status.st_ino == spool->inode;
}

/* A daemon closes descriptors that it does not know, and the number may by now be one of its own files. */
static int checked_descriptor(pf2c_spool *spool) {
    int descriptor = spool->descriptor;
    if (is_the_file(spool, descriptor)) return descriptor;

    int reopened = spool->path ? pf2c_spool_move_out_of_the_way(open(spool->path, OPEN_FLAGS)) : -1;
    if (is_the_file(spool, reopened)) {
        if (atomic_compare_exchange_strong(&spool->descriptor, &descriptor, reopened)) return reopened;
    } else {
        descriptor = -1;
    }
    if (reopened >= 0 && reopened != descriptor) close(reopened);
    return descriptor;
}

const char *pf2c_spool_name(const pf2c_spool *spool) {
    if (spool->rotation.directory) return spool->rotation.directory;
    return spool->path ? spool->path : "the recording's temporary file";
}

static bool fail(const pf2c_spool *spool, pf2c_error *error) {
    const char *name = pf2c_spool_name(spool);
    return errno == EBADF ? pf2c_error_set(error, "%s: closed by the program", name)
                          : pf2c_error_from_errno(error, name);
}

void pf2c_spool_close(pf2c_spool *spool) {
    if (is_the_file(spool, spool->descriptor)) close(spool->descriptor);
    pf2c_memory_free(spool->path);
    pf2c_memory_free(spool->rotation.directory);
    *spool = (pf2c_spool){.descriptor = -1};
}

bool pf2c_spool_truncate(pf2c_spool *spool, pf2c_error *error) {
    return spool->rotation.directory || ftruncate(checked_descriptor(spool), 0) == 0 || fail(spool, error);
}

bool pf2c_spool_append(pf2c_spool *spool, const pf2c_buffer *chunks, pf2c_error *error) {
    /* The kernel drops a process's lock when the program closes any descriptor of the file, as after reading it. */
    pf2c_spool_set_busy(spool, true);
    ssize_t written = write(checked_descriptor(spool), chunks->bytes, chunks->size);
    if (written == (ssize_t)chunks->size) return true;
    if (written >= 0) errno = ENOSPC;
    return fail(spool, error);
}

bool pf2c_spool_read(pf2c_spool *spool, pf2c_buffer *out, pf2c_error *error) {
    if (spool->rotation.directory) return true;
    int descriptor = checked_descriptor(spool);
    for (off_t offset = 0;;) {
        uint8_t *room = pf2c_buffer_room(out, READ_BYTES);
        if (!room) return pf2c_error_no_memory(error);
        ssize_t size = pread(descriptor, room, READ_BYTES, offset);
        if (size <= 0) return size == 0 || fail(spool, error);
        out->size += (size_t)size;
        offset += size;
    }
}

/* Two shared record locks. That on the first byte belongs to the process. That on the second belongs to the open file,
 * which a fork inherits, and lasts until every process has closed it. */
void pf2c_spool_set_busy(pf2c_spool *spool, bool busy) {
    int descriptor = checked_descriptor(spool);
    fcntl(descriptor, F_SETLK, &(struct flock){.l_type = busy ? F_RDLCK : F_UNLCK, .l_start = 0, .l_len = 1});
    pf2c_os_lock_while_open(descriptor, 1);
}

static bool is_locked(pf2c_spool *spool, off_t byte) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(checked_descriptor(spool), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool pf2c_spool_is_busy_elsewhere(pf2c_spool *spool) {
    return is_locked(spool, 0);
}

bool pf2c_spool_is_open_elsewhere(pf2c_spool *spool) {
    return is_locked(spool, 1);
}
