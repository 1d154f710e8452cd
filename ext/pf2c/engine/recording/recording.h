/* One process's part of a profile while it grows: the tables and events since the last chunk, and the chunks that have
 * not reached the file. Its memory is bounded whatever the program or the disk does. The holder frees it, and
 * uses it under PF2C_LOCK_RECORDING. Not for signal handlers. Times are microseconds of the monotonic clock. */
#ifndef PF2C_ENGINE_RECORDING_RECORDING_H
#define PF2C_ENGINE_RECORDING_RECORDING_H

#include "core/store/encoder.h"

enum { PF2C_MAX_SOURCES = 16 };

/* What one sample of objects or calls stands for, the ones that were passed over included. */
typedef struct {
    uint32_t source; /* its place in the table of sources */
    int64_t count;
    int64_t bytes;
    int64_t nanoseconds;
    uint64_t allocation; /* if not zero, it is live until a free with this id is added */
    uint32_t cluster;    /* as in a sample */
} pf2c_counts;

typedef struct {
    uint64_t process_key;
    const char *ruby;
    bool records_wall;
    const char *const *source_metrics[PF2C_MAX_SOURCES]; /* by source: static names that end in NULL, or NULL */
    int64_t interval;
    int64_t start;
    const char *const *labels; /* keys and values in turn */
    size_t label_count;
} pf2c_recording_settings;

typedef struct {
    pf2c_profile profile;  /* has one process */
    uint32_t generation;   /* counts from 1; ids into the profile last as long as it does */
    pf2c_buffer unwritten; /* as pf2c_encoder_encode gives them; the writer drops what it has written */

    pf2c_recording_settings settings; /* without its strings, which are in `texts` */
    pf2c_buffer texts;
    pf2c_encoder *encoder;
    uint32_t cpu_metric;
    uint32_t wall_metric;
    uint32_t source_metrics[PF2C_MAX_SOURCES]; /* these four have a bit for each of the profile's metrics */
    uint32_t byte_metrics;
    uint32_t time_metrics;
    uint32_t memory_metrics;
    bool has_live_metrics;
    pf2c_collection last_collection; /* at first, the recording's start */
    int64_t spare_nanoseconds;
    uint32_t labels;  /* the set that every sample has */
    pf2c_table files; /* string ids, in the order in which they were first seen */
    uint32_t files_taken;
} pf2c_recording;

/* NULL when memory runs out. */
pf2c_recording *pf2c_recording_new(const pf2c_recording_settings *settings);
void pf2c_recording_free(pf2c_recording *recording);

/* Completes the sample, which has its thread, node, state and labels, and adds it unless it weighs nothing. It lasts as
 * long as it weighs, unless it has a duration. */
void pf2c_recording_add_time(pf2c_recording *recording, pf2c_sample *sample, int64_t end, int64_t cpu, int64_t wall);
/* The same for one that has its times and class too. Each of the source's metrics takes the count that fits its unit.
 */
void pf2c_recording_add_counts(pf2c_recording *recording, pf2c_sample *sample, const pf2c_counts *counts);
/* `nanoseconds` is the monotonic clock. */
void pf2c_recording_add_free(pf2c_recording *recording, uint64_t allocation, int64_t nanoseconds);
/* The frees that it made must have been added. */
void pf2c_recording_add_collection(pf2c_recording *recording, pf2c_collection collection);
/* Reading files is left to whoever may wait for a disk: it takes each path once, and brings back its digest. */
void pf2c_recording_note_source(pf2c_recording *recording, uint32_t file);
bool pf2c_recording_take_source(pf2c_recording *recording, char path[PF2C_MAX_STRING_BYTES + 1]);
void pf2c_recording_add_source(pf2c_recording *recording, const char *path, const uint8_t digest[PF2C_DIGEST_BYTES]);

/* It holds so much that a chunk should be cut now, before the flush is due. */
bool pf2c_recording_is_full(const pf2c_recording *recording);
/* The file is so far behind that no more chunks should be cut. */
bool pf2c_recording_is_backed_up(const pf2c_recording *recording);
/* No chunk has been cut for so long that nothing more should be added. */
bool pf2c_recording_is_overfull(const pf2c_recording *recording);

/* Moves what is new into `unwritten`. Tables that have reached their cap then start afresh, in a new generation. */
void pf2c_recording_cut(pf2c_recording *recording, pf2c_clock_pair now);
/* Straight after a cut: starts a new generation, however small the tables are. */
void pf2c_recording_start_afresh(pf2c_recording *recording);

#endif
