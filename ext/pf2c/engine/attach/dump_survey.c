#include "engine/attach/dump_survey.h"

#include "core/profile/dump_terms.h"
#include "engine/attach/dump_signal.h"
#include "engine/cruby/calls.h"
#include "engine/cruby/stacks.h"
#include "engine/os/fault_guard.h"

static const int64_t LONGEST_HOLD = 10 * PF2C_MILLISECOND;
static const int64_t PAUSE = 100 * PF2C_MICROSECOND;
static const int64_t LONGEST_COLLECTION = 250 * PF2C_MILLISECOND;
/* A thread that has run this long under a timer, or is this late, will not answer it. It may block signals. */
static const int64_t LONGEST_SILENT_RUN = 40 * PF2C_MILLISECOND;
static const int64_t LONGEST_SILENCE = 500 * PF2C_MILLISECOND;
enum { LAST_TRIES = 8, STEADY_READINGS = 8, HOLDER_TRIES = 3, MOST_FIBERS = 50000 };

/* Its row has the same position. */
typedef struct {
    pf2c_live_thread *live;
    pf2c_object value;
    bool is_done;
    int64_t cpu_when_asked; /* zero until then */
    int last_tries;
} subject;

typedef struct {
    const pf2c_process_facts *facts;
    pf2c_dump_rows *rows;
    pf2c_dump_stacks *stacks;
    pf2c_profile *profile;
    PF2C_VECTOR(subject) subjects;
    pf2c_vm_stack room;
    pf2c_vm_stack question_rooms[PF2C_MOST_QUESTIONS];
    pf2c_question questions[PF2C_MOST_QUESTIONS];
    int64_t locked_at;
    bool has_objects; /* under this hold of the recording lock, none moves or dies, and the fault guard is in */
    bool has_met_long_collection;
    bool sees_states; /* the system tells whether a thread runs */
    bool has_timers;
} survey;

/* What was seen of one thread. */
typedef struct {
    pf2c_sighting sighting;
    pf2c_thread_place place;
    bool is_asleep;
    const pf2c_vm_stack *walked; /* or NULL */
    const pf2c_native_stack *native;
} view;

/* It keeps the lock for most of the wait, so that a collection which follows another at once is held up. */
static void lock_objects(survey *state) {
    int64_t deadline = pf2c_clock_now() + (state->has_met_long_collection ? 0 : LONGEST_COLLECTION);
    pf2c_lock(PF2C_LOCK_RECORDING);
    for (unsigned polls = 1;; polls++) {
        state->has_objects = pf2c_drain_set_guard(true);
        if (state->has_objects || pf2c_clock_now() >= deadline) break;
        if (polls % 8 == 0) pf2c_unlock(PF2C_LOCK_RECORDING);
        pf2c_clock_pause(PAUSE);
        if (polls % 8 == 0) pf2c_lock(PF2C_LOCK_RECORDING);
    }
    state->has_met_long_collection |= !state->has_objects;
    state->locked_at = pf2c_clock_now();
}

static void unlock_objects(survey *state) {
    state->room.seen_count = 0;
    pf2c_dump_stacks_forget_objects(state->stacks);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}

static bool has_held_long(const survey *state) {
    return pf2c_clock_now() - state->locked_at > LONGEST_HOLD;
}

/* The pause lets a waiter have the lock, which is not fair. */
static void give_way(survey *state) {
    unlock_objects(state);
    pf2c_clock_pause(PAUSE);
    lock_objects(state);
}

static void list_threads(survey *state) {
    pf2c_profile *profile = state->profile;
    pf2c_lock(PF2C_LOCK_REGISTRY);
    pf2c_live_thread *live = NULL;
    for (uint32_t index = 0; (live = pf2c_live_threads_at(index)) && !profile->failed; index++) {
        pf2c_object value = live->value;
        if (!value) continue;
        pf2c_thread thread = {.serial = value == state->facts->main_thread ? 1 : index + 2, (uint32_t)live->tid};
        if (live->name) thread.name = pf2c_profile_intern_text(profile, live->name);
        thread.start = state->rows->recording->settings.start;
        pf2c_dump_row row = {.thread = pf2c_profile_intern_thread(profile, &thread)};
        profile->failed |= row.thread == PF2C_NO_ID || !pf2c_vector_push(&state->rows->all, row) ||
                           !pf2c_vector_push(&state->subjects, (subject){live, value});
    }
    pf2c_unlock(PF2C_LOCK_REGISTRY);
}

static pf2c_state state_of(const view *seen) {
    if (seen->sighting.holds_gvl) return PF2C_STATE_RUNNING;
    if (seen->sighting.ready_at) return PF2C_STATE_WAITING_FOR_GVL;
    return seen->place.is_runnable ? PF2C_STATE_RUNNING_WITHOUT_GVL : PF2C_STATE_BLOCKED;
}

/* Under the thread's lock. */
static void keep(survey *state, size_t at, const view *seen) {
    subject *thread = &state->subjects.items[at];
    pf2c_dump_row *row = &state->rows->all.items[at];
    *row = (pf2c_dump_row){true, row->thread, .state = state_of(seen), seen->sighting.since, seen->sighting.time};
    if (row->state == PF2C_STATE_WAITING_FOR_GVL) row->since = seen->sighting.ready_at;
    if (row->state == PF2C_STATE_RUNNING && seen->is_asleep) row->wait.kind = PF2C_DUMP_ASLEEP;
    if (seen->sighting.is_collecting) row->wait.kind = PF2C_DUMP_COLLECTING;
    pf2c_leaf leaf = seen->sighting.is_collecting ? PF2C_LEAF_GC : PF2C_LEAF_NONE;
    row->stack = pf2c_dump_stacks_add(state->stacks, seen->walked, leaf, seen->native);
    if (seen->walked != &state->room) state->room.seen_count = 0;
    thread->is_done = true;
    if (!state->has_objects) return;

    pf2c_profile_thread(state->profile, row->thread)->ractor = pf2c_vm_ractor_of(thread->value);
    pf2c_dump_rows_set_labels(state->rows, at, seen->sighting.labels);
    pf2c_open_mark unit;
    if (pf2c_live_units_present(&thread->live->units, &unit)) pf2c_dump_rows_set_unit(state->rows, at, &unit);
    pf2c_vm_fiber fiber = thread->live->has_begun ? pf2c_vm_current_fiber(thread->value) : NULL;
    pf2c_dump_rows_set_locks(
        state->rows, at,
        (pf2c_dump_fiber){thread->value, fiber, thread->live->units.present, thread->live->fibers.pool});
}

/* False, with no lock taken, if the thread has ended. */
static bool lock_thread(subject *thread) {
    pf2c_spin_lock(&thread->live->lock, PF2C_LOCK_LIVE_THREAD);
    if (thread->live->value == thread->value) return true;
    pf2c_spin_unlock(&thread->live->lock, PF2C_LOCK_LIVE_THREAD);
    thread->is_done = true;
    return false;
}

static void unlock_thread(subject *thread) {
    pf2c_spin_unlock(&thread->live->lock, PF2C_LOCK_LIVE_THREAD);
}

/* Under its lock. Leaves the stack in the survey's room. */
static bool walk(survey *state, const subject *thread, pf2c_vm_position position) {
    if (!thread->live->has_begun) {
        state->room.depth = state->room.unchanged = state->room.seen_count = 0;
        return true;
    }
    bool is_whole = pf2c_vm_walk(thread->value, position, &state->room);
    if (!is_whole) state->room.seen_count = 0;
    return is_whole;
}

/* Reads a thread from outside. That counts only if its clock stands still meanwhile. Unless it `is_last_resort`, one
 * that could run is left to take its own stack, which has its native frames. */
static void look_from_outside(survey *state, size_t at, bool is_last_resort) {
    subject *thread = &state->subjects.items[at];
    pid_t tid = thread->live->tid;
    clockid_t clock = tid ? pf2c_os_cpu_clock(tid) : 0;
    int64_t cpu = tid ? pf2c_clock_read(clock) : 0;
    view seen = {.walked = state->has_objects ? &state->room : NULL};
    if (tid && !thread->live->ready_at) seen.place = pf2c_os_thread_place(tid);
    if (seen.place.is_runnable && !is_last_resort) return;

    pf2c_native_stack native;
    bool is_unwound = seen.place.instruction && pf2c_vm.can_unwind;
    bool is_held_up = is_unwound && !pf2c_unwind_sleeper(seen.place.stack_pointer, seen.place.instruction, &native);
    if (!lock_thread(thread)) return;
    seen.sighting = pf2c_sighting_of(thread->live);
    /* The GVL's holder may be waiting for a lock that the dump has. And a native thread with no Ruby frame beneath it
     * is one that M:N threads share, between two of them. */
    is_held_up &= seen.sighting.holds_gvl;
    seen.is_asleep = !seen.place.is_runnable && !is_held_up;
    bool is_shared = is_unwound && native.end == PF2C_UNWIND_ROOT && (pf2c_vm.has_mn_threads || pf2c_vm.has_ractors);
    if (is_unwound && !is_held_up && !is_shared) seen.native = &native;

    bool is_still = thread->live->tid == tid && (state->sees_states || !seen.sighting.holds_gvl) &&
                    (!seen.walked || walk(state, thread, (pf2c_vm_position){.still_clock = clock})) &&
                    (!tid || pf2c_clock_read(clock) == cpu);
    if (is_still) keep(state, at, &seen);
    if (!is_still) state->room.seen_count = 0;
    unlock_thread(thread);
}

typedef struct {
    pf2c_object thread;
    uint64_t call;
} call_reading;

static void read_call(void *argument) {
    call_reading *reading = argument;
    pf2c_vm_fiber fiber = pf2c_vm_current_fiber(reading->thread);
    reading->call = fiber ? pf2c_vm_c_call_of(fiber) : 0;
}

static uint64_t c_call_of(const subject *thread) {
    call_reading reading = {thread->value};
    return pf2c_fault_guard_run(read_call, &reading) ? reading.call : 0;
}

/* A thread that stays in one call of a C method leaves its Ruby frames alone, though it runs. */
static void look_at_c_call(survey *state, size_t at) {
    subject *thread = &state->subjects.items[at];
    if (!state->has_objects || !lock_thread(thread)) return;
    uint64_t call = thread->live->has_begun ? c_call_of(thread) : 0;
    for (int readings = 0; call && readings < STEADY_READINGS; readings++) {
        pf2c_clock_pause(PAUSE);
        if (c_call_of(thread) != call) call = 0;
    }
    view seen = {pf2c_sighting_of(thread->live), {.is_runnable = true}, .walked = &state->room};
    if (call && walk(state, thread, (pf2c_vm_position){0}) && c_call_of(thread) == call) keep(state, at, &seen);
    state->room.seen_count = 0;
    unlock_thread(thread);
}

static pf2c_question *prepare_question(survey *state, size_t number, const subject *thread) {
    pf2c_vm_stack *room = &state->question_rooms[number];
    if (!room->frames) *room = pf2c_dump_stacks_new_room(state->facts->vm_stack_bytes);
    state->questions[number] =
        (pf2c_question){thread->live, thread->value, state->has_objects && room->frames ? room : NULL};
    return &state->questions[number];
}

static void keep_answer(survey *state, size_t at, const pf2c_question *question) {
    subject *thread = &state->subjects.items[at];
    if (!question->is_answered || !lock_thread(thread)) return;
    keep(state, at, &(view){question->sighting, {.is_runnable = true}, false, question->room, &question->native});
    unlock_thread(thread);
}

static void give_up(survey *state, size_t at) {
    subject *thread = &state->subjects.items[at];
    if (!lock_thread(thread)) return;
    keep(state, at, &(view){pf2c_sighting_of(thread->live), {.is_runnable = true}});
    unlock_thread(thread);
}

/* For a thread that no timer reaches. */
static void try_last_resorts(survey *state, size_t at) {
    subject *thread = &state->subjects.items[at];
    look_from_outside(state, at, true);
    if (!thread->is_done) look_at_c_call(state, at);
    if (!thread->is_done) {
        pf2c_dump_signal_holder(prepare_question(state, 0, thread));
        keep_answer(state, at, state->questions);
    }
    if (!thread->is_done && ++thread->last_tries == LAST_TRIES) give_up(state, at);
}

static bool may_answer_timer(const survey *state, subject *thread, int64_t waited) {
    if (!state->has_timers || thread->last_tries || waited > LONGEST_SILENCE) return false;
    pid_t tid = thread->live->tid;
    int64_t cpu = tid ? pf2c_clock_read(pf2c_os_cpu_clock(tid)) : 0;
    return !thread->cpu_when_asked || cpu - thread->cpu_when_asked < LONGEST_SILENT_RUN;
}

static void ask_by_timers(survey *state, const size_t *asked, size_t count) {
    for (size_t number = 0; number < count; number++) {
        subject *thread = &state->subjects.items[asked[number]];
        pid_t tid = thread->live->tid;
        if (tid && !thread->cpu_when_asked) thread->cpu_when_asked = pf2c_clock_read(pf2c_os_cpu_clock(tid));
        prepare_question(state, number, thread);
    }
    state->has_timers = pf2c_dump_signal_by_timer(state->questions, count);
    for (size_t number = 0; number < count; number++) keep_answer(state, asked[number], &state->questions[number]);
}

/* One pass over the threads that are left. False if there are none. */
static bool look_at_threads(survey *state, int64_t waited) {
    size_t asked[PF2C_MOST_QUESTIONS], count = 0;
    bool has_more = false;
    for (size_t at = 0; at < state->subjects.count; at++) {
        subject *thread = &state->subjects.items[at];
        if (thread->is_done) continue;
        if (has_held_long(state)) give_way(state);
        look_from_outside(state, at, false);
        if (thread->is_done) continue;
        has_more = true;
        if (!may_answer_timer(state, thread, waited)) {
            try_last_resorts(state, at);
        } else if (count < PF2C_MOST_QUESTIONS) {
            asked[count++] = at;
        }
    }
    if (count) ask_by_timers(state, asked, count);
    return has_more;
}

/* The GVL may have changed hands during the look, so that some wait for it and none has it. Then whoever has it now is
 * looked at again. */
static bool reopen_holders(survey *state) {
    bool is_wanted = false, is_found = false;
    for (size_t at = 0; at < state->subjects.count; at++) {
        const pf2c_dump_row *row = &state->rows->all.items[at];
        if (row->is_seen && row->state == PF2C_STATE_RUNNING) return false;
        is_wanted |= row->state == PF2C_STATE_WAITING_FOR_GVL;
    }
    for (size_t at = 0; at < state->subjects.count && is_wanted; at++) {
        subject *thread = &state->subjects.items[at];
        if (!lock_thread(thread)) continue;
        if (thread->live->holds_gvl) *thread = (subject){thread->live, thread->value};
        is_found |= !thread->is_done;
        unlock_thread(thread);
    }
    return is_found;
}

/* Under its thread's lock. */
static void keep_fiber(survey *state, size_t at, uint32_t number, const pf2c_suspended_fiber *fiber) {
    const subject *thread = &state->subjects.items[at];
    bool is_whole = walk(state, thread, (pf2c_vm_position){.fiber = fiber->fiber});
    pf2c_dump_row row = {
        true, state->rows->all.items[at].thread, number, PF2C_STATE_BLOCKED, fiber->since, pf2c_clock_now()};
    row.stack = pf2c_dump_stacks_add(state->stacks, is_whole ? &state->room : NULL, PF2C_LEAF_FIBER_WAIT, NULL);
    size_t position = state->rows->all.count;
    state->profile->failed |= !pf2c_vector_push(&state->rows->all, row);
    if (state->profile->failed) return;
    pf2c_dump_rows_set_labels(state->rows, position, fiber->labels);
    pf2c_open_mark unit;
    if (fiber->owner && pf2c_live_units_of(&thread->live->units, fiber->owner, &unit))
        pf2c_dump_rows_set_unit(state->rows, position, &unit);
    pf2c_dump_rows_set_locks(state->rows, position,
                             (pf2c_dump_fiber){thread->value, fiber->fiber, fiber->owner, fiber->pool});
}

/* The thread's lock is taken for one fiber at a time, since the thread cannot switch fibers meanwhile. */
static void look_at_fibers(survey *state, size_t at) {
    subject *thread = &state->subjects.items[at];
    bool has_more = state->rows->all.items[at].is_seen && thread->live->fibers.are_followed;
    size_t next = 0;
    for (uint32_t number = 1; has_more && !state->profile->failed; number++) {
        if (has_held_long(state)) give_way(state);
        if (!state->has_objects || !lock_thread(thread)) return;
        pf2c_suspended_fiber fiber;
        has_more = pf2c_live_fibers_next(&thread->live->fibers, thread->value, &next, &fiber);
        if (has_more && state->rows->all.count - state->subjects.count == MOST_FIBERS) {
            pf2c_profile_add_notice(state->profile, "It has over 50,000 suspended fibers, and the rest are left out.");
            has_more = false;
        }
        if (has_more) keep_fiber(state, at, number, &fiber);
        unlock_thread(thread);
    }
}

static void look_at_all(survey *state) {
    lock_objects(state);
    if (state->has_objects) pf2c_vm_prepare_names();
    list_threads(state);
    int64_t start = pf2c_clock_now();
    for (int tries = 0; !state->profile->failed && (!tries || (tries <= HOLDER_TRIES && reopen_holders(state)));
         tries++) {
        while (look_at_threads(state, pf2c_clock_now() - start)) give_way(state);
    }
    for (size_t at = 0; at < state->subjects.count && !state->profile->failed; at++) look_at_fibers(state, at);
    unlock_objects(state);
    if (!state->has_met_long_collection) return;
    pf2c_profile_add_notice(state->profile, "A long garbage collection is under way. Ruby frames, labels and locks "
                                            "cannot be read until it ends, so ask again.");
}

void pf2c_dump_survey(const pf2c_process_facts *facts, pf2c_dump_rows *rows, pf2c_dump_stacks *stacks) {
    pf2c_profile *profile = &rows->recording->profile;
    survey *state = pf2c_memory_zeroed(1, sizeof *state);
    if (state) state->room = pf2c_dump_stacks_new_room(facts->vm_stack_bytes);
    profile->failed |= !state || !state->room.frames;
    if (!state) return;
    state->facts = facts;
    state->rows = rows;
    state->stacks = stacks;
    state->profile = profile;
    state->sees_states = pf2c_os_is_runnable(pf2c_os_thread_id());
    state->has_timers = true;
    if (!profile->failed) look_at_all(state);

    pf2c_dump_stacks_free_room(&state->room);
    for (size_t at = 0; at < PF2C_MOST_QUESTIONS; at++) pf2c_dump_stacks_free_room(&state->question_rooms[at]);
    pf2c_vector_free(&state->subjects);
    pf2c_memory_free(state);
}
