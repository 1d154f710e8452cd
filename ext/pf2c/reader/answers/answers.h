/* What the viewer is told beside its samples, and may get after them, since it takes longer to work out. It has the
 * form of export/viewer.h, whose ids it uses, and lib/pf2c/viewer/answers.js reads it. No state.
 *
 *   why                  the JSON of `pf2c why`
 *   report.METRIC        the report's notes and error figures (trust.h)
 *   wait.*, holder.*     who held what was waited for (waits.h) */
#ifndef PF2C_READER_ANSWERS_ANSWERS_H
#define PF2C_READER_ANSWERS_ANSWERS_H

#include "core/base/sink.h"
#include "core/profile/select.h"

bool pf2c_answers_write(const pf2c_selection *selection, pf2c_sink *sink, pf2c_error *error);

#endif
