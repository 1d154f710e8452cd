#include "engine/sources/libc_calls.h"

#include <pthread.h>
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/drain/drain.h"
#include "engine/hooks/io_hooks.h"
#include "engine/hooks/malloc_hooks.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/counted.h"
#include "engine/unwind/modules.h"

enum { MALLOC_HOOKS = 1, IO_HOOKS = 2, ALL_HOOKS = MALLOC_HOOKS | IO_HOOKS, UNKNOWN_HOOKS = 4 };
static const int64_t NOTICE_PERIOD = 60 * PF2C_SECOND;
static const int64_t RETRY_PERIOD = 60 * PF2C_SECOND;

/* With the GVL. */
static unsigned hooks_in;
static unsigned hooks_for_recording;
static unsigned hooks_for_traces;
static int64_t next_try_for_traces;

/* Under the drain lock. */
static int64_t next_notice;

static bool record_malloc(pf2c_malloc_totals weight, uint64_t *allocation) {
    pf2c_native_stack stack;
    if (!pf2c_unwind_hooked_call(&stack)) return false;
    pf2c_counted counted = {.amount = {.source = PF2C_AMOUNT_MALLOC, .count = weight.calls, .bytes = weight.bytes},
                            .kind = "malloc"};
    if (allocation) *allocation = counted.amount.allocation = pf2c_amounts_new_allocation();
    return pf2c_amounts_record(&counted, &stack);
}

static void record_io(const char *family, pf2c_io_totals weight, bool is_slow) {
    pf2c_native_stack stack;
    if (!pf2c_unwind_hooked_call(&stack)) return;
    pf2c_amount amount = {
        .source = PF2C_AMOUNT_IO, .count = weight.calls, .bytes = weight.bytes, .nanoseconds = weight.nanoseconds};
    pf2c_amounts_record(
        &(pf2c_counted){.amount = amount, .kind = family, .slow_call = is_slow ? weight.nanoseconds : 0}, &stack);
}

/* Other fork handlers may call malloc while the session's has the engine locked, or has yet to clear it. These come
 * after the session's, and so run around them. */
static void watch_forks(void) {
    static bool is_watching;
    if (!is_watching) pthread_atfork(pf2c_own_calls_begin, pf2c_own_calls_end, pf2c_own_calls_end);
    is_watching = true;
}

static bool sees_ruby_allocate(void) {
    int64_t calls = pf2c_malloc_hooks_totals().calls;
    ruby_xfree(ruby_xmalloc(1));
    return pf2c_malloc_hooks_totals().calls > calls;
}

static bool set_hooks(pf2c_error *error) {
    unsigned wanted = hooks_for_recording | hooks_for_traces;
    if (wanted == hooks_in) return true;
    const pf2c_import_group *groups[2];
    size_t count = 0;
    if (wanted & MALLOC_HOOKS) groups[count++] = &pf2c_malloc_hooks;
    if (wanted & IO_HOOKS) groups[count++] = &pf2c_io_hooks;
    /* The VM wakes its timer thread through these, also from its signal handler. */
    pf2c_io_hooks_ignore(rb_reserved_fd_p);
    hooks_in = UNKNOWN_HOOKS;
    if (!pf2c_import_hooks_set(groups, count, error)) return false;
    if ((wanted & MALLOC_HOOKS) && !sees_ruby_allocate())
        return pf2c_error_set(error, "this Ruby does not call malloc through its import table");
    hooks_in = wanted;
    return true;
}

bool pf2c_libc_calls_start(pf2c_libc_settings settings, pf2c_error *error) {
    watch_forks();
    hooks_for_recording = (settings.malloc_interval ? MALLOC_HOOKS : 0) | (settings.io ? IO_HOOKS : 0);
    if (!set_hooks(error)) return false;
    pf2c_import_hooks_follow();
    pf2c_malloc_sampling sampling = {
        .interval = settings.malloc_interval, .seed = pf2c_random_id(), .sink = record_malloc};
    if (settings.malloc_interval && !pf2c_malloc_hooks_start(sampling)) return pf2c_error_no_memory(error);
    if (settings.io) pf2c_io_hooks_start(record_io);
    return true;
}

static void add_notices(pf2c_recording *recording) {
    pf2c_malloc_totals overflow = pf2c_malloc_hooks_take_overflow();
    if (overflow.calls) {
        char notice[200];
        (void)snprintf(notice, sizeof notice,
                       "There was no room to follow %lld samples of malloc, worth %lld bytes, so they do not count as "
                       "live. Raise malloc_interval.",
                       (long long)overflow.calls, (long long)overflow.bytes);
        pf2c_profile_add_notice(&recording->profile, notice);
    }
    if (pf2c_import_hooks_take_failure()) {
        pf2c_profile_add_notice(
            &recording->profile,
            "A library that was loaded later could not be hooked, so its calls of libc are missing.");
    }
}

void pf2c_libc_calls_catch_up(void) {
    if (!hooks_for_recording) return;
    pf2c_import_hooks_follow();
    pf2c_drain_lock();
    if (pf2c_drain_recording()) add_notices(pf2c_drain_recording());
    pf2c_drain_unlock();
}

void pf2c_libc_calls_stop(void) {
    pf2c_malloc_hooks_stop();
    pf2c_io_hooks_stop(false);
    hooks_for_recording = 0;
    /* Hooks that cannot be taken out only pass their calls on. */
    pf2c_error ignored;
    set_hooks(&ignored);
}

static void add_free(uint64_t allocation, int64_t time, void *recording) {
    pf2c_recording_add_free(recording, allocation, time);
}

void pf2c_libc_calls_take_frees(pf2c_recording *recording) {
    pf2c_malloc_hooks_take_frees(add_free, recording);
    int64_t now = pf2c_clock_now();
    if (now < next_notice) return;
    if (next_notice) add_notices(recording);
    next_notice = now + NOTICE_PERIOD;
}

void pf2c_libc_calls_forget(bool is_child) {
    pf2c_malloc_hooks_forget(is_child);
    pf2c_io_hooks_stop(is_child);
    hooks_for_recording = 0;
    next_notice = 0;
}

bool pf2c_libc_calls_begin_tracing(void) {
    if (next_try_for_traces && pf2c_clock_now() < next_try_for_traces) return false;
    hooks_for_traces = ALL_HOOKS;
    pf2c_error ignored;
    bool is_hooked = set_hooks(&ignored);
    next_try_for_traces = is_hooked ? 0 : pf2c_clock_now() + RETRY_PERIOD;
    if (!is_hooked) hooks_for_traces = 0;
    pf2c_io_hooks_keep_totals(is_hooked);
    return is_hooked;
}

void pf2c_libc_calls_end_tracing(void) {
    hooks_for_traces = 0;
    pf2c_io_hooks_keep_totals(false);
}
