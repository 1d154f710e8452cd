/* Words a finding and adds its row. No state. Not for signal handlers. */
#ifndef PF2C_READER_FINDINGS_ROWS_H
#define PF2C_READER_FINDINGS_ROWS_H

#include "reader/findings/evidence.h"
#include "reader/report/page.h"

/* A row with no words or figures yet. */
pf2c_finding pf2c_finding_new(const pf2c_evidence *evidence, const char *kind, const char *title, uint32_t group,
                              uint32_t line, int64_t cost);
/* These append to its sentence, and to its action. */
void pf2c_finding_say(pf2c_finding *finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
void pf2c_finding_advise(pf2c_finding *finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
void pf2c_finding_number(pf2c_finding *finding, const char *name, double number);
void pf2c_finding_time(pf2c_finding *finding, const char *name, int64_t microseconds);
void pf2c_finding_text(pf2c_finding *finding, const char *name, const char *text);
/* Of too many findings, the cheapest are dropped. */
void pf2c_finding_add(pf2c_evidence *evidence, const pf2c_finding *finding);

/* "1,204 ms" */
pf2c_words pf2c_finding_ms(int64_t microseconds);
/* "41%", and at most 100%. */
pf2c_words pf2c_finding_share(int64_t part, int64_t whole);
/* The start of a text that may be long, with "…" for the rest. */
pf2c_words pf2c_finding_excerpt(const char *text);
/* The name of its units, or `otherwise`. */
pf2c_words pf2c_finding_subject(const pf2c_evidence *evidence, const pf2c_finding *finding, const char *otherwise);

#endif
