/* What the kernel says of this process. No state. Not for signal handlers. */
#ifndef PF2C_ENGINE_OS_PROCESS_FACTS_H
#define PF2C_ENGINE_OS_PROCESS_FACTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Zero without /proc. */
int64_t pf2c_process_facts_resident_bytes(void);
/* Whether a thread runs or waits for a CPU, rather than sleeps. False without /proc. */
bool pf2c_process_facts_is_runnable(pid_t tid);
/* The command line as `ps` shows it, less the program's directory, and cut to fit. Empty without /proc. */
void pf2c_process_facts_title(char *title, size_t size);

#endif
