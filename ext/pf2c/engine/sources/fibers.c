#include "engine/sources/fibers.h"

#include <ruby/ractor.h>

#include "engine/cruby/heap.h"
#include "engine/cruby/label_blocks.h"
#include "engine/live/live_threads.h"
#include "engine/sampler/fiber_waits.h"
#include "engine/sampler/gvl_hooks.h"
#include "engine/sampler/source.h"
#include "engine/sources/gc.h"
#include "engine/sources/gc_hook.h"

extern const pf2c_sample_source pf2c_fibers_source;

static VALUE fiber_class;
static VALUE storage_key;
static ID get_id;
static ID set_id;
static ID copy_id;
static ID serial_id;
static ID blocking_id;
static _Atomic uint32_t last_serial;       /* on an unknown Ruby */
static rb_ractor_local_key_t has_hook_key; /* each Ractor has hooks of its own */
static atomic_bool lists_fibers;           /* some live thread has, so the hook on the GC stays in */
static atomic_bool has_missed_collection;

static void init(void) {
    fiber_class = rb_path2class("Fiber");
    rb_gc_register_mark_object(fiber_class);
    storage_key = ID2SYM(rb_intern("pf2c_labels"));
    get_id = rb_intern("[]");
    set_id = rb_intern("[]=");
    copy_id = rb_intern("__pf2c_labels");
    serial_id = rb_intern("__pf2c_serial");
    blocking_id = rb_intern("blocking?");
    has_hook_key = rb_ractor_local_storage_ptr_newkey(NULL);
}

/* False if the row is to be taken out. */
typedef bool row_visitor(const pf2c_fiber *row);

static void visit_listed(pf2c_live_thread *thread, row_visitor *keeps) {
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
    for (size_t at = 0; at < thread->fibers.table.rows.count; at++) {
        pf2c_fiber *row = &thread->fibers.table.rows.items[at];
        if (row->fiber && !keeps(row)) pf2c_live_fibers_forget(&thread->fibers, row);
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_LIVE_THREAD);
}

static void visit_recorded(pf2c_ruby_thread *thread, row_visitor *keeps) {
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    for (size_t at = 0; at < thread->fibers.table.rows.count; at++) {
        pf2c_fiber *row = &thread->fibers.table.rows.items[at];
        if (row->fiber && !keeps(row)) pf2c_fiber_waits_forget(thread, row);
    }
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

/* Under the recording lock, so that no thread of pf2c's is in the middle of a fiber's stack. */
static void each_row(row_visitor *keeps) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_live_thread *live = NULL;
    for (uint32_t index = 0; lists_fibers && (live = pf2c_live_threads_at(index)); index++) {
        if (live->fibers.are_followed) visit_listed(live, keeps);
    }
    pf2c_ruby_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_threads_at(index)); index++) {
        if (thread->fibers.are_followed) visit_recorded(thread, keeps);
    }
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static bool mark_labels(const pf2c_fiber *row) {
    if (row->labels) rb_gc_mark(row->labels);
    return true;
}

static bool mark_with_fiber(const pf2c_fiber *row) {
    rb_gc_mark(pf2c_vm_fiber_object(row->fiber));
    return mark_labels(row);
}

/* If the hook will not see this marking end, nothing will say which fibers die: so then they live until the next. */
static void mark(void) {
    bool is_seen = pf2c_gc_hook_sees_marking();
    if (!is_seen && lists_fibers) has_missed_collection = true;
    each_row(is_seen ? mark_labels : mark_with_fiber);
}

static bool is_marked(const pf2c_fiber *row) {
    return pf2c_vm_heap_is_marked(pf2c_vm_fiber_object(row->fiber));
}

static bool is_old_or_marked(const pf2c_fiber *row) {
    return RB_OBJ_PROMOTED_RAW(pf2c_vm_fiber_object(row->fiber)) || is_marked(row);
}

static void on_gc(pf2c_gc_event event) {
    if (event != PF2C_GC_END_MARK || !pf2c_vm_heap_shows_marks()) return;
    each_row(pf2c_vm_heap_is_in_major_collection() ? is_marked : is_old_or_marked);
}

const pf2c_sample_source pf2c_fibers_source = {.init = init, .mark = mark, .on_gc = on_gc};

static VALUE block_in(VALUE stored) {
    return !NIL_P(stored) && pf2c_label_blocks_is_block(stored) ? stored : 0;
}

static VALUE block_in_storage(VALUE storage) {
    return RB_TYPE_P(storage, T_HASH) ? block_in(rb_hash_lookup(storage, storage_key)) : 0;
}

VALUE pf2c_fiber_labels_of(VALUE thread) {
    VALUE storage = pf2c_vm_fiber_storage(thread);
    if (storage != Qundef) return block_in_storage(storage);
    if (thread == rb_thread_current()) return block_in(rb_funcallv(fiber_class, get_id, 1, &storage_key));
    return RB_OBJ_FROZEN(thread) ? 0 : block_in(rb_attr_get(thread, copy_id));
}

/* Fiber[] tells only the caller's labels, and a recording that starts needs every thread's. So on an unknown Ruby
 * each thread keeps a copy in a variable that Ruby code cannot see. */
static void keep_copy(VALUE thread, VALUE block) {
    if (!RB_OBJ_FROZEN(thread)) rb_ivar_set(thread, copy_id, block ? block : Qnil);
}

static void with_lock(pf2c_ruby_thread *thread, VALUE value, void (*step)(pf2c_ruby_thread *)) {
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && thread->value == value) step(thread);
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

/* On an unknown Ruby a fiber keeps its number in such a variable too, and its unit goes by that number. */
static void copy_serial(VALUE value) {
    VALUE stored = last_serial ? rb_attr_get(rb_fiber_current(), serial_id) : Qnil;
    uint32_t serial = NIL_P(stored) ? 0 : (uint32_t)RB_FIX2LONG(stored);
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    if (live) live->units.present = (pf2c_vm_fiber)(uintptr_t)serial;
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (!thread) return;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && thread->value == value) thread->fibers.serial = serial;
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

/* Such a Ruby does not say which fiber is a thread's first. That one always blocks, and few others do. */
static void give_serial(VALUE value) {
    if (RTEST(rb_funcallv(fiber_class, blocking_id, 0, NULL))) return;
    VALUE fiber = rb_fiber_current();
    if (NIL_P(rb_attr_get(fiber, serial_id)) && !RB_OBJ_FROZEN(fiber))
        rb_ivar_set(fiber, serial_id, RB_UINT2NUM(++last_serial));
    pf2c_fibers_follow();
    copy_serial(value);
}

static void follow_through_api(VALUE value) {
    if (pf2c_is_sampling || pf2c_live_threads_are_on) copy_serial(value);
    VALUE block = pf2c_fiber_labels_of(value);
    keep_copy(value, block);
    pf2c_gvl_hooks_set_labels(value, block);
}

/* What engine/live/live_units.h calls the fiber that a thread is in. */
static pf2c_vm_fiber unit_fiber(VALUE value) {
    pf2c_vm_fiber fiber = pf2c_vm_current_fiber(value), owner = fiber ? pf2c_vm_fiber_owner(fiber) : NULL;
    return owner && !pf2c_vm_fiber_is_root(owner) ? owner : NULL;
}

/* A list that keeps no fiber alive must hear which ones die. Only the main Ractor does, from CRuby's own collector. */
static bool begin_to_list(VALUE value) {
    if (!pf2c_vm_has_scheduler(value) || !pf2c_vm_heap_shows_marks() || !pf2c_vm_is_in_main_ractor(value)) return false;
    if (!atomic_exchange(&lists_fibers, true)) pf2c_gc_hook_listen(&pf2c_fibers_source, true);
    return true;
}

static void follow_live_thread(VALUE value) {
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    if (!live) return;
    /* Relaxed: it is only compared. */
    atomic_store_explicit(&live->units.present, unit_fiber(value), memory_order_relaxed);
    if (!live->fibers.are_followed && !begin_to_list(value)) return;
    /* Ruby 3 turns the hook on the GC off when it frees a Ractor. */
    if (has_missed_collection && atomic_exchange(&has_missed_collection, false)) pf2c_gc_hook_revive();
    pf2c_spin_lock(&live->lock, PF2C_LOCK_LIVE_THREAD);
    pf2c_live_fibers_switch(&live->fibers, value, live->labels);
    pf2c_spin_unlock(&live->lock, PF2C_LOCK_LIVE_THREAD);
}

static void follow_fiber(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE owner) {
    if (pf2c_vm.is_unknown) return follow_through_api(rb_thread_current());
    if (!pf2c_is_sampling && !pf2c_live_threads_are_on) return;
    VALUE value = rb_thread_current();
    follow_live_thread(value);
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (thread && (thread->fibers.are_followed || pf2c_vm_has_scheduler(value)))
        with_lock(thread, value, pf2c_fiber_waits_switch);
    pf2c_gvl_hooks_set_labels(value, pf2c_fiber_labels_of(value));
}

void pf2c_fibers_follow(void) {
    if (rb_ractor_local_storage_ptr(has_hook_key)) return;
    rb_ractor_local_storage_ptr_set(has_hook_key, &has_hook_key);
    rb_add_event_hook(follow_fiber, RUBY_EVENT_FIBER_SWITCH | RUBY_EVENT_THREAD_BEGIN, Qnil);
}

void pf2c_fibers_expect_scheduler(void) {
    pf2c_fibers_follow();
    VALUE value = rb_thread_current();
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (thread) with_lock(thread, value, pf2c_fiber_waits_expect_scheduler);
}

void pf2c_fibers_tell_apart(void) {
    VALUE value = rb_thread_current();
    if (pf2c_vm.is_unknown) return give_serial(value);
    pf2c_vm_fiber fiber = unit_fiber(value);
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    if (live) atomic_store_explicit(&live->units.present, fiber, memory_order_relaxed);
    if (!fiber) return;
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (thread ? thread->fibers.are_followed : !live) return;
    pf2c_fibers_follow();
    if (thread) with_lock(thread, value, pf2c_fiber_waits_switch);
}

bool pf2c_fibers_adopt_thread(VALUE value) {
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    bool has_scheduler = pf2c_vm_has_scheduler(value);
    if (!has_scheduler && !(live && pf2c_live_units_has_fibers(&live->units))) return false;
    pf2c_fibers_follow();
    if (has_scheduler) follow_live_thread(value);
    pf2c_ruby_thread *thread = pf2c_is_sampling ? pf2c_threads_find(value) : NULL;
    if (thread) with_lock(thread, value, pf2c_fiber_waits_switch);
    return has_scheduler;
}

void pf2c_fibers_adopt(VALUE object) {
    pf2c_vm_fiber fiber = pf2c_vm_fiber_of(object);
    if (!fiber || !pf2c_vm_fiber_has_stack(fiber)) return;
    VALUE value = pf2c_vm_fiber_thread(fiber), labels = block_in_storage(pf2c_vm_storage_of(fiber));
    pf2c_live_thread *live = pf2c_live_threads_find(value);
    if (live) {
        pf2c_spin_lock(&live->lock, PF2C_LOCK_LIVE_THREAD);
        pf2c_live_fibers_adopt(&live->fibers, fiber, labels);
        pf2c_spin_unlock(&live->lock, PF2C_LOCK_LIVE_THREAD);
    }
    pf2c_ruby_thread *thread = pf2c_threads_find(value);
    if (!thread || !thread->fibers.are_followed) return;
    pf2c_spin_lock(&thread->lock, PF2C_LOCK_THREAD);
    if (pf2c_is_sampling && thread->value == value) pf2c_fiber_waits_adopt(thread, fiber, labels);
    pf2c_spin_unlock(&thread->lock, PF2C_LOCK_THREAD);
}

void pf2c_fiber_labels_set(VALUE thread, VALUE block) {
    pf2c_gvl_hooks_set_labels(thread, block);
    /* Calling Fiber[]= twice would double the cost of a label. */
    VALUE storage = pf2c_vm_fiber_storage(thread);
    if (!RB_TYPE_P(storage, T_HASH)) {
        if (pf2c_vm.is_unknown) keep_copy(thread, block);
        rb_funcallv(fiber_class, set_id, 2, (VALUE[]){storage_key, block ? block : Qnil});
    } else if (!block) {
        rb_hash_delete(storage, storage_key);
    } else {
        rb_hash_aset(storage, storage_key, block);
    }
}
