#include "engine/drain/background.h"

#include <errno.h>
#include <signal.h>

#include "core/base/clock.h"
#include "core/profile/stat_names.h"
#include "engine/drain/drain.h"
#include "engine/hooks/import_hooks.h"
#include "engine/os/own_calls.h"
#include "engine/os/process_facts.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/waits.h"
#include "engine/unwind/modules.h"

static const int64_t DRAIN_PERIOD = 100 * PF2C_MILLISECOND;
static const int64_t RETRY_DELAY = 2 * PF2C_MILLISECOND; /* while a collection runs, or a name waits for the job */
static const int64_t MOST_FLUSH_DELAY = 100 * PF2C_MILLISECOND;
static const int64_t UNPIN_PERIOD = 60 * PF2C_SECOND;
static const int64_t JOIN_TIMEOUT = 20 * PF2C_SECOND;
enum {
    BYTES_PER_SKIPPED_RETRY = 1 << 20,
    EARLY_WRITE_BYTES = 1 << 20,
    PERIODS_PER_DENSITY = 10,
    ALERT_PERIODS = 200,
    PERIODS_PER_CALM_POLL = 5
};

typedef struct {
    pf2c_collector *collector;
    int64_t last_poll;
    int64_t last_stall;
    int64_t last_density;
    int64_t next_drain;
    int64_t next_flush;
    int64_t next_unpin;
    int64_t next_write;
    int64_t cpu_reported;
    uint64_t head_at_counters;
    bool has_reported_waits;
    bool has_drained_early;
    bool ends_period;
} schedule;

static int64_t earliest(int64_t one, int64_t other) {
    return one < other ? one : other;
}

static bool polls_stalls(void) {
    return pf2c_engine.records_wall && !pf2c_engine.is_fine;
}

static bool ring_is_filling(void) {
    return pf2c_ring_used(&pf2c_engine.ring) > pf2c_engine.ring.capacity / 4;
}

/* Goes on from thread `*next` until the ring needs draining. True when all are done. */
static bool report_waits(const pf2c_recording *recording, uint32_t *next, bool final) {
    for (pf2c_vm_thread *thread = NULL; pf2c_engine.records_wall && (thread = pf2c_threads_at(*next));) {
        pf2c_waits_report(thread, recording->generation, final);
        ++*next;
        if (ring_is_filling()) return false;
    }
    return true;
}

void pf2c_collector_catch_up(pf2c_collector *collector) {
    bool is_done = false;
    for (uint32_t next = 0; !is_done;) {
        pf2c_drain_lock();
        is_done = report_waits(collector->writer.recording, &next, true);
        pf2c_drain_unlock();
        pf2c_drain_run_with_gvl(true);
    }
    pf2c_drain_lock();
    pf2c_drain_settle();
    pf2c_self_report_stats(&collector->report, collector->writer.recording);
    pf2c_drain_unlock();
}

uint64_t pf2c_collector_open_tap(pf2c_collector *collector) {
    /* A record in the ring may lean on a stack in the tables that are about to go. */
    pf2c_drain_run_with_gvl(true);
    pf2c_drain_lock();
    pf2c_self_report_stats(&collector->report, collector->writer.recording);
    pf2c_drain_unlock();
    return pf2c_writer_open_tap(&collector->writer);
}

bool pf2c_collector_close_tap(pf2c_collector *collector, uint64_t tap, pf2c_buffer *out) {
    pf2c_collector_catch_up(collector);
    pf2c_writer_digest_sources(&collector->writer);
    return pf2c_writer_close_tap(&collector->writer, tap, out);
}

static void report_own_cpu(schedule *schedule) {
    int64_t cpu = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pf2c_profile_add_stat(&schedule->collector->writer.recording->profile, 0, PF2C_STAT_BACKGROUND_US,
                          pf2c_clock_microseconds(cpu - schedule->cpu_reported));
    schedule->cpu_reported = cpu;
}

/* Waking is most of what this thread costs, and most programs never sleep with the GVL. */
static int64_t poll_period(const schedule *schedule) {
    bool is_alert = schedule->last_poll - schedule->last_stall < ALERT_PERIODS * pf2c_engine.cadence.period;
    return pf2c_engine.cadence.period * (is_alert ? 1 : PERIODS_PER_CALM_POLL);
}

static void poll_stall(schedule *schedule, int64_t now) {
    int64_t elapsed = now - schedule->last_poll;
    int64_t period = poll_period(schedule);
    if (!polls_stalls() || elapsed < period) return;
    schedule->last_poll = now;
    pf2c_carrier *holder = pf2c_gvl_hooks_last_holder();
    /* A poll that is late because this thread was held up says nothing of the time in between. */
    if (holder && pf2c_engine.active && pf2c_waits_poll_stall(holder, earliest(elapsed, 2 * period)))
        schedule->last_stall = now;
}

static void set_density(schedule *schedule, int64_t now) {
    int64_t elapsed = now - schedule->last_density;
    if (elapsed < DRAIN_PERIOD || elapsed < PERIODS_PER_DENSITY * pf2c_engine.cadence.period) return;
    pf2c_engine.density = pf2c_meter_density(atomic_exchange(&pf2c_engine.busy_time, 0), elapsed);
    schedule->last_density = now;
}

/* False if it should be tried again soon. */
static bool drain(schedule *schedule, int64_t now, bool is_flush_due) {
    pf2c_recording *recording = schedule->collector->writer.recording;
    if (pf2c_carriers_flee_stolen_signals()) {
        pf2c_profile_add_notice(&recording->profile,
                                "Another handler took the profiler's signal, so it moved to a free one.");
    }
    bool is_overdue = is_flush_due && now > schedule->next_flush + MOST_FLUSH_DELAY;
    if (!pf2c_drain_run(is_overdue)) return false;

    bool is_done = !is_flush_due || schedule->has_reported_waits;
    for (uint32_t next = 0; !is_done && pf2c_engine.active;) {
        is_done = report_waits(recording, &next, false);
        schedule->has_reported_waits = is_done;
        if (!pf2c_drain_run(is_overdue)) return false;
    }
    if (now >= schedule->next_unpin) {
        pf2c_drain_unpin();
        schedule->next_unpin = now + UNPIN_PERIOD;
    }
    return true;
}

/* A period ends with a flush, since that accounts for the waits that are still going on. */
static void flush_by_end_of_period(schedule *schedule, int64_t now) {
    const pf2c_writer *writer = &schedule->collector->writer;
    int64_t left = pf2c_writer_period_left(writer);
    if (left >= schedule->next_flush - now || pf2c_recording_is_backed_up(writer->recording)) return;
    schedule->next_flush = now + left;
    schedule->next_drain = earliest(schedule->next_drain, schedule->next_flush);
}

static bool wants_chunk(const schedule *schedule, int64_t now, bool is_flush_due) {
    const pf2c_recording *recording = schedule->collector->writer.recording;
    const pf2c_profile *profile = &recording->profile;
    bool has_events = profile->samples.count || profile->markers.count || profile->frees.count ||
                      pf2c_engine.has_lost_time || recording->unwritten.size;
    if (schedule->ends_period || (is_flush_due && has_events)) return true;
    /* Snapshots and windows cut chunks of their own. */
    if (recording->unwritten.size > EARLY_WRITE_BYTES && now >= schedule->next_write) return true;
    return pf2c_recording_is_full(recording) && !pf2c_recording_is_backed_up(recording);
}

/* Under the drain lock. Returns whether to end a chunk. */
static bool do_what_is_due(schedule *schedule, int64_t resident_bytes, bool is_early) {
    pf2c_collector *collector = schedule->collector;
    pf2c_recording *recording = collector->writer.recording;
    int64_t now = pf2c_clock_now();
    poll_stall(schedule, now);
    set_density(schedule, now);
    if (resident_bytes) pf2c_self_report_counters(&collector->report, recording, resident_bytes);
    flush_by_end_of_period(schedule, now);
    if (now < schedule->next_drain && !ring_is_filling() && !is_early) return false;

    bool is_flush_due = now >= schedule->next_flush;
    bool is_drained = drain(schedule, now, is_flush_due);
    if (pf2c_drain_recording() != recording) return false;
    schedule->next_drain = now + (is_drained ? DRAIN_PERIOD : RETRY_DELAY);
    /* A collection that lasts must not hold back what was drained before it. */
    is_flush_due &= is_drained || now > schedule->next_flush + 2 * MOST_FLUSH_DELAY;
    if (is_flush_due) {
        schedule->next_flush = now + collector->flush_period;
        schedule->has_reported_waits = false;
    }
    if (is_drained) schedule->next_drain = earliest(schedule->next_drain, schedule->next_flush);

    schedule->ends_period = is_flush_due && is_drained && pf2c_writer_period_left(&collector->writer) == 0;
    if (!wants_chunk(schedule, now, is_flush_due)) return false;
    pf2c_self_report_stats(&collector->report, recording);
    report_own_cpu(schedule);
    return true;
}

static void flush(schedule *schedule) {
    pf2c_collector *collector = schedule->collector;
    pf2c_writer_cut_for_file(&collector->writer, false, schedule->ends_period);
    int64_t now = pf2c_clock_now();
    if (now < schedule->next_write || pf2c_writer_write(&collector->writer)) return;
    /* Each try compresses the whole backlog again. */
    pf2c_drain_lock();
    schedule->next_write =
        now + (int64_t)(collector->writer.recording->unwritten.size / BYTES_PER_SKIPPED_RETRY) * PF2C_SECOND;
    pf2c_drain_unlock();
}

/* Whether a tick has met code that is not known, for the first time in this drain period: until it is looked up, no
 * stack can be followed through it. */
static bool meets_new_code(schedule *schedule, bool is_due) {
    if (is_due) {
        schedule->has_drained_early = false;
        pf2c_engine.has_met_unknown_code = false;
    }
    bool is_early = pf2c_engine.has_met_unknown_code && !schedule->has_drained_early;
    schedule->has_drained_early |= is_early;
    if (pf2c_engine.native && (is_due || is_early)) pf2c_modules_refresh();
    return is_early;
}

/* False once the recording has been detached. */
static bool take_turn(schedule *schedule) {
    pf2c_writer *writer = &schedule->collector->writer;
    uint64_t head = pf2c_ring_head(&pf2c_engine.ring);
    bool is_due = pf2c_clock_now() >= schedule->next_drain;
    bool is_early = meets_new_code(schedule, is_due);
    if (is_due) pf2c_import_hooks_follow();
    bool reads_counters = is_due && head != schedule->head_at_counters;
    if (reads_counters) schedule->head_at_counters = head;
    int64_t resident_bytes = reads_counters ? pf2c_process_facts_resident_bytes() : 0;

    pf2c_drain_lock();
    bool ends_chunk = pf2c_drain_recording() == writer->recording && do_what_is_due(schedule, resident_bytes, is_early);
    bool is_attached = pf2c_drain_recording() == writer->recording;
    int64_t next = polls_stalls() ? earliest(schedule->next_drain, schedule->last_poll + poll_period(schedule))
                                  : schedule->next_drain;
    pf2c_drain_unlock();
    if (!is_attached) return false;

    pf2c_writer_digest_sources(writer);
    if (ends_chunk) flush(schedule);
    pf2c_doorbell_wait(&pf2c_engine.doorbell, next - pf2c_clock_now());
    return true;
}

static void *collect(void *argument) {
    pf2c_collector *collector = argument;
    pf2c_own_calls_begin();
    pthread_setname_np(pthread_self(), "pf2c");
    int64_t now = pf2c_clock_now();
    schedule schedule = {.collector = collector,
                         .last_poll = now,
                         .last_stall = now,
                         .last_density = now,
                         .next_drain = now + earliest(DRAIN_PERIOD, collector->flush_period),
                         .next_flush = now + collector->flush_period,
                         .next_unpin = now + UNPIN_PERIOD};
    pf2c_writer_begin(&collector->writer);
    /* At once, so that the file is a profile however soon the process is killed. */
    flush(&schedule);
    while (take_turn(&schedule)) continue;

    pf2c_writer_digest_sources(&collector->writer);
    report_own_cpu(&schedule);
    pf2c_writer_cut_for_file(&collector->writer, true, false);
    collector->has_saved = pf2c_writer_write(&collector->writer);
    pf2c_writer_end(&collector->writer);
    return NULL;
}

bool pf2c_collector_start(pf2c_collector *collector, pf2c_error *error) {
    /* None of the program's signals may land on this thread. It inherits the mask. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int failure = pthread_create(&collector->thread, NULL, collect, collector);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = failure;
    return failure == 0 || pf2c_error_from_errno(error, "cannot start the profiler's thread");
}

bool pf2c_collector_join(pf2c_collector *collector) {
    struct timespec deadline = pf2c_clock_timespec(pf2c_clock_read(CLOCK_REALTIME) + JOIN_TIMEOUT);
    if (pthread_timedjoin_np(collector->thread, NULL, &deadline) == 0) return true;
    pthread_detach(collector->thread);
    return false;
}
