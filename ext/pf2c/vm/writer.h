/* Gets a recording's chunks into its file. Whoever holds it keeps the recording and the spool alive. The functions take
 * the drain lock themselves, and never hold it while they wait for a disk. None needs the GVL. */
#ifndef PF2C_VM_WRITER_H
#define PF2C_VM_WRITER_H

#include "format/recording.h"
#include "format/spool.h"

typedef struct {
    pf2c_recording *recording;
    pf2c_spool *spool;
    bool gzip;
    pf2c_error error; /* why the last write failed */
} pf2c_writer;

/* Reads the source files that are new, for their digests. */
void pf2c_writer_digest_sources(pf2c_writer *writer);
/* Ends a chunk. Unless it `must`, not when the file is far behind. */
void pf2c_writer_cut(pf2c_writer *writer, bool must);
/* On the collector's thread alone, where SIGXFSZ is blocked. What it cannot write stays for the next try. */
bool pf2c_writer_write(pf2c_writer *writer);
/* Appends the chunks that may not be in the file yet. */
bool pf2c_writer_copy_unwritten(pf2c_writer *writer, pf2c_buffer *out);

#endif
