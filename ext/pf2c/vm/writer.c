#include "vm/writer.h"

#include "base/clock.h"
#include "base/sha256.h"
#include "capture/process_facts.h"
#include "vm/drain.h"

enum { TITLE_BYTES = 200 };

void pf2c_writer_digest_sources(pf2c_writer *writer) {
    char path[PF2C_MAX_STRING_BYTES + 1];
    uint8_t digest[PF2C_DIGEST_BYTES];
    pf2c_drain_lock();
    while (pf2c_recording_take_source(writer->recording, path)) {
        pf2c_drain_unlock();
        bool is_readable = pf2c_sha256_file(path, digest);
        pf2c_drain_lock();
        if (is_readable) pf2c_recording_add_source(writer->recording, path, digest);
    }
    pf2c_drain_unlock();
}

void pf2c_writer_cut(pf2c_writer *writer, bool must) {
    /* Each time, because servers name their workers after the fork. */
    char title[TITLE_BYTES];
    pf2c_process_facts_title(title, sizeof title);

    pf2c_drain_lock();
    pf2c_profile *profile = &writer->recording->profile;
    if (must || !pf2c_recording_is_backed_up(writer->recording)) {
        if (pf2c_drain_recording() == writer->recording) pf2c_drain_settle();
        if (!profile->failed) pf2c_profile_process(profile, 0)->command = pf2c_profile_intern_text(profile, title);
        pf2c_clock_pair now = {pf2c_clock_microseconds(pf2c_clock_read(CLOCK_REALTIME)),
                               pf2c_clock_microseconds(pf2c_clock_now())};
        pf2c_recording_cut(writer->recording, now);
    }
    pf2c_drain_unlock();
}

static bool seal_unwritten(pf2c_writer *writer, pf2c_buffer *out, size_t *taken) {
    pf2c_buffer copy = {0};
    pf2c_drain_lock();
    pf2c_buffer_append(&copy, writer->recording->unwritten.bytes, writer->recording->unwritten.size);
    pf2c_drain_unlock();
    *taken = copy.size;
    bool sealed = !copy.failed && (copy.size == 0 || pf2c_encoder_seal(&copy, writer->gzip, out));
    pf2c_buffer_free(&copy);
    return sealed;
}

bool pf2c_writer_write(pf2c_writer *writer) {
    pf2c_buffer chunks = {0};
    size_t taken = 0;
    bool written = seal_unwritten(writer, &chunks, &taken) || pf2c_error_no_memory(&writer->error);
    written = written && (taken == 0 || pf2c_spool_append(writer->spool, &chunks, &writer->error));
    pf2c_buffer_free(&chunks);
    if (!written) return false;

    pf2c_drain_lock();
    pf2c_buffer *unwritten = &writer->recording->unwritten;
    pf2c_buffer_drop_front(unwritten, taken);
    if (unwritten->size == 0) pf2c_buffer_free(unwritten);
    pf2c_drain_unlock();
    return true;
}

bool pf2c_writer_copy_unwritten(pf2c_writer *writer, pf2c_buffer *out) {
    size_t taken = 0;
    return seal_unwritten(writer, out, &taken);
}
