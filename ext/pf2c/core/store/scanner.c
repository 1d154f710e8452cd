#include "core/store/scanner.h"

#include <string.h>
#include <zlib.h>

#include "core/base/gzip.h"
#include "core/store/file_kind.h"

#define GZIP_MARKER "\x1f\x8b\x08"

enum {
    GZIP_MARKER_BYTES = sizeof GZIP_MARKER - 1,
    MARSHAL_PREFIX_BYTES = sizeof PF2C_MARSHAL_PREFIX - 1,
    STEP_BYTES = 256 * 1024,
    INFLATE_LOOKAHEAD = 16, /* zlib may have taken this much input beyond what it has decoded */
    MAX_FALLBACK_BYTES = PF2C_MAX_BODY_BYTES + PF2C_MIB,
    /* These bound the time that a hostile file can take. */
    MAX_WASTE_BEFORE_A_CHUNK = 32 * PF2C_MIB,
    MAX_WASTE = 256 * PF2C_MIB,
    FREE_EXPANSION = 256 * PF2C_MIB,
    MAX_EXPANSION_RATIO = 64,
    /* A table of zeros takes no bytes but does take time. The fullest chunk that pf2c writes stays under this ratio. */
    FREE_ROWS = 16 * 1024 * 1024,
    MAX_ROWS_FOR_A_BYTE = 256,
    /* Rows and strings, unlike padding, may compress as well as zlib can: about a thousand times. */
    BYTES_IN_A_ROW = 32,
    DISCOUNT_FOR_CONTENT = 32,
};

typedef enum { MOVED, WAITING, FAILED } progress;

static size_t available(const pf2c_scan_stream *stream) {
    return stream->pending.size - stream->at;
}

static const uint8_t *position(const pf2c_scan_stream *stream) {
    return stream->pending.bytes + stream->at;
}

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

/* Also true when the input ends partway through the signature. */
static bool is_at(const pf2c_scan_stream *stream, const char *marker, size_t size) {
    return *position(stream) == (uint8_t)*marker &&
           memcmp(position(stream), marker, smaller(size, available(stream))) == 0;
}

static void keep_head(pf2c_scan_stream *stream, const uint8_t *bytes, size_t size) {
    size_t kept = smaller(size, PF2C_HEAD_BYTES - stream->head_size);
    memcpy(stream->head + stream->head_size, bytes, kept);
    stream->head_size += kept;
}

static bool name_the_file(const pf2c_scanner *scanner, pf2c_error *error) {
    bool is_gzip = scanner->file.head_size >= 2 && memcmp(scanner->file.head, GZIP_MARKER, 2) == 0;
    const pf2c_scan_stream *stream = is_gzip ? &scanner->unzipped : &scanner->file;
    return pf2c_error_set(error, "%s", pf2c_file_kind_describe(stream->head, stream->head_size, is_gzip));
}

static progress waste(pf2c_scanner *scanner, size_t bytes, pf2c_error *error) {
    scanner->skipping = true;
    scanner->wasted += bytes;
    if (scanner->wasted <= (scanner->chunks ? MAX_WASTE : MAX_WASTE_BEFORE_A_CHUNK)) return MOVED;
    if (scanner->chunks) {
        pf2c_error_set(error, "the file is past the limit of %d MiB of damage", MAX_WASTE / PF2C_MIB);
    } else {
        name_the_file(scanner, error);
    }
    return FAILED;
}

/* Moves on to the next byte that could start a chunk or a gzip member. */
static progress skip(pf2c_scanner *scanner, pf2c_scan_stream *stream, pf2c_error *error) {
    const uint8_t *bytes = position(stream);
    size_t count = 1;
    while (count < available(stream) && bytes[count] != (uint8_t)PF2C_CHUNK_MARKER[0] &&
           bytes[count] != (uint8_t)GZIP_MARKER[0]) {
        count++;
    }
    stream->at += count;
    return waste(scanner, count, error);
}

static bool is_readable(const pf2c_chunk_header *header, pf2c_error *error) {
    const char *advice = "upgrade pf2c to read it";
    if (header->version != PF2C_CHUNK_VERSION) {
        return pf2c_error_set(error, "the profile has format version %u, and this pf2c reads version %d; %s",
                              header->version, PF2C_CHUNK_VERSION, advice);
    }
    if (header->codec > PF2C_CODEC_ZLIB) {
        return pf2c_error_set(error, "the profile uses the unknown codec %u; %s", header->codec, advice);
    }
    unsigned unknown = header->flags & ~(unsigned)PF2C_CHUNK_RESET;
    if (unknown) return pf2c_error_set(error, "the profile uses the unknown flag 0x%02x; %s", unknown, advice);
    if (header->size <= PF2C_MAX_BODY_BYTES && header->stored <= PF2C_MAX_BODY_BYTES) return true;
    return pf2c_error_set(error, "a chunk is past the limit of %d MiB", PF2C_MAX_BODY_BYTES / PF2C_MIB);
}

static progress pass_marshal_prefix(pf2c_scanner *scanner, pf2c_scan_stream *stream, bool ended, pf2c_error *error) {
    enum { WIDEST_LENGTH = 4 };
    size_t size = MARSHAL_PREFIX_BYTES + 1;
    /* A length is one byte, or a count of the bytes that hold it. */
    if (available(stream) >= size && position(stream)[size - 1] <= WIDEST_LENGTH) size += position(stream)[size - 1];
    if (available(stream) < size) return ended ? skip(scanner, stream, error) : WAITING;
    stream->at += size;
    return MOVED;
}

static progress take_chunk(pf2c_scanner *scanner, pf2c_scan_stream *stream, bool ended, pf2c_error *error) {
    if (is_at(stream, PF2C_MARSHAL_PREFIX, MARSHAL_PREFIX_BYTES))
        return pass_marshal_prefix(scanner, stream, ended, error);
    if (!is_at(stream, PF2C_CHUNK_MARKER, PF2C_CHUNK_MARKER_BYTES)) return skip(scanner, stream, error);
    if (available(stream) < PF2C_CHUNK_HEADER_BYTES) return ended ? skip(scanner, stream, error) : WAITING;
    pf2c_chunk_header header;
    if (!pf2c_chunk_read_header(position(stream), &header)) return skip(scanner, stream, error);
    if (!is_readable(&header, error)) return FAILED;

    size_t size = PF2C_CHUNK_HEADER_BYTES + (size_t)header.stored;
    if (available(stream) < size) return ended ? skip(scanner, stream, error) : WAITING;
    const uint8_t *stored = position(stream) + PF2C_CHUNK_HEADER_BYTES;
    /* Only one byte is passed over: if the chunk was cut, the next one starts inside what it claims. */
    if (pf2c_chunk_checksum(stored, header.stored) != header.checksum) {
        stream->at++;
        return waste(scanner, size, error);
    }
    stream->at += size;
    scanner->chunks++;
    scanner->damaged |= scanner->skipping;
    scanner->skipping = false;
    return scanner->handle(scanner->context, &header, stored, error) ? MOVED : FAILED;
}

static bool scan_unzipped(pf2c_scanner *scanner, bool ended, pf2c_error *error) {
    pf2c_scan_stream *stream = &scanner->unzipped;
    progress last = MOVED;
    while (last == MOVED && available(stream)) last = take_chunk(scanner, stream, ended, error);
    pf2c_buffer_drop_front(&stream->pending, stream->at);
    stream->at = 0;
    return last != FAILED;
}

static progress open_member(pf2c_scanner *scanner, pf2c_error *error) {
    if (!scanner->inflater) scanner->inflater = pf2c_gzip_inflater_new(PF2C_WRAP_GZIP);
    if (!scanner->inflater || inflateReset(scanner->inflater) != Z_OK) {
        pf2c_error_no_memory(error);
        return FAILED;
    }
    scanner->in_member = true;
    scanner->fallback = scanner->file.at + 1;
    return MOVED;
}

/* zlib reads on past the end of a cut gzip member before it fails, so the search resumes at an earlier position. */
static progress abandon_member(pf2c_scanner *scanner, pf2c_error *error) {
    size_t reread = scanner->file.at > scanner->fallback ? scanner->file.at - scanner->fallback : 0;
    scanner->in_member = false;
    scanner->file.at = scanner->fallback;
    return scan_unzipped(scanner, true, error) ? waste(scanner, reread + 1, error) : FAILED;
}

static progress inflate_member(pf2c_scanner *scanner, bool ended, pf2c_error *error) {
    z_stream *inflater = scanner->inflater;
    size_t from = scanner->file.at;
    uint8_t *room = pf2c_buffer_room(&scanner->unzipped.pending, STEP_BYTES);
    inflater->next_in = scanner->file.pending.bytes + from;
    inflater->avail_in = (unsigned)available(&scanner->file);
    inflater->next_out = room;
    inflater->avail_out = STEP_BYTES;
    int status = room ? inflate(inflater, Z_NO_FLUSH) : Z_MEM_ERROR;
    if (status == Z_MEM_ERROR) {
        pf2c_error_no_memory(error);
        return FAILED;
    }
    size_t made = STEP_BYTES - inflater->avail_out;
    scanner->file.at = scanner->file.pending.size - inflater->avail_in;
    scanner->unzipped.pending.size += made;
    keep_head(&scanner->unzipped, room, made);

    uint64_t chunks_before = scanner->chunks;
    if (!pf2c_scanner_expand(scanner, made, error) || !scan_unzipped(scanner, false, error)) return FAILED;
    size_t sound_behind = scanner->chunks > chunks_before ? INFLATE_LOOKAHEAD : MAX_FALLBACK_BYTES;
    if (from > scanner->fallback + sound_behind) scanner->fallback = from - sound_behind;

    if (status == Z_STREAM_END) scanner->in_member = false;
    if (status == Z_STREAM_END || status == Z_OK) return MOVED;
    return status == Z_BUF_ERROR && !ended ? WAITING : abandon_member(scanner, error);
}

static progress advance(pf2c_scanner *scanner, bool ended, pf2c_error *error) {
    pf2c_scan_stream *file = &scanner->file;
    if (scanner->in_member) return inflate_member(scanner, ended, error);
    if (available(file) == 0) return WAITING;
    if (!is_at(file, GZIP_MARKER, GZIP_MARKER_BYTES)) return take_chunk(scanner, file, ended, error);
    if (available(file) >= GZIP_MARKER_BYTES) return open_member(scanner, error);
    return ended ? skip(scanner, file, error) : WAITING;
}

static bool scan(pf2c_scanner *scanner, bool ended, pf2c_error *error) {
    progress last = MOVED;
    while (last == MOVED) last = advance(scanner, ended, error);

    size_t done = scanner->in_member ? smaller(scanner->fallback, scanner->file.at) : scanner->file.at;
    /* Consumed bytes are dropped only once there are enough of them to be worth moving the rest. */
    if (done >= scanner->file.pending.size / 2) {
        pf2c_buffer_drop_front(&scanner->file.pending, done);
        scanner->file.at -= done;
        if (scanner->in_member) scanner->fallback -= done;
    }
    return last != FAILED;
}

bool pf2c_scanner_feed(pf2c_scanner *scanner, const uint8_t *bytes, size_t size, pf2c_error *error) {
    for (size_t at = 0; at < size; at += STEP_BYTES) {
        size_t step = smaller(size - at, STEP_BYTES);
        keep_head(&scanner->file, bytes + at, step);
        pf2c_buffer_append(&scanner->file.pending, bytes + at, step);
        if (scanner->file.pending.failed) return pf2c_error_no_memory(error);
        scanner->fed += step;
        if (!scan(scanner, false, error)) return false;
    }
    return true;
}

bool pf2c_scanner_finish(pf2c_scanner *scanner, pf2c_error *error) {
    if (!scan(scanner, true, error) || !scan_unzipped(scanner, true, error)) return false;
    return scanner->chunks > 0 || name_the_file(scanner, error);
}

bool pf2c_scanner_expand(pf2c_scanner *scanner, size_t bytes, pf2c_error *error) {
    scanner->expanded += bytes;
    if (scanner->expanded <= FREE_EXPANSION + MAX_EXPANSION_RATIO * scanner->fed) return true;
    return pf2c_error_set(error, "the file expands past the limit of %d MiB plus %d times its size",
                          FREE_EXPANSION / PF2C_MIB, MAX_EXPANSION_RATIO);
}

bool pf2c_scanner_count_rows(pf2c_scanner *scanner, size_t size, size_t rows, size_t text_bytes, pf2c_error *error) {
    size_t content = smaller(size, rows * BYTES_IN_A_ROW + text_bytes);
    size_t refund = content - content / DISCOUNT_FOR_CONTENT;
    scanner->expanded -= refund < scanner->expanded ? refund : scanner->expanded;
    scanner->rows += rows;
    if (scanner->rows <= FREE_ROWS + MAX_ROWS_FOR_A_BYTE * scanner->fed) return true;
    return pf2c_error_set(error, "the file expands past the limit of %d rows plus %d for each byte", FREE_ROWS,
                          MAX_ROWS_FOR_A_BYTE);
}

void pf2c_scanner_free(pf2c_scanner *scanner) {
    pf2c_buffer_free(&scanner->file.pending);
    pf2c_buffer_free(&scanner->unzipped.pending);
    pf2c_gzip_inflater_free(scanner->inflater);
    scanner->inflater = NULL;
    scanner->in_member = false;
    scanner->file.at = scanner->unzipped.at = 0;
}
