/* Finds the whole chunks in a stream of bytes that may be cut, damaged or gzipped, in any mix.
 * A zeroed scanner with a handler is ready, and its holder frees it. Not for signal handlers. */
#ifndef PF2C_CORE_STORE_SCANNER_H
#define PF2C_CORE_STORE_SCANNER_H

#include "core/base/error.h"
#include "core/store/chunk.h"

enum { PF2C_HEAD_BYTES = 256 };

/* Gets each chunk whose checksums are right, with the body as it is stored. */
typedef bool (*pf2c_chunk_handler)(void *context, const pf2c_chunk_header *header, const uint8_t *stored,
                                   pf2c_error *error);

/* Bytes that wait for more, and the first of all that came, by which to name a file that holds no chunk. */
typedef struct {
    pf2c_buffer pending;
    size_t at;
    uint8_t head[PF2C_HEAD_BYTES];
    size_t head_size;
} pf2c_scan_stream;

typedef struct {
    pf2c_chunk_handler handle;
    void *context;
    pf2c_scan_stream file;
    pf2c_scan_stream unzipped;
    struct z_stream_s *inflater;
    bool in_member;
    size_t fallback; /* where in `file` to look again if this gzip member turns out to be cut */
    uint64_t fed;
    uint64_t expanded;
    uint64_t rows;
    uint64_t wasted;
    uint64_t chunks;
    bool damaged;  /* bytes before a whole chunk were passed over */
    bool skipping; /* bytes after the latest whole chunk were passed over */
} pf2c_scanner;

bool pf2c_scanner_feed(pf2c_scanner *scanner, const uint8_t *bytes, size_t size, pf2c_error *error);
/* No more bytes will come. Fails if there was no chunk, naming what the file is. */
bool pf2c_scanner_finish(pf2c_scanner *scanner, pf2c_error *error);
/* Accounts for bytes that decompression gave. Fails once they are out of all proportion to the input. */
bool pf2c_scanner_expand(pf2c_scanner *scanner, size_t bytes, pf2c_error *error);
/* Accounts for what a body of `size` bytes turned out to hold. Fails once the rows are out of all proportion. */
bool pf2c_scanner_count_rows(pf2c_scanner *scanner, size_t size, size_t rows, size_t text_bytes, pf2c_error *error);
void pf2c_scanner_free(pf2c_scanner *scanner);

#endif
