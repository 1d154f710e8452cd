#include "support/recordings.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "reader/formats.h"

pf2c_encoder *new_encoder(void) {
    static uint64_t count;
    return pf2c_encoder_new(pf2c_random_mix(++count));
}

void recorder_start(recorder *process, uint64_t seed, bool gzip) {
    *process = (recorder){.random = seed, .encoder = new_encoder(), .gzip = gzip};
    pf2c_profile_init(&process->live);
    pf2c_profile_init(&process->whole);
    random_profile_add_process(&process->live, &process->random);
    random_profile_add_process(&process->whole, &seed);
}

void append_chunks(pf2c_encoder *encoder, const pf2c_profile *profile, bool gzip, pf2c_buffer *file) {
    int64_t now = pf2c_profile_process(profile, 0)->end;
    pf2c_buffer encoded = {0};
    cr_assert(pf2c_encoder_encode(encoder, profile, (pf2c_clock_pair){now, now}, &encoded));
    cr_assert(pf2c_encoder_seal(&encoded, gzip, file));
    pf2c_buffer_free(&encoded);
}

void recorder_flush(recorder *process, size_t samples, pf2c_buffer *file) {
    uint64_t same = process->random;
    random_profile_add_events(&process->live, 0, &process->random, samples);
    random_profile_add_events(&process->whole, 0, &same, samples);
    append_chunks(process->encoder, &process->live, process->gzip, file);
    pf2c_profile_clear_events(&process->live);
}

void recorder_free(recorder *process) {
    pf2c_profile_free(&process->live);
    pf2c_profile_free(&process->whole);
    pf2c_encoder_free(process->encoder);
}

void append_recording(const pf2c_profile *profile, pf2c_buffer *file) {
    pf2c_encoder *encoder = new_encoder();
    append_chunks(encoder, profile, false, file);
    pf2c_encoder_free(encoder);
}

pf2c_buffer export_selection(const pf2c_selection *selection, const char *format, bool gzip) {
    pf2c_buffer file = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&file);
    pf2c_error error = {0};
    bool done =
        pf2c_formats_write(pf2c_formats_find(format), selection, &(pf2c_export_options){.gzip = gzip}, &sink, &error);
    cr_assert(pf2c_sink_close(&sink) && done, "%s", error.message);
    return file;
}

pf2c_buffer read_fixture(const char *name) {
    char path[256];
    (void)snprintf(path, sizeof path, "spec/fixtures/formats/%s", name);
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file, "%s", path);
    pf2c_buffer bytes = {0};
    while (!feof(file) && !ferror(file)) pf2c_buffer_append(&bytes, path, fread(path, 1, sizeof path, file));
    (void)fclose(file);
    return bytes;
}

loaded load_in_pieces(const uint8_t *bytes, size_t size, size_t piece) {
    loaded result = {.ok = true};
    pf2c_profile_init(&result.profile);
    pf2c_reader *reader = pf2c_reader_new(&result.profile);
    pf2c_reader_input *input = pf2c_reader_open(reader, "input");
    for (size_t at = 0; at < size && result.ok; at += piece) {
        result.ok = pf2c_reader_feed(input, bytes + at, size - at < piece ? size - at : piece, &result.error);
    }
    result.ok = result.ok && pf2c_reader_finish(input, &result.error);
    for (size_t at = 0, used = 0; at < pf2c_reader_warning_count(reader); at++) {
        used += (size_t)snprintf(result.warnings + used, sizeof result.warnings - used, "%s\n",
                                 pf2c_reader_warning(reader, at));
    }
    pf2c_reader_free(reader);
    return result;
}

loaded load(const pf2c_buffer *file) {
    return load_in_pieces(file->bytes, file->size, file->size);
}

void assert_same_profile(const pf2c_profile *actual, const pf2c_profile *expected) {
    char *one = describe_profile(actual);
    char *other = describe_profile(expected);
    size_t line = 0;
    size_t at = 0;
    for (; one[at] && one[at] == other[at]; at++) {
        if (one[at] == '\n') line = at + 1;
    }
    cr_assert(one[at] == other[at], "got\n%.300s\nin place of\n%.300s", one + line, other + line);
    pf2c_memory_free(one);
    pf2c_memory_free(other);
}

void assert_refused(const pf2c_buffer *file, const char *message) {
    loaded result = load(file);
    cr_assert_not(result.ok, "loaded, in place of: %s", message);
    cr_assert(strstr(result.error.message, message), "\"%s\" lacks \"%s\"", result.error.message, message);
    cr_assert(strncmp(result.error.message, "input: ", strlen("input: ")) == 0);
    pf2c_profile_free(&result.profile);
}
