/* Looks at every live thread and suspended fiber while the program goes on. One that sleeps is read from outside, and
 * is never signalled. One that runs takes its own stack (dump_signal.h). It holds the recording lock, so that no object
 * moves, for a few milliseconds at a time. */
#ifndef PF2C_ENGINE_ATTACH_DUMP_SURVEY_H
#define PF2C_ENGINE_ATTACH_DUMP_SURVEY_H

#include "engine/attach/dump_rows.h"
#include "engine/attach/dump_stacks.h"
#include "engine/lifecycle.h"

/* Under the engine lock, with the fault guard in. It also adds the threads, and any notices, to the rows' profile. */
void pf2c_dump_survey(const pf2c_process_facts *facts, pf2c_dump_rows *rows, pf2c_dump_stacks *stacks);

#endif
