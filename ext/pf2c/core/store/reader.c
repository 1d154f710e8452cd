#include "core/store/reader.h"

#include <string.h>
#include <zlib.h>

#include "core/base/gzip.h"
#include "core/store/scanner.h"

typedef enum { DAMAGED, CUT, LOST_STACKS } damage;

static const char *const damage_texts[] = {
    [DAMAGED] = "a damaged part was skipped, so samples may be missing",
    [CUT] = "the end is cut or damaged, so samples may be missing",
    [LOST_STACKS] = "some stacks were in a missing chunk, and their samples count as " PF2C_FRAME_LOST,
};

#define READ_A_PART "; --from and --to read a part of it in full"

static const char *const overflow_texts[PF2C_PURPOSE_COUNT] = {
    [PF2C_FOR_CODE] =
        "the profile has too many distinct stacks or methods, so the later ones are under [overflow]" READ_A_PART,
    [PF2C_FOR_LABELS] = "the profile has too many distinct labels, so the later ones count as [overflow]" READ_A_PART,
    [PF2C_FOR_MARKERS] = "the profile has too many distinct names of markers, so the later ones are in the data of "
                         "markers named [overflow]" READ_A_PART,
    [PF2C_FOR_THREADS] = "the profile has too many threads, so the later ones are named [overflow]" READ_A_PART,
};

struct pf2c_reader {
    pf2c_profile *profile;
    pf2c_decoder *decoder;
    z_stream *inflater;
    pf2c_reader_input *inputs;
    PF2C_VECTOR(char *) warnings;
    unsigned overflowed; /* as in pf2c_decoded */
};

struct pf2c_reader_input {
    pf2c_reader *reader;
    pf2c_reader_input *next;
    char *name;
    pf2c_scanner scanner;
    unsigned warned; /* a bit for each kind of damage */
    char *failure;
    bool failed;
};

pf2c_reader *pf2c_reader_new(pf2c_profile *profile) {
    pf2c_reader *reader = pf2c_memory_zeroed(1, sizeof *reader);
    if (!reader) return NULL;
    reader->profile = profile;
    reader->decoder = pf2c_decoder_new(profile);
    reader->inflater = pf2c_gzip_inflater_new(PF2C_WRAP_ZLIB);
    if (reader->decoder && reader->inflater) return reader;
    pf2c_reader_free(reader);
    return NULL;
}

void pf2c_reader_free(pf2c_reader *reader) {
    if (!reader) return;
    while (reader->inputs) {
        pf2c_reader_input *input = reader->inputs;
        reader->inputs = input->next;
        pf2c_scanner_free(&input->scanner);
        pf2c_memory_free(input->name);
        pf2c_memory_free(input->failure);
        pf2c_memory_free(input);
    }
    for (size_t at = 0; at < reader->warnings.count; at++) pf2c_memory_free(reader->warnings.items[at]);
    pf2c_vector_free(&reader->warnings);
    pf2c_decoder_free(reader->decoder);
    pf2c_gzip_inflater_free(reader->inflater);
    pf2c_memory_free(reader);
}

pf2c_decoder *pf2c_reader_decoder(pf2c_reader *reader) {
    return reader->decoder;
}

static void add_warning(pf2c_reader *reader, const char *line) {
    pf2c_profile_add_notice(reader->profile, line);
    char *copy = pf2c_memory_copy_text(line, strlen(line));
    if (copy && pf2c_vector_push(&reader->warnings, copy)) return;
    pf2c_memory_free(copy);
    reader->profile->failed = true;
}

static void warn_once(pf2c_reader_input *input, damage kind) {
    if (input->warned >> kind & 1) return;
    input->warned |= 1U << kind;
    pf2c_error line;
    pf2c_error_set(&line, "%s: %s", input->name, damage_texts[kind]);
    add_warning(input->reader, line.message);
}

static void warn_of_overflow(pf2c_reader *reader, unsigned overflowed) {
    for (unsigned left = overflowed & ~reader->overflowed; left; left &= left - 1) {
        add_warning(reader, overflow_texts[__builtin_ctz(left)]);
    }
    reader->overflowed |= overflowed;
}

static bool wrong_size(pf2c_error *error) {
    return pf2c_error_set(error, "the body of a chunk does not decompress to the size in its header");
}

static bool decompress(z_stream *inflater, const pf2c_chunk_header *header, const uint8_t *stored, uint8_t *body,
                       pf2c_error *error) {
    inflateReset(inflater);
    inflater->next_in = (uint8_t *)stored;
    inflater->avail_in = header->stored;
    inflater->next_out = body;
    inflater->avail_out = header->size;
    int status = inflate(inflater, Z_FINISH);
    if (status == Z_MEM_ERROR) return pf2c_error_no_memory(error);
    return (status == Z_STREAM_END && inflater->avail_out == 0) || wrong_size(error);
}

static bool add_body(pf2c_reader_input *input, const uint8_t *body, size_t size, pf2c_error *error) {
    pf2c_decoded decoded;
    if (!pf2c_decoder_add(input->reader->decoder, body, size, &decoded, error)) return false;
    if (input->scanner.damaged) warn_once(input, DAMAGED);
    if (decoded.lost_stacks) warn_once(input, LOST_STACKS);
    warn_of_overflow(input->reader, decoded.overflowed);
    return pf2c_scanner_count_rows(&input->scanner, size, decoded.rows, decoded.text_bytes, error);
}

static bool add_chunk(void *context, const pf2c_chunk_header *header, const uint8_t *stored, pf2c_error *error) {
    pf2c_reader_input *input = context;
    if (header->codec == PF2C_CODEC_NONE) {
        return header->size == header->stored ? add_body(input, stored, header->size, error) : wrong_size(error);
    }
    if (!pf2c_scanner_expand(&input->scanner, header->size, error)) return false;
    uint8_t *body = pf2c_memory_resize(NULL, header->size);
    if (!body) return pf2c_error_no_memory(error);
    bool added =
        decompress(input->reader->inflater, header, stored, body, error) && add_body(input, body, header->size, error);
    pf2c_memory_free(body);
    return added;
}

pf2c_reader_input *pf2c_reader_open(pf2c_reader *reader, const char *name) {
    pf2c_reader_input *input = pf2c_memory_zeroed(1, sizeof *input);
    if (!input) return NULL;
    input->reader = reader;
    input->next = reader->inputs;
    reader->inputs = input;
    input->scanner = (pf2c_scanner){.handle = add_chunk, .context = input};
    input->name = pf2c_memory_copy_text(name, strlen(name));
    return input->name ? input : NULL;
}

static bool repeat_failure(const pf2c_reader_input *input, pf2c_error *error) {
    if (!input->failure) return pf2c_error_no_memory(error);
    return pf2c_error_set(error, "%s: %s", input->name, input->failure);
}

static bool conclude(pf2c_reader_input *input, bool succeeded, pf2c_error *error) {
    if (succeeded && !input->reader->profile->failed) return true;
    input->failed = true;
    if (!succeeded) input->failure = pf2c_memory_copy_text(error->message, strlen(error->message));
    pf2c_scanner_free(&input->scanner);
    return repeat_failure(input, error);
}

bool pf2c_reader_feed(pf2c_reader_input *input, const uint8_t *bytes, size_t size, pf2c_error *error) {
    if (input->failed) return repeat_failure(input, error);
    pf2c_decoder_count_input(input->reader->decoder, size);
    return conclude(input, pf2c_scanner_feed(&input->scanner, bytes, size, error), error);
}

bool pf2c_reader_finish(pf2c_reader_input *input, pf2c_error *error) {
    if (input->failed) return repeat_failure(input, error);
    bool finished = pf2c_scanner_finish(&input->scanner, error);
    if (finished && input->scanner.skipping) warn_once(input, CUT);
    pf2c_scanner_free(&input->scanner);
    return conclude(input, finished, error);
}

size_t pf2c_reader_warning_count(const pf2c_reader *reader) {
    return reader->warnings.count;
}

const char *pf2c_reader_warning(const pf2c_reader *reader, size_t position) {
    return reader->warnings.items[position];
}
