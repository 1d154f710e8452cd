/* The findings that are about whole processes: `throttled`, `jit_off` and `jit_full`. They come from the counters, and
 * their line is the one that has most to gain. */
#include <string.h>

#include "core/profile/stat_names.h"
#include "core/profile/summary.h"
#include "reader/findings/family.h"

enum { LEAST_THROTTLED_PERCENT = 5 };
/* YJIT saves from a tenth to nine tenths of the time in interpreted code. No profile tells which, so this is a guess.
 */
enum { JIT_GAIN_PERCENT = 35 };
enum { LEAST_INTERPRETED = 1500000, LEAST_PERCENT_IF_OFF = 30, LEAST_PERCENT_IF_FULL = 15, LEAST_PERCENT_OF_RUN = 10 };

typedef struct {
    int64_t cpu; /* in the selection */
    int64_t throttled;
    int64_t millicores;
    bool has_jit;
    bool lacks_jit;
    bool is_full;
    bool is_zjit;
} process_facts;

static bool is_named(const pf2c_profile *profile, uint32_t name, const char *text) {
    return strcmp(pf2c_profile_text(profile, name), text) == 0;
}

static void read_counters(const pf2c_evidence *evidence, process_facts *processes) {
    const pf2c_profile *profile = evidence->profile;
    pf2c_span window = evidence->selection->window;
    uint32_t throttled = pf2c_steps_key(profile, PF2C_COUNTER_THROTTLED);
    uint32_t quota = pf2c_steps_key(profile, PF2C_COUNTER_CPU_QUOTA),
             full = pf2c_steps_key(profile, PF2C_COUNTER_JIT_FULL);
    uint32_t yjit = pf2c_steps_key(profile, PF2C_COUNTER_YJIT_CODE),
             zjit = pf2c_steps_key(profile, PF2C_COUNTER_ZJIT_CODE);
    for (size_t at = 0; at < profile->counters.count; at++) {
        pf2c_counter counter = pf2c_profile_counter(profile, at);
        process_facts *facts = &processes[counter.process];
        facts->has_jit |= counter.name == yjit || counter.name == zjit;
        facts->is_zjit |= counter.name == zjit;
        if (counter.time > window.to) continue;
        if (counter.name == full) facts->is_full = counter.value > 0;
        if (counter.name == quota) facts->millicores = counter.value;
        if (counter.name == throttled && counter.time > window.from && counter.value > 0)
            pf2c_weight_add(&facts->throttled, counter.value);
    }
}

static void gather(const pf2c_evidence *evidence, process_facts *processes) {
    const pf2c_profile *profile = evidence->profile;
    read_counters(evidence, processes);
    for (uint32_t id = 0; id < profile->threads.count; id++)
        pf2c_weight_add(&processes[pf2c_profile_thread(profile, id)->process].cpu, evidence->thread_cpu[id]);
    for (uint32_t id = 0; id < profile->stats.count; id++) {
        const pf2c_stat *stat = pf2c_profile_stat(profile, id);
        processes[stat->process].lacks_jit |= is_named(profile, stat->name, PF2C_STAT_LACKS_JIT);
    }
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const char *ruby = pf2c_profile_text(profile, pf2c_profile_process(profile, id)->ruby);
        processes[id].has_jit |= strstr(ruby, "JIT") != NULL;
        /* A file of pf2's does not say what ran. */
        processes[id].lacks_jit |= *ruby == '\0';
    }
}

/* Processes that run side by side on one host are taken to share their quota, and each has read the same time. */
static int64_t throttled_time(const pf2c_profile *profile, const process_facts *processes, int64_t *millicores) {
    int64_t sum = 0, counted = 0;
    pf2c_process shared = {0};
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, id);
        if (processes[id].throttled == 0 || processes[id].cpu == 0) continue;
        if (process->host != shared.host || process->start >= shared.end) {
            shared = *process;
            counted = 0;
        }
        if (process->end > shared.end) shared.end = process->end;
        if (processes[id].throttled <= counted) continue;
        pf2c_weight_add(&sum, processes[id].throttled - counted);
        counted = processes[id].throttled;
        *millicores = processes[id].millicores;
    }
    return sum;
}

static pf2c_stack_times time_with(const pf2c_evidence *evidence, uint8_t trait, bool skips_loading) {
    pf2c_stack_times sum = {0};
    for (uint32_t id = 1; id < evidence->profile->nodes.count; id++) {
        if (!(evidence->traits[id] & trait) || (skips_loading && pf2c_evidence_is_loading(evidence, id))) continue;
        pf2c_stack_times_add(&sum, evidence->stacks[id]);
    }
    return sum;
}

/* Other programs may share the quota, so the cost is no more than these threads have waited for a core. */
static void judge_throttling(pf2c_evidence *evidence, const process_facts *processes) {
    int64_t millicores = 0, throttled = throttled_time(evidence->profile, processes, &millicores);
    if (throttled == 0) return;
    int64_t waited = pf2c_summary_stat(evidence->profile, PF2C_STAT_CPU_WAIT_US), cost = throttled;
    bool system_tells_waits = waited > 0;
    if (evidence->wall_metric != PF2C_NO_ID && pf2c_select_is_filtered(evidence->selection))
        waited = time_with(evidence, PF2C_STACK_LACKS_CORE, false).time;
    if (system_tells_waits && waited < cost) cost = waited;
    if (!pf2c_evidence_matters(evidence, cost, evidence->cpu, LEAST_THROTTLED_PERCENT)) return;

    uint32_t line = pf2c_evidence_hottest_line(evidence, 0);
    pf2c_finding finding = pf2c_finding_new(evidence, "throttled", "Throttled", evidence->outside, line, cost);
    pf2c_finding_say(&finding, "a CPU quota of %g cores keeps the program off the CPU for %s",
                     (double)millicores / 1000, pf2c_finding_ms(cost).text);
    pf2c_finding_advise(&finding, "Raise the container's CPU limit%s.", line ? ", or use less CPU, starting here" : "");
    pf2c_finding_number(&finding, "quota_cores", (double)millicores / 1000);
    pf2c_finding_time(&finding, "throttled_ms", throttled);
    pf2c_finding_time(&finding, "cpu_wait_ms", waited);
    pf2c_finding_add(evidence, &finding);
}

static void add_jit_finding(pf2c_evidence *evidence, int64_t interpreted, const process_facts *full) {
    int64_t gain = interpreted / 100 * JIT_GAIN_PERCENT;
    uint32_t line = pf2c_evidence_hottest_line(evidence, PF2C_STACK_INTERPRETED);
    pf2c_finding finding = pf2c_finding_new(evidence, full ? "jit_full" : "jit_off", full ? "JIT full" : "JIT off",
                                            evidence->outside, line, gain);
    if (full)
        pf2c_finding_say(&finding, "%s has no memory left to compile into, and ", full->is_zjit ? "ZJIT" : "YJIT");
    pf2c_finding_say(&finding,
                     "%s of the CPU time is interpreted Ruby; compiling it might save %s, at a rough estimate",
                     pf2c_finding_share(interpreted, evidence->cpu).text, pf2c_finding_ms(gain).text);
    if (!full) {
        pf2c_finding_advise(&finding, "Turn YJIT on, with --yjit or RubyVM::YJIT.enable.");
    } else {
        pf2c_finding_advise(&finding, "Raise %s.",
                            full->is_zjit ? "--zjit-mem-size" : "--yjit-mem-size (on Ruby 3.3, --yjit-exec-mem-size)");
    }
    pf2c_finding_time(&finding, "interpreted_ms", interpreted);
    pf2c_finding_add(evidence, &finding);
}

/* Stacks are not kept apart by process, so a state of the JIT counts only where it covers most of the CPU time. */
static void judge_jit(pf2c_evidence *evidence, const process_facts *processes) {
    int64_t all = 0, off = 0, full = 0;
    const process_facts *example = NULL;
    for (uint32_t id = 0; id < evidence->profile->processes.count; id++) {
        const process_facts *facts = &processes[id];
        pf2c_weight_add(&all, facts->cpu);
        if (!facts->has_jit && !facts->lacks_jit) pf2c_weight_add(&off, facts->cpu);
        if (!facts->is_full) continue;
        pf2c_weight_add(&full, facts->cpu);
        example = facts;
    }
    bool is_full = full > all / 2;
    if (!is_full && off <= all / 4 * 3) return;
    int64_t interpreted = time_with(evidence, PF2C_STACK_INTERPRETED, true).cpu;
    pf2c_span span = pf2c_select_span(evidence->selection);
    if (interpreted >= LEAST_INTERPRETED && interpreted >= (span.to - span.from) / 100 * LEAST_PERCENT_OF_RUN &&
        pf2c_evidence_matters(evidence, interpreted, evidence->cpu,
                              is_full ? LEAST_PERCENT_IF_FULL : LEAST_PERCENT_IF_OFF))
        add_jit_finding(evidence, interpreted, is_full ? example : NULL);
}

static void conclude(void *context, pf2c_evidence *evidence) {
    process_facts *processes = pf2c_memory_zeroed((size_t)evidence->profile->processes.count + 1, sizeof *processes);
    evidence->failed |= !processes;
    if (!processes) return;
    gather(evidence, processes);
    judge_jit(evidence, processes);
    judge_throttling(evidence, processes);
    pf2c_memory_free(processes);
}

const pf2c_finding_family pf2c_process_findings = {.conclude = conclude};
