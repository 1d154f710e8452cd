/* The files of a rotating recording, one for each period, which all its processes append to:
 *
 *     pf2c-20260102T030400Z-60s-1a2b3c4d.msgpack      the period's start and length, and the recording's id
 *     pf2c-20260102T030400Z-60s-1a2b3c4d.1.msgpack    its next part, if that one grew large
 *
 * Everything here may wait for a disk. Owns no memory. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_SERIES_H
#define PF2C_ENGINE_RECORDING_SERIES_H

#include "core/store/chunk.h"
#include "engine/recording/spool.h"

/* The file that a process is at. It starts zeroed but for the period. */
typedef struct {
    int64_t period; /* its start, in seconds since the epoch */
    uint32_t part;
    bool is_begun;
    bool is_refused; /* the process may not write it, so its chunks go to the rotation's last file */
    uint8_t head[PF2C_CHUNK_HEADER_BYTES]; /* tells it from a later file of the same name; an inode is reused at once */
} pf2c_series_file;

typedef enum { PF2C_SERIES_FILE_HAS_ROOM, PF2C_SERIES_FILE_IS_FULL, PF2C_SERIES_FILE_IS_GONE } pf2c_series_file_state;

/* The start of the period that holds a reading of the wall clock, in nanoseconds. */
int64_t pf2c_series_period_at(const pf2c_rotation *rotation, int64_t wall);
/* Makes the present period's file ahead of its first chunk, since the program's next step may be setuid or chroot. */
void pf2c_series_open(pf2c_rotation *rotation);
pf2c_series_file_state pf2c_series_look_at(pf2c_rotation *rotation, const pf2c_series_file *file);
/* In one write, after making the directory if it is missing, and room in it. After a failure a part may be there. */
bool pf2c_series_append(pf2c_rotation *rotation, pf2c_series_file *file, const pf2c_buffer *chunks, pf2c_error *error);

#endif
