#include "engine/sources/libc_hooks.h"

#include <ruby.h>

#include "engine/hooks/import_detours.h"
#include "engine/hooks/io_hooks.h"
#include "engine/hooks/malloc_hooks.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/source.h"
#include "engine/sampler/threads.h"

enum { MALLOC_HOOKS = 1, IO_HOOKS = 2, ALL_HOOKS = MALLOC_HOOKS | IO_HOOKS, UNKNOWN_HOOKS = 4 };
static const int64_t RETRY_PERIOD = 60 * PF2C_SECOND;

static unsigned hooks_in;
static atomic_uint hooks_for_recording; /* the background thread reads it too */
static unsigned hooks_for_traces;
static int64_t next_try_for_traces;

/* A recording from outside starts among pf2c's own calls, which the hooks do not count. */
static bool sees_ruby_allocate(void) {
    int64_t calls = pf2c_malloc_hooks_totals().calls;
    unsigned depth = pf2c_own_calls_depth;
    pf2c_own_calls_depth = 0;
    ruby_xfree(ruby_xmalloc(1));
    pf2c_own_calls_depth = depth;
    return pf2c_malloc_hooks_totals().calls > calls;
}

static bool set_hooks(pf2c_error *error) {
    unsigned wanted = hooks_for_recording | hooks_for_traces;
    if (wanted == hooks_in) return true;
    const pf2c_import_group *groups[3];
    size_t count = 0;
    if (wanted & MALLOC_HOOKS) groups[count++] = &pf2c_malloc_hooks;
    if (wanted & IO_HOOKS) groups[count++] = &pf2c_io_hooks;
    if (wanted) groups[count++] = &pf2c_import_detours;
    /* The VM wakes its timer thread through descriptors of its own, also from its signal handler. */
    pf2c_io_hooks_ignore(rb_reserved_fd_p);
    hooks_in = UNKNOWN_HOOKS;
    if (!pf2c_import_hooks_set(groups, count, error)) return false;
    if ((wanted & MALLOC_HOOKS) && !sees_ruby_allocate())
        return pf2c_error_set(error, "this Ruby does not call malloc through its import table");
    hooks_in = wanted;
    return true;
}

static void forget(void) {
    hooks_for_recording = 0;
}

static void stop(void) {
    forget();
    /* Hooks that cannot be taken out only pass their calls on. */
    pf2c_error ignored;
    set_hooks(&ignored);
}

static void start(pf2c_sampler *sampler) {
    hooks_for_recording = (sampler->settings.malloc ? MALLOC_HOOKS : 0) | (sampler->settings.io ? IO_HOOKS : 0);
    if (!hooks_for_recording) return;
    pf2c_threads_add_outside_ruby(sampler);
    pf2c_error error, notice;
    if (set_hooks(&error)) return pf2c_import_hooks_follow();
    stop();
    pf2c_error_set(&notice, "Calls of malloc and I/O were not recorded: %s.", error.message);
    pf2c_sampler_add_notice(notice.message);
}

static void poll(bool has_gvl) {
    if (has_gvl && !hooks_for_recording) return;
    pf2c_import_hooks_follow();
    if (hooks_for_recording && pf2c_import_hooks_take_failure())
        pf2c_sampler_add_notice(
            "A library that was loaded later could not be hooked, so its calls of libc are missing.");
}

const pf2c_sample_source pf2c_libc_hooks_source = {
    .start = start, .poll = poll, .stop = stop, .after_fork_in_child = forget};

bool pf2c_libc_hooks_are_in(void) {
    return hooks_for_recording != 0;
}

bool pf2c_libc_hooks_begin_tracing(void) {
    if (next_try_for_traces && pf2c_clock_now() < next_try_for_traces) return false;
    hooks_for_traces = ALL_HOOKS;
    pf2c_error ignored;
    bool is_hooked = set_hooks(&ignored);
    next_try_for_traces = is_hooked ? 0 : pf2c_clock_now() + RETRY_PERIOD;
    if (!is_hooked) hooks_for_traces = 0;
    pf2c_io_hooks_keep_totals(is_hooked);
    return is_hooked;
}

void pf2c_libc_hooks_end_tracing(void) {
    hooks_for_traces = 0;
    pf2c_io_hooks_keep_totals(false);
}
