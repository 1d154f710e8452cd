/* The socket that a process listens on, and its file: PARENT/pf2c-listen-UID/PID-RANDOM, in a directory that only that
 * user can enter. The random part keeps apart containers that share the directory and a pid, and a process from an
 * earlier one with its pid. lib/pf2c/attach/address.rb finds it. A zeroed one is closed. Not for signal handlers. */
#ifndef PF2C_ENGINE_ATTACH_SOCKET_FILE_H
#define PF2C_ENGINE_ATTACH_SOCKET_FILE_H

#include <sys/socket.h>
#include <sys/un.h>

#include "engine/recording/held_file.h"

typedef struct {
    pf2c_held_file socket;
    struct sockaddr_un address;
} pf2c_socket_file;

/* It also removes the files that killed processes have left in the directory. False if `parent` will not do. */
bool pf2c_socket_file_open(pf2c_socket_file *file, const char *parent);
void pf2c_socket_file_remove(pf2c_socket_file *file);
/* In the child of a fork: the file stays the parent's. */
void pf2c_socket_file_disown(pf2c_socket_file *file);

#endif
