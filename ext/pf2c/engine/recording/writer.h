/* Gets a recording's chunks into its file, or into a file for each period. Whoever holds it keeps the recording and the
 * spool alive. The functions take the drain lock themselves, and never hold it while they wait for a disk. None needs
 * the GVL. */
#ifndef PF2C_ENGINE_RECORDING_WRITER_H
#define PF2C_ENGINE_RECORDING_WRITER_H

#include "engine/recording/recording.h"
#include "engine/recording/series.h"
#include "engine/recording/windows.h"

/* Where in all that has been cut the next file begins. */
typedef struct {
    uint64_t offset;
    int64_t period;
} pf2c_file_break;

/* It starts zeroed but for the first three. */
typedef struct {
    pf2c_recording *recording;
    pf2c_spool *spool;
    bool gzip;
    pf2c_error error; /* why the last write failed */

    /* Under the drain lock. */
    pf2c_taps taps;
    pf2c_table digests;

    /* For the collector's thread alone. */
    int64_t period; /* of the samples that are being taken */
    uint64_t written;
    pf2c_series_file file;
    PF2C_VECTOR(pf2c_file_break) breaks;
} pf2c_writer;

/* Reads the source files that are new, for their digests. */
void pf2c_writer_digest_sources(pf2c_writer *writer);
/* Ends a chunk. Unless it `must`, not when the file is far behind. */
void pf2c_writer_cut(pf2c_writer *writer, bool must);
/* Appends the chunks that may not be in the file yet. */
bool pf2c_writer_copy_unwritten(pf2c_writer *writer, pf2c_buffer *out);

/* Keeps the chunks from now on, which need nothing before them. 0 if it cannot. */
uint64_t pf2c_writer_open_tap(pf2c_writer *writer);
/* Ends a chunk, and appends all that the tap has kept. False if it has been dropped. */
bool pf2c_writer_close_tap(pf2c_writer *writer, uint64_t tap, pf2c_buffer *out);

/* The rest is for the collector's thread alone, where SIGXFSZ is blocked. It begins and ends with these two. */
void pf2c_writer_begin(pf2c_writer *writer);
void pf2c_writer_end(pf2c_writer *writer);
/* Nanoseconds until the period is over: 0 once it is, and INT64_MAX without rotation. It takes no lock. */
int64_t pf2c_writer_period_left(const pf2c_writer *writer);
/* As pf2c_writer_cut, and ends the file too if it is large, or if this `ends_period`. */
void pf2c_writer_cut_for_file(pf2c_writer *writer, bool must, bool ends_period);
/* What it cannot write stays for the next try. */
bool pf2c_writer_write(pf2c_writer *writer);

#endif
