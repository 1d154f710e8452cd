#include "engine/recording/writer.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/resource.h>

#include "support/fake_vm.h"
#include "support/native_fixtures.h"

static char directory[] = "/tmp/pf2c-writer-XXXXXX";
static pf2c_spool spool;
static pf2c_writer writer;
static pf2c_profile profile;
static pf2c_error error;

static void set_up(void) {
    cr_assert(mkdtemp(directory));
    cr_assert(pf2c_spool_open_temporary(&spool, directory, &error));
    writer = (pf2c_writer){pf2c_recording_new(&(pf2c_recording_settings){.process_key = 1, .ruby = "ruby"}), &spool};
}

static void tear_down(void) {
    pf2c_writer_free(&writer);
    pf2c_spool_close(&spool);
    pf2c_profile_free(&profile);
    fixture_shell("rm -r %s", directory);
}

TestSuite(writer, .init = set_up, .fini = tear_down);

static void add_time(const char *name, int64_t cpu) {
    pf2c_profile *live = &writer.recording->profile;
    pf2c_sample sample = {.thread = pf2c_profile_intern_thread(live, &(pf2c_thread){.serial = 1})};
    sample.node = pf2c_profile_intern_own_node(live, 0, name, PF2C_CATEGORY_OTHER);
    pf2c_recording_add_time(writer.recording, &sample, 1000000, cpu, 0);
}

static void add_settled(void) {
    add_time("settled", 1);
}

static int64_t cpu_in(pf2c_spool *file, const char *name) {
    pf2c_spill chunks = {0};
    pf2c_profile_free(&profile);
    cr_assert(pf2c_spool_read(file, &chunks, &error));
    cr_assert(fake_load(&chunks.tail, &profile));
    pf2c_spill_free(&chunks);
    return fake_weight(&profile, PF2C_METRIC_CPU, name);
}

Test(writer, brings_the_recording_up_to_date_before_each_cut) {
    writer.before_cut = add_settled;
    writer.gzip = true;
    pf2c_writer_cut(&writer, false);
    pf2c_writer_cut_for_file(&writer, false, false);
    cr_assert(pf2c_writer_write(&writer));
    cr_assert_eq(cpu_in(&spool, "settled"), 2);
}

Test(writer, keeps_what_it_cannot_write_and_writes_it_once_later) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    (void)signal(SIGXFSZ, SIG_IGN);
    add_time("first", 5);
    pf2c_writer_cut(&writer, false);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max});
    bool is_written = pf2c_writer_write(&writer);
    setrlimit(RLIMIT_FSIZE, &limit);
    cr_assert_not(is_written);
    cr_assert(strstr(writer.error.message, "too large"), "%s", writer.error.message);

    add_time("second", 7);
    pf2c_writer_cut(&writer, false);
    cr_assert(pf2c_writer_write(&writer) && pf2c_writer_write(&writer));
    cr_assert(cpu_in(&spool, "first") == 5 && cpu_in(&spool, "second") == 7);
    cr_assert_eq(writer.recording->unwritten.size, 0);
}

Test(writer, gives_what_is_not_in_the_file_with_the_tables_that_are) {
    add_time("work", 1);
    pf2c_writer_cut(&writer, false);
    cr_assert(pf2c_writer_write(&writer));
    add_time("work", 10);
    pf2c_writer_cut(&writer, false);
    add_time("work", 100);

    pf2c_buffer chunks = {0};
    cr_assert(pf2c_writer_copy_without_file(&writer, &chunks) && fake_load(&chunks, &profile));
    cr_assert_eq(fake_weight(&profile, PF2C_METRIC_CPU, "work"), 110);
    pf2c_buffer_free(&chunks);
    pf2c_writer_cut(&writer, false);
    cr_assert(pf2c_writer_write(&writer));
    cr_assert_eq(cpu_in(&spool, "work"), 111);
}

Test(writer, cuts_no_chunk_and_opens_no_window_while_the_file_is_far_behind) {
    for (int number = 0; !pf2c_recording_is_backed_up(writer.recording); number++) {
        char name[4000];
        (void)snprintf(name, sizeof name, "%03990d", number);
        add_time(name, 1);
        pf2c_writer_cut(&writer, false);
    }
    size_t backlog = writer.recording->unwritten.size;
    add_time("late", 3);
    pf2c_writer_cut(&writer, false);
    cr_assert_eq(pf2c_writer_open_window(&writer), 0);
    cr_assert_eq(writer.recording->unwritten.size, backlog);
    pf2c_writer_cut(&writer, true);
    cr_assert(pf2c_writer_write(&writer));
    cr_assert_eq(cpu_in(&spool, "late"), 3);
}

Test(writer, begins_a_file_that_stands_alone_when_the_last_one_is_deleted) {
    pf2c_spool_close(&spool);
    cr_assert(pf2c_spool_open_rotating(&spool, &(pf2c_rotation){directory, 1, 86400, 1 << 30}, &error));
    pf2c_writer_begin(&writer);
    for (int round = 0; round < 2; round++) {
        fixture_shell("rm -f %s/*", directory);
        add_time("work", 5);
        pf2c_writer_cut_for_file(&writer, false, false);
        cr_assert(pf2c_writer_write(&writer), "%s", writer.error.message);
    }
    char path[64];
    pf2c_spool file;
    (void)snprintf(path, sizeof path, "%s/all", directory);
    fixture_shell("cat %s/*.msgpack > %s", directory, path);
    cr_assert(pf2c_spool_open(&file, path, false, &error));
    cr_assert_eq(cpu_in(&file, "work"), 5);
    pf2c_spool_close(&file);
}
