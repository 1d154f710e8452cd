/* How far each metric's figures can be trusted, in the JSON of the text report's own sections: its notes and, for a
 * counted metric, its tables of lines and classes with their errors. No state. Not for signal handlers. */
#ifndef PF2C_READER_ANSWERS_TRUST_H
#define PF2C_READER_ANSWERS_TRUST_H

#include "core/profile/select.h"
#include "reader/export/viewer_parts.h"

/* Adds a part "report.ID" for each metric. False when memory runs out. */
bool pf2c_answers_add_trust(const pf2c_selection *selection, pf2c_viewer_parts *parts);

#endif
