/* The one way to the dynamic loader. glibc leaves the loader locked, or half-way through a change, in a child that was
 * forked while another thread was inside it. So a fork waits for pf2c's own calls, and a child checks the loader before
 * it relies on it. Not for signal handlers. */
#ifndef PF2C_ENGINE_OS_LOADER_LOCK_H
#define PF2C_ENGINE_OS_LOADER_LOCK_H

#include <stdbool.h>

void pf2c_loader_lock(void);
/* For a caller that may itself be inside the loader. It waits a little. */
bool pf2c_loader_try_lock(void);
void pf2c_loader_unlock(void);
/* Under the lock: whether dl_iterate_phdr will return. While it will not, nothing can be loaded either. */
bool pf2c_loader_is_usable(void);

/* Takes the lock itself. NULL if the library is missing or the loader cannot be used. It stays loaded for good. */
void *pf2c_loader_open(const char *name);

#endif
