#include "engine/os/doorbell.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/clock.h"

void pf2c_doorbell_ring(pf2c_doorbell *doorbell) {
    if (!atomic_exchange(doorbell, 1)) syscall(SYS_futex, doorbell, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void pf2c_doorbell_wait(pf2c_doorbell *doorbell, int64_t timeout) {
    struct timespec time = pf2c_clock_timespec(timeout);
    if (timeout > 0) syscall(SYS_futex, doorbell, FUTEX_WAIT_PRIVATE, 0, &time, NULL, 0);
    atomic_store(doorbell, 0);
}
