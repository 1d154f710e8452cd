/* Opens an object's record with what ObjectSpace.dump_all says of it, in the same words. No state.
 * For the process of engine/heapdump/dump_process.h. */
#ifndef PF2C_ENGINE_HEAPDUMP_DUMP_FACTS_H
#define PF2C_ENGINE_HEAPDUMP_DUMP_FACTS_H

#include <ruby.h>

#include "engine/heapdump/dump_output.h"

/* Zero for an object that has none. */
VALUE pf2c_dump_facts_class(VALUE object);
/* From the opening brace up to the references. */
void pf2c_dump_facts_write(VALUE object, pf2c_dump_output *output);

#endif
