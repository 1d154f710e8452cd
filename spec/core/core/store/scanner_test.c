/* Files that are cut or damaged, and files of other kinds. */
#include <criterion/criterion.h>
#include <string.h>

#include "core/base/gzip.h"
#include "core/profile/stat_names.h"
#include "core/store/chunk.h"
#include "support/recordings.h"

enum { CHUNKS = 4, SAMPLES_PER_CHUNK = 4, GZIP_TRAILER_SLACK = 11 };

typedef struct {
    pf2c_buffer file;
    size_t ends[CHUNKS];
    int64_t walls[CHUNKS]; /* the total up to and with each chunk */
} recording;

static recording record(bool gzip, size_t samples, int reset_before) {
    recording made = {0};
    recorder process;
    recorder_start(&process, 21, gzip);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        if (chunk == reset_before) pf2c_encoder_reset(process.encoder);
        recorder_flush(&process, samples, &made.file);
        made.ends[chunk] = made.file.size;
        made.walls[chunk] = total_weight(&process.whole, "wall");
    }
    recorder_free(&process);
    return made;
}

static loaded load_without(const pf2c_buffer *file, size_t from, size_t to, size_t piece) {
    pf2c_buffer rest = {0};
    pf2c_buffer_append(&rest, file->bytes, from);
    pf2c_buffer_append(&rest, file->bytes + to, file->size - to);
    loaded result = load_in_pieces(rest.bytes, rest.size, piece);
    pf2c_buffer_free(&rest);
    return result;
}

static int64_t wall_without(const recording *made, int chunk) {
    return made->walls[CHUNKS - 1] - made->walls[chunk] + (chunk ? made->walls[chunk - 1] : 0);
}

/* A gzip member's chunk is whole a little before the member is. */
static bool may_be_whole(const recording *made, bool gzip, int chunk, size_t cut) {
    return gzip && cut + GZIP_TRAILER_SLACK >= made->ends[chunk];
}

Test(scanner, a_cut_at_any_byte_keeps_the_earlier_chunks) {
    for (int gzip = 0; gzip < 2; gzip++) {
        recording made = record(gzip, SAMPLES_PER_CHUNK, 0);
        int whole = 0;
        for (size_t cut = 1; cut < made.file.size; cut++) {
            whole += cut == made.ends[whole];
            loaded result = load_in_pieces(made.file.bytes, cut, cut);
            int read = (int)(result.profile.samples.count / SAMPLES_PER_CHUNK);
            cr_assert(read == whole || (read == whole + 1 && may_be_whole(&made, gzip, whole, cut)), "at %zu", cut);
            cr_assert_eq(result.ok, read > 0);
            if (read > 0) {
                cr_assert_eq(total_weight(&result.profile, "wall"), made.walls[read - 1]);
                cr_assert_eq(!strstr(result.warnings, "input: the end is cut"), whole && cut == made.ends[whole - 1]);
            }
            pf2c_profile_free(&result.profile);
        }
        pf2c_buffer_free(&made.file);
    }
}

Test(scanner, whole_chunks_after_a_cut_one_are_read) {
    for (int gzip = 0; gzip < 2; gzip++) {
        recording made = record(gzip, SAMPLES_PER_CHUNK, 0);
        for (size_t cut = made.ends[0] + 1; cut < made.ends[1]; cut++) {
            loaded result = load_without(&made.file, cut, made.ends[1], cut % 2 ? 7 : SIZE_MAX / 2);
            int64_t wall = total_weight(&result.profile, "wall");
            bool is_whole = wall == made.walls[CHUNKS - 1];
            /* If the next chunk begins with the one byte that was cut off, it is the one that is lost. */
            bool borrows = !gzip && cut + 1 == made.ends[1] && made.file.bytes[cut] == made.file.bytes[cut + 1];
            cr_assert(result.ok, "%s", result.error.message);
            cr_assert(is_whole ? may_be_whole(&made, gzip, 1, cut) : wall == wall_without(&made, borrows ? 2 : 1),
                      "at %zu", cut);
            cr_assert(strstr(result.warnings, "a damaged part was skipped"), "at %zu", cut);
            pf2c_profile_free(&result.profile);
        }
        pf2c_buffer_free(&made.file);
    }
}

Test(scanner, a_flipped_byte_costs_at_most_its_chunk) {
    for (int gzip = 0; gzip < 2; gzip++) {
        recording made = record(gzip, SAMPLES_PER_CHUNK, 0);
        int chunk = 0;
        for (size_t at = 0; at < made.file.size; at++) {
            chunk += at == made.ends[chunk];
            made.file.bytes[at] ^= 1 << at % 8;
            loaded result = load(&made.file);
            made.file.bytes[at] ^= 1 << at % 8;
            int64_t wall = total_weight(&result.profile, "wall");
            cr_assert(result.ok, "at %zu: %s", at, result.error.message);
            /* Some bytes of gzip, such as its date, mean nothing. */
            if (!gzip || wall != made.walls[CHUNKS - 1]) {
                cr_assert_eq(wall, wall_without(&made, chunk), "at %zu", at);
                cr_assert(strstr(result.warnings, "damaged"));
            }
            pf2c_profile_free(&result.profile);
        }
        pf2c_buffer_free(&made.file);
    }
}

static int64_t wall_under_lost(pf2c_profile *profile, size_t *count) {
    uint32_t lost = pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_LOST, PF2C_CATEGORY_OTHER);
    int64_t wall = 0;
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile->samples, &cursor);) {
        if (cursor.sample.node != lost) continue;
        wall += pf2c_sample_weight(&cursor.sample, pf2c_profile_find_metric(profile, "wall"));
        ++*count;
    }
    return wall;
}

Test(scanner, samples_whose_stacks_are_missing_count_as_lost) {
    recording made = record(false, 50, 0);
    for (int missing = 0; missing < CHUNKS - 1; missing++) {
        loaded result = load_without(&made.file, missing ? made.ends[missing - 1] : 0, made.ends[missing], 100);
        size_t count = 0;
        int64_t lost = wall_under_lost(&result.profile, &count);
        pf2c_stat key = {.name = pf2c_profile_intern_text(&result.profile, PF2C_STAT_LOST_DAMAGED)};
        cr_assert_gt(lost, 0);
        cr_assert_eq(pf2c_profile_stat(&result.profile, pf2c_table_find(&result.profile.stats, &key))->value, lost);
        cr_assert_eq(total_weight(&result.profile, "wall"), wall_without(&made, missing));
        cr_assert(strstr(result.warnings, "count as [lost]"));
        pf2c_profile_free(&result.profile);
    }
    pf2c_buffer_free(&made.file);
}

Test(scanner, nothing_after_a_reset_needs_what_came_before) {
    recording made = record(false, 50, 2);
    loaded result = load_without(&made.file, 0, made.ends[1], 100);
    cr_assert_eq(result.profile.samples.count, 100);
    cr_assert_str_empty(result.warnings);
    pf2c_profile_free(&result.profile);
    pf2c_buffer_free(&made.file);
}

Test(scanner, the_tables_before_a_missing_reset_are_not_used_after_it) {
    recording made = record(false, 50, 2);
    loaded result = load_without(&made.file, made.ends[1], made.ends[2], 100);
    size_t count = 0;
    wall_under_lost(&result.profile, &count);
    cr_assert_geq(count, 45);
    pf2c_profile_free(&result.profile);
    pf2c_buffer_free(&made.file);
}

Test(scanner, other_kinds_of_file_are_named) {
    const char *cases[][2] = {
        {"", "the file is empty"},
        {"{\"meta\":{\"interval\":1}}", "Firefox Profiler JSON"},
        {"{\"$schema\":\"https://www.speedscope.app/\"}", "a speedscope profile"},
        {"{\"version\":1.2,\"missed_samples\":0,\"frames\":{\"1\":{\"file\":\"/speedscope/a.rb\"}}}",
         "a stackprof dump"},
        {"{\"file\":\"/speedscope/a.rb\"}", "this is JSON"},
        {"{\"address\":\"0x1\", \"type\":\"STRING\"}", "a Ruby heap dump"},
        {"{}", "this is JSON"},
        {"<!doctype html>", "an HTML page"},
        {"# callgrind format\n", "a callgrind profile"},
        {"\x04\x08[\x06T", "Ruby Marshal data"},
        {"\x0a\x04\x08\x01\x10\x02", "a pprof profile"},
        {"PERFILE2h", "perf.data"},
        {"main;work 12\n", "a text file"},
        {"\x01\x02\x03", "this is not a pf2c profile"},
        {PF2C_CHUNK_MARKER "\x01", "not one chunk of it is whole"},
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        pf2c_buffer file = {0};
        pf2c_buffer zipped = {0};
        pf2c_buffer_append_text(&file, cases[at][0]);
        pf2c_gzip_compress(PF2C_WRAP_GZIP, file.bytes, file.size, 0, &zipped);
        assert_refused(&file, cases[at][1]);
        assert_refused(&zipped, file.size ? cases[at][1] : "a gzip file with nothing readable");
        pf2c_buffer_free(&file);
        pf2c_buffer_free(&zipped);
    }
}

static void append_header(pf2c_buffer *file, pf2c_chunk_header header) {
    pf2c_chunk_write_header(pf2c_buffer_room(file, PF2C_CHUNK_HEADER_BYTES), &header);
    file->size += PF2C_CHUNK_HEADER_BYTES;
}

Test(scanner, a_header_alone_is_enough_to_refuse) {
    const struct {
        pf2c_chunk_header header;
        const char *message;
    } cases[] = {
        {{.version = 2, .stored = 99}, "format version 2, and this pf2c reads version 1"},
        {{.version = 1, .codec = 7, .stored = 99}, "unknown codec 7"},
        {{.version = 1, .flags = 0x11, .stored = 99}, "unknown flag 0x10"},
        {{.version = 1, .size = UINT32_MAX, .stored = 99}, "limit of 8 MiB"},
        {{.version = 1, .stored = PF2C_MAX_BODY_BYTES + 1}, "limit of 8 MiB"},
    };
    for (size_t at = 0; at < PF2C_COUNT_OF(cases); at++) {
        pf2c_buffer file = {0};
        append_header(&file, cases[at].header);
        assert_refused(&file, cases[at].message);
        pf2c_buffer_free(&file);
    }
}

Test(scanner, false_headers_cannot_make_the_search_quadratic) {
    recording made = record(false, 1, 0);
    for (int count = 0; count < 100000; count++) {
        append_header(&made.file, (pf2c_chunk_header){.version = 1, .stored = PF2C_MIB});
    }
    assert_refused(&made.file, "limit of 256 MiB of damage");
    pf2c_buffer_free(&made.file);
}

Test(scanner, an_endless_file_of_another_kind_is_refused_early_and_for_good) {
    static const uint8_t zeros[PF2C_MIB];
    pf2c_buffer member = {0};
    pf2c_gzip_compress(PF2C_WRAP_GZIP, zeros, sizeof zeros, 0, &member);
    pf2c_profile profile;
    pf2c_profile_init(&profile);
    pf2c_reader *reader = pf2c_reader_new(&profile);
    pf2c_reader_input *input = pf2c_reader_open(reader, "zeros");
    pf2c_error error;
    int megabytes = 0;
    while (megabytes < 100 && pf2c_reader_feed(input, member.bytes, member.size, &error)) megabytes++;
    cr_assert_eq(megabytes, 32);
    cr_assert_not(pf2c_reader_finish(input, &error));
    cr_assert_str_eq(error.message, "zeros: this is not a pf2c profile");
    pf2c_reader_free(reader);
    pf2c_profile_free(&profile);
    pf2c_buffer_free(&member);
}
