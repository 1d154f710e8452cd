#include "engine/recording/writer.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/base/locks.h"
#include "core/base/random.h"
#include "engine/os/os.h"
#include "engine/recording/digests.h"

enum { SMALL_NODE_COUNT = 1024, SMALL_STRING_BYTES = 32 << 10 };

static const char NO_NEW_FILES[] =
    "A process was not allowed to make files in the directory, so it went on in its last.";

/* Under the recording lock. */
static pf2c_windows streams;

void pf2c_writer_digest_sources(pf2c_writer *writer) {
    char path[PF2C_MAX_STRING_BYTES + 1];
    uint8_t digest[PF2C_DIGEST_BYTES];
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (!writer->digest_key) writer->digest_key = pf2c_random_id();
    while (pf2c_recording_take_source(writer->recording, path)) {
        if (pf2c_digests_find(path, writer->digest_key, digest))
            pf2c_recording_add_source(writer->recording, path, digest);
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static pf2c_clock_pair read_clocks(void) {
    return (pf2c_clock_pair){pf2c_clock_microseconds(pf2c_clock_read(CLOCK_REALTIME)),
                             pf2c_clock_microseconds(pf2c_clock_now())};
}

/* Returns with the recording lock held. Gives the time of the cut, or 0 if there was none. A chunk that
 * `promises_more` tells a reader that a file which ends with it has been broken off. */
static int64_t lock_and_cut(pf2c_writer *writer, bool must, bool promises_more) {
    /* The title is read each time, because servers name their workers after the fork. */
    char title[PF2C_TITLE_BYTES];
    pf2c_title_read(&writer->title, title);

    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_recording *recording = writer->recording;
    pf2c_profile *profile = &recording->profile;
    writer->has_dropped |= pf2c_recording_is_backed_up(recording) && pf2c_recording_is_overfull(recording);
    if (!must && pf2c_recording_is_backed_up(recording)) return 0;
    if (writer->before_cut) writer->before_cut();
    if (!profile->failed) {
        pf2c_profile_process(profile, 0)->command = pf2c_profile_intern_text(profile, title);
        pf2c_profile_process(profile, 0)->is_unfinished = promises_more && writer->before_cut;
    }
    pf2c_clock_pair now = read_clocks();
    size_t size = recording->unwritten.size;
    pf2c_recording_cut(recording, now);
    if (writer->before_cut) writer->has_streams = streams.count > 0;
    if (recording->unwritten.size > size) {
        const uint8_t *chunk = recording->unwritten.bytes + size;
        pf2c_windows_feed(&writer->windows, chunk, recording->unwritten.size - size);
        if (writer->has_streams) pf2c_windows_feed(&streams, chunk, recording->unwritten.size - size);
    }
    if (!writer->spool) pf2c_buffer_free(&recording->unwritten);
    return now.monotonic;
}

/* Straight after the cut at `time`: what follows is a profile of its own. */
static void start_afresh(pf2c_writer *writer, int64_t time) {
    writer->recording->settings.start = time;
    pf2c_recording_start_afresh(writer->recording);
}

void pf2c_writer_cut(pf2c_writer *writer, bool must) {
    lock_and_cut(writer, must, false);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

void pf2c_writer_cut_if_full(pf2c_writer *writer) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    bool is_full = pf2c_recording_is_full(writer->recording);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (!is_full) return;
    lock_and_cut(writer, false, true);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

/* Frees `encoded`. */
static bool seal(pf2c_buffer *encoded, bool gzip, pf2c_buffer *out) {
    bool sealed = !encoded->failed && (encoded->size == 0 || pf2c_encoder_seal(encoded, gzip, out));
    pf2c_buffer_free(encoded);
    return sealed;
}

/* Seals at most `*size` of the unwritten bytes, and stores there how many it took. */
static bool seal_unwritten(pf2c_writer *writer, pf2c_buffer *out, size_t *size) {
    pf2c_buffer copy = {0};
    pf2c_lock(PF2C_LOCK_RECORDING);
    const pf2c_buffer *unwritten = &writer->recording->unwritten;
    if (*size > unwritten->size) *size = unwritten->size;
    pf2c_buffer_append(&copy, unwritten->bytes, *size);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return seal(&copy, writer->gzip, out);
}

bool pf2c_writer_copy_unwritten(pf2c_writer *writer, pf2c_buffer *out) {
    size_t size = SIZE_MAX;
    return seal_unwritten(writer, out, &size);
}

bool pf2c_writer_copy_without_file(pf2c_writer *writer, pf2c_buffer *out) {
    pf2c_buffer encoded = {0};
    pf2c_clock_pair now = read_clocks();
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_recording *recording = writer->recording;
    if (!recording->profile.failed) {
        pf2c_profile_process(&recording->profile, 0)->end = now.monotonic;
        pf2c_encoder_encode_whole(recording->encoder, &recording->profile, now, &encoded);
    }
    pf2c_buffer_append(&encoded, recording->unwritten.bytes, recording->unwritten.size);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return seal(&encoded, writer->gzip, out);
}

uint64_t pf2c_writer_open_window(pf2c_writer *writer) {
    uint64_t window = lock_and_cut(writer, false, false) ? pf2c_windows_open(&writer->windows) : 0;
    const pf2c_profile *profile = &writer->recording->profile;
    /* Small tables are cheaper to repeat than to build again. */
    bool keeps_tables = profile->nodes.count < SMALL_NODE_COUNT && profile->strings.text.size < SMALL_STRING_BYTES &&
                        profile->threads.count < SMALL_NODE_COUNT;
    if (window && keeps_tables) pf2c_encoder_reset(writer->recording->encoder);
    if (window && !keeps_tables) pf2c_recording_start_afresh(writer->recording);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return window;
}

bool pf2c_writer_close_window(pf2c_writer *writer, uint64_t window, pf2c_buffer *out) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    bool is_open = pf2c_windows_has(&writer->windows, window);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (!is_open) return false;

    /* The backlog stays bounded, since no window opens while it is full. */
    lock_and_cut(writer, true, false);
    pf2c_buffer encoded = {0};
    is_open = pf2c_windows_close(&writer->windows, window, &encoded);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return is_open && seal(&encoded, false, out);
}

/* Returns with the recording lock held. False if the file is too far behind. */
static bool lock_and_cut_for_stream(pf2c_writer *writer, pf2c_stream_cut cut) {
    if (!writer) {
        pf2c_lock(PF2C_LOCK_RECORDING);
        return true;
    }
    int64_t time = lock_and_cut(writer, false, !cut.is_last);
    if (time && cut.starts_afresh) start_afresh(writer, time);
    return time != 0;
}

static bool refuse_for_disk(pf2c_error *error) {
    return pf2c_error_set(error, "its own recording is held up by a full or stalled disk");
}

uint64_t pf2c_writer_open_stream(pf2c_writer *writer, pf2c_error *error) {
    bool is_cut = lock_and_cut_for_stream(writer, (pf2c_stream_cut){.starts_afresh = true}) || refuse_for_disk(error);
    uint64_t stream = is_cut ? pf2c_windows_open(&streams) : 0;
    if (stream && writer) writer->has_streams = true;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (is_cut && !stream) pf2c_error_no_memory(error);
    return stream;
}

bool pf2c_writer_read_stream(pf2c_writer *writer, uint64_t stream, pf2c_stream_cut cut, pf2c_buffer *out,
                             pf2c_error *error) {
    bool is_cut = lock_and_cut_for_stream(writer, cut) || refuse_for_disk(error);
    pf2c_buffer encoded = {0};
    bool is_open = is_cut && pf2c_windows_empty(&streams, stream, &encoded);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (is_cut && !is_open) return pf2c_error_set(error, "the recording was not read as fast as it grew");
    return is_open && (seal(&encoded, false, out) || pf2c_error_no_memory(error));
}

void pf2c_writer_cut_for_streams(pf2c_writer *writer) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    bool is_read = streams.count > 0;
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (is_read) pf2c_writer_cut(writer, false);
}

void pf2c_writer_close_stream(uint64_t stream) {
    pf2c_buffer unread = {0};
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_windows_close(&streams, stream, &unread);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_buffer_free(&unread);
}

void pf2c_writer_forget_streams(void) {
    pf2c_windows_free(&streams);
}

static pf2c_rotation *rotation_of(const pf2c_writer *writer) {
    return writer->spool && writer->spool->rotation.directory ? &writer->spool->rotation : NULL;
}

static int64_t period_now(const pf2c_writer *writer) {
    return pf2c_series_period_at(rotation_of(writer), pf2c_clock_read(CLOCK_REALTIME));
}

void pf2c_writer_begin(pf2c_writer *writer) {
    pf2c_rotation *rotation = rotation_of(writer);
    if (!rotation) return;
    writer->file.period = writer->period = rotation->first_period ? rotation->first_period : period_now(writer);
    rotation->first_period = 0;
}

void pf2c_writer_free(pf2c_writer *writer) {
    pf2c_recording_free(writer->recording);
    pf2c_windows_free(&writer->windows);
    pf2c_vector_free(&writer->breaks);
}

int64_t pf2c_writer_period_left(const pf2c_writer *writer) {
    const pf2c_rotation *rotation = rotation_of(writer);
    if (!rotation) return INT64_MAX;
    int64_t wall = pf2c_clock_read(CLOCK_REALTIME);
    /* The clock may also have been set back. */
    if (pf2c_series_period_at(rotation, wall) != writer->period) return 0;
    return (writer->period + rotation->period_s) * PF2C_SECOND - wall;
}

/* Under the recording lock. The caller sees to it that the next chunk is a reset. */
static bool break_file(pf2c_writer *writer, int64_t period) {
    pf2c_file_break next = {writer->written + writer->recording->unwritten.size, period};
    if (!pf2c_vector_push(&writer->breaks, next)) return false;
    writer->period = period;
    return true;
}

void pf2c_writer_cut_for_file(pf2c_writer *writer, bool must, bool ends_period) {
    pf2c_series_file_state state = rotation_of(writer) && writer->breaks.count == 0
                                       ? pf2c_series_look_at(rotation_of(writer), &writer->file)
                                       : PF2C_SERIES_FILE_HAS_ROOM;
    if (state == PF2C_SERIES_FILE_IS_GONE) {
        /* Someone has deleted the file, and with it the tables that the next samples point into: send them again. */
        pf2c_lock(PF2C_LOCK_RECORDING);
        if (break_file(writer, writer->period)) pf2c_encoder_reset(writer->recording->encoder);
        pf2c_unlock(PF2C_LOCK_RECORDING);
    }

    bool is_last_in_file = ends_period || state == PF2C_SERIES_FILE_IS_FULL;
    int64_t time = lock_and_cut(writer, must, !is_last_in_file);
    bool ends_file = time && is_last_in_file && writer->before_cut &&
                     break_file(writer, ends_period ? period_now(writer) : writer->period);
    if (ends_file) start_afresh(writer, time);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static bool append(pf2c_writer *writer, const pf2c_buffer *chunks) {
    return rotation_of(writer) ? pf2c_series_append(rotation_of(writer), &writer->file, chunks, &writer->error)
                               : pf2c_spool_append(writer->spool, chunks, &writer->error);
}

static bool write_up_to(pf2c_writer *writer, size_t size) {
    pf2c_buffer chunks = {0};
    bool written = seal_unwritten(writer, &chunks, &size) || pf2c_error_no_memory(&writer->error);
    written = written && (size == 0 || append(writer, &chunks));
    pf2c_buffer_free(&chunks);
    if (!written) return false;

    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_buffer *unwritten = &writer->recording->unwritten;
    pf2c_buffer_drop_front(unwritten, size);
    if (unwritten->size == 0) pf2c_buffer_free(unwritten);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    writer->written += size;
    return true;
}

static bool write_all(pf2c_writer *writer) {
    while (writer->breaks.count > 0) {
        pf2c_file_break next = writer->breaks.items[0];
        if (!write_up_to(writer, (size_t)(next.offset - writer->written))) return false;
        uint32_t part = next.period == writer->file.period ? writer->file.part : 0;
        writer->file = (pf2c_series_file){.period = next.period, .part = part};
        memmove(writer->breaks.items, writer->breaks.items + 1, --writer->breaks.count * sizeof next);
    }
    return write_up_to(writer, SIZE_MAX);
}

bool pf2c_writer_write(pf2c_writer *writer) {
    if (!writer->spool) return true;
    bool is_written = write_all(writer);
    const pf2c_loss_listener *listener = &writer->spool->listener;
    if (!is_written && !writer->loss_key) {
        writer->loss_key = pf2c_random_id();
        pf2c_loss_report(listener, writer->loss_key, writer->error.message);
    } else if (is_written && writer->loss_key) {
        pf2c_loss_report(listener, writer->loss_key, "");
        writer->loss_key = 0;
    }

    pf2c_lock(PF2C_LOCK_RECORDING);
    bool has_dropped = writer->has_dropped;
    if (writer->file.is_refused && !writer->recording->profile.failed)
        pf2c_profile_add_notice(&writer->recording->profile, NO_NEW_FILES);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (has_dropped && !writer->has_reported_drop)
        pf2c_loss_report(listener, 0, writer->error.message[0] ? writer->error.message : "the disk fell behind");
    writer->has_reported_drop = has_dropped;
    return is_written;
}
