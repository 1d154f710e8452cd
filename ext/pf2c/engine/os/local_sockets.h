/* Unix sockets, with what each system adds to POSIX for them. Each is non-blocking, and closed by an exec. A failure
 * sets errno. Not for signal handlers. */
#ifndef PF2C_ENGINE_OS_LOCAL_SOCKETS_H
#define PF2C_ENGINE_OS_LOCAL_SOCKETS_H

#include <stdbool.h>
#include <sys/types.h>

/* `type` is SOCK_STREAM or SOCK_DGRAM. -1 if it fails. */
int pf2c_local_socket_open(int type);
bool pf2c_local_socket_open_pair(int ends[2]);
/* -1 if it fails. */
int pf2c_local_socket_accept(int listener);
/* The effective user that the other end had when it connected. */
bool pf2c_local_socket_peer(int connection, uid_t *user);

#endif
