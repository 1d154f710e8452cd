#include "engine/sources/traces.h"

#include <pthread.h>
#include <ruby/debug.h>
#include <ruby/thread.h>
#include <ruby/version.h>
#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/spinlock.h"
#include "core/base/table.h"
#include "engine/cruby/layout.h"
#include "engine/cruby/object_hook_hazards.h"
#include "engine/cruby/object_kinds.h"
#include "engine/os/own_calls.h"
#include "engine/sources/libc_calls.h"

typedef struct {
    pf2c_object_kind kind;
    int64_t count;
} kind_count;

struct pf2c_trace {
    pf2c_trace *next;
    VALUE thread; /* while it is under way */
    /* Its fiber was dropped, or its thread did not survive a fork, so it will never end. */
    atomic_bool is_abandoned;
    pf2c_trace_figures figures;
    int64_t began;
    int64_t pause_began;
    pthread_t carrier;
    pf2c_thread_totals carrier_totals; /* as far as they are in the figures */
    pf2c_table kinds;
    kind_count *last_kind;
};

static pf2c_trace *under_way;
static pf2c_latch latch; /* for changing that list, and for reading it without the GVL */
static bool has_libc_calls;
static bool is_probing;
static bool has_lost_hook;
static pf2c_stack_room room;
static bool shares_carriers;
static _Thread_local VALUE carried __attribute__((tls_model("initial-exec")));

static pf2c_thread_totals read_totals(void) {
    return (pf2c_thread_totals){pf2c_clock_read(CLOCK_THREAD_CPUTIME_ID), pf2c_malloc_hooks_totals(),
                                pf2c_io_hooks_totals()};
}

static void add_totals(pf2c_trace *trace) {
    pf2c_thread_totals now = read_totals(), *before = &trace->carrier_totals, *sum = &trace->figures.totals;
    sum->cpu += now.cpu - before->cpu;
    sum->malloc.calls += now.malloc.calls - before->malloc.calls;
    sum->malloc.bytes += now.malloc.bytes - before->malloc.bytes;
    sum->io.calls += now.io.calls - before->io.calls;
    sum->io.bytes += now.io.bytes - before->io.bytes;
    sum->io.nanoseconds += now.io.nanoseconds - before->io.nanoseconds;
    *before = now;
}

static void board_carrier(pf2c_trace *trace) {
    trace->carrier = pthread_self();
    trace->carrier_totals = read_totals();
}

/* Under M:N a native thread's totals are a trace's only while it carries the trace's thread. It still does between
 * SUSPENDED and READY, if those are around a call without the GVL. */
static void on_switch(rb_event_flag_t event, const rb_internal_thread_event_data_t *data, void *unused) {
    bool is_resumed = event == RUBY_INTERNAL_THREAD_EVENT_RESUMED, was_carried = carried == data->thread;
    if (is_resumed) carried = data->thread;
    if (!is_resumed && !was_carried) return;
    pf2c_latch_take(&latch);
    for (pf2c_trace *trace = under_way; trace; trace = trace->next) {
        if (trace->thread != data->thread) continue;
        if (is_resumed) {
            board_carrier(trace);
        } else if (pthread_equal(trace->carrier, pthread_self())) {
            add_totals(trace);
        }
    }
    pf2c_latch_release(&latch);
}

static void count_object(pf2c_trace *trace, VALUE object) {
    kind_count row = {.kind = pf2c_object_kinds_of(object)};
    if (!trace->last_kind || trace->last_kind->kind != row.kind) {
        uint32_t id = pf2c_table_intern(&trace->kinds, &row);
        trace->last_kind = id == PF2C_NO_ID ? NULL : pf2c_table_row(&trace->kinds, id);
    }
    if (trace->last_kind) trace->last_kind->count++;
    if (!trace->last_kind) trace->figures.has_vm_events = false;
}

static void drop_abandoned(void);
static rb_event_hook_func_t object_hook(void);

static void on_new_object(VALUE unused, rb_trace_arg_t *event) {
    VALUE thread = rb_thread_current();
    if (!pf2c_internals_is_in_main_ractor(thread)) return;
    VALUE object = rb_tracearg_object(event);
    if (pf2c_stack_room_is_short(&room, event) || pf2c_is_hazardous_ractor(object)) {
        has_lost_hook = true;
        rb_remove_event_hook(object_hook());
        return;
    }
    if (is_probing || pf2c_own_calls_are_under_way()) {
        is_probing = false;
        return;
    }
    bool has_abandoned = false;
    for (pf2c_trace *trace = under_way; trace; trace = trace->next) {
        if (atomic_load_explicit(&trace->is_abandoned, memory_order_acquire)) {
            has_abandoned = true;
        } else if (trace->thread == thread) {
            count_object(trace, object);
        }
    }
    if (has_abandoned) drop_abandoned();
}

static rb_event_hook_func_t object_hook(void) {
    return (rb_event_hook_func_t)(void (*)(void))on_new_object;
}

static void on_collection(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    VALUE thread = rb_thread_current();
    if (!pf2c_internals_is_in_main_ractor(thread)) return;
    for (pf2c_trace *trace = under_way; trace; trace = trace->next) {
        if (trace->thread != thread) continue;
        if (event == RUBY_INTERNAL_EVENT_GC_START) {
            trace->figures.collections++;
        } else if (event == RUBY_INTERNAL_EVENT_GC_ENTER) {
            trace->pause_began = pf2c_clock_now();
        } else if (trace->pause_began) {
            trace->figures.gc_time += pf2c_clock_now() - trace->pause_began;
            trace->pause_began = 0;
        }
    }
}

static void add_hooks(bool is_safe) {
    has_lost_hook = !is_safe;
    if (!is_safe) return;
    rb_add_event_hook(on_collection,
                      RUBY_INTERNAL_EVENT_GC_START | RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_EXIT, Qnil);
    rb_add_event_hook2(object_hook(), RUBY_INTERNAL_EVENT_NEWOBJ, Qnil,
                       (rb_event_hook_flag_t)(RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG));
}

static void remove_hooks(void) {
    rb_remove_event_hook(object_hook());
    rb_remove_event_hook(on_collection);
}

/* Ruby 3 stops calling the hooks when another Ractor is collected, or changes its own. */
static bool vm_calls_hooks(void) {
    if (RUBY_API_VERSION_MAJOR >= 4) return true;
    is_probing = true;
    rb_ary_hidden_new(0);
    bool was_called = !is_probing;
    is_probing = false;
    return was_called;
}

static void check_hooks(void) {
    if (!has_lost_hook && vm_calls_hooks()) return;
    has_lost_hook = true;
    for (pf2c_trace *trace = under_way; trace; trace = trace->next) trace->figures.has_vm_events = false;
    remove_hooks();
}

static void unlink_trace(pf2c_trace *trace) {
    pf2c_trace **link = &under_way;
    while (*link && *link != trace) link = &(*link)->next;
    pf2c_latch_take(&latch);
    *link = trace->next;
    pf2c_latch_release(&latch);
    trace->thread = 0;
    if (under_way) return;
    remove_hooks();
    pf2c_libc_calls_end_tracing();
}

static void destroy(pf2c_trace *trace) {
    pf2c_table_free(&trace->kinds);
    pf2c_memory_free(trace);
}

static void drop_abandoned(void) {
    for (pf2c_trace *trace = under_way, *next = NULL; trace; trace = next) {
        next = trace->next;
        if (!trace->is_abandoned) continue;
        unlink_trace(trace);
        destroy(trace);
    }
}

void pf2c_traces_init(void) {
    const char *setting = getenv("RUBY_MN_THREADS");
    shares_carriers = setting && strtol(setting, NULL, 10) > 0;
}

pf2c_trace *pf2c_traces_new(void) {
    pf2c_trace *trace = pf2c_memory_zeroed(1, sizeof *trace);
    if (trace) trace->kinds = PF2C_TABLE_KEYED(kind_count, count);
    return trace;
}

static const kind_count *row_at(const pf2c_trace *trace, uint32_t id) {
    return pf2c_table_row(&trace->kinds, id);
}

void pf2c_traces_mark(const pf2c_trace *trace) {
    rb_gc_mark(trace->thread);
    for (uint32_t id = 0; id < trace->kinds.count; id++) rb_gc_mark(row_at(trace, id)->kind);
}

void pf2c_traces_release(pf2c_trace *trace) {
    if (trace->thread) {
        trace->is_abandoned = true;
    } else {
        destroy(trace);
    }
}

static void each_carried(void (*visit)(pf2c_trace *)) {
    for (pf2c_trace *trace = under_way; trace; trace = trace->next) {
        if (trace->thread == carried && pthread_equal(trace->carrier, pthread_self())) visit(trace);
    }
}

static void before_fork(void) {
    pf2c_latch_take(&latch);
    each_carried(add_totals);
    pf2c_latch_release(&latch);
}

/* Its CPU clock starts from zero. */
static void after_fork_in_child(void) {
    each_carried(board_carrier);
    pf2c_latch_release(&latch);
}

static void watch_carriers(void) {
    static bool is_watching;
    if (is_watching) return;
    is_watching = true;
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    if (!shares_carriers) return;
    rb_internal_thread_add_event_hook(on_switch,
                                      RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_SUSPENDED |
                                          RUBY_INTERNAL_THREAD_EVENT_RESUMED,
                                      NULL);
}

void pf2c_traces_begin(pf2c_trace *trace) {
    bool is_safe = !pf2c_hazardous_ractors_run();
    watch_carriers();
    if (under_way) check_hooks();
    if (!under_way || has_lost_hook) add_hooks(is_safe);
    if (!under_way) has_libc_calls = pf2c_libc_calls_begin_tracing();
    trace->figures = (pf2c_trace_figures){.has_libc_calls = has_libc_calls, .has_vm_events = !has_lost_hook};
    trace->thread = carried = rb_thread_current();
    trace->next = under_way;
    pf2c_latch_take(&latch);
    under_way = trace;
    pf2c_latch_release(&latch);
    trace->began = pf2c_clock_now();
    board_carrier(trace);
}

void pf2c_traces_end(pf2c_trace *trace) {
    if (!trace->thread) return;
    add_totals(trace);
    trace->figures.wall = pf2c_clock_now() - trace->began;
    pf2c_trace_figures figures = trace->figures;
    check_hooks();
    /* The check may have set a collection off. */
    figures.has_vm_events = trace->figures.has_vm_events;
    trace->figures = figures;
    unlink_trace(trace);
}

const pf2c_trace_figures *pf2c_traces_figures(const pf2c_trace *trace) {
    return &trace->figures;
}

VALUE pf2c_traces_objects(const pf2c_trace *trace) {
    VALUE counts = rb_hash_new();
    for (uint32_t id = 0; id < trace->kinds.count; id++) {
        const kind_count *row = row_at(trace, id);
        const char *stand_in = NULL;
        VALUE name = pf2c_object_kinds_name(row->kind, &stand_in);
        if (!name) name = rb_interned_str_cstr(stand_in);
        rb_hash_aset(counts, name, LL2NUM(NUM2LL(rb_hash_lookup2(counts, name, INT2FIX(0))) + row->count));
    }
    return counts;
}
