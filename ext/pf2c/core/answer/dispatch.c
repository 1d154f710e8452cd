#include "core/answer/dispatch.h"

#include "core/profile/names.h"

enum { FEWEST_FILES = 4 };

typedef struct {
    uint32_t file;
    uint32_t line;
    uint32_t files_called;
    uint32_t node;
    int64_t weight;
} calling_line;

typedef struct {
    uint32_t caller; /* a calling_line */
    uint32_t file;
} call;

typedef struct {
    const pf2c_profile *profile;
    const pf2c_aggregate *aggregate;
    const uint32_t *sites;
    pf2c_table lines;
    pf2c_table files;
    uint32_t *group_of; /* by node: first its calling line, and then its row in `files` */
} search;

static uint32_t file_at(const pf2c_profile *profile, uint32_t node) {
    return pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame)->file;
}

/* Not a file that is being loaded, nor a block that a library yields back to. */
static bool enters_file(const search *state, uint32_t id) {
    const pf2c_node *node = pf2c_profile_node(state->profile, id);
    char initial = *pf2c_names_frame(state->profile, node->frame);
    return initial != '<' && initial != '[' && pf2c_names_method(state->profile, node->frame) == node->frame &&
           file_at(state->profile, id) != file_at(state->profile, state->sites[node->parent]);
}

static bool find_calling_lines(search *state) {
    const pf2c_profile *profile = state->profile;
    uint32_t *sources = pf2c_names_sites(profile);
    pf2c_table calls = PF2C_TABLE_OF(call);
    bool fits = sources != NULL;
    for (uint32_t id = 0; fits && id < profile->nodes.count; id++) {
        uint32_t above = sources[pf2c_profile_node(profile, id)->parent];
        state->group_of[id] = PF2C_NO_ID;
        if (above == 0 || state->sites[id] != id || state->aggregate->nodes[id].total == 0 || !enters_file(state, id))
            continue;
        calling_line key = {
            .file = file_at(profile, above), .line = pf2c_profile_node(profile, above)->line, .node = above};
        if (key.line == 0) continue;
        uint32_t known = calls.count;
        state->group_of[id] = pf2c_table_intern(&state->lines, &key);
        fits = state->group_of[id] != PF2C_NO_ID &&
               pf2c_table_intern(&calls, &(call){state->group_of[id], file_at(profile, id)}) != PF2C_NO_ID;
        if (!fits) break;
        calling_line *line = pf2c_table_row(&state->lines, state->group_of[id]);
        line->files_called += calls.count - known;
        pf2c_weight_add(&line->weight, state->aggregate->nodes[id].total);
    }
    pf2c_table_free(&calls);
    pf2c_memory_free(sources);
    return fits;
}

typedef struct {
    uint32_t file;
    uint32_t heaviest; /* a node */
} called_file;

static bool find_files(search *state, pf2c_dispatch *dispatch) {
    const pf2c_cost *nodes = state->aggregate->nodes;
    int64_t most = 0;
    for (uint32_t id = 1; id < state->profile->nodes.count; id++) {
        if (state->group_of[id] == PF2C_NO_ID) continue;
        const calling_line *line = pf2c_table_row(&state->lines, state->group_of[id]);
        state->group_of[id] = PF2C_NO_ID;
        if (line->files_called < FEWEST_FILES) continue;
        if (line->weight > most) {
            most = line->weight;
            dispatch->caller = line->node;
        }
        state->group_of[id] = pf2c_table_intern(&state->files, &(called_file){file_at(state->profile, id), id});
        if (state->group_of[id] == PF2C_NO_ID) return false;
        called_file *file = pf2c_table_row(&state->files, state->group_of[id]);
        if (nodes[id].total > nodes[file->heaviest].total) file->heaviest = id;
    }
    return true;
}

static bool rank_files(const search *state, pf2c_dispatch *dispatch) {
    pf2c_cost *costs = pf2c_memory_zeroed((size_t)state->files.count + 1, sizeof *costs);
    bool done = costs && pf2c_aggregate_groups(state->aggregate, state->group_of, state->files.count, costs);
    for (uint32_t id = 0; done && id < state->files.count; id++) {
        const called_file *file = pf2c_table_row(&state->files, id);
        done = pf2c_vector_push(&dispatch->callees, (pf2c_rank){file->heaviest, costs[id]});
    }
    pf2c_memory_free(costs);
    pf2c_ranking_by_total(&dispatch->callees);

    dispatch->is_callee = pf2c_memory_zeroed(state->profile->nodes.count, sizeof(bool));
    if (!dispatch->is_callee) return false;
    for (uint32_t id = 0; id < state->profile->nodes.count; id++) {
        dispatch->is_callee[id] = state->group_of[id] != PF2C_NO_ID;
        if (dispatch->is_callee[id]) state->group_of[id] = 0;
    }
    pf2c_cost all = {0};
    done = done && pf2c_aggregate_groups(state->aggregate, state->group_of, 1, &all);
    dispatch->total = all.total;
    return done;
}

bool pf2c_dispatch_find(pf2c_dispatch *dispatch, const pf2c_aggregate *aggregate, const uint32_t *sites) {
    *dispatch = (pf2c_dispatch){0};
    search state = {.profile = aggregate->selection->profile,
                    .aggregate = aggregate,
                    .sites = sites,
                    .lines = PF2C_TABLE_KEYED(calling_line, files_called),
                    .files = PF2C_TABLE_KEYED(called_file, heaviest)};
    state.group_of = pf2c_memory_zeroed(state.profile->nodes.count, sizeof(uint32_t));
    bool done = state.group_of && find_calling_lines(&state) && find_files(&state, dispatch) &&
                (state.files.count == 0 || rank_files(&state, dispatch));
    pf2c_memory_free(state.group_of);
    pf2c_table_free(&state.lines);
    pf2c_table_free(&state.files);
    return done;
}

void pf2c_dispatch_free(pf2c_dispatch *dispatch) {
    pf2c_vector_free(&dispatch->callees);
    pf2c_memory_free(dispatch->is_callee);
    *dispatch = (pf2c_dispatch){0};
}
