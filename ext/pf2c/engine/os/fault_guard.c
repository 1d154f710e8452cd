#include "engine/os/fault_guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "core/base/thread_local.h"
#include "core/base/vector.h"
#include "engine/os/signals.h"

static struct {
    int number;
    bool installed;
    struct sigaction previous;
} faults[] = {{.number = SIGSEGV}, {.number = SIGBUS}};

/* A handler for SIGSEGV that came after the guard, and that the guard has gone in front of again. */
static struct sigaction overtaken;
static atomic_bool has_overtaken;

typedef struct {
    sigjmp_buf place;
    sigset_t mask; /* as it was before the fault */
} escape;

static PF2C_THREAD_LOCAL escape *way_out;

/* By a program, rather than for a fault. Such codes are zero or less on Linux, and SI_USER or more on the BSDs. */
static bool was_sent(const siginfo_t *info) {
    return info->si_code <= 0 || (SI_USER > 0 && info->si_code >= SI_USER);
}

static void handle(int number, siginfo_t *info, void *context, const struct sigaction *previous) {
    if (!was_sent(info) && way_out) {
        way_out->mask = ((const ucontext_t *)context)->uc_sigmask;
        siglongjmp(way_out->place, number);
    }
    /* A handler that is for one use counts on the next fault to end the process. */
    if (previous->sa_flags & SA_RESETHAND) sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);

    if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
        sigaction(number, previous, NULL);
        (void)raise(number);
    } else if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(number, info, context);
    } else {
        previous->sa_handler(number);
    }
}

PF2C_ALIGNS_STACK static void on_fault(int number, siginfo_t *info, void *context) {
    handle(number, info, context, &faults[number == faults[0].number ? 0 : 1].previous);
}

/* A handler of its own, since the overtaken one passes its faults on to on_fault. */
PF2C_ALIGNS_STACK static void on_fault_in_front(int number, siginfo_t *info, void *context) {
    handle(number, info, context, &overtaken);
}

typedef void fault_handler(int, siginfo_t *, void *);

static bool is_first(int number, fault_handler *handler) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_sigaction == handler;
}

static bool put_in_front(int number, fault_handler *handler, const struct sigaction *previous) {
    struct sigaction action = *previous;
    action.sa_sigaction = handler;
    action.sa_flags = (action.sa_flags | SA_SIGINFO | SA_ONSTACK) & ~(int)SA_RESETHAND;
    return sigaction(number, &action, NULL) == 0;
}

void pf2c_fault_guard_install(void) {
    for (size_t at = 0; at < PF2C_COUNT_OF(faults); at++) {
        if (faults[at].installed || sigaction(faults[at].number, NULL, &faults[at].previous) != 0) continue;
        faults[at].installed = put_in_front(faults[at].number, on_fault, &faults[at].previous);
    }
}

void pf2c_fault_guard_remove(void) {
    if (is_first(SIGSEGV, on_fault_in_front)) has_overtaken = sigaction(SIGSEGV, &overtaken, NULL) != 0;
    for (size_t at = 0; at < PF2C_COUNT_OF(faults); at++) {
        if (!is_first(faults[at].number, on_fault)) continue;
        sigaction(faults[at].number, &faults[at].previous, NULL);
        faults[at].installed = false;
    }
}

bool pf2c_fault_guard_is_first(void) {
    return is_first(SIGSEGV, on_fault);
}

bool pf2c_fault_guard_become_first(void) {
    struct sigaction current;
    if (sigaction(SIGSEGV, NULL, &current) != 0) return false;
    if (current.sa_sigaction == on_fault || current.sa_sigaction == on_fault_in_front) return true;
    /* A second time would make a loop of the handlers. */
    if (atomic_exchange(&has_overtaken, true)) return false;
    overtaken = current;
    return put_in_front(SIGSEGV, on_fault_in_front, &overtaken);
}

bool pf2c_fault_guard_run(void (*read)(void *), void *argument) {
    escape here;
    escape *outer = way_out;
    /* Saving the mask would cost a system call on every run. */
    int fault = sigsetjmp(here.place, 0);
    if (fault == 0) {
        way_out = &here;
        atomic_signal_fence(memory_order_seq_cst);
        read(argument);
        atomic_signal_fence(memory_order_seq_cst);
    } else {
        /* The guard blocks what the handler behind it does, which for Go's is every signal. */
        pthread_sigmask(SIG_SETMASK, &here.mask, NULL);
    }
    way_out = outer;
    return fault == 0;
}
