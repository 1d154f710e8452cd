/* The findings of `pf2c why`: faults of known kinds, each with its cost, its line and one action. They are rows of
 * data, which the caller prints. The holder frees them. Not for signal handlers.
 *
 * Begin; add every sample and every marker of the selection once, in the order in which the selection yields them
 * (either kind may come first); end; read the rows. */
#ifndef PF2C_READER_WHY_FINDINGS_H
#define PF2C_READER_WHY_FINDINGS_H

#include "core/profile/application.h"
#include "core/timeline/units.h"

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

typedef struct {
    PF2C_VECTOR(pf2c_finding) rows; /* once it has ended: the costliest first */
    struct pf2c_evidence *evidence; /* until then */
} pf2c_findings;

/* `units` are the selection's, and may be none. The last three arguments must last until the end. False when memory
 * runs out; free it all the same. */
bool pf2c_findings_begin(pf2c_findings *findings, const pf2c_selection *selection, const pf2c_units *units,
                         const pf2c_application *application);
/* `unit` is the one that it is in, or NULL. Give idle samples too, and those of every metric. */
void pf2c_findings_add_sample(pf2c_findings *findings, const pf2c_sample *sample, const pf2c_unit *unit);
void pf2c_findings_add_marker(pf2c_findings *findings, const pf2c_marker *marker, const pf2c_unit *unit);
/* It reads the samples again only if waits are long enough to be worth following. False when memory has run out. */
bool pf2c_findings_end(pf2c_findings *findings);
void pf2c_findings_free(pf2c_findings *findings);

#endif
