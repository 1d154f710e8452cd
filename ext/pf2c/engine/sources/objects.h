/* What the source of objects (objects.c) is told of the program's work. */
#ifndef PF2C_ENGINE_SOURCES_OBJECTS_H
#define PF2C_ENGINE_SOURCES_OBJECTS_H

#include <stdbool.h>

/* With the GVL: a request or a job begins. Where many do, objects are sampled in only some (clusters.h). */
void pf2c_objects_on_unit(void);
/* With the GVL: whether to sample them all, as a window needs, which may hold only one. A start says no. */
void pf2c_objects_sample_every_unit(bool is_wanted);

#endif
