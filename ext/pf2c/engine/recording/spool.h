/* The file that the processes of a recording append their chunks to. The holder closes it. One thread appends while
 * another may read. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_SPOOL_H
#define PF2C_ENGINE_RECORDING_SPOOL_H

#include <sys/types.h>

#include "core/base/error.h"
#include "core/base/spill.h"
#include "engine/recording/loss_report.h"
#include "engine/recording/rotation.h"

/* A zeroed one is closed. */
typedef struct {
    pf2c_held_file file;
    char *path;             /* NULL for a temporary file, and once closed */
    pf2c_rotation rotation; /* what a rotating recording has in place of the file; series.h does the writing */
    pf2c_loss_listener listener;
    atomic_bool is_appending;
    bool is_first; /* beside its `out`, so that it has the claim, whoever has opened it since */
} pf2c_spool;

/* `path` is absolute. What it holds is kept. */
bool pf2c_spool_open(pf2c_spool *spool, const char *path, bool create, pf2c_error *error);
/* OUT.PID.msgpack, for a recording that is converted to `out`; or the one that another such recording has open. */
bool pf2c_spool_open_beside(pf2c_spool *spool, const char *out, pf2c_error *error);
/* A file with no name, which goes when its last process does. */
bool pf2c_spool_open_temporary(pf2c_spool *spool, const char *directory, pf2c_error *error);
/* It copies the directory's name. Such a spool is never busy, and reads as empty while its files can be listed. */
bool pf2c_spool_open_rotating(pf2c_spool *spool, const pf2c_rotation *rotation, pf2c_error *error);
void pf2c_spool_close(pf2c_spool *spool);

/* For a message: its file, or its directory. */
const char *pf2c_spool_name(const pf2c_spool *spool);

/* Marks the file as in use until it is closed. False if it was in use already, or is no longer at its path. */
bool pf2c_spool_claim(pf2c_spool *spool);
/* The same, and empties the file unless it was in use already. False only for an error. */
bool pf2c_spool_truncate(pf2c_spool *spool, pf2c_error *error);
/* In one write, so that processes never mix their chunks. After a failure a part may be in the file.
 * The process is then busy. */
bool pf2c_spool_append(pf2c_spool *spool, const pf2c_buffer *chunks, pf2c_error *error);
/* Appends the whole file to `out`. */
bool pf2c_spool_read(pf2c_spool *spool, pf2c_spill *out, pf2c_error *error);

/* Sets errno for a write that gave `written`, which was too little. */
void pf2c_spool_explain_short_write(int descriptor, ssize_t written);

/* Says whether this process is recording into the file. The kernel forgets a process that dies. */
void pf2c_spool_set_busy(pf2c_spool *spool, bool busy);
bool pf2c_spool_is_busy_elsewhere(pf2c_spool *spool);
/* Whether it is in use through another opening of the file. A fork shares the opening of its parent. */
bool pf2c_spool_is_open_elsewhere(pf2c_spool *spool);

#endif
