#include "vm/libc_calls.h"

bool pf2c_libc_calls_start(pf2c_libc_settings settings, pf2c_error *error) {
    return (!settings.malloc_interval && !settings.io) || pf2c_error_set(error, "malloc and io are not available");
}

void pf2c_libc_calls_stop(void) {}
void pf2c_libc_calls_catch_up(void) {}
void pf2c_libc_calls_take_frees(pf2c_recording *recording) {}
void pf2c_libc_calls_forget(bool is_child) {}
