#include "engine/recording/loss_report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/error.h"
#include "engine/os/os.h"

void pf2c_loss_report(const pf2c_loss_listener *listener, uint64_t key, const char *reason) {
    pf2c_loss_listener socket = *listener;
    char *secret = strchr(socket.text, ':');
    if (!secret) return;
    *secret++ = '\0';
    char message[2 * PF2C_ERROR_SIZE];
    (void)snprintf(message, sizeof message, "%s %" PRIu64 " %d %s", secret, key, (int)getpid(), reason);
    pf2c_os_send_message(socket.text, message);
}
