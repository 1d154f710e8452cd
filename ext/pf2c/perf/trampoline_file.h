/* A file that is only appended to, under a name that others can guess, in a program that may close any descriptor.
 * A zeroed one is closed, and its holder closes it. One thread at a time; not for signal handlers. */
#ifndef PF2C_PERF_TRAMPOLINE_FILE_H
#define PF2C_PERF_TRAMPOLINE_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

typedef struct {
    char path[PATH_MAX];
    bool is_open;
    int descriptor;
    dev_t device;
    ino_t inode;
} pf2c_trampoline_file;

/* Opens or creates `path`, unless it is open still. Takes only a regular file of this user's, under no other name. */
bool pf2c_trampoline_file_open(pf2c_trampoline_file *file, pf2c_error *error);
/* With one write, so that another writer's bytes never land inside. */
bool pf2c_trampoline_file_append(pf2c_trampoline_file *file, const pf2c_buffer *bytes, pf2c_error *error);
void pf2c_trampoline_file_close(pf2c_trampoline_file *file);

#endif
