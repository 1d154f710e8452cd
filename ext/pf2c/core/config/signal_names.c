#include "core/config/signal_names.h"

#include <signal.h>
#include <stdio.h>

static const char UNCATCHABLE[] = "cannot be trapped";
static const char FAULT[] = "reports a crash";
static const char ENDS[] = "is for ending the program";
static const char UNASKED[] = "the kernel sends unasked";

static const pf2c_signal_name signals[] = {
    {"USR1", SIGUSR1, NULL},
    {"USR2", SIGUSR2, NULL},
    {"HUP", SIGHUP, NULL},
    {"QUIT", SIGQUIT, NULL},
    {"ALRM", SIGALRM, NULL},
    {"CONT", SIGCONT, NULL},
    {"TSTP", SIGTSTP, NULL},
    {"TTIN", SIGTTIN, NULL},
    {"TTOU", SIGTTOU, NULL},
    {"URG", SIGURG, NULL},
    {"WINCH", SIGWINCH, NULL},
    {"IO", SIGIO, NULL},
    {"PWR", SIGPWR, NULL},
    {"KILL", SIGKILL, UNCATCHABLE},
    {"STOP", SIGSTOP, UNCATCHABLE},
    {"SEGV", SIGSEGV, FAULT},
    {"BUS", SIGBUS, FAULT},
    {"ILL", SIGILL, FAULT},
    {"FPE", SIGFPE, FAULT},
    {"ABRT", SIGABRT, FAULT},
    {"TRAP", SIGTRAP, FAULT},
    {"SYS", SIGSYS, FAULT},
    {"INT", SIGINT, ENDS},
    {"TERM", SIGTERM, ENDS},
    {"CHLD", SIGCHLD, UNASKED},
    {"PIPE", SIGPIPE, UNASKED},
    {"XCPU", SIGXCPU, UNASKED},
    {"XFSZ", SIGXFSZ, UNASKED},
    {"VTALRM", SIGVTALRM, "Ruby keeps for itself"},
    {"PROF", SIGPROF, "pf2c samples with"},
    {NULL, 0, NULL},
};

const pf2c_signal_name *pf2c_signal_names_find(pf2c_typed text) {
    text = pf2c_typed_word(text);
    for (const pf2c_signal_name *known = signals; known->name; known++) {
        char full[16];
        char number[16];
        (void)snprintf(full, sizeof full, "SIG%s", known->name);
        (void)snprintf(number, sizeof number, "%d", known->number);
        if (pf2c_typed_is(text, known->name) || pf2c_typed_is(text, full) || pf2c_typed_is(text, number)) return known;
    }
    return NULL;
}
