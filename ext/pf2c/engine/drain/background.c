#include "engine/drain/background.h"

#include <math.h>

#include "core/profile/stat_names.h"
#include "engine/cruby/names.h"
#include "engine/os/own_calls.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/open_marks.h"
#include "engine/sampler/source.h"
#include "engine/sampler/waits.h"
#include "engine/unwind/modules.h"

static const int64_t TURN_PERIOD = 100 * PF2C_MILLISECOND;
static const int64_t JOB_PERIOD = 250 * PF2C_MILLISECOND;
static const int64_t RETRY_DELAY = 2 * PF2C_MILLISECOND; /* while a collection runs, or a name waits for the job */
static const int64_t MOST_FLUSH_DELAY = 100 * PF2C_MILLISECOND;
static const int64_t RENAME_PERIOD = 60 * PF2C_SECOND; /* a class can get its name after its methods have run */
enum {
    BYTES_PER_SKIPPED_RETRY = 1 << 20,
    EARLY_WRITE_BYTES = 1 << 20,
    PERIODS_PER_DENSITY = 10,
    ALERT_PERIODS = 200,
    PERIODS_PER_CALM_POLL = 5
};

typedef struct {
    pf2c_sampler *sampler;
    pf2c_drain *drain;
    pf2c_writer *writer;
    int64_t flush_period;
    int64_t last_poll;
    int64_t last_stall;
    int64_t last_density;
    int64_t next_turn;
    int64_t next_job;
    int64_t next_flush;
    int64_t next_rename;
    int64_t next_write;
    int64_t cpu_reported;
    uint64_t job_goal; /* the ring position that the job was last asked to reach */
    bool is_guarded;
    bool has_reported_waits;
    bool has_come_early;
    bool ends_period;
} schedule;

static int64_t earliest(int64_t one, int64_t other) {
    return one < other ? one : other;
}

static bool ring_is_filling(const schedule *schedule) {
    return pf2c_sampler_ring_passes(schedule->sampler, 1);
}

static void report_own_cpu(schedule *schedule) {
    int64_t cpu = pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pf2c_profile_add_stat(&schedule->writer->recording->profile, 0, PF2C_STAT_BACKGROUND_US,
                          pf2c_clock_microseconds(cpu - schedule->cpu_reported));
    schedule->cpu_reported = cpu;
}

/* The time between looks for a thread that sleeps with the GVL; zero if there are none. Waking is most of what this
 * thread costs, and most programs never sleep so: it looks less often where it has found nothing. */
static int64_t poll_period(const schedule *schedule) {
    const pf2c_sampler *sampler = schedule->sampler;
    if (!sampler->settings.records_wall || sampler->is_fine || !sampler->backend->poll_stall) return 0;
    bool is_alert = schedule->last_poll - schedule->last_stall < ALERT_PERIODS * sampler->cadence.period;
    return sampler->cadence.period * (is_alert ? 1 : PERIODS_PER_CALM_POLL);
}

static void poll_stall(schedule *schedule, int64_t now) {
    int64_t elapsed = now - schedule->last_poll;
    int64_t period = poll_period(schedule);
    if (!period || elapsed < period) return;
    schedule->last_poll = now;
    pf2c_native_thread *holder = pf2c_gvl_hooks_last_holder();
    /* A poll that is late because this thread was held up says nothing of the time in between. */
    if (holder && pf2c_is_sampling && schedule->sampler->backend->poll_stall(holder, earliest(elapsed, 2 * period)))
        schedule->last_stall = now;
}

static void set_density(schedule *schedule, int64_t now) {
    pf2c_sampler *sampler = schedule->sampler;
    int64_t elapsed = now - schedule->last_density;
    if (elapsed < TURN_PERIOD || elapsed < PERIODS_PER_DENSITY * sampler->cadence.period) return;
    sampler->density = pf2c_meter_density(atomic_exchange(&sampler->busy_time, 0), elapsed);
    schedule->last_density = now;
}

/* False if this thread must stand in for the job. That is so under a JIT, where a trigger would throw a hot loop out of
 * compiled code; when the ring is filling; and when the job has not drained what it was last offered, during a long C
 * call or in an idle process. */
static bool leave_to_job(schedule *schedule, int64_t now) {
    pf2c_sampler *sampler = schedule->sampler;
    uint64_t tail = pf2c_ring_tail(&sampler->ring);
    if (pf2c_vm_has_jit() || ring_is_filling(schedule) || tail < schedule->job_goal) return false;
    uint64_t ready = pf2c_drain_look_up_symbols(schedule->drain);
    if (now >= schedule->next_job && ready > tail) {
        sampler->job = PF2C_JOB_OFFERED;
        schedule->job_goal = ready;
        schedule->next_job = now + JOB_PERIOD;
    }
    return true;
}

/* Records that wait for a Ruby thread hold a flush up only for a moment, since every thread may be asleep. */
static bool drain(schedule *schedule, bool is_flush_due, bool is_overdue) {
    return pf2c_drain_without_gvl(schedule->drain, is_overdue) ||
           (pf2c_drain_awaits_ruby(schedule->drain) && (!is_flush_due || is_overdue));
}

/* False if it should be tried again soon. */
static bool stand_in(schedule *schedule, int64_t now, bool is_flush_due) {
    bool is_overdue = is_flush_due && now > schedule->next_flush + MOST_FLUSH_DELAY;
    if (!drain(schedule, is_flush_due, is_overdue)) return false;
    pf2c_fiber_cursor next_fiber = {0};
    pf2c_open_marks_cursor next_mark = {0};
    pf2c_fiber_report extent =
        pf2c_writer_period_left(schedule->writer) ? PF2C_REPORT_LONG_WAITS : PF2C_REPORT_ALL_WAITS;
    for (uint32_t next_thread = 0; is_flush_due && !schedule->has_reported_waits && pf2c_is_sampling;) {
        schedule->has_reported_waits = pf2c_waits_report(schedule->sampler, &next_thread, false) &&
                                       pf2c_fiber_waits_report(schedule->sampler, &next_fiber, extent) &&
                                       pf2c_open_marks_report(schedule->sampler, &next_mark);
        if (!drain(schedule, is_flush_due, is_overdue)) return false;
    }
    return true;
}

/* A rotation period ends with a flush, since that accounts for the waits that are still going on. */
static void flush_by_end_of_period(schedule *schedule, int64_t now) {
    int64_t left = pf2c_writer_period_left(schedule->writer);
    if (left >= schedule->next_flush - now || pf2c_recording_is_backed_up(schedule->writer->recording)) return;
    schedule->next_flush = now + left;
    schedule->next_turn = earliest(schedule->next_turn, schedule->next_flush);
}

static bool wants_chunk(const schedule *schedule, int64_t now, bool is_flush_due) {
    const pf2c_recording *recording = schedule->writer->recording;
    const pf2c_profile *profile = &recording->profile;
    bool has_events = profile->samples.count || profile->markers.count || profile->frees.count ||
                      profile->gc_history.processes.count || schedule->sampler->has_losses || recording->unwritten.size;
    if (schedule->ends_period || (is_flush_due && has_events)) return true;
    /* Snapshots and windows cut chunks of their own, which should not pile up until the flush. */
    if (recording->unwritten.size > EARLY_WRITE_BYTES && now >= schedule->next_write) return true;
    return pf2c_recording_is_full(recording) && !pf2c_recording_is_backed_up(recording);
}

/* A guest may have begun during a collection. */
static void set_guard_once(schedule *schedule) {
    if (schedule->is_guarded) return;
    schedule->is_guarded = pf2c_drain_set_guard(true);
    if (schedule->is_guarded) pf2c_vm_prepare_names();
}

/* Under the recording lock. Returns whether to cut a chunk. */
static bool do_what_is_due(schedule *schedule, bool is_early) {
    int64_t now = pf2c_clock_now();
    set_guard_once(schedule);
    poll_stall(schedule, now);
    set_density(schedule, now);
    flush_by_end_of_period(schedule, now);
    if (now < schedule->next_turn && !ring_is_filling(schedule) && !is_early) return false;

    if (pf2c_native_threads_vacate_stolen_signals()) {
        pf2c_profile_add_notice(&schedule->writer->recording->profile,
                                "Another handler took the profiler's signal, so it moved to a free one.");
    }
    if (now >= schedule->next_rename) {
        pf2c_drain_forget_names(schedule->drain);
        schedule->next_rename = now + RENAME_PERIOD;
    }
    bool is_flush_due = now >= schedule->next_flush;
    bool is_drained = (!is_flush_due && leave_to_job(schedule, now)) || stand_in(schedule, now, is_flush_due);
    if (!pf2c_drain_is_attached(schedule->drain)) return false;
    schedule->next_turn = now + (is_drained ? TURN_PERIOD : RETRY_DELAY);
    /* A long collection must not keep what was drained before it from the file. */
    is_flush_due &= is_drained || now > schedule->next_flush + 2 * MOST_FLUSH_DELAY;
    if (is_flush_due) {
        schedule->next_flush = now + schedule->flush_period;
        schedule->has_reported_waits = false;
    }
    if (is_drained) schedule->next_turn = earliest(schedule->next_turn, schedule->next_flush);

    schedule->ends_period = is_flush_due && is_drained && pf2c_writer_period_left(schedule->writer) == 0;
    if (!wants_chunk(schedule, now, is_flush_due)) return false;
    report_own_cpu(schedule);
    return true;
}

static void flush(schedule *schedule) {
    pf2c_writer_cut_for_file(schedule->writer, false, schedule->ends_period);
    int64_t now = pf2c_clock_now();
    if (now < schedule->next_write || pf2c_writer_write(schedule->writer)) return;
    /* Each try compresses the whole backlog again, so the larger that is, the longer the next one waits. */
    pf2c_lock(PF2C_LOCK_RECORDING);
    schedule->next_write =
        now + (int64_t)(schedule->writer->recording->unwritten.size / BYTES_PER_SKIPPED_RETRY) * PF2C_SECOND;
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

/* No native stack can be followed through code that has not been looked up. So when a tick meets such code the next
 * turn comes early, but only once between two regular turns. */
static bool meets_new_code(schedule *schedule, bool is_due) {
    pf2c_sampler *sampler = schedule->sampler;
    if (is_due) {
        schedule->has_come_early = false;
        sampler->has_met_unknown_code = false;
    }
    bool is_early = sampler->has_met_unknown_code && !schedule->has_come_early;
    schedule->has_come_early |= is_early;
    if (sampler->settings.native && (is_due || is_early)) pf2c_modules_refresh();
    return is_early;
}

/* False once the recording has stopped. */
static bool take_turn(schedule *schedule) {
    bool is_due = pf2c_clock_now() >= schedule->next_turn;
    bool is_early = meets_new_code(schedule, is_due);
    if (is_due || ring_is_filling(schedule)) {
        PF2C_CALL_SOURCES(poll, false);
    }

    pf2c_lock(PF2C_LOCK_RECORDING);
    bool ends_chunk = pf2c_drain_is_attached(schedule->drain) && do_what_is_due(schedule, is_early);
    bool is_attached = pf2c_drain_is_attached(schedule->drain);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (!is_attached) return false;

    pf2c_writer_digest_sources(schedule->writer);
    if (ends_chunk) flush(schedule);
    int64_t next = schedule->next_turn;
    if (poll_period(schedule)) next = earliest(next, schedule->last_poll + poll_period(schedule));
    if (!schedule->is_guarded) next = earliest(next, pf2c_clock_now() + RETRY_DELAY);
    pf2c_os_sleep(&schedule->sampler->wakeup, next - pf2c_clock_now());
    return true;
}

static void *run(void *argument) {
    pf2c_background *background = argument;
    pf2c_own_calls_begin();
    pf2c_os_name_thread("pf2c");
    int64_t now = pf2c_clock_now();
    int64_t flush_period = llround(background->sampler->settings.flush_s * (double)PF2C_SECOND);
    schedule schedule = {.sampler = background->sampler,
                         .drain = background->drain,
                         .writer = background->writer,
                         .flush_period = flush_period,
                         .last_poll = now,
                         .last_stall = now,
                         .last_density = now,
                         .next_turn = now + earliest(TURN_PERIOD, flush_period),
                         .next_flush = now + flush_period,
                         .next_rename = now + RENAME_PERIOD};
    /* Before anything that waits for a disk, since the program may be about to install a handler of its own. */
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (pf2c_drain_is_attached(schedule.drain)) set_guard_once(&schedule);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    pf2c_writer_begin(schedule.writer);
    /* At once, so that the file is a profile however soon the process is killed. */
    flush(&schedule);
    while (take_turn(&schedule)) continue;

    pf2c_writer_digest_sources(schedule.writer);
    report_own_cpu(&schedule);
    pf2c_writer_cut_for_file(schedule.writer, true, false);
    background->has_saved = pf2c_writer_write(schedule.writer);
    background->has_ended = true;
    pf2c_os_wake(&background->on_end);
    return NULL;
}

bool pf2c_background_start(pf2c_background *background, pf2c_error *error) {
    return pf2c_os_start_thread(&background->thread, run, background) ||
           pf2c_error_from_errno(error, "cannot start the profiler's thread");
}

bool pf2c_background_join(pf2c_background *background, int64_t timeout) {
    int64_t deadline = pf2c_clock_now() + timeout;
    for (; !background->has_ended && timeout > 0; timeout = deadline - pf2c_clock_now())
        pf2c_os_sleep(&background->on_end, timeout);
    if (background->has_ended && !background->is_joined)
        background->is_joined = pthread_join(background->thread, NULL) == 0;
    return background->is_joined;
}
