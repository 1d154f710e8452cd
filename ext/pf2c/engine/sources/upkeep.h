/* The postponed job that does what needs a Ruby thread at a safe point, and can wait for one: reading the JITs' sizes,
 * and reviving the VM's hooks. It owns nothing. */
#ifndef PF2C_ENGINE_SOURCES_UPKEEP_H
#define PF2C_ENGINE_SOURCES_UPKEEP_H

/* Once, when the extension loads. */
void pf2c_upkeep_init(void);
/* When a Ractor starts, or the sampling of objects is paused, or the hooks did not see a collection: before 4.0,
 * freeing a Ractor turns off those of all the others. From a hook or with the GVL. */
void pf2c_upkeep_revive_hooks(void);

/* Anywhere. The sizes are read when a thread next wakes, since a job would throw a running loop out of compiled code.
 */
void pf2c_upkeep_want_jit_sizes(void);
/* From the hook of a thread that takes the GVL. */
void pf2c_upkeep_on_waking(void);

#endif
