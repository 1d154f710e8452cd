#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/attach/socket_file.h"
#include "engine/os/local_sockets.h"

static char parent[] = "/tmp/pf2c-socket-XXXXXX";
static char usual[64];
static pf2c_socket_file file;

static void make_parent(void) {
    cr_assert(mkdtemp(parent));
    (void)snprintf(usual, sizeof usual, "%s/pf2c-listen-%u", parent, (unsigned)geteuid());
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void remove_parent(void) {
    nftw(parent, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(socket_file, .init = make_parent, .fini = remove_parent);

static unsigned permissions_of(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode & 0777U : 0;
}

static bool is_in_usual_directory(const pf2c_socket_file *opened) {
    return strncmp(opened->address.sun_path, usual, strlen(usual)) == 0 &&
           opened->address.sun_path[strlen(usual)] == '/';
}

/* The file of a socket that some process of that pid has made. */
static struct sockaddr_un plant(int pid, int number, bool is_alive) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/%d-%08x", usual, pid, (unsigned)number);
    int planted = pf2c_local_socket_open(SOCK_STREAM);
    cr_assert_eq(bind(planted, (const struct sockaddr *)&address, sizeof address), 0);
    if (!is_alive) close(planted);
    return address;
}

static void check_that_another_directory_is_used(void) {
    pf2c_socket_file second = {0};
    cr_assert(pf2c_socket_file_open(&file, parent) && pf2c_socket_file_open(&second, parent));
    cr_assert_not(is_in_usual_directory(&file));
    *strrchr(file.address.sun_path, '/') = *strrchr(second.address.sun_path, '/') = '\0';
    cr_assert_str_eq(file.address.sun_path, second.address.sun_path);
    cr_assert_eq(permissions_of(file.address.sun_path), 0700);
}

Test(socket_file, is_private_whatever_the_umask_and_goes_when_removed) {
    umask(0);
    cr_assert(pf2c_socket_file_open(&file, parent) && is_in_usual_directory(&file));
    struct sockaddr_un address = file.address;
    cr_assert_eq(permissions_of(usual), 0700);
    cr_assert_eq(permissions_of(address.sun_path), 0600);
    pf2c_socket_file_remove(&file);
    cr_assert_neq(access(address.sun_path, F_OK), 0);
}

Test(socket_file, avoids_a_directory_that_others_may_enter) {
    cr_assert(mkdir(usual, 0700) == 0 && chmod(usual, 0711) == 0);
    check_that_another_directory_is_used();
}

Test(socket_file, avoids_a_link_to_a_private_directory) {
    cr_assert_eq(symlink(parent, usual), 0);
    check_that_another_directory_is_used();
}

Test(socket_file, avoids_the_directory_of_another_user) {
    cr_assert_eq(mkdir(usual, 0700), 0);
    if (chown(usual, geteuid() + 1, (gid_t)-1) != 0) cr_skip_test("it needs root");
    check_that_another_directory_is_used();
}

Test(socket_file, refuses_a_parent_that_is_missing_relative_or_too_long) {
    char deep[200];
    (void)snprintf(deep, sizeof deep, "%s/%0*d", parent, 60, 0);
    cr_assert_not(pf2c_socket_file_open(&file, deep));
    cr_assert(mkdir(deep, 0700) == 0 && chdir(parent) == 0);
    cr_assert_not(pf2c_socket_file_open(&file, deep));
    cr_assert_not(pf2c_socket_file_open(&file, "."));
    cr_assert_lt(pf2c_held_file_descriptor(&file.socket), 0);
}

Test(socket_file, removes_the_files_of_the_killed_but_not_those_of_other_containers) {
    cr_assert_eq(mkdir(usual, 0700), 0);
    struct sockaddr_un killed[] = {plant(INT_MAX, 1, false), plant(getpid(), 2, false)};
    struct sockaddr_un alive[] = {plant(INT_MAX, 3, true), plant(getpid(), 4, true)};
    cr_assert(pf2c_socket_file_open(&file, parent));
    for (int at = 0; at < 2; at++) {
        cr_assert_neq(access(killed[at].sun_path, F_OK), 0);
        cr_assert_eq(access(alive[at].sun_path, F_OK), 0);
    }
}
