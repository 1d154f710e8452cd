#include "engine/os/loader_lock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/fork.h"
#include "core/base/thread_local.h"
#include "engine/os/os.h"
#include "engine/os/own_calls.h"

#define FORK_PATIENCE (250 * PF2C_MILLISECOND)
#define TRY_PATIENCE (50 * PF2C_MILLISECOND)
#define PROBE_PATIENCE (20 * PF2C_MILLISECOND)
#define CORE_PATIENCE (5 * PF2C_SECOND)
#define PROBE_POLL (50 * PF2C_MICROSECOND)

typedef enum { LOADER_USABLE, LOADER_INHERITED, LOADER_BEING_PROBED } loader_state;

static _Atomic loader_state state;
static int64_t probe_started;
static _Atomic pid_t probe_tid; /* zero until it runs */
static bool was_forked_while_loading;
static PF2C_THREAD_LOCAL bool fork_holds_lock;

static int stop_at_once(struct dl_phdr_info *module, size_t size, void *unused) {
    return 1;
}

/* The loader's lock cannot be tried, so a thread that nobody needs takes the risk of waiting for ever. */
static void *probe(void *unused) {
    probe_tid = pf2c_os_thread_id();
    dl_iterate_phdr(stop_at_once, NULL);
    state = LOADER_USABLE;
    return NULL;
}

static void start_probe(void) {
    pthread_t thread;
    probe_started = pf2c_clock_now();
    probe_tid = 0;
    state = LOADER_BEING_PROBED;
    if (pf2c_os_start_thread(&thread, probe, NULL)) {
        pthread_detach(thread);
    } else {
        state = LOADER_INHERITED;
    }
}

/* A probe that is only waiting for a core says nothing of the loader, and some callers never ask again. */
static bool is_worth_waiting(int64_t patience) {
    int64_t waited = pf2c_clock_now() - probe_started;
    return waited < patience || (waited < CORE_PATIENCE && (!probe_tid || pf2c_os_is_runnable(probe_tid)));
}

static void wait_for_probe(int64_t patience) {
    struct timespec pause = pf2c_clock_timespec(PROBE_POLL);
    while (state == LOADER_BEING_PROBED && is_worth_waiting(patience)) nanosleep(&pause, NULL);
}

/* The holder may itself be waiting for a thread of the program, so the wait is bounded. */
static void before_fork(void) {
    fork_holds_lock = pf2c_try_lock(PF2C_LOCK_LOADER, FORK_PATIENCE);
    if (fork_holds_lock) wait_for_probe(FORK_PATIENCE);
}

static void after_fork(void) {
    if (fork_holds_lock) pf2c_unlock(PF2C_LOCK_LOADER);
}

static void after_fork_in_child(void) {
    after_fork();
    pf2c_reset_lock(PF2C_LOCK_LOADER);
#ifdef __GLIBC__
    state = LOADER_INHERITED;
    if (_r_debug.r_state != RT_CONSISTENT) was_forked_while_loading = true;
#endif
}

/* At load, since the fork may come before the first recording. */
__attribute__((constructor)) static void watch_forks(void) {
    pf2c_fork_watch(PF2C_LOCK_LOADER, (pf2c_fork_steps){before_fork, after_fork, after_fork_in_child});
}

void pf2c_loader_lock(void) {
    pf2c_lock(PF2C_LOCK_LOADER);
    pf2c_own_calls_begin();
}

bool pf2c_loader_try_lock(void) {
    bool is_locked = pf2c_try_lock(PF2C_LOCK_LOADER, TRY_PATIENCE);
    if (is_locked) pf2c_own_calls_begin();
    return is_locked;
}

void pf2c_loader_unlock(void) {
    pf2c_own_calls_end();
    pf2c_unlock(PF2C_LOCK_LOADER);
}

bool pf2c_loader_is_usable(void) {
    if (state == LOADER_INHERITED) start_probe();
    wait_for_probe(PROBE_PATIENCE);
    return state == LOADER_USABLE;
}

/* Reads the library from where it most likely is, beside libc, so that the disk is waited for outside the lock. */
static void bring_into_page_cache(const char *name) {
    Dl_info libc;
    const char *slash = dladdr((void *)getppid, &libc) && libc.dli_fname ? strrchr(libc.dli_fname, '/') : NULL;
    if (!slash) return;
    char path[PATH_MAX], scrap[16384];
    snprintf(path, sizeof(path), "%.*s/%s", (int)(slash - libc.dli_fname), libc.dli_fname, name);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return;
    while (read(file, scrap, sizeof(scrap)) > 0) continue;
    close(file);
}

void *pf2c_loader_open(const char *name) {
    if (was_forked_while_loading) return NULL;
    bring_into_page_cache(name);
    pf2c_loader_lock();
    void *library = pf2c_loader_is_usable() ? dlopen(name, RTLD_NOW | RTLD_LOCAL) : NULL;
    pf2c_loader_unlock();
    if (!library) dlerror();
    return library;
}
