/* perf keeps a process's mappings across exec, and unwinds a library from the lowest address that it has seen it at. So
 * after `bundle exec ruby`, or any Ruby that a Ruby starts, it loses every stack in half of all runs. */
#ifndef PF2C_PERF_TRAMPOLINE_EXEC_H
#define PF2C_PERF_TRAMPOLINE_EXEC_H

/* Maps each large unused range of addresses for an instant, so that perf forgets what the earlier program had there.
 * It takes no memory. No other thread may be allocating. */
void pf2c_trampoline_exec_cover_old_mappings(void);

#endif
