#include "engine/recording/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "engine/os/os.h"

/* Programs assume that the lowest descriptors are theirs: a closed standard stream, or 3 and up from a supervisor. */
enum { LOWEST_DESCRIPTOR = 100 };

int pf2c_held_file_move_out_of_the_way(int descriptor) {
    int moved = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (moved < 0) return descriptor;
    close(descriptor);
    return moved;
}

static bool describes(const struct stat *status, const pf2c_held_file *held) {
    return held->inode && status->st_dev == held->device && status->st_ino == held->inode;
}

bool pf2c_held_file_is(const pf2c_held_file *held, int descriptor) {
    struct stat status;
    return held->inode && fstat(descriptor, &status) == 0 && describes(&status, held);
}

bool pf2c_held_file_is_at(const pf2c_held_file *held, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && describes(&status, held);
}

int pf2c_held_file_descriptor(const pf2c_held_file *held) {
    int descriptor = held->descriptor;
    return pf2c_held_file_is(held, descriptor) ? descriptor : -1;
}

bool pf2c_held_file_keep(pf2c_held_file *held, int descriptor) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) return false;
    int old = pf2c_held_file_descriptor(held);
    if (old >= 0 && describes(&status, held)) return true;

    /* The number stays, so that another thread never finds one of the program's files under it. */
    int copy = old >= 0 ? pf2c_os_replace_descriptor(old, descriptor)
                        : pf2c_held_file_move_out_of_the_way(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (copy < 0) return false;
    held->descriptor = copy;
    held->device = status.st_dev;
    held->inode = status.st_ino;
    return true;
}

bool pf2c_held_file_take(pf2c_held_file *held, int descriptor) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) return false;
    held->descriptor = pf2c_held_file_move_out_of_the_way(descriptor);
    held->device = status.st_dev;
    held->inode = status.st_ino;
    return true;
}

void pf2c_held_file_close(pf2c_held_file *held) {
    int descriptor = pf2c_held_file_descriptor(held);
    if (descriptor >= 0) close(descriptor);
    held->inode = 0;
}

bool pf2c_held_file_fail(const char *name, pf2c_error *error) {
    if (errno == EBADF) return pf2c_error_set(error, "%s: closed by the program", name);
    return pf2c_error_from_errno(error, name);
}
