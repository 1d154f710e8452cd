#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/fork.h"

TestSuite(locks, .init = cr_redirect_stderr);

Test(locks, may_be_taken_in_order_and_tried_in_any) {
    pf2c_spinlock first = false, second = false;
    for (int name = 0; name < PF2C_MUTEX_COUNT; name++) pf2c_lock((pf2c_lock_name)name);
    pf2c_spin_lock(&first, PF2C_LOCK_WALKER);
    cr_assert(pf2c_spin_try(&second, PF2C_LOCK_THREAD, 1));
    cr_assert_not(pf2c_spin_try(&second, PF2C_LOCK_THREAD, 100));
    cr_assert_not(pf2c_try_lock(PF2C_LOCK_LOADER, 1000));
    pf2c_spin_unlock(&first, PF2C_LOCK_WALKER);
    pf2c_spin_unlock(&second, PF2C_LOCK_THREAD);
    for (int name = 0; name < PF2C_MUTEX_COUNT; name++) pf2c_unlock((pf2c_lock_name)name);
    pf2c_lock(PF2C_LOCK_TRAMPOLINES);
    pf2c_unlock(PF2C_LOCK_TRAMPOLINES);
}

Test(locks, abort_on_a_mutex_out_of_order, .signal = SIGABRT) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_lock(PF2C_LOCK_LOADER);
}

Test(locks, abort_on_a_mutex_under_a_spinlock_that_was_only_tried, .signal = SIGABRT) {
    pf2c_spinlock lock = false;
    pf2c_spin_try(&lock, PF2C_LOCK_THREAD, 1);
    pf2c_lock(PF2C_LOCK_REGISTRY);
}

Test(locks, abort_on_two_spinlocks_of_one_kind, .signal = SIGABRT) {
    pf2c_spinlock first = false, second = false;
    pf2c_spin_lock(&first, PF2C_LOCK_THREAD);
    pf2c_spin_lock(&second, PF2C_LOCK_THREAD);
}

static char steps[8];

static void early(void) {
    steps[strlen(steps)] = pf2c_fork_is_under_way() ? 'e' : '?';
}

static void late(void) {
    steps[strlen(steps)] = 'l';
}

Test(locks, are_taken_for_a_fork_in_their_order_and_released_in_reverse) {
    pf2c_fork_watch(PF2C_LOCK_REGISTRY, (pf2c_fork_steps){late, late, late});
    pf2c_fork_watch(PF2C_LOCK_TRAMPOLINES, (pf2c_fork_steps){early, early, NULL});
    pid_t child = fork();
    if (child == 0) _exit(strcmp(steps, "ell") != 0 || pf2c_fork_is_under_way());
    int status = 1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    cr_assert_str_eq(steps, "elle");
    cr_assert_not(pf2c_fork_is_under_way());
}
