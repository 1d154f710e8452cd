/* What any profiler of its kind must pay: timers whose handler is empty, a hook on new objects that is empty, and a
 * hook on the GVL that only reads the clock. On request they have Ruby list the frames, and throw the list away. */
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

enum { MOST_TIMERS = 64, MOST_FRAMES = 512, THREAD_CPU_CLOCK = 6 };

static timer_t timers[MOST_TIMERS];
static int timer_count;
static bool takes_stacks;
static long wait_period; /* zero if waits get no stacks */
static struct sigaction previous;

static void take_stack(void) {
    VALUE frames[MOST_FRAMES];
    int lines[MOST_FRAMES];
    if (!rb_during_gc()) rb_profile_frames(0, MOST_FRAMES, frames, lines);
}

static void on_tick(int number, siginfo_t *info, void *context) {
    if (takes_stacks) take_stack();
}

static void on_new_object(VALUE unused, const rb_trace_arg_t *event) {
}

static void on_gvl(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
    static _Thread_local long released_at, waited;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long now = time.tv_sec * 1000000000 + time.tv_nsec;
    if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED) released_at = now;
    if (event != RUBY_INTERNAL_THREAD_EVENT_RESUMED || !wait_period) return;
    waited += now - released_at;
    if (waited >= wait_period) take_stack();
    waited %= wait_period;
}

static rb_event_hook_func_t hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_new_object;
}

static VALUE start_timer(VALUE self, VALUE thread_id, VALUE is_monotonic, VALUE period_ns) {
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = NUM2INT(thread_id);
    clockid_t clock = RTEST(is_monotonic) ? CLOCK_MONOTONIC : (clockid_t)(~NUM2UINT(thread_id) << 3 | THREAD_CPU_CLOCK);
    struct timespec period = {NUM2LONG(period_ns) / 1000000000, NUM2LONG(period_ns) % 1000000000};
    if (timer_count == MOST_TIMERS || sigaction(SIGPROF, &action, timer_count ? NULL : &previous) != 0 ||
        timer_create(clock, &event, &timers[timer_count]) != 0 ||
        timer_settime(timers[timer_count++], 0, &(struct itimerspec){period, period}, NULL) != 0) {
        rb_sys_fail("timer");
    }
    return Qnil;
}

static VALUE stop_timers(VALUE self) {
    while (timer_count) timer_delete(timers[--timer_count]);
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

static VALUE start_gvl_hook(VALUE self) {
    rb_internal_thread_add_event_hook(on_gvl, RUBY_INTERNAL_THREAD_EVENT_MASK, NULL);
    return Qnil;
}

static VALUE take_stacks(VALUE self, VALUE wait_period_ns) {
    takes_stacks = true;
    wait_period = NUM2LONG(wait_period_ns);
    return Qnil;
}

RUBY_FUNC_EXPORTED void Init_floor(void);

void Init_floor(void) {
    VALUE floor = rb_define_module("Floor");
    rb_define_singleton_method(floor, "start_timer", start_timer, 3);
    rb_define_singleton_method(floor, "stop_timers", stop_timers, 0);
    rb_define_singleton_method(floor, "start_gvl_hook", start_gvl_hook, 0);
    rb_define_singleton_method(floor, "take_stacks", take_stacks, 1);
    rb_define_singleton_method(floor, "start_hook", start_hook, 0);
    rb_define_singleton_method(floor, "stop_hook", stop_hook, 0);
}
