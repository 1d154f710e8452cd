/* What any profiler of its kind must pay: a timer whose handler is empty, and a hook on new objects that is empty. */
#include <ruby.h>
#include <ruby/debug.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static timer_t timer;
static struct sigaction previous;

static void on_tick(int number, siginfo_t *info, void *context) {
}

static void on_new_object(VALUE unused, const rb_trace_arg_t *event) {
}

static rb_event_hook_func_t hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_new_object;
}

static VALUE start_timer(VALUE self, VALUE is_monotonic, VALUE period_ns) {
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    struct timespec period = {NUM2LONG(period_ns) / 1000000000, NUM2LONG(period_ns) % 1000000000};
    if (sigaction(SIGPROF, &action, &previous) != 0 ||
        timer_create(RTEST(is_monotonic) ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) != 0) {
        rb_sys_fail("timer");
    }
    return Qnil;
}

static VALUE stop_timer(VALUE self) {
    timer_delete(timer);
    /* Ignoring it drops a signal that is still pending. */
    (void)signal(SIGPROF, SIG_IGN);
    sigaction(SIGPROF, &previous, NULL);
    return Qnil;
}

static VALUE start_hook(VALUE self) {
    rb_add_event_hook2(hook(), RUBY_INTERNAL_EVENT_NEWOBJ, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
    return Qnil;
}

static VALUE stop_hook(VALUE self) {
    rb_remove_event_hook(hook());
    return Qnil;
}

RUBY_FUNC_EXPORTED void Init_floor(void);

void Init_floor(void) {
    VALUE floor = rb_define_module("Floor");
    rb_define_singleton_method(floor, "start_timer", start_timer, 2);
    rb_define_singleton_method(floor, "stop_timer", stop_timer, 0);
    rb_define_singleton_method(floor, "start_hook", start_hook, 0);
    rb_define_singleton_method(floor, "stop_hook", stop_hook, 0);
}
