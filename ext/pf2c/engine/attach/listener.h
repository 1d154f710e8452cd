/* The thread that answers `pf2c threads`, `pf2c top` and `pf2c record --pid`. Ruby does not know it, and while nobody
 * is connected it sleeps with no timeout. The child of a fork has neither it nor its descriptors, until it starts its
 * own. One thread at a time calls these two. */
#ifndef PF2C_ENGINE_ATTACH_LISTENER_H
#define PF2C_ENGINE_ATTACH_LISTENER_H

/* The socket is there when it returns, if one can be made. It does nothing if the process listens already. */
void pf2c_listener_start(void);
/* Removes the socket. If clients are connected, it waits a short while for them to be given their last chunks. */
void pf2c_listener_stop(void);

#endif
