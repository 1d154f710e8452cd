/* Copies label sets into an upload, fitted to what Pyroscope takes: it rejects a whole upload for one label. Each
 * change leaves a sentence in the list of notes. Running out of memory sets the target's `failed`. The holder frees it.
 */
#ifndef PF2C_READER_EXPORT_UPLOAD_LABELS_H
#define PF2C_READER_EXPORT_UPLOAD_LABELS_H

#include "core/profile/profile.h"

/* Pyroscope's defaults. It adds four labels to each series, which count towards its 30. */
enum { PF2C_UPLOAD_MOST_LABELS = 26, PF2C_UPLOAD_NAME_BYTES = 1024, PF2C_UPLOAD_VALUE_BYTES = 2048 };

/* The lists are of names as they are sent, with a space between two. */
typedef struct {
    const char *fixed;    /* what the request sets for all samples; Pyroscope lets that override a sample's label */
    const char *left_out; /* never sent */
    const char *host;     /* the `host` of samples that have none, or empty */
} pf2c_label_rules;

/* It starts zeroed but for the first four. */
typedef struct {
    const pf2c_profile *from;
    pf2c_profile *to;
    const pf2c_label_rules *rules;
    pf2c_string_pool *notes;
    bool has_own_host;
    uint32_t room;    /* for the labels of one sample */
    pf2c_table pairs; /* each name and value that was sent */
    PF2C_VECTOR(uint32_t) chain;
} pf2c_label_fitter;

/* True if the program has a `host` label. The fitter then gives the rules' host to the other samples, and the request
 * must set none. */
bool pf2c_label_fitter_begin(pf2c_label_fitter *fitter);
void pf2c_label_fitter_free(pf2c_label_fitter *fitter);

/* Takes a label set of `from`, and yields one of `to`. */
uint32_t pf2c_label_fitter_copy(pf2c_label_fitter *fitter, uint32_t set);
/* The name that has made the most series so far, as a string of `to`, and how many values it has had. */
uint32_t pf2c_label_fitter_most_varied(const pf2c_label_fitter *fitter, uint32_t *value_count);

#endif
