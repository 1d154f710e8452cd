/* Measures exactly how long other threads wait for the GVL while a marked piece of code holds it. */
#include <pthread.h>
#include <ruby.h>
#include <ruby/thread.h>
#include <stdbool.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rb_internal_thread_specific_key_t waits_key;
static _Thread_local bool is_marked;
static bool marked_holds;
static int waiters;
static double last_change, delay;

/* Under the lock, before each change. */
static void catch_up(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    if (marked_holds) delay += waiters * (now - last_change);
    last_change = now;
}

static void on_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
    pthread_mutex_lock(&lock);
    catch_up();
    if (event == RUBY_INTERNAL_THREAD_EVENT_SUSPENDED) {
        if (is_marked) marked_holds = false;
    } else {
        bool waits = event == RUBY_INTERNAL_THREAD_EVENT_READY;
        waiters += waits - (rb_internal_thread_specific_get(data->thread, waits_key) != NULL);
        rb_internal_thread_specific_set(data->thread, waits_key, waits ? &waiters : NULL);
        if (!waits) marked_holds = is_marked;
    }
    pthread_mutex_unlock(&lock);
}

static VALUE start(VALUE self) {
    waits_key = rb_internal_thread_specific_key_create();
    rb_event_flag_t events =
        RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED | RUBY_INTERNAL_THREAD_EVENT_SUSPENDED;
    rb_internal_thread_add_event_hook(on_event, events, NULL);
    return Qnil;
}

/* Answers the seconds of delay so far. */
static VALUE mark(VALUE self, VALUE is_on) {
    pthread_mutex_lock(&lock);
    catch_up();
    marked_holds = is_marked = RTEST(is_on);
    double seconds = delay;
    pthread_mutex_unlock(&lock);
    return DBL2NUM(seconds);
}

void Init_gvl_meter(void) {
    VALUE meter = rb_define_module("GvlMeter");
    rb_define_singleton_method(meter, "start", start, 0);
    rb_define_singleton_method(meter, "mark", mark, 1);
}
