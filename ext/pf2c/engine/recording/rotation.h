/* The directory of a rotating recording, and how a process keeps its way into it. As a rule that is its name, so that
 * it may go and come back. After chroot it is a descriptor. A process that may no longer make files there, as after
 * setuid, still has a descriptor of its last one. The holder closes it. May wait for a disk. Not for signal handlers.
 */
#ifndef PF2C_ENGINE_RECORDING_ROTATION_H
#define PF2C_ENGINE_RECORDING_ROTATION_H

#include <stdint.h>

#include "engine/recording/held_file.h"

/* It starts zeroed but for the first four. */
typedef struct {
    char *directory; /* absolute */
    uint32_t id;
    int64_t period_s;
    int64_t most_bytes;

    int64_t first_period; /* that of a file that was made ahead of its first chunk, until a writer has taken it */
    struct stat root;     /* of the file system, when the directory was first opened */
    pf2c_held_file held_directory;
    pf2c_held_file last_file;
    atomic_bool has_overrun; /* the last file holds later periods than its name says */
} pf2c_rotation;

/* A descriptor for the caller to close, or -1 and errno. The directory is made if it is missing. */
int pf2c_rotation_open_directory(pf2c_rotation *rotation);
/* The last file, if the directory's listing would not lead to it; else -1. The caller closes it. */
int pf2c_rotation_open_unlisted_file(const pf2c_rotation *rotation);
void pf2c_rotation_close(pf2c_rotation *rotation);

#endif
