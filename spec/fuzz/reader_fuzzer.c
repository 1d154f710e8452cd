/* Reads the input as a profile file, with its checksums put right so that changes reach the decoder, and runs every
 * exporter on what loaded. */
#include <stdlib.h>
#include <string.h>

#include "core/store/chunk.h"
#include "core/store/reader.h"
#include "reader/compare/diff.h"
#include "reader/formats.h"
#include "reader/report/text.h"

/* These keep each run short; the tests cover what is past them. */
enum { MEMORY_LIMIT = 40 * 1024, MOST_EVENTS = 4000, OUTPUT_LIMIT = PF2C_MIB };

static bool is_marker(const uint8_t *at, const uint8_t *end) {
    return end - at >= PF2C_CHUNK_HEADER_BYTES && memcmp(at, PF2C_CHUNK_MARKER, PF2C_CHUNK_MARKER_BYTES) == 0;
}

/* Each body is taken to run to the next marker. */
static void repair_headers(uint8_t *at, const uint8_t *end) {
    for (; at < end; at++) {
        if (!is_marker(at, end)) continue;
        uint8_t *body = at + PF2C_CHUNK_HEADER_BYTES;
        pf2c_chunk_header header;
        pf2c_chunk_read_header(at, &header);
        for (header.stored = 0; body + header.stored < end && !is_marker(body + header.stored, end);) header.stored++;
        if (header.codec == PF2C_CODEC_NONE) header.size = header.stored;
        header.checksum = pf2c_chunk_checksum(body, header.stored);
        pf2c_chunk_write_header(at, &header);
        at = body + header.stored - 1;
    }
}

static bool load(pf2c_profile *profile, const uint8_t *bytes, size_t size, size_t memory_limit) {
    pf2c_profile_init(profile);
    pf2c_reader *reader = pf2c_reader_new(profile);
    pf2c_decoder_limit_memory(pf2c_reader_decoder(reader), memory_limit);
    pf2c_reader_input *input = pf2c_reader_open(reader, "input");
    pf2c_error error;
    size_t half = size / 2;
    bool loaded = pf2c_reader_feed(input, bytes, half, &error) &&
                  pf2c_reader_feed(input, bytes + half, size - half, &error) && pf2c_reader_finish(input, &error);
    pf2c_reader_free(reader);
    return loaded;
}

static bool keep_some(void *context, const uint8_t *bytes, size_t size) {
    pf2c_buffer *output = context;
    pf2c_buffer_append(output, bytes, size);
    return output->size < OUTPUT_LIMIT;
}

static void check_round_trip(const pf2c_profile *original, const pf2c_buffer *file) {
    pf2c_profile again;
    if (!load(&again, file->bytes, file->size, SIZE_MAX) || again.samples.count != original->samples.count) abort();
    pf2c_profile_free(&again);
}

static void export_all(const pf2c_profile *profile) {
    pf2c_selection all = pf2c_select_all(profile);
    for (const pf2c_format *format = pf2c_formats; format->name; format++) {
        pf2c_buffer output = {0};
        pf2c_sink sink = pf2c_sink_to_function(keep_some, &output);
        pf2c_error error;
        /* Without source, so that no path in the input is ever opened. */
        bool done = format->write(&all, &(pf2c_export_options){.without_source = true}, &sink, &error);
        if (pf2c_sink_close(&sink) && done && strcmp(format->name, "msgpack") == 0) check_round_trip(profile, &output);
        pf2c_buffer_free(&output);
    }
}

static void write_views(const pf2c_profile *profile, size_t choice) {
    static const pf2c_export_options views[] = {{.without_source = true},
                                                {.without_source = true, .limit = 3, .json = true},
                                                {.without_source = true, .markers = true},
                                                {.without_source = true, .group_by = "label"},
                                                {.without_source = true, .group_by = "line,class,gem,label:route"}};
    pf2c_selection all = pf2c_select_all(profile);
    if (profile->metrics.count > 0) all.metric = (uint32_t)(choice % profile->metrics.count);
    pf2c_buffer output = {0};
    pf2c_sink sink = pf2c_sink_to_function(keep_some, &output);
    pf2c_error error;
    for (size_t at = 0; at < PF2C_COUNT_OF(views); at++) pf2c_text_write(&all, &views[at], &sink, &error);
    if (pf2c_select_is_live(&all)) pf2c_text_growth(&all, &all, &views[0], &(pf2c_text_diff_request){0}, &sink, &error);
    pf2c_sink_close(&sink);
    pf2c_buffer_free(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    pf2c_buffer file = {0};
    pf2c_buffer_append(&file, data, size);
    /* Now and then the damage is left for the scanner. */
    if (size % 8 != 0) repair_headers(file.bytes, file.bytes + size);
    pf2c_profile profile;
    if (load(&profile, file.bytes, size, MEMORY_LIMIT) &&
        profile.samples.count + profile.markers.count + profile.counters.count <= MOST_EVENTS) {
        export_all(&profile);
        write_views(&profile, size);
    }
    pf2c_profile_free(&profile);
    pf2c_buffer_free(&file);
    return 0;
}
