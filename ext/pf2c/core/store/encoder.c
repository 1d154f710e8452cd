#include "core/store/encoder.h"

#include <stddef.h>
#include <string.h>

#include "core/base/gzip.h"
#include "core/store/chunk.h"
#include "core/store/encoder_parts.h"

struct pf2c_encoder {
    uint64_t recording;
    uint64_t sequence; /* of the next chunk */
    uint64_t reset;    /* the sequence number of the latest reset, or of the coming one */
    pf2c_process process;
    pf2c_sent_tables sent;
};

/* What stands before each body until it is sealed. */
typedef struct {
    uint32_t size;
    uint32_t noisy_tail;
    uint32_t flags;
} draft_header;

pf2c_encoder *pf2c_encoder_new(uint64_t recording) {
    pf2c_encoder *encoder = pf2c_memory_zeroed(1, sizeof *encoder);
    if (!encoder) return NULL;
    encoder->recording = recording;
    pf2c_encoder_reset(encoder);
    return encoder;
}

void pf2c_encoder_free(pf2c_encoder *encoder) {
    if (encoder) pf2c_vector_free(&encoder->sent.threads);
    pf2c_memory_free(encoder);
}

void pf2c_encoder_reset(pf2c_encoder *encoder) {
    encoder->reset = encoder->sequence;
    pf2c_vector_free(&encoder->sent.threads);
    /* Row 0 of these is the empty one, which a reader knows. */
    encoder->sent = (pf2c_sent_tables){.strings = 1, .frames = 1, .nodes = 1, .labels = 1};
}

static void pack_process(pf2c_encoder *encoder, const pf2c_profile *profile, pf2c_buffer *out) {
    const pf2c_process *process = pf2c_profile_process(profile, 0);
    pf2c_map_packer map = pf2c_pack_map(out);
    pf2c_pack_unsigned(pf2c_pack_key(map, "key"), process->key);
    pf2c_pack_unsigned(pf2c_pack_key(map, "pid"), process->pid);
    pf2c_pack_integer(pf2c_pack_key(map, "end"), process->end);
    if (process->is_unfinished) pf2c_pack_unsigned(pf2c_pack_key(map, "unfinished"), 1);

    /* `end` and what follows it are in every chunk. */
    if (encoder->reset != encoder->sequence && memcmp(&encoder->process, process, offsetof(pf2c_process, end)) == 0)
        return;
    encoder->process = *process;
    pf2c_pack_integer(pf2c_pack_key(map, "start"), process->start);
    pf2c_pack_unsigned(pf2c_pack_key(map, "parent_pid"), process->parent_pid);
    pf2c_pack_text(pf2c_pack_key(map, "command"), pf2c_profile_text(profile, process->command));
    pf2c_pack_text(pf2c_pack_key(map, "host"), pf2c_profile_text(profile, process->host));
    pf2c_pack_text(pf2c_pack_key(map, "ruby"), pf2c_profile_text(profile, process->ruby));
    pf2c_pack_text(pf2c_pack_key(map, "metric"), pf2c_profile_text(profile, process->default_metric));
    pf2c_pack_unsigned(pf2c_pack_key(map, "interval"), pf2c_encode_length(process->interval));
}

/* Whether it was the last chunk needed. */
static bool encode_chunk(pf2c_encoder *encoder, pf2c_encoding *encoding, pf2c_clock_pair clocks, pf2c_buffer *out) {
    draft_header draft = {.flags = encoder->reset == encoder->sequence ? PF2C_CHUNK_RESET : 0};
    size_t draft_at = out->size;
    pf2c_buffer_append(out, &draft, sizeof draft);

    encoding->noisy_tail = 0;
    encoding->body = pf2c_pack_map(out);
    pf2c_pack_array(pf2c_pack_key(encoding->body, "id"), 3);
    pf2c_pack_unsigned(out, encoder->recording);
    pf2c_pack_unsigned(out, encoder->sequence);
    pf2c_pack_unsigned(out, encoder->reset);
    pf2c_pack_unsigned(pf2c_pack_key(encoding->body, "revision"), 1);
    pf2c_pack_array(pf2c_pack_key(encoding->body, "clock"), 2);
    pf2c_pack_integer(out, clocks.wall);
    pf2c_pack_integer(out, clocks.monotonic);
    pack_process(encoder, encoding->profile, pf2c_pack_key(encoding->body, "process"));
    bool is_last = pf2c_encode_tables(encoding) && pf2c_encode_events(encoding);

    encoder->sequence++;
    draft.size = (uint32_t)(out->size - draft_at - sizeof draft);
    draft.noisy_tail = encoding->noisy_tail < draft.size ? (uint32_t)encoding->noisy_tail : 0;
    if (!out->failed) memcpy(out->bytes + draft_at, &draft, sizeof draft);
    return is_last;
}

bool pf2c_encoder_encode(pf2c_encoder *encoder, const pf2c_profile *profile, pf2c_clock_pair clocks, pf2c_buffer *out) {
    if (profile->processes.count == 0) return false;
    pf2c_encoding encoding = {.profile = profile, .now = clocks.monotonic, .sent = &encoder->sent};
    size_t size_before = out->size;
    for (bool done = false; !done && !out->failed;) done = encode_chunk(encoder, &encoding, clocks, out);
    for (size_t column = 0; column < PF2C_MAX_COLUMNS; column++) pf2c_buffer_free(&encoding.columns[column]);
    if (!out->failed) return true;

    out->size = size_before;
    pf2c_encoder_reset(encoder);
    return false;
}

bool pf2c_encoder_encode_whole(const pf2c_encoder *encoder, const pf2c_profile *profile, pf2c_clock_pair clocks,
                               pf2c_buffer *out) {
    pf2c_encoder copy = {.recording = encoder->recording, .sequence = encoder->sequence};
    pf2c_encoder_reset(&copy);
    copy.reset = encoder->reset;
    bool is_encoded = pf2c_encoder_encode(&copy, profile, clocks, out);
    pf2c_vector_free(&copy.sent.threads);
    return is_encoded;
}

/* In a small chunk, durations and nodes are nearly random, and make the rest compress worse. Stored uncompressed, they
 * often take no more room, and then load in a fraction of the time. */
static bool compress(const draft_header *draft, const uint8_t *body, pf2c_buffer *out) {
    enum { LARGEST_NOISY_TAIL = 4096, TOLERANCE_DIVISOR = 50 };
    if (!pf2c_gzip_compress(PF2C_WRAP_ZLIB, body, draft->size, 0, out)) return false;
    if (draft->noisy_tail == 0 || draft->noisy_tail > LARGEST_NOISY_TAIL) return true;
    size_t whole = out->size;
    bool is_better = pf2c_gzip_compress(PF2C_WRAP_ZLIB, body, draft->size, draft->noisy_tail, out) &&
                     out->size - whole <= whole + whole / TOLERANCE_DIVISOR;
    if (is_better) {
        pf2c_buffer_drop_front(out, whole);
    } else {
        out->size = whole;
    }
    return true;
}

static bool seal_chunk(const draft_header *draft, const uint8_t *body, bool gzip, pf2c_buffer *out) {
    pf2c_chunk_header header = {PF2C_CHUNK_VERSION, PF2C_CODEC_NONE, (uint8_t)draft->flags, draft->size, draft->size};
    pf2c_buffer scratch = {0};
    bool sealed = false;
    if (gzip) {
        sealed = pf2c_chunk_append(&scratch, header, body) &&
                 pf2c_gzip_compress(PF2C_WRAP_GZIP, scratch.bytes, scratch.size, 0, out);
    } else if (compress(draft, body, &scratch) && scratch.size < draft->size) {
        header.codec = PF2C_CODEC_ZLIB;
        header.stored = (uint32_t)scratch.size;
        sealed = pf2c_chunk_append(out, header, scratch.bytes);
    } else {
        sealed = pf2c_chunk_append(out, header, body);
    }
    pf2c_buffer_free(&scratch);
    return sealed;
}

bool pf2c_encoder_seal(const pf2c_buffer *encoded, bool gzip, pf2c_buffer *out) {
    draft_header draft;
    for (size_t at = 0; at < encoded->size; at += sizeof draft + draft.size) {
        memcpy(&draft, encoded->bytes + at, sizeof draft);
        if (!seal_chunk(&draft, encoded->bytes + at + sizeof draft, gzip, out)) return false;
    }
    return true;
}
