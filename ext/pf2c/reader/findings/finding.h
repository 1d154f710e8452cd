/* One finding, as data. */
#ifndef PF2C_READER_FINDINGS_FINDING_H
#define PF2C_READER_FINDINGS_FINDING_H

#include <stdint.h>

#include "core/base/vector.h"

enum { PF2C_FINDING_TEXT_BYTES = 512, PF2C_FINDING_MAX_FIGURES = 8 };

/* A fact behind a finding, for JSON. */
typedef struct {
    const char *name; /* static; it ends in the number's unit, as "wait_ms" does */
    double number;
    char text[PF2C_FINDING_TEXT_BYTES]; /* if it is not empty, it stands in place of the number */
} pf2c_finding_figure;

/* Its texts are UTF-8, and may quote the program: escape them. */
typedef struct {
    const char *kind;                       /* static, for JSON: "n_plus_one" */
    const char *title;                      /* static, to go before the sentence: "N+1" */
    uint32_t unit;                          /* a string: the name of the units that cause it; 0 for none */
    uint32_t node;                          /* its frame's file and its line are the application's line; 0 for none */
    int64_t cost;                           /* microseconds, over the whole selection */
    char sentence[PF2C_FINDING_TEXT_BYTES]; /* has the cost, but not the line; no full stop */
    char action[PF2C_FINDING_TEXT_BYTES];   /* a whole sentence */
    pf2c_finding_figure figures[PF2C_FINDING_MAX_FIGURES];
    size_t figure_count;
} pf2c_finding;

typedef PF2C_VECTOR(pf2c_finding) pf2c_finding_list;

#endif
