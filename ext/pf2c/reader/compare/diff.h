/* A comparison of two profiles, for people and for a CI gate. No state. */
#ifndef PF2C_READER_COMPARE_DIFF_H
#define PF2C_READER_COMPARE_DIFF_H

#include "core/diff/diff.h"
#include "reader/export/export.h"

typedef struct {
    pf2c_diff_mode mode;
    bool gated;
    double fail_over;   /* percent of the earlier total */
    bool failed;        /* set if a method grew by more */
    pf2c_error failure; /* then names it */
} pf2c_text_diff_request;

typedef bool pf2c_text_comparison(const pf2c_selection *before, const pf2c_selection *after,
                                  const pf2c_export_options *options, pf2c_text_diff_request *request, pf2c_sink *sink,
                                  pf2c_error *error);

/* By method; and by line, for a live metric (growth.c). */
pf2c_text_comparison pf2c_text_diff, pf2c_text_growth;

#endif
