#include "support/fake_vm.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/cruby/calls.h"
#include "engine/cruby/label_blocks.h"
#include "engine/cruby/names.h"
#include "engine/drain/drain.h"
#include "engine/sampler/counted.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sources/leases.h"
#include "engine/sources/table.h"

/* Atomic, since the engine reads the stack of a thread that it has found asleep. */
typedef struct {
    atomic_int depth;
    _Atomic pf2c_object frames[FAKE_MOST_DEPTH];
    atomic_int lines[FAKE_MOST_DEPTH];
} call_stack;

typedef struct cell {
    struct cell *next;
    bool is_held;
    bool is_marked;
    bool is_pinned;
    bool is_old;
    struct cell *moved_to;
    bool is_string;
    bool needs_gvl;
    bool is_foreign;
    char text[32];
    call_stack *stack;
    pf2c_label_block *block;
} cell;

static pthread_mutex_t gvl = PTHREAD_MUTEX_INITIALIZER;
static cell *heap;
static pf2c_object main_thread;
static _Thread_local pf2c_object own_thread;
static pf2c_vm_callbacks engine;
static void (*_Atomic thread_hook)(pf2c_thread_event, pf2c_object);
static atomic_bool is_collecting;
static atomic_bool is_triggered;

fake_source_state fake_source;

static cell *inside(pf2c_object object) {
    return (cell *)object;
}

static void pause_for(long microseconds) {
    struct timespec left = pf2c_clock_timespec(microseconds * PF2C_MICROSECOND);
    while (nanosleep(&left, &left) != 0) continue;
}

/* The heap. */

static pf2c_object make(cell model, const char *text) {
    cell *made = malloc(sizeof *made);
    *made = model;
    made->next = heap;
    made->is_held = true;
    (void)snprintf(made->text, sizeof made->text, "%s", text);
    heap = made;
    return (pf2c_object)made;
}

pf2c_object fake_method(const char *name) {
    return make((cell){0}, name);
}

pf2c_object fake_locked_method(const char *name) {
    return make((cell){.needs_gvl = true}, name);
}

pf2c_object fake_foreign_method(const char *name) {
    return make((cell){.is_foreign = true}, name);
}

pf2c_object fake_string(const char *text) {
    return make((cell){.is_string = true}, text);
}

pf2c_object fake_labels(const char *key, const char *value) {
    size_t ends[] = {strlen(key), strlen(key) + strlen(value)};
    pf2c_label_block *block = calloc(1, sizeof *block + 2 * sizeof(uint32_t) + ends[1] + 1);
    block->depth = 1;
    block->text_count = 2;
    block->text_ends[0] = (uint32_t)ends[0];
    block->text_ends[1] = (uint32_t)ends[1];
    (void)sprintf((char *)(block->text_ends + 2), "%s%s", key, value);
    return make((cell){.block = block}, "");
}

static void announce(pf2c_thread_event event, pf2c_object thread) {
    if (thread_hook) thread_hook(event, thread);
}

pf2c_object fake_thread(void) {
    pf2c_object thread = make((cell){.stack = calloc(1, sizeof(call_stack))}, "");
    announce(PF2C_THREAD_STARTED, thread);
    announce(PF2C_THREAD_READY, thread);
    return thread;
}

void fake_drop(pf2c_object object) {
    inside(object)->is_held = false;
}

/* Whatever the program or the engine marks stays in place too. */
void pf2c_vm_mark(pf2c_object object) {
    if (!object || object & 1 || inside(object)->is_pinned) return;
    cell *marked = inside(object);
    marked->is_marked = marked->is_pinned = true;
    for (int at = 0; marked->stack && at < marked->stack->depth; at++) pf2c_vm_mark(marked->stack->frames[at]);
}

pf2c_object pf2c_vm_location(pf2c_object object) {
    return object && !(object & 1) && inside(object)->moved_to ? (pf2c_object)inside(object)->moved_to : object;
}

static pf2c_fate fate_of(pf2c_object object) {
    if (!inside(object)->is_marked) return PF2C_DIES;
    return inside(object)->is_old ? PF2C_LIVES_OLD : PF2C_LIVES;
}

static pf2c_fate dies(pf2c_object object) {
    return PF2C_DIES;
}

/* Moves the old objects that nobody has pinned. The sweep frees their old places. */
static void compact(void) {
    for (cell *each = heap; each; each = each->next) {
        if (!each->is_marked || each->is_pinned || each->stack || each->block) continue;
        each->moved_to = inside(make(*each, each->text));
        each->moved_to->is_held = each->is_marked = false;
    }
    engine.compact();
}

static size_t sweep(void) {
    size_t left = 0;
    for (cell **link = &heap; *link;) {
        cell *each = *link;
        if (each->is_marked) {
            each->is_marked = each->is_pinned = false;
            each->is_old = true;
            link = &each->next;
            left++;
        } else {
            *link = each->next;
            free(each->stack);
            free(each->block);
            free(each);
        }
    }
    return left;
}

void (*fake_while_moving)(void);

size_t fake_collect(fake_collection kind) {
    bool spares_old = kind == FAKE_MINOR || kind == FAKE_COMPACTING;
    is_collecting = true;
    for (cell *each = heap; each; each = each->next) {
        if (each->is_held) pf2c_vm_mark((pf2c_object)each);
        each->is_marked |= each->is_old && spares_old;
    }
    engine.mark();
    pf2c_drain_let_go(kind == FAKE_UNSEEN ? (pf2c_marking){dies, .forgets_all = true}
                                          : (pf2c_marking){fate_of, spares_old});
    if (kind == FAKE_COMPACTING && fake_while_moving) fake_while_moving();
    if (kind == FAKE_COMPACTING) compact();
    size_t left = sweep();
    is_collecting = false;
    return left;
}

/* Threads. */

void fake_take_gvl(void) {
    announce(PF2C_THREAD_READY, own_thread);
    pthread_mutex_lock(&gvl);
    announce(PF2C_THREAD_RESUMED, own_thread);
}

void fake_release_gvl(void) {
    announce(PF2C_THREAD_SUSPENDED, own_thread);
    pthread_mutex_unlock(&gvl);
}

void fake_sleep(long microseconds) {
    fake_release_gvl();
    pause_for(microseconds);
    fake_take_gvl();
}

void fake_thread_begin(pf2c_object thread) {
    own_thread = thread;
    fake_take_gvl();
}

void fake_thread_end(void) {
    announce(PF2C_THREAD_EXITED, own_thread);
    fake_drop(own_thread);
    pthread_mutex_unlock(&gvl);
}

void fake_boot(void) {
    fake_thread_begin(main_thread = fake_thread());
    pf2c_engine_init();
}

void fake_shut_down(void) {
    engine.teardown();
    sweep();
}

void fake_call(pf2c_object method, int line) {
    call_stack *stack = inside(own_thread)->stack;
    stack->frames[stack->depth] = method;
    stack->lines[stack->depth] = line;
    stack->depth++;
}

void fake_return(void) {
    inside(own_thread)->stack->depth--;
}

int fake_depth(void) {
    return inside(own_thread)->stack->depth;
}

bool fake_check_interrupts(void) {
    if (!atomic_exchange(&is_triggered, false)) return false;
    engine.job();
    return true;
}

/* The interface of engine/cruby. */

bool pf2c_vm_init(const pf2c_vm_callbacks *callbacks) {
    engine = *callbacks;
    return true;
}

bool pf2c_vm_is_collecting(void) {
    return is_collecting;
}

void pf2c_vm_trigger_job(void) {
    is_triggered = true;
}

bool pf2c_vm_protect(void (*work)(void *), void *argument) {
    work(argument);
    return true;
}

bool pf2c_vm_run_in_job(void (*work)(void)) {
    work();
    return true;
}

void pf2c_vm_hook_threads(void (*hook)(pf2c_thread_event, pf2c_object)) {
    thread_hook = hook;
}

pf2c_object pf2c_vm_current_thread(void) {
    return own_thread;
}

pf2c_object pf2c_vm_main_thread(void) {
    return main_thread;
}

bool pf2c_vm_has_stack(pf2c_object thread) {
    return true;
}

size_t pf2c_vm_depth(pf2c_object thread) {
    return 0;
}

/* It is a VM whose fibers pf2c cannot see, so nothing asks about one. */
pf2c_vm_fiber pf2c_vm_current_fiber(pf2c_object thread) {
    return NULL;
}

#define NEVER_CALLED(type, name)                                                                                       \
    type name(pf2c_vm_fiber fiber) {                                                                                   \
        abort();                                                                                                       \
    }

NEVER_CALLED(bool, pf2c_vm_fiber_is_root)
NEVER_CALLED(bool, pf2c_vm_fiber_has_stack)
NEVER_CALLED(bool, pf2c_vm_fiber_is_blocking)
NEVER_CALLED(int, pf2c_vm_fiber_scheduler_frames)
NEVER_CALLED(bool, pf2c_vm_fiber_is_in_enumerator)
NEVER_CALLED(pf2c_vm_fiber, pf2c_vm_fiber_caller)
NEVER_CALLED(pf2c_vm_fiber, pf2c_vm_fiber_owner)

pf2c_vm_scheduler_call pf2c_vm_find_scheduler_call(pf2c_vm_fiber task, pf2c_vm_fiber caller) {
    abort();
}

bool pf2c_vm_is_in_main_ractor(pf2c_object thread) {
    return true;
}

uintptr_t pf2c_vm_ractor_of(pf2c_object thread) {
    return 0;
}

/* It has no locks. */
bool pf2c_vm_is_locking(pf2c_object thread, pf2c_vm_mutex *mutex) {
    return false;
}

uintptr_t pf2c_vm_thread_as_owner(pf2c_object thread) {
    return 0;
}

NEVER_CALLED(pf2c_vm_mutex, pf2c_vm_mutex_awaited_by)
NEVER_CALLED(uintptr_t, pf2c_vm_fiber_as_owner)

uintptr_t pf2c_vm_mutex_owner(pf2c_vm_mutex mutex) {
    abort();
}

bool pf2c_vm_has_released(pf2c_object caller, pf2c_vm_mutex mutex) {
    abort();
}

NEVER_CALLED(pf2c_vm_join, pf2c_vm_join_of)
NEVER_CALLED(uint64_t, pf2c_vm_c_call_of)

size_t pf2c_leases_lessees(uint32_t pool, pf2c_lessee *lessees, size_t most) {
    abort();
}

bool fake_waits_in_vm;

bool pf2c_vm_is_in_blocking_region(void) {
    return !fake_waits_in_vm;
}

int pf2c_vm_current_line(void) {
    return 0;
}

bool pf2c_vm_walk(pf2c_object thread, pf2c_vm_position position, pf2c_vm_stack *walked) {
    const call_stack *stack = inside(thread)->stack;
    walked->depth = stack->depth;
    walked->unchanged = 0;
    for (int at = 0; at < walked->depth; at++) {
        walked->frames[walked->depth - 1 - at] = stack->frames[at];
        walked->lines[walked->depth - 1 - at] = stack->lines[at];
    }
    return true;
}

void pf2c_vm_prepare_names(void) {
}

void pf2c_vm_complete_name(pf2c_object object, pf2c_vm_name *name) {
}

bool pf2c_vm_read_name(pf2c_object object, bool has_gvl, pf2c_vm_name *name) {
    const cell *named = inside(object);
    /* The real VM may take its own lock here, and wait for a collection, which takes this one. */
    if (has_gvl && !is_collecting) pf2c_locks_check_order(PF2C_LOCK_RECORDING);
    bool is_whole = has_gvl || !named->needs_gvl;
    *name = (pf2c_vm_name){.is_string = named->is_string, .label.encoding = named->is_foreign ? "foreign" : NULL};
    name->label.length = (size_t)sprintf(name->label.bytes, "%s", is_whole ? named->text : "(unnamed method)");
    return is_whole;
}

void pf2c_vm_convert_text(pf2c_vm_text *text) {
    if (!text->encoding) return;
    pf2c_locks_check_order(PF2C_LOCK_LOADER);
    for (size_t at = 0; at < text->length; at++) text->bytes[at] = (char)toupper(text->bytes[at]);
}

const char *pf2c_vm_string_bytes(pf2c_object string, size_t *length) {
    *length = strlen(inside(string)->text);
    return inside(string)->text;
}

pf2c_label_block *pf2c_label_block_of(pf2c_object block) {
    return inside(block)->block;
}

/* The table of sources. */

static void note(const char *call) {
    size_t used = strlen(fake_source.calls);
    (void)snprintf(fake_source.calls + used, sizeof fake_source.calls - used, "%s%s", used ? " " : "", call);
}

static const char *const *metrics(const pf2c_settings *settings) {
    static const char *const names[] = {PF2C_METRIC_OBJECTS, PF2C_METRIC_OBJECT_BYTES, NULL};
    return names;
}

static bool prepare(const pf2c_settings *settings, pf2c_error *error) {
    note("prepare");
    return !fake_source.refuses || pf2c_error_set(error, "refused");
}

static void start(pf2c_sampler *sampler) {
    note("start");
    pf2c_threads_add_outside_ruby(sampler);
}

static void poll(bool has_gvl) {
    if (has_gvl) note("poll");
    while (!has_gvl && fake_source.holds_background) {
        fake_source.has_held_background = true;
        pause_for(1000);
    }
}

static void refresh(bool wants_result) {
    note(wants_result ? "result" : "refresh");
}

static void stop(void) {
    note("stop");
}

static void after_fork_in_child(void) {
    note("child");
}

static const pf2c_sample_source source = {.metrics = metrics,
                                          .prepare = prepare,
                                          .start = start,
                                          .poll = poll,
                                          .refresh = refresh,
                                          .stop = stop,
                                          .after_fork_in_child = after_fork_in_child,
                                          .compact = pf2c_drain_follow_moves};
const pf2c_sample_source *const pf2c_source_table[] = {&source, NULL};

bool fake_allocate(pf2c_object class_name, const pf2c_native_stack *native) {
    return pf2c_counted_record(&(pf2c_counted){{.count = 1, .bytes = 40}, class_name}, native);
}
