/* Reading what does not fit in memory. A small limit scales every cap down, so that small profiles reach them. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/decoding.h"
#include "reader/export/viewer_markers.h"
#include "reader/report/text.h"
#include "support/recordings.h"

enum { SMALL = PF2C_MIB, COUNT = 6000, PER_CHUNK = 500, STEP = 100 };

typedef enum { DATA = 1, NAMES = 2, LABELS = 4, STACKS = 8, THREADS = 16 } variety;

static pf2c_buffer file;
static pf2c_profile whole;
static pf2c_profile small;
static pf2c_error error;

static void clean_up(void) {
    pf2c_buffer_free(&file);
    pf2c_profile_free(&whole);
    pf2c_profile_free(&small);
}

TestSuite(budget, .fini = clean_up);

static uint32_t text(pf2c_profile *profile, const char *prefix, unsigned number) {
    char words[64];
    (void)snprintf(words, sizeof words, "%s%u", prefix, number);
    return pf2c_profile_intern_text(profile, words);
}

static uint32_t pair(pf2c_profile *profile, uint32_t parent, const char *key, unsigned value) {
    uint32_t key_id = pf2c_profile_intern_text(profile, key);
    return pf2c_profile_intern_label(profile, (pf2c_label){parent, key_id, text(profile, "", value)});
}

/* A sample of 1 us and a marker each STEP. What `distinct` names differs in each. */
static void add_event(pf2c_profile *live, unsigned at, unsigned distinct) {
    pf2c_sample sample = {.start = RANDOM_PROFILE_START + (int64_t)at * STEP, .duration = 1};
    pf2c_thread thread = {.serial = distinct & THREADS ? at + 1 : 1, .start = sample.start};
    thread.end = distinct & THREADS ? sample.start + STEP - 1 : 0;
    sample.thread = pf2c_profile_intern_thread(live, &thread);
    sample.labels = pair(live, pair(live, 0, "request", distinct & LABELS ? at : 0), "route", at % 2);
    uint32_t frame = pf2c_profile_intern_frame(live, (pf2c_frame){.name = text(live, "method", at % 2)});
    sample.node = pf2c_profile_intern_node(live, (pf2c_node){0, frame, distinct & STACKS ? at % 100 : 0});
    sample.node = pf2c_profile_intern_node(live, (pf2c_node){sample.node, frame, distinct & STACKS ? at / 100 : 0});
    if (distinct & STACKS) sample.node = pf2c_profile_intern_node(live, (pf2c_node){sample.node, frame, 1});
    pf2c_sample_set_weight(&sample, 0, 1);
    pf2c_profile_add_sample(live, &sample);

    pf2c_marker marker = {sample.start, at == COUNT - 7 ? STEP - 1 : at % 50, sample.thread, .labels = sample.labels};
    marker.name = text(live, "query ", distinct & NAMES ? at : 0);
    marker.category = PF2C_CATEGORY_MARK;
    marker.data = pair(live, pair(live, 0, "table", at % 3), "id", distinct & DATA ? at % 4000 : 0);
    pf2c_profile_add_marker(live, marker);
    pf2c_profile_add_counter(live, (pf2c_counter){sample.start, at, 0, text(live, "level", at % 2), 0});
}

static void record(unsigned distinct) {
    pf2c_encoder *encoder = new_encoder();
    for (unsigned first = 0; first < COUNT; first += PER_CHUNK) {
        pf2c_profile live;
        pf2c_profile_init(&live);
        pf2c_profile_intern_metric(&live, PF2C_METRIC_CPU, PF2C_UNIT_MICROSECONDS);
        pf2c_process process = {
            .key = 1, .start = RANDOM_PROFILE_START, .end = RANDOM_PROFILE_START + (int64_t)COUNT * STEP};
        pf2c_profile_intern_process(&live, &process);
        for (unsigned at = first; at < first + PER_CHUNK; at++) add_event(&live, at, distinct);
        append_chunks(encoder, &live, false, &file);
        pf2c_encoder_reset(encoder);
        pf2c_profile_free(&live);
    }
    pf2c_encoder_free(encoder);
}

static pf2c_reader *reader_for(pf2c_profile *profile, size_t limit) {
    pf2c_profile_free(profile);
    pf2c_profile_init(profile);
    pf2c_reader *reader = pf2c_reader_new(profile);
    if (limit) pf2c_decoder_limit_memory(pf2c_reader_decoder(reader), limit);
    /* The caps stay small, but the hard limit is out of the way. */
    pf2c_decoder_count_input(pf2c_reader_decoder(reader), 10 * (size_t)PF2C_MIB);
    return reader;
}

static void read_file_with(pf2c_reader *reader) {
    pf2c_reader_input *input = pf2c_reader_open(reader, "input");
    cr_assert(pf2c_reader_feed(input, file.bytes, file.size, &error), "%s", error.message);
    cr_assert(pf2c_reader_finish(input, &error));
    pf2c_reader_free(reader);
}

static void read_both(size_t limit) {
    read_file_with(reader_for(&whole, 0));
    read_file_with(reader_for(&small, limit));
}

static pf2c_buffer report(const pf2c_selection *selection, pf2c_export_options options) {
    pf2c_buffer written = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&written);
    cr_assert(pf2c_text_write(selection, &options, &sink, &error) && pf2c_sink_close(&sink));
    pf2c_buffer_append(&written, "", 1);
    return written;
}

static void assert_reports(pf2c_export_options options, const char *expected) {
    pf2c_selection all = pf2c_select_all(&small);
    pf2c_buffer written = report(&all, options);
    cr_assert_not_null(strstr((char *)written.bytes, expected), "%s", written.bytes);
    pf2c_buffer_free(&written);
}

static void assert_same_bytes(pf2c_buffer one, pf2c_buffer other, const char *what) {
    cr_assert(one.size == other.size && memcmp(one.bytes, other.bytes, one.size) == 0, "%s differs", what);
    pf2c_buffer_free(&one);
    pf2c_buffer_free(&other);
}

static void assert_same_exports(const pf2c_selection *one, const pf2c_selection *other) {
    const char *formats[] = {"text", "firefox", "pprof", "speedscope", "collapsed"};
    for (size_t at = 0; at < PF2C_COUNT_OF(formats); at++) {
        assert_same_bytes(export_selection(one, formats[at], false), export_selection(other, formats[at], false),
                          formats[at]);
    }
}

static void assert_overflowed(const char *notice) {
    cr_assert_eq(total_weight(&small, PF2C_METRIC_CPU), COUNT);
    cr_assert_eq(small.markers.count, COUNT);
    cr_assert_eq(small.notices.count, 1);
    cr_assert_not_null(strstr(pf2c_profile_notice(&small, 0), notice));
}

Test(budget, events_that_spill_and_generations_that_are_parked_change_nothing) {
    recorder processes[3];
    for (size_t at = 0; at < PF2C_COUNT_OF(processes); at++) recorder_start(&processes[at], 60 + at, false);
    for (size_t round = 0; round < 30; round++) recorder_flush(&processes[round % 3], 300, &file);
    for (size_t at = 0; at < PF2C_COUNT_OF(processes); at++) recorder_free(&processes[at]);
    read_file_with(reader_for(&whole, 0));
    pf2c_reader *reader = reader_for(&small, 0);
    pf2c_budget *budget = &pf2c_reader_decoder(reader)->budget;
    budget->id_maps = budget->eager_text = budget->eager_labels = 0;
    pf2c_reader_decoder(reader)->generations.parked.limit = 100;
    pf2c_profile_spill_after(&small, 500);
    read_file_with(reader);

    cr_assert(small.samples.packed.stored > 0 && small.frees.times.stored > 0 && small.deferred.links.count > 0);
    assert_same_profile(&small, &whole);
    pf2c_profile_spill_after(&whole, 0);
    pf2c_selection all = pf2c_select_all(&whole);
    const char *formats[] = {"firefox", "speedscope"};
    for (size_t at = 0; at < PF2C_COUNT_OF(formats); at++) {
        pf2c_buffer in_memory = export_selection(&all, formats[at], false);
        pf2c_profile_spill_after(&whole, 500);
        assert_same_bytes(export_selection(&all, formats[at], false), in_memory, formats[at]);
        pf2c_profile_spill_after(&whole, 0);
    }
}

Test(budget, the_data_of_markers_stays_whole_outside_the_tables) {
    record(DATA);
    read_both(SMALL);
    cr_assert_lt(small.labels.count, whole.labels.count / 5);
    cr_assert_eq(small.notices.count, 0);
    assert_same_profile(&small, &whole);
    pf2c_selection one = pf2c_select_all(&small);
    pf2c_selection other = pf2c_select_all(&whole);
    assert_same_exports(&one, &other);
    pf2c_export_options markers = {.markers = true};
    assert_same_bytes(report(&one, markers), report(&other, markers), "--markers");
    assert_reports(markers, "id=1993");

    pf2c_buffer copy = export_selection(&one, "msgpack", false);
    loaded again = load(&copy);
    assert_same_profile(&again.profile, &whole);
    pf2c_profile_free(&again.profile);
    pf2c_buffer_free(&copy);
}

Test(budget, the_viewer_gets_the_longest_markers_with_their_data) {
    record(DATA);
    read_both(SMALL);
    pf2c_selection all = pf2c_select_all(&small);
    pf2c_viewer_markers markers;
    cr_assert(pf2c_viewer_markers_build(&markers, &all, 3));
    cr_assert(markers.shown.count == 3 && markers.selected == COUNT);
    const pf2c_marker *shown = markers.shown.items;
    cr_assert(shown[0].duration == 49 && shown[1].duration == 49 && shown[2].duration == STEP - 1);
    const pf2c_label *id = pf2c_table_row(&markers.labels, shown[2].data - small.labels.count);
    cr_assert_str_eq(pf2c_string_pool_text(&markers.strings, id->value - (uint32_t)small.strings.starts.count), "1993");
    pf2c_viewer_markers_free(&markers);
}

Test(budget, too_many_names_of_markers_move_into_their_data) {
    record(NAMES);
    read_both(SMALL);
    assert_overflowed("names of markers");
    assert_reports((pf2c_export_options){.markers = true}, "6,000");
    assert_reports((pf2c_export_options){.markers = true}, "name=query 5993");
}

Test(budget, a_label_with_too_many_values_overflows_and_leaves_the_others_right) {
    record(LABELS);
    read_both(SMALL);
    assert_overflowed("distinct labels");
    cr_assert_lt(small.labels.count, whole.labels.count / 4);
    pf2c_selection one = pf2c_select_all(&small);
    pf2c_selection other = pf2c_select_all(&whole);
    cr_assert(pf2c_select_label(&one, "route", "1") && pf2c_select_label(&other, "route", "1"));
    assert_same_bytes(export_selection(&one, "collapsed", false), export_selection(&other, "collapsed", false),
                      "route");
    pf2c_select_free(&one);
    pf2c_select_free(&other);
}

Test(budget, stacks_that_overflow_keep_their_last_frame) {
    record(STACKS);
    read_both(SMALL);
    assert_overflowed("distinct stacks");
    cr_assert_lt(small.nodes.count, whole.nodes.count / 2);
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&small.samples, &cursor);) {
        cr_assert_eq(pf2c_profile_node(&small, cursor.sample.node)->line, 1);
    }
}

Test(budget, too_many_threads_become_one) {
    record(THREADS);
    read_both(SMALL);
    assert_overflowed("threads");
    cr_assert_lt(small.threads.count, COUNT / 4);
}

Test(budget, a_window_is_read_in_full_where_the_whole_would_overflow) {
    record(DATA | NAMES | LABELS | STACKS | THREADS);
    read_file_with(reader_for(&whole, 0));
    pf2c_reader *reader = reader_for(&small, SMALL);
    pf2c_read_times times = {5800 * (int64_t)STEP + 10, 5900 * (int64_t)STEP, INT64_MAX};
    pf2c_decoder_keep_times(pf2c_reader_decoder(reader), times);
    read_file_with(reader);
    cr_assert(small.samples.count == 99 && small.skipped_samples == COUNT - 99 && small.notices.count == 0);

    pf2c_selection one = pf2c_select_all(&small);
    pf2c_selection other = pf2c_select_all(&whole);
    pf2c_span window = {RANDOM_PROFILE_START + times.from, RANDOM_PROFILE_START + times.to};
    pf2c_select_window(&one, window);
    pf2c_select_window(&other, window);
    assert_same_exports(&one, &other);
}

Test(budget, a_label_is_found_where_the_whole_would_overflow) {
    record(LABELS);
    pf2c_reader *reader = reader_for(&small, SMALL);
    cr_assert(pf2c_decoder_keep_label(pf2c_reader_decoder(reader), "request", "5993"));
    read_file_with(reader);
    cr_assert(small.samples.count == 1 && small.markers.count == 1 && small.notices.count == 0);
    assert_reports((pf2c_export_options){.group_by = "label"}, "5993");
}

Test(budget, without_a_temporary_file_the_limit_holds_and_names_the_cause) {
    pf2c_profile_free(&whole);
    random_profile(&whole, 51, 1, 0);
    for (int count = 0; count < 900000; count++)
        pf2c_profile_add_sample(&whole, &(pf2c_sample){.start = RANDOM_PROFILE_START});
    append_recording(&whole, &file);
    setenv("TMPDIR", "/no/such/directory", 1);
    pf2c_profile_init(&small);
    pf2c_reader *reader = pf2c_reader_new(&small);
    pf2c_decoder_limit_memory(pf2c_reader_decoder(reader), 2 * (size_t)PF2C_MIB);
    cr_assert_not(pf2c_reader_feed(pf2c_reader_open(reader, "big"), file.bytes, file.size, &error));
    cr_assert_not_null(
        strstr(error.message, "big: the profile is too large for memory, and a temporary file in /no/such"));
    cr_assert_lt(small.samples.packed.tail.size, 2 * PF2C_MIB + 300000);
    pf2c_reader_free(reader);
}

/* One marker hangs throughout. Each of the others is unfinished in one chunk, and ends in the next. */
static void record_versions(void) {
    pf2c_encoder *encoder = new_encoder();
    pf2c_profile live;
    pf2c_profile_init(&live);
    pf2c_profile_intern_process(&live,
                                &(pf2c_process){.key = 1, .start = RANDOM_PROFILE_START, .end = RANDOM_PROFILE_START});
    pf2c_marker marker = {RANDOM_PROFILE_START,
                          .thread = pf2c_profile_intern_thread(&live, &(pf2c_thread){.serial = 1})};
    marker.name = text(&live, "request", 0);
    for (unsigned at = 0; at < COUNT + 10; at++) {
        marker.duration = at;
        marker.serial = at + 2;
        marker.is_unfinished = true;
        if (at < COUNT) pf2c_profile_add_marker(&live, marker);
        marker.serial = 1;
        pf2c_profile_add_marker(&live, marker);
        marker.serial = at - 8;
        marker.is_unfinished = false;
        if (at >= 10) pf2c_profile_add_marker(&live, marker);
        if (at % 10 < 9) continue;
        append_chunks(encoder, &live, false, &file);
        pf2c_profile_clear_events(&live);
    }
    pf2c_profile_free(&live);
    pf2c_encoder_free(encoder);
}

Test(budget, keeps_the_last_version_of_each_marker_past_the_cap_on_serials) {
    record_versions();
    read_both(SMALL);
    cr_assert_gt(small.revised_markers.stored, 0);
    cr_assert_eq(small.markers.count, COUNT + 1);
    for (size_t at = 0; at < small.markers.count; at++) {
        pf2c_marker marker = pf2c_profile_marker(&small, at);
        cr_assert_eq(marker.is_unfinished, marker.serial == 1);
        cr_assert_eq(marker.duration, marker.serial == 1 ? COUNT + 9 : marker.serial + 8);
    }
}
