/* Gives SIGPROF up as soon as another profiler is loaded. They take it without asking, and the collector would notice
 * only after our ticks had reached their handlers. These need the GVL. */
#ifndef PF2C_ENGINE_SOURCES_OTHER_PROFILERS_H
#define PF2C_ENGINE_SOURCES_OTHER_PROFILERS_H

void pf2c_other_profilers_watch(void);
void pf2c_other_profilers_unwatch(void);

#endif
