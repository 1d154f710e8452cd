#include <criterion/criterion.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "engine/os/fault_guard.h"
#include "engine/os/os.h"
#include "engine/os/signals.h"

static volatile sig_atomic_t last_value;

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    if (info->si_code == SI_TIMER) {
        last_value = info->si_value.sival_int;
    } else {
        pf2c_signal_pass_on(number, on_signal);
    }
}

static void on_foreign_signal(int number) {
    (void)number;
}

static void set_action(int number, void (*action)(int)) {
    cr_assert_eq(sigaction(number, &(struct sigaction){.sa_handler = action}, NULL), 0);
}

static bool has_action(int number, void (*action)(int)) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == action;
}

Test(signals, takes_sigprof_and_gives_it_back_with_nothing_pending) {
    pf2c_signal_claim claim = {0};
    cr_assert(pf2c_signal_claim_free(&claim, on_signal, true));
    cr_assert_eq(claim.number, SIGPROF);
    pf2c_signal_block(SIGPROF, true);
    cr_assert_eq(raise(SIGPROF), 0);
    pf2c_signal_release(&claim);
    pf2c_signal_block(SIGPROF, false);
    cr_assert(has_action(SIGPROF, SIG_DFL));
}

Test(signals, leaves_sigprof_to_whoever_has_it) {
    pf2c_signal_claim first = {0};
    pf2c_signal_claim second = {0};
    cr_assert(pf2c_signal_claim_free(&first, on_signal, true));
    set_action(SIGPROF, on_foreign_signal);
    cr_assert_not(pf2c_signal_is_held(&first));
    pf2c_signal_release(&first);
    cr_assert(pf2c_signal_claim_free(&second, on_signal, true));
    cr_assert_geq(second.number, SIGRTMIN);
    cr_assert(has_action(SIGPROF, on_foreign_signal));
}

Test(signals, lets_a_foreign_signal_kill_as_it_would_have, .signal = SIGPROF) {
    pf2c_signal_claim claim = {0};
    cr_assert(pf2c_signal_claim_free(&claim, on_signal, true));
    (void)raise(SIGPROF);
}

Test(signals, come_from_a_cpu_timer_with_their_value) {
    pf2c_signal_claim claim = {0};
    pf2c_timer timer;
    pid_t tid = pf2c_os_thread_id();
    cr_assert(pf2c_signal_claim_free(&claim, on_signal, true));
    cr_assert(pf2c_os_create_timer(&timer, pf2c_os_cpu_clock(tid), tid, claim.number, 42));
    pf2c_os_set_timer(&timer, PF2C_MILLISECOND, 0);
    while (!last_value && pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID) < 10 * PF2C_SECOND) continue;
    pf2c_os_delete_timer(&timer);
    cr_assert_eq(last_value, 42);
}

static void read_byte(void *address) {
    (void)*(volatile char *)address;
}

static void *forbidden_page(void) {
    return mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

Test(fault_guard, survives_bad_reads_again_and_again) {
    char good = 0;
    pf2c_fault_guard_install();
    cr_assert(pf2c_fault_guard_is_first());
    cr_assert_not(pf2c_fault_guard_run(read_byte, forbidden_page()));
    cr_assert_not(pf2c_fault_guard_run(read_byte, forbidden_page()));
    cr_assert(pf2c_fault_guard_run(read_byte, &good));
    pf2c_fault_guard_remove();
    cr_assert_not(pf2c_fault_guard_is_first());
}

Test(fault_guard, passes_other_faults_on, .signal = SIGSEGV) {
    set_action(SIGSEGV, SIG_DFL);
    pf2c_fault_guard_install();
    read_byte(forbidden_page());
}

static volatile sig_atomic_t fault_is_the_programs;

static void exit_on_fault(int number) {
    _exit(fault_is_the_programs ? 7 : 1);
}

Test(fault_guard, goes_in_front_of_one_newer_handler_and_passes_other_faults_to_it, .exit_code = 7) {
    pf2c_fault_guard_install();
    set_action(SIGSEGV, exit_on_fault);
    cr_assert(pf2c_fault_guard_become_first());
    cr_assert_not(pf2c_fault_guard_run(read_byte, forbidden_page()));
    fault_is_the_programs = true;
    read_byte(forbidden_page());
}

Test(fault_guard, leaves_the_mask_as_it_was_whatever_the_older_handler_blocks) {
    struct sigaction older = {.sa_handler = exit_on_fault};
    sigfillset(&older.sa_mask);
    sigaction(SIGSEGV, &older, NULL);
    pf2c_fault_guard_install();
    pf2c_signal_block(SIGUSR1, true);
    cr_assert_not(pf2c_fault_guard_run(read_byte, forbidden_page()));
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    cr_assert(sigismember(&mask, SIGUSR1));
    cr_assert_not(sigismember(&mask, SIGTERM) || sigismember(&mask, SIGSEGV));
}

static void report_crash(int number) {
    static volatile sig_atomic_t has_reported;
    if (has_reported) _exit(1);
    has_reported = true;
}

Test(fault_guard, lets_a_crash_end_after_a_handler_that_is_for_one_use, .signal = SIGSEGV) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash, .sa_flags = (int)SA_RESETHAND}, NULL);
    pf2c_fault_guard_install();
    read_byte(forbidden_page());
}

Test(fault_guard, stays_behind_a_second_newer_handler) {
    pf2c_fault_guard_install();
    set_action(SIGSEGV, exit_on_fault);
    cr_assert(pf2c_fault_guard_become_first());
    set_action(SIGSEGV, exit_on_fault);
    cr_assert_not(pf2c_fault_guard_become_first());
}
