/* The file that the processes of a recording append their chunks to. The holder closes it. One thread appends while
 * another may read. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_SPOOL_H
#define PF2C_ENGINE_RECORDING_SPOOL_H

#include <stdatomic.h>
#include <sys/types.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

/* What a rotating recording has in place of one file. engine/recording/series.h does the writing. */
typedef struct {
    char *directory; /* absolute */
    uint32_t id;
    int64_t period_s;
    int64_t most_bytes;
} pf2c_rotation;

typedef struct {
    atomic_int descriptor;
    char *path; /* NULL for a temporary file, and once closed */
    dev_t device;
    ino_t inode;
    pf2c_rotation rotation; /* zeroed for one file */
} pf2c_spool;

/* `path` is absolute. What it holds is kept. */
bool pf2c_spool_open(pf2c_spool *spool, const char *path, bool create, pf2c_error *error);
/* A file with no name, which goes when its last process does. */
bool pf2c_spool_open_temporary(pf2c_spool *spool, const char *directory, pf2c_error *error);
/* It copies the directory's name. Such a spool is always empty, and is never busy. */
bool pf2c_spool_open_rotating(pf2c_spool *spool, pf2c_rotation rotation, pf2c_error *error);
void pf2c_spool_close(pf2c_spool *spool);

/* For a message: its file, or its directory. */
const char *pf2c_spool_name(const pf2c_spool *spool);

/* Gives a descriptor a number that the program does not count on. A failure to open passes through. */
int pf2c_spool_move_out_of_the_way(int descriptor);

bool pf2c_spool_truncate(pf2c_spool *spool, pf2c_error *error);
/* In one write, so that processes never mix their chunks. After a failure a part may be in the file.
 * The process is then busy. */
bool pf2c_spool_append(pf2c_spool *spool, const pf2c_buffer *chunks, pf2c_error *error);
/* Appends the whole file to `out`. */
bool pf2c_spool_read(pf2c_spool *spool, pf2c_buffer *out, pf2c_error *error);

/* Says whether this process is recording into the file. The kernel forgets a process that dies. */
void pf2c_spool_set_busy(pf2c_spool *spool, bool busy);
bool pf2c_spool_is_busy_elsewhere(pf2c_spool *spool);
/* For a process that does not record: also sees the child of a fork that has yet to say that it is busy. */
bool pf2c_spool_is_open_elsewhere(pf2c_spool *spool);

#endif
