/* Tells `pf2c record` that this process cannot save what it records. It needs no file, and so works after setuid, after
 * chroot and with a full disk. lib/pf2c/cli/loss_listener.rb is the other end. No state. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_LOSS_REPORT_H
#define PF2C_ENGINE_RECORDING_LOSS_REPORT_H

#include <stdint.h>

/* "SOCKET:SECRET", or empty if no command listens. Every user can see the socket's name, but not the secret. */
typedef struct {
    char text[64];
} pf2c_loss_listener;

/* An empty `reason` takes back the last report with that `key`. One whose key is 0 stands. It waits a second at most.
 */
void pf2c_loss_report(const pf2c_loss_listener *listener, uint64_t key, const char *reason);

#endif
