/* Whole files: what is written is what is read. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "core/base/gzip.h"
#include "core/store/chunk.h"
#include "support/recordings.h"

static void assert_loads_as(const pf2c_buffer *file, size_t piece, const pf2c_profile *expected) {
    loaded result = load_in_pieces(file->bytes, file->size, piece);
    cr_assert(result.ok, "%s", result.error.message);
    cr_assert_str_empty(result.warnings);
    assert_same_profile(&result.profile, expected);
    pf2c_profile_free(&result.profile);
}

Test(encoder, write_then_read_is_the_identity) {
    for (uint64_t seed = 1; seed <= 24; seed++) {
        recorder process;
        pf2c_buffer file = {0};
        recorder_start(&process, seed, seed % 2);
        for (uint64_t chunk = 0; chunk < 6; chunk++) {
            if ((seed + chunk) % 5 == 0) pf2c_encoder_reset(process.encoder);
            recorder_flush(&process, seed * chunk % 7 * 10, &file);
        }
        assert_loads_as(&file, file.size, &process.whole);
        recorder_free(&process);
        pf2c_buffer_free(&file);
    }
}

Test(encoder, pieces_of_any_size_read_alike_in_any_mix_of_gzip) {
    recorder process;
    pf2c_buffer file = {0};
    recorder_start(&process, 7, false);
    for (int chunk = 0; chunk < 5; chunk++) {
        process.gzip = chunk % 3;
        recorder_flush(&process, 15, &file);
    }
    for (size_t piece = 1; piece < file.size; piece += 1 + piece / 4) assert_loads_as(&file, piece, &process.whole);
    recorder_free(&process);
    pf2c_buffer_free(&file);
}

Test(encoder, a_file_gzipped_as_one_member_opens) {
    recorder process;
    pf2c_buffer file = {0};
    recorder_start(&process, 8, false);
    for (int chunk = 0; chunk < 5; chunk++) recorder_flush(&process, 100, &file);
    pf2c_buffer zipped = {0};
    pf2c_sink target = pf2c_sink_to_buffer(&zipped);
    pf2c_sink gzip = pf2c_gzip_open(&target);
    pf2c_sink_write(&gzip, file.bytes, file.size);
    cr_assert(pf2c_gzip_close(&gzip) && pf2c_sink_close(&target));

    assert_loads_as(&zipped, 1, &process.whole);
    assert_loads_as(&zipped, zipped.size, &process.whole);
    recorder_free(&process);
    pf2c_buffer_free(&file);
    pf2c_buffer_free(&zipped);
}

Test(encoder, a_chunk_seen_twice_counts_once) {
    recorder process;
    pf2c_buffer once = {0};
    recorder_start(&process, 9, false);
    for (int chunk = 0; chunk < 3; chunk++) recorder_flush(&process, 30, &once);
    pf2c_buffer twice = {0};
    pf2c_buffer_append(&twice, once.bytes, once.size);
    pf2c_buffer_append(&twice, once.bytes, once.size);
    assert_loads_as(&twice, twice.size, &process.whole);
    recorder_free(&process);
    pf2c_buffer_free(&once);
    pf2c_buffer_free(&twice);
}

Test(encoder, merging_interleaved_recordings_keeps_totals) {
    enum { PROCESSES = 4 };
    recorder processes[PROCESSES];
    pf2c_buffer file = {0};
    for (uint64_t id = 0; id < PROCESSES; id++) recorder_start(&processes[id], 100 + id, false);
    for (int chunk = 0; chunk < 29; chunk++) recorder_flush(&processes[chunk * 7 % PROCESSES], 40, &file);

    loaded merged = load(&file);
    cr_assert(merged.ok && merged.profile.processes.count == PROCESSES && merged.profile.samples.count == 29 * 40);
    const char *metrics[] = {"cpu", "wall", "object-bytes"};
    for (size_t at = 0; at < PF2C_COUNT_OF(metrics); at++) {
        int64_t total = 0;
        for (int id = 0; id < PROCESSES; id++) total += total_weight(&processes[id].whole, metrics[at]);
        cr_assert(total > 0 && total_weight(&merged.profile, metrics[at]) == total);
    }
    for (int id = 0; id < PROCESSES; id++) recorder_free(&processes[id]);
    pf2c_profile_free(&merged.profile);
    pf2c_buffer_free(&file);
}

Test(encoder, recordings_of_one_process_join_in_either_order) {
    recorder process;
    pf2c_buffer files[2] = {0};
    recorder_start(&process, 11, false);
    recorder_flush(&process, 200, &files[0]);
    pf2c_encoder_free(process.encoder);
    process.encoder = new_encoder();
    pf2c_profile_process(&process.live, 0)->start = pf2c_profile_process(&process.live, 0)->end;
    recorder_flush(&process, 200, &files[1]);

    for (int first = 0; first < 2; first++) {
        pf2c_buffer both = {0};
        pf2c_buffer_append(&both, files[first].bytes, files[first].size);
        pf2c_buffer_append(&both, files[!first].bytes, files[!first].size);
        assert_loads_as(&both, both.size, &process.whole);
        pf2c_buffer_free(&both);
    }
    recorder_free(&process);
    pf2c_buffer_free(&files[0]);
    pf2c_buffer_free(&files[1]);
}

Test(encoder, a_changed_command_is_sent_again) {
    recorder process;
    pf2c_buffer file = {0};
    recorder_start(&process, 12, false);
    recorder_flush(&process, 5, &file);
    pf2c_profile_process(&process.live, 0)->command = pf2c_profile_intern_text(&process.live, "puma: worker");
    pf2c_profile_process(&process.whole, 0)->command = pf2c_profile_intern_text(&process.whole, "puma: worker");
    recorder_flush(&process, 5, &file);
    assert_loads_as(&file, file.size, &process.whole);
    recorder_free(&process);
    pf2c_buffer_free(&file);
}

Test(encoder, times_move_to_the_epoch_by_the_first_clock_pair) {
    pf2c_profile profile;
    pf2c_profile_init(&profile);
    pf2c_profile_intern_process(&profile, &(pf2c_process){.start = 100, .end = 300});
    pf2c_profile_intern_thread(&profile, &(pf2c_thread){.serial = 1, .start = 100});
    pf2c_encoder *encoder = new_encoder();
    pf2c_buffer encoded = {0};
    cr_assert(pf2c_encoder_encode(encoder, &profile, (pf2c_clock_pair){5200, 200}, &encoded));
    pf2c_profile_add_sample(&profile, &(pf2c_sample){.start = 250, .duration = 9});
    cr_assert(pf2c_encoder_encode(encoder, &profile, (pf2c_clock_pair){999999, 300}, &encoded));
    pf2c_buffer file = {0};
    cr_assert(pf2c_encoder_seal(&encoded, false, &file));

    loaded result = load(&file);
    pf2c_sample_cursor cursor = {0};
    cr_assert(pf2c_samples_next(&result.profile.samples, &cursor));
    cr_assert_eq(cursor.sample.start, 5250);
    cr_assert_eq(pf2c_profile_process(&result.profile, 0)->start, 5100);
    cr_assert_eq(pf2c_profile_process(&result.profile, 0)->end, 5300);
    cr_assert_eq(pf2c_profile_thread(&result.profile, 0)->end, 0);
    pf2c_profile_free(&result.profile);
    pf2c_profile_free(&profile);
    pf2c_encoder_free(encoder);
    pf2c_buffer_free(&encoded);
    pf2c_buffer_free(&file);
}

Test(encoder, what_is_too_much_for_one_chunk_is_split) {
    pf2c_profile profile;
    random_profile(&profile, 13, 1, 10);
    char name[PF2C_MAX_STRING_BYTES];
    memset(name, 'x', sizeof name);
    for (uint32_t row = 0; row < 9000; row++) {
        (void)snprintf(name, 9, "%08u", row);
        name[8] = ' ';
        uint32_t text = pf2c_profile_intern_bytes(&profile, name, row < 2200 ? sizeof name : 8);
        uint32_t frame = pf2c_profile_intern_frame(&profile, (pf2c_frame){.name = text});
        pf2c_thread thread = {.serial = 10 + row, .start = RANDOM_PROFILE_START};
        pf2c_sample sample = {.start = RANDOM_PROFILE_START, .thread = pf2c_profile_intern_thread(&profile, &thread)};
        sample.node = pf2c_profile_intern_node(&profile, (pf2c_node){0, frame, row});
        sample.labels = pf2c_profile_intern_label(&profile, (pf2c_label){0, 1, row < 2200 ? 1 : text});
        pf2c_profile_add_sample(&profile, &sample);
        pf2c_profile_add_marker(&profile, (pf2c_marker){sample.start, row, sample.thread});
        pf2c_profile_add_counter(&profile, (pf2c_counter){sample.start, row});
        pf2c_profile_add_free(&profile, (pf2c_free){sample.start + row, (uint64_t)row * 7});
        name[8] = '\0';
        if (row % 50 == 0) pf2c_profile_add_stat(&profile, 0, name, row);
        if (row % 50 == 0) pf2c_profile_add_notice(&profile, name);
    }
    cr_assert_gt(profile.strings.text.size, PF2C_MAX_BODY_BYTES);
    pf2c_buffer file = {0};
    append_recording(&profile, &file);
    assert_loads_as(&file, file.size, &profile);
    pf2c_profile_free(&profile);
    pf2c_buffer_free(&file);
}

Test(encoder, a_growing_file_gives_each_chunk_as_soon_as_it_is_whole) {
    recorder process;
    recorder_start(&process, 14, false);
    pf2c_profile profile;
    pf2c_profile_init(&profile);
    pf2c_reader *reader = pf2c_reader_new(&profile);
    pf2c_reader_input *input = pf2c_reader_open(reader, "live");
    for (int chunk = 0; chunk < 4; chunk++) {
        pf2c_buffer tail = {0};
        pf2c_error error;
        process.gzip = chunk % 2;
        recorder_flush(&process, 20, &tail);
        cr_assert(pf2c_reader_feed(input, tail.bytes, tail.size, &error));
        assert_same_profile(&profile, &process.whole);
        pf2c_buffer_free(&tail);
    }
    pf2c_reader_free(reader);
    pf2c_profile_free(&profile);
    recorder_free(&process);
}

static void assert_fixture_reads_as(const char *name, const char *description_name) {
    pf2c_buffer file = read_fixture(name);
    pf2c_buffer expected = read_fixture(description_name);
    pf2c_buffer_append(&expected, "", 1);
    loaded result = load(&file);
    char *description = describe_profile(&result.profile);
    cr_assert(result.ok, "%s", result.error.message);
    cr_assert_str_eq(description, (char *)expected.bytes);
    pf2c_memory_free(description);
    pf2c_profile_free(&result.profile);
    pf2c_buffer_free(&file);
    pf2c_buffer_free(&expected);
}

/* Files of version 1 are out there for good: these fixtures are never to be written again. */
Test(encoder, version_1_reads_as_it_always_has) {
    assert_fixture_reads_as("version-1.msgpack", "version-1.txt");
    assert_fixture_reads_as("version-1-memory.msgpack", "version-1-memory.txt");
}
