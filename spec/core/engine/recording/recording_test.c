#include <criterion/criterion.h>

#include "core/store/reader.h"
#include "engine/recording/recording.h"

static pf2c_recording *recording;

static void set_up(void) {
    const char *labels[] = {"host", "web-1"};
    pf2c_recording_settings settings = {.process_key = 7,
                                        .ruby = "ruby",
                                        .records_wall = true,
                                        .interval = 9000,
                                        .start = 1000,
                                        .labels = labels,
                                        .label_count = 1};
    recording = pf2c_recording_new(&settings);
}

static void tear_down(void) {
    pf2c_recording_free(recording);
}

TestSuite(recording, .init = set_up, .fini = tear_down);

static void add_time_at_line(uint32_t line, int64_t end, int64_t cpu, int64_t wall) {
    pf2c_profile *profile = &recording->profile;
    pf2c_frame frame = {.name = pf2c_profile_intern_text(profile, "work")};
    pf2c_sample sample = {.thread = pf2c_profile_intern_thread(profile, &(pf2c_thread){.serial = 1})};
    sample.node = pf2c_profile_intern_node(profile, (pf2c_node){0, pf2c_profile_intern_frame(profile, frame), line});
    pf2c_recording_add_time(recording, &sample, end, cpu, wall);
}

static void load(pf2c_profile *profile) {
    pf2c_buffer file = {0};
    pf2c_error error;
    cr_assert(pf2c_encoder_seal(&recording->unwritten, false, &file));
    cr_assert(pf2c_profile_init(profile));
    pf2c_reader *reader = pf2c_reader_new(profile);
    cr_assert(pf2c_reader_feed(pf2c_reader_open(reader, "test"), file.bytes, file.size, &error), "%s", error.message);
    cr_assert_eq(pf2c_reader_warning_count(reader), 0);
    pf2c_reader_free(reader);
    pf2c_buffer_free(&file);
}

Test(recording, keeps_a_sample_within_its_span_and_whole) {
    pf2c_sample_cursor cursor = {0};
    add_time_at_line(1, 1500, 0, 0);
    add_time_at_line(1, 1500, 300, 9000);
    cr_assert(pf2c_samples_next(&recording->profile.samples, &cursor));
    cr_assert_eq(cursor.sample.start, 1000);
    cr_assert_eq(cursor.sample.duration, 500);
    cr_assert_eq(pf2c_sample_weight(&cursor.sample, recording->wall_metric), 9000);
    cr_assert_eq(recording->profile.samples.count, 1);
}

Test(recording, starts_its_tables_afresh_at_their_cap_and_loses_nothing) {
    uint32_t added = 0;
    while (recording->generation < 2) {
        added++;
        add_time_at_line(added, 2000 + added, 1, 1);
        if (pf2c_recording_is_full(recording)) pf2c_recording_cut(recording, (pf2c_clock_pair){9000000, 2000 + added});
    }
    cr_assert_lt(recording->profile.nodes.count, 10);
    add_time_at_line(1, 2000 + added, 1, 1);
    pf2c_recording_cut(recording, (pf2c_clock_pair){9000000, 2000 + added});

    pf2c_profile profile;
    load(&profile);
    cr_assert_eq(profile.samples.count, added + 1);
    cr_assert_eq(profile.threads.count, 1);
    cr_assert_eq(profile.labels.count, 2);
    pf2c_profile_free(&profile);
}

Test(recording, drops_the_rows_of_ended_threads_and_keeps_those_of_live_ones) {
    enum { THREADS = 5000 };
    for (uint32_t serial = 1; serial <= THREADS; serial++) {
        pf2c_profile_intern_thread(&recording->profile, &(pf2c_thread){.serial = serial, .start = 1000});
    }
    pf2c_recording_cut(recording, (pf2c_clock_pair){9000000, 2000});
    cr_assert_eq(recording->profile.threads.count, THREADS);

    for (uint32_t id = 0; id < THREADS; id++) pf2c_profile_thread(&recording->profile, id)->end = 2500;
    pf2c_recording_cut(recording, (pf2c_clock_pair){9001000, 3000});
    cr_assert_eq(recording->profile.threads.count, 0);

    pf2c_profile profile;
    load(&profile);
    cr_assert_eq(profile.threads.count, THREADS);
    cr_assert_neq(pf2c_profile_thread(&profile, THREADS - 1)->end, 0);
    pf2c_profile_free(&profile);
}

Test(recording, says_when_to_stop_while_nothing_is_written) {
    for (uint32_t added = 0; !pf2c_recording_is_overfull(recording); added++) {
        cr_assert_lt(added, 10000000);
        add_time_at_line(added % 100, 2000 + added * INT64_C(9001), added % 9000 + 1, added % 8191 + 1);
        if (pf2c_recording_is_full(recording) && !pf2c_recording_is_backed_up(recording)) {
            pf2c_recording_cut(recording, (pf2c_clock_pair){9000000, 2000});
        }
    }
    cr_assert_lt(pf2c_memory_in_use(), 20 << 20);
}

Test(recording, hands_out_each_source_file_once) {
    char path[PF2C_MAX_STRING_BYTES + 1];
    const char *files[] = {"/app/a.rb", "<internal:kernel>", "/app/a.rb"};
    for (size_t at = 0; at < PF2C_COUNT_OF(files); at++) {
        pf2c_recording_note_source(recording, pf2c_profile_intern_text(&recording->profile, files[at]));
    }
    cr_assert(pf2c_recording_take_source(recording, path));
    cr_assert_str_eq(path, "/app/a.rb");
    cr_assert_not(pf2c_recording_take_source(recording, path));
}
