#include "engine/recording/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"

enum { OPEN_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static bool has_new_root(const pf2c_rotation *rotation) {
    struct stat root;
    return rotation->root.st_ino && stat("/", &root) == 0 &&
           (root.st_dev != rotation->root.st_dev || root.st_ino != rotation->root.st_ino);
}

static void make_directories(const char *directory) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/", directory);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static int open_held_directory(const pf2c_rotation *rotation, int failure) {
    int held = pf2c_held_file_descriptor(&rotation->held_directory);
    errno = failure;
    return held < 0 ? -1 : pf2c_held_file_move_out_of_the_way(openat(held, ".", OPEN_FLAGS));
}

int pf2c_rotation_open_directory(pf2c_rotation *rotation) {
    /* The name would lead into the jail, where nobody looks for the files. */
    if (has_new_root(rotation)) return open_held_directory(rotation, EBADF);
    if (!rotation->root.st_ino) stat("/", &rotation->root);

    int directory = open(rotation->directory, OPEN_FLAGS);
    if (directory < 0 && errno == ENOENT) {
        make_directories(rotation->directory);
        directory = open(rotation->directory, OPEN_FLAGS);
    }
    /* A new user may be let into the directory, though not into one above it. */
    if (directory < 0) return errno == EACCES ? open_held_directory(rotation, EACCES) : -1;
    directory = pf2c_held_file_move_out_of_the_way(directory);
    pf2c_held_file_keep(&rotation->held_directory, directory);
    return directory;
}

int pf2c_rotation_open_unlisted_file(const pf2c_rotation *rotation) {
    bool is_listed = !rotation->has_overrun && !has_new_root(rotation) &&
                     faccessat(AT_FDCWD, rotation->directory, R_OK | X_OK, AT_EACCESS) == 0;
    return is_listed ? -1 : fcntl(pf2c_held_file_descriptor(&rotation->last_file), F_DUPFD_CLOEXEC, 0);
}

void pf2c_rotation_close(pf2c_rotation *rotation) {
    pf2c_held_file_close(&rotation->held_directory);
    pf2c_held_file_close(&rotation->last_file);
    pf2c_memory_free(rotation->directory);
    rotation->directory = NULL;
}
