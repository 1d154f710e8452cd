/* What the source of objects (objects.c) is told by the integrations. */
#ifndef PF2C_ENGINE_SOURCES_OBJECTS_H
#define PF2C_ENGINE_SOURCES_OBJECTS_H

/* With the GVL: a request or a job begins. Where many do, objects are sampled in only some (clusters.h). */
void pf2c_objects_on_unit(void);

#endif
