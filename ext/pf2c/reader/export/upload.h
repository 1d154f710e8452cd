/* Cuts a profile into uploads that Pyroscope takes: one kind of metric in each, and within its default limits. Live
 * metrics are left out, since a period's file knows only that period's allocations. The caller frees the notes. */
#ifndef PF2C_READER_EXPORT_UPLOAD_H
#define PF2C_READER_EXPORT_UPLOAD_H

#include "core/profile/select.h"
#include "reader/export/upload_labels.h"

/* Half of Pyroscope's limit on samples, and three quarters of the burst that its rate limiter lets through. */
enum { PF2C_UPLOAD_MOST_STACKS = 8000, PF2C_UPLOAD_MOST_BYTES = 3 << 19 };
enum { PF2C_UPLOAD_MOST_FRAMES = 1000 };

typedef struct {
    pf2c_metric_kind kind;
    uint64_t position; /* how many samples of the profile, of any kind, to pass over; then where the next one starts */
    int64_t millisecond; /* of the upload's time: Pyroscope takes two with one time and label set for copies */
    pf2c_label_rules rules;

    /* What came of it. These start zeroed. */
    pf2c_span span;
    bool has_host;                                 /* each sample names its host, so the request must not */
    char varied_label[PF2C_UPLOAD_NAME_BYTES + 1]; /* the one with the most values */
    uint32_t variety;                              /* how many values that has */
    pf2c_string_pool notes;                        /* a sentence for each thing that was changed to fit */
} pf2c_upload;

/* Appends gzipped pprof to `out`, or nothing if no sample of the kind is left. */
bool pf2c_upload_write(const pf2c_profile *profile, pf2c_upload *upload, pf2c_buffer *out, pf2c_error *error);

#endif
