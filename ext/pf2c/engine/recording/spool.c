#include "engine/recording/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/newer_posix.h"
#include "engine/os/os.h"

enum { MOST_PAUSES = 100 };
enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY, FIRST_READ_BYTES = 1024, READ_BYTES = 256 * 1024 };

/* Two shared record locks. That on the first byte belongs to the process. That on the second belongs to the open file,
 * which a fork inherits, and lasts until every process has closed it. */
enum { BUSY_BYTE, IN_USE_BYTE };

/* An exclusive lock is held for a few system calls. One that lasts is not ours, or its holder has been stopped. */
enum { LOCK_TRIES = 500, LOCK_RETRY_PERIOD = PF2C_MILLISECOND };

static bool adopt(pf2c_spool *spool, int descriptor, const char *name, pf2c_error *error) {
    *spool = (pf2c_spool){0};
    bool is_held = pf2c_held_file_keep(&spool->file, descriptor) || pf2c_error_from_errno(error, name);
    if (descriptor >= 0) close(descriptor);
    return is_held;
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

bool pf2c_spool_open_rotating(pf2c_spool *spool, const pf2c_rotation *rotation, pf2c_error *error) {
    char *directory = pf2c_memory_copy_text(rotation->directory, strlen(rotation->directory));
    *spool = (pf2c_spool){.rotation = {directory, rotation->id, rotation->period_s, rotation->most_bytes}};
    return directory || pf2c_error_no_memory(error);
}

/* The number of the process, if `name` is STEM.PID.msgpack; else 0. */
static long process_in(const char *name, const char *stem) {
    size_t length = strlen(stem);
    if (strncmp(name, stem, length) != 0 || name[length] != '.') return 0;
    const char *digits = name + length + 1;
    return strcmp(digits + strspn(digits, "0123456789"), ".msgpack") == 0 ? strtol(digits, NULL, 10) : 0;
}

static long process_in_use(DIR *directory, const char *stem) {
    for (const struct dirent *found; (found = readdir(directory));) { // NOLINT(concurrency-mt-unsafe): our own stream
        long process = process_in(found->d_name, stem);
        int file = process ? openat(dirfd(directory), found->d_name, OPEN_FLAGS | O_NOFOLLOW | O_NONBLOCK) : -1;
        if (file < 0) continue;
        bool is_in_use = pf2c_os_is_locked_while_open(file, IN_USE_BYTE);
        close(file);
        if (is_in_use) return process;
    }
    return 0;
}

bool pf2c_spool_open_beside(pf2c_spool *spool, const char *out, pf2c_error *error) {
    char path[PATH_MAX];
    const char *stem = strrchr(out, '/') + 1;
    (void)snprintf(path, sizeof path, "%.*s", (int)(stem - out), out);
    DIR *directory = opendir(path);
    /* Or two that start at the same moment would each find none. */
    for (int tries = 0; directory && tries < LOCK_TRIES; tries++) {
        if (flock(dirfd(directory), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
        pf2c_clock_pause(LOCK_RETRY_PERIOD);
    }
    long process = directory ? process_in_use(directory, stem) : 0;
    (void)snprintf(path, sizeof path, "%s.%ld.msgpack", out, process ? process : (long)getpid());
    bool is_open = pf2c_spool_open(spool, path, true, error);
    if (is_open) pf2c_os_lock_while_open(spool->file.descriptor, IN_USE_BYTE, false);
    spool->is_first = is_open && directory && !process;
    if (directory) {
        flock(dirfd(directory), LOCK_UN);
        closedir(directory);
    }
    return is_open;
}

/* Opens the file again if the program has closed it. */
static int checked_descriptor(pf2c_spool *spool) {
    int descriptor = spool->file.descriptor;
    if (pf2c_held_file_is(&spool->file, descriptor)) return descriptor;

    int reopened = spool->path ? pf2c_held_file_move_out_of_the_way(open(spool->path, OPEN_FLAGS)) : -1;
    if (pf2c_held_file_is(&spool->file, reopened)) {
        if (atomic_compare_exchange_strong(&spool->file.descriptor, &descriptor, reopened)) return reopened;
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
    return pf2c_held_file_fail(pf2c_spool_name(spool), error);
}

void pf2c_spool_close(pf2c_spool *spool) {
    pf2c_held_file_close(&spool->file);
    pf2c_rotation_close(&spool->rotation);
    pf2c_memory_free(spool->path);
    *spool = (pf2c_spool){0};
}

static void share(int descriptor) {
    for (int tries = 0; tries < LOCK_TRIES && !pf2c_os_lock_while_open(descriptor, IN_USE_BYTE, false); tries++)
        pf2c_clock_pause(LOCK_RETRY_PERIOD);
}

bool pf2c_spool_claim(pf2c_spool *spool) {
    int descriptor = checked_descriptor(spool);
    if (!spool->is_first && !pf2c_os_lock_while_open(descriptor, IN_USE_BYTE, true)) return false;
    share(descriptor);
    return spool->path && pf2c_held_file_is_at(&spool->file, spool->path);
}

bool pf2c_spool_truncate(pf2c_spool *spool, pf2c_error *error) {
    if (spool->rotation.directory) return true;
    int descriptor = checked_descriptor(spool);
    bool is_alone = pf2c_os_lock_while_open(descriptor, IN_USE_BYTE, true);
    /* Once a file has been truncated, even an empty one, ext4 makes its close start the writes to the disk. */
    struct stat status;
    bool is_empty = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
    bool is_ready = !is_alone || is_empty || ftruncate(descriptor, 0) == 0 || fail(spool, error);
    share(descriptor);
    return is_ready;
}

void pf2c_spool_explain_short_write(int descriptor, ssize_t written) {
    if (written < 0) return;
    struct rlimit limit;
    bool is_at_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)lseek(descriptor, 0, SEEK_END) >= limit.rlim_cur;
    errno = is_at_limit ? EFBIG : ENOSPC;
}

bool pf2c_spool_append(pf2c_spool *spool, const pf2c_buffer *chunks, pf2c_error *error) {
    /* The kernel drops a process's lock when the program closes any descriptor of the file, as after reading it. */
    pf2c_spool_set_busy(spool, true);
    int descriptor = checked_descriptor(spool);
    spool->is_appending = true;
    ssize_t written = write(descriptor, chunks->bytes, chunks->size);
    spool->is_appending = false;
    if (written == (ssize_t)chunks->size) return true;
    pf2c_spool_explain_short_write(descriptor, written);
    return fail(spool, error);
}

static bool read_all(const pf2c_spool *spool, int descriptor, pf2c_spill *out, pf2c_error *error) {
    int pauses = 0;
    for (off_t offset = 0;;) {
        /* A profile keeps the room, so a short file gets little of it. */
        size_t step = offset < READ_BYTES ? (size_t)offset / 2 + FIRST_READ_BYTES : READ_BYTES;
        uint8_t *room = pf2c_spill_room(out, step);
        if (!room) return pf2c_error_no_memory(error);
        bool was_appending = spool->is_appending;
        ssize_t size = pread(descriptor, room, step, offset);
        /* A write shows page by page, and half a chunk would be read as damage. The disk may hang, so this gives up. */
        if (size == 0 && was_appending && pauses++ < MOST_PAUSES) {
            pf2c_clock_pause(PF2C_MILLISECOND);
            continue;
        }
        if (size <= 0) return size == 0 || fail(spool, error);
        out->tail.size += (size_t)size;
        offset += size;
    }
}

bool pf2c_spool_read(pf2c_spool *spool, pf2c_spill *out, pf2c_error *error) {
    if (!spool->rotation.directory) return read_all(spool, checked_descriptor(spool), out, error);
    int descriptor = pf2c_rotation_open_unlisted_file(&spool->rotation);
    if (descriptor < 0) return true;
    bool is_read = read_all(spool, descriptor, out, error);
    close(descriptor);
    return is_read;
}

void pf2c_spool_set_busy(pf2c_spool *spool, bool busy) {
    int descriptor = checked_descriptor(spool);
    fcntl(descriptor, F_SETLK, &(struct flock){.l_type = busy ? F_RDLCK : F_UNLCK, .l_start = BUSY_BYTE, .l_len = 1});
    pf2c_os_lock_while_open(descriptor, IN_USE_BYTE, false);
}

bool pf2c_spool_is_busy_elsewhere(pf2c_spool *spool) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = BUSY_BYTE, .l_len = 1};
    return fcntl(checked_descriptor(spool), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool pf2c_spool_is_open_elsewhere(pf2c_spool *spool) {
    return pf2c_os_is_locked_while_open(checked_descriptor(spool), IN_USE_BYTE);
}
