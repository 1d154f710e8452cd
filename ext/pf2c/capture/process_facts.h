/* What the kernel says of this process. No state. Not for signal handlers. */
#ifndef PF2C_CAPTURE_PROCESS_FACTS_H
#define PF2C_CAPTURE_PROCESS_FACTS_H

#include <stddef.h>
#include <stdint.h>

/* Zero without /proc. */
int64_t pf2c_process_facts_resident_bytes(void);
/* The command line as `ps` shows it, less the program's directory, and cut to fit. Empty without /proc. */
void pf2c_process_facts_title(char *title, size_t size);

#endif
