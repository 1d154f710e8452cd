/* Profile files in memory: making them, and loading them. The caller frees what it gets. */
#ifndef PF2C_SUPPORT_RECORDINGS_H
#define PF2C_SUPPORT_RECORDINGS_H

#include "core/store/encoder.h"
#include "core/store/reader.h"
#include "reader/export/export.h"
#include "support/random_profile.h"

/* A process that is being recorded. `whole` gets the same events as `live`, and keeps them. */
typedef struct {
    pf2c_profile live;
    pf2c_profile whole;
    uint64_t random;
    pf2c_encoder *encoder;
    bool gzip;
} recorder;

/* Each has another id, and the same in every run, so that a test always meets the same bytes. */
pf2c_encoder *new_encoder(void);

void recorder_start(recorder *process, uint64_t seed, bool gzip);
/* Takes that many random samples, and appends them to the file. */
void recorder_flush(recorder *process, size_t samples, pf2c_buffer *file);
void recorder_free(recorder *process);

/* Appends what the encoder has not yet seen, at the process's end. */
void append_chunks(pf2c_encoder *encoder, const pf2c_profile *profile, bool gzip, pf2c_buffer *file);
/* Appends all the events of a profile of one process as a new recording. */
void append_recording(const pf2c_profile *profile, pf2c_buffer *file);
pf2c_buffer export_selection(const pf2c_selection *selection, const char *format, bool gzip);
pf2c_buffer read_fixture(const char *name);

typedef struct {
    pf2c_profile profile;
    bool ok;
    pf2c_error error;
    char warnings[PF2C_ERROR_SIZE]; /* a line each */
} loaded;

/* The input is named "input". */
loaded load_in_pieces(const uint8_t *bytes, size_t size, size_t piece);
loaded load(const pf2c_buffer *file);

/* Fails the test at the first line in which the descriptions differ. */
void assert_same_profile(const pf2c_profile *actual, const pf2c_profile *expected);
/* Fails the test unless loading fails with that in its message. */
void assert_refused(const pf2c_buffer *file, const char *message);

#endif
