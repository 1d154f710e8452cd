#include "reader/heap/dump_input.h"

#include <zlib.h>

#include "core/base/gzip.h"
#include "core/base/memory.h"

enum { PIECE_BYTES = 1 << 17, GZIP_FIRST_BYTE = 0x1f };

static size_t end_with(pf2c_dump_input *input, pf2c_dump_input_fault fault) {
    input->fault = fault;
    input->has_ended = true;
    return 0;
}

static size_t unzip(pf2c_dump_input *input) {
    z_stream *stream = input->inflater;
    stream->next_out = input->unzipped;
    stream->avail_out = PIECE_BYTES;
    while (stream->avail_out == PIECE_BYTES) {
        if (stream->avail_in == 0) {
            stream->next_in = input->stored;
            stream->avail_in = (unsigned)input->source(input->context, input->stored, PIECE_BYTES);
        }
        if (stream->avail_in == 0)
            return end_with(input, input->in_member ? PF2C_DUMP_INPUT_CUT : PF2C_DUMP_INPUT_SOUND);
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR) return end_with(input, PF2C_DUMP_INPUT_NO_MEMORY);
        if (result != Z_OK && result != Z_STREAM_END) return end_with(input, PF2C_DUMP_INPUT_DAMAGED);
        input->in_member = result == Z_OK;
        if (!input->in_member) inflateReset(stream);
    }
    return PIECE_BYTES - stream->avail_out;
}

bool pf2c_dump_input_refill(pf2c_dump_input *input) {
    if (input->has_ended) return false;
    size_t size = input->inflater ? unzip(input) : input->source(input->context, input->stored, PIECE_BYTES);
    input->at = input->inflater ? input->unzipped : input->stored;
    input->end = input->at + size;
    input->has_ended = size == 0;
    return size > 0;
}

void pf2c_dump_input_open(pf2c_dump_input *input, pf2c_dump_source source, void *context) {
    *input = (pf2c_dump_input){.source = source, .context = context, .stored = pf2c_memory_resize(NULL, PIECE_BYTES)};
    if (!input->stored) end_with(input, PF2C_DUMP_INPUT_NO_MEMORY);
    if (pf2c_dump_input_peek(input) != GZIP_FIRST_BYTE) return;

    size_t size = (size_t)(input->end - input->at);
    input->at = input->end;
    input->unzipped = pf2c_memory_resize(NULL, PIECE_BYTES);
    input->inflater = pf2c_gzip_inflater_new(PF2C_WRAP_GZIP);
    if (!input->unzipped || !input->inflater) {
        end_with(input, PF2C_DUMP_INPUT_NO_MEMORY);
        return;
    }
    input->inflater->next_in = input->stored;
    input->inflater->avail_in = (unsigned)size;
    pf2c_dump_input_refill(input);
}

void pf2c_dump_input_close(pf2c_dump_input *input) {
    pf2c_memory_free(input->stored);
    pf2c_memory_free(input->unzipped);
    pf2c_gzip_inflater_free(input->inflater);
}
