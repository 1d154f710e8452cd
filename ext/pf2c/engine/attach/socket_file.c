#include "engine/attach/socket_file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/random.h"
#include "engine/os/local_sockets.h"

enum {
    PATH_SIZE = sizeof((struct sockaddr_un){0}.sun_path),
    NAME_SIZE = 40,
    BACKLOG = 64,
    /* A start must stay quick, however many have been killed. Later ones remove the rest. */
    MOST_REMOVALS = 64,
};

static bool join(char path[PATH_SIZE], const char *directory, const char *name) {
    return snprintf(path, PATH_SIZE, "%s/%s", directory, name) < PATH_SIZE;
}

static bool is_private(const char *directory) {
    struct stat status;
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) == S_IRWXU;
}

static bool make_private(const char *directory) {
    if (mkdir(directory, S_IRWXU) == 0) chmod(directory, S_IRWXU); /* whatever the umask */
    return is_private(directory);
}

static bool find_private(char directory[PATH_SIZE], const char *parent, const char *prefix) {
    DIR *listing = opendir(parent);
    if (!listing) return false;
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(listing));) {
        is_found = strncmp(entry->d_name, prefix, strlen(prefix)) == 0 && join(directory, parent, entry->d_name) &&
                   is_private(directory);
    }
    closedir(listing);
    return is_found;
}

static bool choose_directory(char directory[PATH_SIZE], const char *parent) {
    char name[NAME_SIZE];
    int length = snprintf(name, sizeof name, "pf2c-listen-%u", (unsigned)geteuid());
    if (parent[0] != '/' || !join(directory, parent, name)) return false;
    if (make_private(directory)) return true;

    /* Another user may have taken that name, but cannot guess this one. */
    name[length++] = '-';
    name[length] = '\0';
    if (find_private(directory, parent, name)) return true;
    (void)snprintf(name + length, sizeof name - (size_t)length, "%08x", (unsigned)pf2c_random_id());
    return join(directory, parent, name) && make_private(directory);
}

/* A pid that is unknown here may be alive in another container, so this only says which files are worth a probe. */
static bool may_be_stale(const char *name) {
    char *end;
    long pid = strtol(name, &end, 10);
    if (pid <= 0 || pid > INT_MAX || *end != '-') return false;
    return pid == getpid() || (kill((pid_t)pid, 0) != 0 && errno == ESRCH);
}

/* A socket of the wrong type is refused with another error while the owner lives, and does not wake it. */
static bool is_stale(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    int probe = pf2c_local_socket_open(SOCK_DGRAM);
    if (probe < 0) return false;
    bool is_refused = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_refused;
}

static void remove_stale_files(const char *directory) {
    DIR *listing = opendir(directory);
    if (!listing) return;
    int removed = 0;
    for (const struct dirent *entry; removed < MOST_REMOVALS && (entry = readdir(listing));) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        if (may_be_stale(entry->d_name) && join(address.sun_path, directory, entry->d_name) && is_stale(&address))
            removed += unlink(address.sun_path) == 0;
    }
    closedir(listing);
}

bool pf2c_socket_file_open(pf2c_socket_file *file, const char *parent) {
    char directory[PATH_SIZE];
    char name[NAME_SIZE];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(name, sizeof name, "%d-%08x", (int)getpid(), (unsigned)pf2c_random_id());
    if (!choose_directory(directory, parent) || !join(address.sun_path, directory, name)) return false;
    remove_stale_files(directory);

    if (!pf2c_held_file_take(&file->socket, pf2c_local_socket_open(SOCK_STREAM))) return false;
    if (bind(file->socket.descriptor, (const struct sockaddr *)&address, sizeof address) == 0) {
        file->address = address;
        if (chmod(address.sun_path, S_IRUSR | S_IWUSR) == 0 && listen(file->socket.descriptor, BACKLOG) == 0)
            return true;
    }
    pf2c_socket_file_remove(file);
    return false;
}

void pf2c_socket_file_remove(pf2c_socket_file *file) {
    if (file->address.sun_path[0]) unlink(file->address.sun_path);
    pf2c_socket_file_disown(file);
}

void pf2c_socket_file_disown(pf2c_socket_file *file) {
    pf2c_held_file_close(&file->socket);
    file->address.sun_path[0] = '\0';
}
