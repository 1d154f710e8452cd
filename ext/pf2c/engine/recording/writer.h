/* Gets a recording's chunks into its file, or into a file for each period. It owns the recording, and
 * borrows the spool. The functions take the recording lock themselves, and never hold it while they wait for a disk.
 * None needs the GVL. */
#ifndef PF2C_ENGINE_RECORDING_WRITER_H
#define PF2C_ENGINE_RECORDING_WRITER_H

#include "engine/recording/recording.h"
#include "engine/recording/series.h"
#include "engine/recording/title.h"
#include "engine/recording/windows.h"

/* A new file begins at this offset into all the bytes that were ever cut. */
typedef struct {
    uint64_t offset;
    int64_t period;
} pf2c_file_break;

/* It starts zeroed but for the first four. */
typedef struct {
    pf2c_recording *recording;
    pf2c_spool *spool; /* NULL if only streams get the chunks */
    bool gzip;
    pf2c_title_rule title;
    pf2c_error error; /* why the last write failed */

    /* Under the recording lock. */
    void (*before_cut)(void); /* brings the recording up to date; NULL once the sampling has ended */
    pf2c_windows windows;
    uint64_t digest_key;
    bool has_streams; /* some were open while it sampled, and so have the tables that its last chunk needs */
    bool has_dropped; /* the backlog was full, so samples were refused */

    /* For the background thread alone. */
    int64_t period; /* of the samples that are being taken */
    uint64_t written;
    uint64_t loss_key; /* of the report that the file is behind, or 0 while it is not */
    bool has_reported_drop;
    pf2c_series_file file;
    PF2C_VECTOR(pf2c_file_break) breaks;
} pf2c_writer;

/* Once no other thread uses it. */
void pf2c_writer_free(pf2c_writer *writer);

/* Reads the source files that are new, for their digests. */
void pf2c_writer_digest_sources(pf2c_writer *writer);
/* Ends a chunk. Unless it `must`, not when the file is far behind. */
void pf2c_writer_cut(pf2c_writer *writer, bool must);
/* Ends a chunk if the tables are full, for a caller that stands in for the background thread. */
void pf2c_writer_cut_if_full(pf2c_writer *writer);
/* Appends the chunks that may not be in the file yet. */
bool pf2c_writer_copy_unwritten(pf2c_writer *writer, pf2c_buffer *out);
/* For when the file cannot be read: the same with what has not been cut yet, and with all the tables. */
bool pf2c_writer_copy_without_file(pf2c_writer *writer, pf2c_buffer *out);

/* Keeps a copy of the chunks from now on, which can be read without the earlier ones. Gives an id, or 0 if it cannot.
 */
uint64_t pf2c_writer_open_window(pf2c_writer *writer);
/* Ends a chunk, and appends all that the window has kept. False if it has been dropped. */
bool pf2c_writer_close_window(pf2c_writer *writer, uint64_t window, pf2c_buffer *out);

/* A stream is a window that is read as it fills, and that goes on from one recording to the next. The writer of these
 * is the one that samples, or NULL if none does. */
typedef struct {
    bool is_last; /* a file may end with this chunk */
    bool starts_afresh;
} pf2c_stream_cut;

/* Gives an id, or 0. */
uint64_t pf2c_writer_open_stream(pf2c_writer *writer, pf2c_error *error);
/* Ends a chunk, and appends what the stream has kept since it was last read. */
bool pf2c_writer_read_stream(pf2c_writer *writer, uint64_t stream, pf2c_stream_cut cut, pf2c_buffer *out,
                             pf2c_error *error);
/* As the sampling ends: a stream may be closed before the background thread has cut the last chunk. */
void pf2c_writer_cut_for_streams(pf2c_writer *writer);
void pf2c_writer_close_stream(uint64_t stream);
/* In the child of a fork, under the recording lock. */
void pf2c_writer_forget_streams(void);

/* The rest is for the background thread alone, where SIGXFSZ is blocked. This one comes first. */
void pf2c_writer_begin(pf2c_writer *writer);
/* Nanoseconds until the period is over: 0 once it is, and INT64_MAX without rotation. It takes no lock. */
int64_t pf2c_writer_period_left(const pf2c_writer *writer);
/* As pf2c_writer_cut, and ends the file too if it is large, or if this `ends_period`. */
void pf2c_writer_cut_for_file(pf2c_writer *writer, bool must, bool ends_period);
/* What it cannot write stays for the next try. The spool's listener is told of that, and again when it is over. */
bool pf2c_writer_write(pf2c_writer *writer);

#endif
