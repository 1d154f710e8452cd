/* Counts and times the process's calls of system I/O. */
#include "core/profile/metrics.h"
#include "engine/hooks/io_hooks.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/source.h"
#include "engine/sources/libc_hooks.h"

extern const pf2c_sample_source pf2c_io_source;

static const char *const *metrics(const pf2c_settings *settings) {
    static const char *const names[] = {PF2C_METRIC_IO_CALLS, PF2C_METRIC_IO_BYTES, PF2C_METRIC_IO_TIME, NULL};
    return settings->io ? names : NULL;
}

static void record(const char *family, pf2c_io_totals weight, bool is_slow) {
    pf2c_native_stack stack;
    if (!pf2c_unwind_hooked_call(&stack)) return;
    pf2c_counts counts = {pf2c_sources_index(&pf2c_io_source), weight.calls, weight.bytes, weight.nanoseconds};
    pf2c_counted_record(&(pf2c_counted){counts, .kind = family, .slow_call = is_slow ? weight.nanoseconds : 0}, &stack);
}

static void start(pf2c_sampler *sampler) {
    if (sampler->settings.io && pf2c_libc_hooks_are_in()) pf2c_io_hooks_start(record);
}

static void stop(void) {
    pf2c_io_hooks_stop(false);
}

static void after_fork_in_child(void) {
    pf2c_io_hooks_stop(true);
}

const pf2c_sample_source pf2c_io_source = {
    .metrics = metrics, .start = start, .stop = stop, .after_fork_in_child = after_fork_in_child};
