/* Watches sampled objects, and records when they die. It holds them weakly: each time that marking ends it looks at
 * their mark bits, which costs nothing for the objects that were not sampled. Everything needs the GVL. */
#ifndef PF2C_ENGINE_SOURCES_RETENTION_H
#define PF2C_ENGINE_SOURCES_RETENTION_H

#include <ruby.h>
#include <stdbool.h>

/* These two are for the hook on new objects. */
bool pf2c_retention_has_room(void);
void pf2c_retention_watch(VALUE object, uint64_t allocation);

/* The sampled objects that have outlived every collection so far, each with the line that made it. It also works in a
 * forked child. `visit` must not start one. */
void pf2c_retention_each(void (*visit)(VALUE object, const char *path, int line, void *argument), void *argument);

#endif
