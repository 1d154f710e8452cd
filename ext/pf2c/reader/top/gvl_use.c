#include "reader/top/gvl_use.h"

#include "core/answer/answer.h"
#include "core/profile/names.h"

typedef struct {
    const pf2c_selection *selection;
    pf2c_aggregate held; /* only its nodes and its total */
    int64_t *processes;  /* the time held, by process */
    pf2c_span *waits;    /* the latest wait, by thread */
} sums;

/* A wait that outlasts a flush is written in pieces, which touch. */
static void add_wait(pf2c_gvl_use *use, pf2c_span *wait, const pf2c_sample *sample) {
    if (sample->start != wait->to) wait->from = sample->start;
    wait->to = sample->start + sample->duration;
    if (wait->to - wait->from > use->longest_wait) use->longest_wait = wait->to - wait->from;
}

/* A thread keeps the GVL while it waits for a core, so that time is its method's. */
static uint32_t holding_node(const pf2c_profile *profile, uint32_t node) {
    static const char *const waits[] = {PF2C_FRAME_CPU_WAIT, NULL};
    if (pf2c_names_is_among(profile, node, waits)) node = pf2c_profile_node(profile, node)->parent;
    return pf2c_names_below_native(profile, node);
}

static void add_samples(pf2c_gvl_use *use, sums *state, const pf2c_summary *summary) {
    const pf2c_profile *profile = state->selection->profile;
    pf2c_select_cursor cursor = {0};
    for (const pf2c_sample *sample; (sample = pf2c_select_next(state->selection, &cursor));) {
        int64_t wall = pf2c_sample_weight(sample, summary->wall_metric);
        if (wall > 0 && sample->state == PF2C_STATE_WAITING_FOR_GVL)
            add_wait(use, &state->waits[sample->thread], sample);
        if (sample->state != PF2C_STATE_RUNNING) continue;
        int64_t held = wall > 0 ? wall : pf2c_sample_weight(sample, summary->cpu_metric);
        pf2c_weight_add(&state->processes[pf2c_profile_thread(profile, sample->thread)->process], held);
        pf2c_weight_add(&state->held.nodes[holding_node(profile, sample->node)].self, held);
        pf2c_weight_add(&use->held, held);
    }
}

static void find_busiest(pf2c_gvl_use *use, const sums *state) {
    const pf2c_profile *profile = state->selection->profile;
    pf2c_span window = pf2c_select_span(state->selection);
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        if (state->processes[id] <= use->busiest.held) continue;
        const pf2c_process *process = pf2c_profile_process(profile, id);
        use->busiest.process = id;
        use->busiest.held = state->processes[id];
        use->busiest.span = (process->end < window.to ? process->end : window.to) -
                            (process->start > window.from ? process->start : window.from);
    }
    /* Weights are estimates, and Ractors have a lock each. */
    if (use->busiest.held > use->busiest.span) use->busiest.held = use->busiest.span;
}

static bool find_holder(pf2c_gvl_use *use, pf2c_aggregate *held) {
    const pf2c_profile *profile = held->selection->profile;
    for (uint32_t id = profile->nodes.count; id-- > 0;) {
        pf2c_cost *cost = &held->nodes[id];
        pf2c_weight_add(&cost->total, cost->self);
        if (id > 0) pf2c_weight_add(&held->nodes[pf2c_profile_node(profile, id)->parent].total, cost->total);
    }
    held->total = use->held;
    pf2c_answer answer;
    bool done = pf2c_answer_find(&answer, held);
    if (done && answer.weight > 0) {
        use->holder.frame = answer.place.frame;
        use->holder.line = answer.place.line;
        use->holder.callee = answer.leaf.frame;
        use->holder.held = answer.weight;
    }
    pf2c_answer_free(&answer);
    return done;
}

bool pf2c_gvl_use_find(pf2c_gvl_use *use, const pf2c_selection *selection, const pf2c_summary *summary) {
    const pf2c_profile *profile = selection->profile;
    *use = (pf2c_gvl_use){0};
    sums state = {selection,
                  {.selection = selection, .nodes = pf2c_memory_zeroed(profile->nodes.count, sizeof(pf2c_cost))},
                  pf2c_memory_zeroed((size_t)profile->processes.count + 1, sizeof(int64_t)),
                  pf2c_memory_zeroed((size_t)profile->threads.count + 1, sizeof(pf2c_span))};
    bool done = state.held.nodes && state.processes && state.waits;
    if (done) {
        add_samples(use, &state, summary);
        find_busiest(use, &state);
        done = find_holder(use, &state.held);
    }
    pf2c_aggregate_free(&state.held);
    pf2c_memory_free(state.processes);
    pf2c_memory_free(state.waits);
    return done;
}
