#include "binding/disk_calls.h"

#include <errno.h>
#include <ruby.h>
#include <ruby/thread.h>

#include "core/base/clock.h"
#include "engine/os/os.h"

static const int64_t PATIENCE = 50 * PF2C_MILLISECOND;

typedef struct {
    bool (*work)(void *);
    void *argument;
    bool result;
    int failure;
    atomic_bool is_done;
    pf2c_wakeup on_done;
    pthread_t thread;
    bool is_joined;
} disk_call;

static void *run(void *argument) {
    disk_call *call = argument;
    call->result = call->work(call->argument);
    call->failure = errno;
    call->is_done = true;
    pf2c_os_wake(&call->on_done);
    return NULL;
}

static void *join(void *argument) {
    disk_call *call = argument;
    if (!call->is_joined) pthread_join(call->thread, NULL);
    call->is_joined = true;
    return NULL;
}

static VALUE wait_for(VALUE argument) {
    disk_call *call = (disk_call *)argument;
    int64_t deadline = pf2c_clock_now() + PATIENCE;
    for (int64_t left = PATIENCE; left > 0 && !call->is_done; left = deadline - pf2c_clock_now())
        pf2c_os_sleep(&call->on_done, left);
    if (!call->is_done) rb_thread_call_without_gvl(join, call, NULL, NULL);
    return Qnil;
}

static VALUE finish(VALUE call) {
    join((void *)call);
    return Qnil;
}

bool pf2c_disk_call(bool (*work)(void *), void *argument) {
    disk_call call = {work, argument};
    if (!pf2c_os_start_thread(&call.thread, run, &call)) return work(argument);
    rb_ensure(wait_for, (VALUE)&call, finish, (VALUE)&call);
    errno = call.failure;
    return call.result;
}
