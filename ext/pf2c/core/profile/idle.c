#include "core/profile/idle.h"

#include <string.h>

#include "core/profile/application.h"
#include "core/profile/roles.h"

/* An idle thread runs for under 1/IDLE_RATIO of its time. */
enum { IDLE_RATIO = 100, MAIN_SERIAL = 1 };

/* A thread's wall time, by what it did. */
typedef struct {
    int64_t parked; /* with the moments of waking there */
    int64_t blocked;
    int64_t gvl_wait;
    int64_t running;
    uint32_t deepest_labels; /* the most pairs that one of its `blocked` waits had */
    bool has_parked;
    bool has_work; /* of the application, or in a unit */
} thread_sums;

typedef struct {
    pf2c_selection selection;
    pf2c_idle *idle;
    uint8_t *roles;              /* by node, that of the whole stack */
    uint32_t *label_depths;      /* by label set */
    uint32_t *shallowest_labels; /* by process: the pairs that all its samples have, which mark no unit */
    thread_sums *threads;
    bool is_server; /* threads other than the main ones have run requests or jobs */
} search;

/* One frame of the program's work settles it; otherwise the innermost frame that has a role does. */
static bool find_roles(search *state) {
    const pf2c_profile *profile = state->selection.profile;
    pf2c_application application = {0};
    bool fits = !state->is_server || pf2c_application_find(&application, profile);
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        pf2c_role outer = state->roles[node->parent];
        const pf2c_frame *frame = pf2c_profile_frame(profile, node->frame);
        pf2c_role own = outer >= PF2C_ROLE_APPLICATION ? outer : pf2c_role_of(profile, frame);
        /* The script that only starts a server is under all of its main thread. */
        if (state->is_server && frame->category == PF2C_CATEGORY_APPLICATION && !application.sites[id])
            own = outer >= PF2C_ROLE_APPLICATION ? outer : PF2C_ROLE_LIBRARY;
        state->roles[id] = (uint8_t)(own == PF2C_ROLE_NONE ? outer : own);
    }
    pf2c_application_free(&application);
    return fits;
}

/* That says how crowded the machine is, and nothing of the thread. */
static bool waits_for_core(const pf2c_profile *profile, const pf2c_sample *sample) {
    const pf2c_frame *top = pf2c_profile_frame(profile, pf2c_profile_node(profile, sample->node)->frame);
    return sample->state == PF2C_STATE_RUNNING_WITHOUT_GVL &&
           strcmp(pf2c_profile_text(profile, top->name), PF2C_FRAME_CPU_WAIT) == 0;
}

static void add_sample(search *state, const pf2c_sample *sample, int64_t wall) {
    const pf2c_thread *thread = pf2c_profile_thread(state->selection.profile, sample->thread);
    thread_sums *sums = &state->threads[sample->thread];
    uint32_t depth = state->label_depths[sample->labels];
    if (depth < state->shallowest_labels[thread->process]) state->shallowest_labels[thread->process] = depth;

    pf2c_role role = state->roles[sample->node];
    bool is_blocked = sample->state == PF2C_STATE_BLOCKED;
    if (role == PF2C_ROLE_FIBER_WAIT) {
        sums->has_parked = state->idle->nodes[sample->node] = true;
    } else if (state->is_server && thread->serial == MAIN_SERIAL && is_blocked && role < PF2C_ROLE_APPLICATION) {
        sums->has_work = sums->has_parked = state->idle->nodes[sample->node] = true;
    } else if (role >= PF2C_ROLE_APPLICATION || thread->serial == MAIN_SERIAL) {
        sums->has_work = true;
    } else if (role == PF2C_ROLE_PARKING) {
        if (is_blocked) sums->has_parked = state->idle->nodes[sample->node] = true;
        pf2c_weight_add(&sums->parked, wall);
    } else if (is_blocked) {
        if (depth > sums->deepest_labels) sums->deepest_labels = depth;
        pf2c_weight_add(&sums->blocked, wall);
    } else if (!waits_for_core(state->selection.profile, sample)) {
        pf2c_weight_add(sample->state == PF2C_STATE_WAITING_FOR_GVL ? &sums->gvl_wait : &sums->running, wall);
    }
}

static void add_samples(search *state) {
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(&state->selection, &cursor));) {
        int64_t wall = pf2c_sample_weight(sample, state->selection.metric);
        if (wall > 0) add_sample(state, sample, wall);
    }
}

/* A span that an integration marks, such as a query, leaves no frame on the stack. */
static void add_markers(search *state) {
    pf2c_marker marker;
    for (size_t at = 0; pf2c_select_next_marker(&state->selection, &at, &marker);) {
        if (marker.category != PF2C_CATEGORY_MARK || marker.duration == 0) continue;
        state->threads[marker.thread].has_work = true;
        state->is_server |=
            marker.labels && pf2c_profile_thread(state->selection.profile, marker.thread)->serial != MAIN_SERIAL;
    }
}

static bool is_idle(const search *state, uint32_t id) {
    const thread_sums *sums = &state->threads[id];
    uint32_t process = pf2c_profile_thread(state->selection.profile, id)->process;
    /* It waited on behalf of the request whose labels it had inherited. */
    if (sums->has_work || sums->deepest_labels > state->shallowest_labels[process]) return false;
    int64_t waited = sums->parked;
    pf2c_weight_add(&waited, sums->blocked);
    return (sums->has_parked || sums->blocked > 0) && sums->running <= waited / IDLE_RATIO && sums->gvl_wait < waited;
}

static void judge_threads(const search *state) {
    const pf2c_profile *profile = state->selection.profile;
    pf2c_idle *idle = state->idle;
    bool is_anything_left = false;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const thread_sums *sums = &state->threads[id];
        idle->threads[id] = is_idle(state, id);
        idle->idle_threads += idle->threads[id];
        idle->other_threads += !idle->threads[id] && sums->has_parked;
        is_anything_left |= !idle->threads[id] && (sums->has_work || sums->blocked || sums->gvl_wait || sums->running);
    }
    if (is_anything_left) return;
    memset(idle->threads, 0, profile->threads.count * sizeof(bool));
    memset(idle->nodes, 0, profile->nodes.count * sizeof(bool));
    idle->idle_threads = idle->other_threads = 0;
}

static bool run_search(search *state) {
    const pf2c_profile *profile = state->selection.profile;
    state->roles = pf2c_memory_zeroed(profile->nodes.count, sizeof *state->roles);
    state->label_depths = pf2c_memory_zeroed(profile->labels.count, sizeof *state->label_depths);
    state->shallowest_labels = pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof(uint32_t));
    state->threads = pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof *state->threads);
    bool fits = state->roles && state->label_depths && state->shallowest_labels && state->threads;
    if (fits) {
        for (uint32_t id = 1; id < profile->labels.count; id++)
            state->label_depths[id] = state->label_depths[pf2c_profile_label(profile, id)->parent] + 1;
        for (uint32_t id = 0; id < profile->processes.count; id++) state->shallowest_labels[id] = UINT32_MAX;
        add_markers(state);
        fits = find_roles(state);
    }
    if (fits) {
        add_samples(state);
        judge_threads(state);
    }
    pf2c_memory_free(state->roles);
    pf2c_memory_free(state->label_depths);
    pf2c_memory_free(state->shallowest_labels);
    pf2c_memory_free(state->threads);
    return fits;
}

bool pf2c_idle_find(pf2c_idle *idle, const pf2c_selection *selection) {
    const pf2c_profile *profile = selection->profile;
    *idle = (pf2c_idle){.threads = pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof(bool)),
                        .nodes = pf2c_memory_zeroed(profile->nodes.count, sizeof(bool))};
    if (!idle->threads || !idle->nodes) return false;

    search state = {.selection = pf2c_select_real_stacks(selection), .idle = idle};
    state.selection.metric = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL);
    state.selection.without_native = false;
    return selection->keeps_idle || state.selection.metric == PF2C_NO_ID || run_search(&state);
}

void pf2c_idle_free(pf2c_idle *idle) {
    pf2c_memory_free(idle->threads);
    pf2c_memory_free(idle->nodes);
    *idle = (pf2c_idle){0};
}
