/* POSIX has no way to ask who a peer is, so on Linux even the POSIX build needs the system's own. */
#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#include "engine/os/local_sockets.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef PF2C_POSIX
/* macOS cannot make a socket with its flags set. */
enum { FLAGS = 0 };

static int with_flags(int descriptor) {
    if (descriptor < 0) return descriptor;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    return descriptor;
}

int pf2c_local_socket_accept(int listener) {
    return with_flags(accept(listener, NULL, NULL));
}
#else
enum { FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

static int with_flags(int descriptor) {
    return descriptor;
}

int pf2c_local_socket_accept(int listener) {
    return accept4(listener, NULL, NULL, FLAGS);
}
#endif

int pf2c_local_socket_open(int type) {
    return with_flags(socket(AF_UNIX, type | FLAGS, 0));
}

bool pf2c_local_socket_open_pair(int ends[2]) {
    return socketpair(AF_UNIX, SOCK_STREAM | FLAGS, 0, ends) == 0 && with_flags(ends[0]) >= 0 &&
           with_flags(ends[1]) >= 0;
}

bool pf2c_local_socket_peer(int connection, uid_t *user) {
#ifdef __linux__
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
    *user = peer.uid;
    return true;
#else
    gid_t group;
    return getpeereid(connection, user, &group) == 0;
#endif
}
