#include "vm/counting.h"

#include "vm/allocations.h"
#include "vm/amounts.h"
#include "vm/heap_internals.h"
#include "vm/libc_calls.h"
#include "vm/retention.h"
#include "vm/session.h"
#include "vm/threads.h"

/* Whoever asks for samples this close together wants every one, more than speed. */
enum { DENSE_OBJECTS = 100, DENSE_BYTES = 16384 };

static pf2c_counting_settings wanted;
static bool has_begun;

bool pf2c_counting_prepare(pf2c_counting_settings settings, pf2c_error *error) {
    if (settings.retains && !pf2c_heap_internals_probe())
        return pf2c_error_set(error, "retained does not work with this Ruby's garbage collector");
    /* A forked child still has its parent's. */
    pf2c_amounts_count(false);
    pf2c_allocations_stop();
    pf2c_retention_forget();
    wanted = settings;
    has_begun = false;
    pf2c_engine.waits_for_room = (settings.allocation_interval && settings.allocation_interval < DENSE_OBJECTS) ||
                                 (settings.malloc_interval && settings.malloc_interval < DENSE_BYTES);
    return true;
}

void pf2c_counting_begin(void) {
    /* Two threads that race to start and stop may both come here. */
    if (has_begun) return;
    has_begun = true;
    bool hooks_libc = wanted.malloc_interval || wanted.io;
    if (hooks_libc && !pf2c_engine.only_listed) pf2c_threads_add_native();
    pf2c_error error;
    if (hooks_libc && !pf2c_libc_calls_start((pf2c_libc_settings){(double)wanted.malloc_interval, wanted.io}, &error)) {
        pf2c_libc_calls_stop();
        pf2c_error notice;
        pf2c_error_set(&notice, "Calls of malloc and I/O were not recorded: %s.", error.message);
        pf2c_session_add_notice(notice.message);
    }
    if (wanted.allocation_interval) pf2c_allocations_start(wanted.allocation_interval, wanted.retains);
    pf2c_amounts_count(true);
}

bool pf2c_counting_needs_collection(void) {
    return wanted.retains || wanted.malloc_interval;
}

void pf2c_counting_catch_up(void) {
    pf2c_allocations_account_for_unseen();
    pf2c_libc_calls_catch_up();
}

void pf2c_counting_end(void) {
    pf2c_counting_catch_up();
    pf2c_allocations_stop();
    pf2c_amounts_count(false);
}

void pf2c_counting_stop(void) {
    pf2c_counting_end();
    pf2c_libc_calls_stop();
}
