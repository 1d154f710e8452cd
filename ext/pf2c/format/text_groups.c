#include <inttypes.h>
#include <string.h>

#include "format/text_sections.h"
#include "profile/names.h"

/* Groups are told apart by the text that their row shows. */
typedef struct {
    const pf2c_page *page;
    const pf2c_aggregate *aggregate;
    pf2c_string_pool names;
    PF2C_VECTOR(pf2c_cost) costs;
    pf2c_buffer name;
    bool failed;
} grouping;

/* The group of the text in `name`, which it takes. */
static uint32_t take_group(grouping *state) {
    pf2c_buffer *name = &state->name;
    uint32_t id = name->failed
                      ? PF2C_NO_ID
                      : pf2c_string_pool_intern(&state->names, name->size ? (const char *)name->bytes : "", name->size);
    name->size = 0;
    if (id == state->costs.count && !pf2c_vector_push(&state->costs, (pf2c_cost){0})) id = PF2C_NO_ID;
    state->failed |= id == PF2C_NO_ID;
    return id;
}

static void charge(grouping *state, int64_t weight) {
    uint32_t id = take_group(state);
    if (id == PF2C_NO_ID) return;
    state->costs.items[id].self += weight;
    state->costs.items[id].total += weight;
}

static void name_file(grouping *state, const pf2c_frame *frame) {
    const char *path = pf2c_profile_text(state->page->profile, frame->file);
    pf2c_buffer_append_text(&state->name, pf2c_page_short_path(state->page, path));
}

static void name_gem(grouping *state, const pf2c_frame *frame) {
    size_t length = 0;
    const char *gem = pf2c_names_gem(pf2c_profile_text(state->page->profile, frame->file), &length);
    if (gem) {
        pf2c_buffer_append(&state->name, gem, length);
    } else if (frame->category == PF2C_CATEGORY_GEM) {
        pf2c_buffer_append_text(&state->name, "(other gems)");
    } else {
        pf2c_buffer_append_text(&state->name, frame->category == PF2C_CATEGORY_STDLIB ? "(stdlib)" : "(application)");
    }
}

/* A frame without source counts for the code that called it. */
static void group_by_source(grouping *state, void (*name)(grouping *, const pf2c_frame *)) {
    const pf2c_profile *profile = state->page->profile;
    uint32_t *group_of = pf2c_aggregate_sites(state->aggregate);
    uint32_t *frame_groups = pf2c_memory_zeroed(profile->frames.count, sizeof *frame_groups);
    state->failed |= !group_of || !frame_groups;
    for (uint32_t id = 0; !state->failed && id < profile->frames.count; id++) {
        if (pf2c_names_has_source(profile, id)) {
            name(state, pf2c_profile_frame(profile, id));
        } else {
            pf2c_buffer_append_text(&state->name, "(no Ruby source)");
        }
        frame_groups[id] = take_group(state);
    }
    for (uint32_t id = 0; !state->failed && id < profile->nodes.count; id++) {
        group_of[id] = frame_groups[pf2c_profile_node(profile, group_of[id])->frame];
    }
    state->failed = state->failed || !pf2c_aggregate_groups(state->aggregate, group_of, (uint32_t)state->costs.count,
                                                            state->costs.items);
    /* A C method at the root, such as a thread's entry, is no cost of its own. */
    if (!state->failed) state->costs.items[frame_groups[0]].total = state->costs.items[frame_groups[0]].self;
    pf2c_memory_free(group_of);
    pf2c_memory_free(frame_groups);
}

static void group_by_file(grouping *state) {
    group_by_source(state, name_file);
}

static void group_by_gem(grouping *state) {
    group_by_source(state, name_gem);
}

static void group_by_thread(grouping *state) {
    const pf2c_profile *profile = state->page->profile;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        pf2c_name_space space;
        pf2c_buffer_append_text(&state->name, pf2c_names_thread(profile, id, &space));
        uint32_t pid = pf2c_profile_process(profile, pf2c_profile_thread(profile, id)->process)->pid;
        if (profile->processes.count > 1)
            pf2c_buffer_append_text(&state->name, pf2c_words_format(" (pid %" PRIu32 ")", pid).text);
        charge(state, state->aggregate->threads[id]);
    }
}

static void group_by_process(grouping *state) {
    const pf2c_profile *profile = state->page->profile;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const pf2c_process *process = pf2c_profile_process(profile, pf2c_profile_thread(profile, id)->process);
        pf2c_buffer_append_text(&state->name, pf2c_words_format("%" PRIu32 " ", process->pid).text);
        pf2c_buffer_append_text(&state->name, pf2c_profile_text(profile, process->command));
        charge(state, state->aggregate->threads[id]);
    }
}

/* A row for each pair. An inner value hides an outer one of the same key. */
static void group_by_label(grouping *state) {
    const pf2c_profile *profile = state->page->profile;
    uint32_t *last_set = pf2c_memory_zeroed(profile->strings.starts.count, sizeof *last_set); /* by key */
    state->failed |= !last_set;
    pf2c_buffer_append_text(&state->name, "(no labels)");
    charge(state, state->aggregate->labels[0]);
    for (uint32_t set = 1; last_set && !state->failed && set < profile->labels.count; set++) {
        int64_t weight = state->aggregate->labels[set];
        for (uint32_t id = weight ? set : 0; id != 0; id = pf2c_profile_label(profile, id)->parent) {
            const pf2c_label *label = pf2c_profile_label(profile, id);
            if (last_set[label->key] == set) continue;
            last_set[label->key] = set;
            pf2c_buffer_append_text(&state->name, pf2c_profile_text(profile, label->key));
            pf2c_buffer_append_text(&state->name, "=");
            pf2c_buffer_append_text(&state->name, pf2c_profile_text(profile, label->value));
            charge(state, weight);
        }
    }
    pf2c_memory_free(last_set);
}

typedef struct {
    const char *key;
    const char *title;
    void (*group)(grouping *state);
    pf2c_column_kind column;
    bool has_self;
} grouping_kind;

static const grouping_kind kinds[] = {
    {"file", "File", group_by_file, PF2C_COLUMN_PATH, true},
    {"gem", "Gem", group_by_gem, PF2C_COLUMN_NAME, true},
    {"thread", "Thread", group_by_thread, PF2C_COLUMN_NAME, false},
    {"process", "Process", group_by_process, PF2C_COLUMN_PROSE, false},
    {"label", "Label", group_by_label, PF2C_COLUMN_NAME, false},
};

static const grouping_kind *kind_of(const char *key) {
    for (size_t at = 0; at < PF2C_COUNT_OF(kinds); at++) {
        if (strcmp(kinds[at].key, key) == 0) return &kinds[at];
    }
    return NULL;
}

bool pf2c_text_is_grouping(const char *key) {
    return kind_of(key) != NULL;
}

bool pf2c_text_groups(pf2c_page *page, const pf2c_aggregate *aggregate, const char *key, size_t limit) {
    const grouping_kind *kind = kind_of(key);
    grouping state = {.page = page, .aggregate = aggregate};
    kind->group(&state);
    pf2c_ranking ranking = {0};
    bool done = !state.failed && pf2c_ranking_of_costs(&ranking, state.costs.items, (uint32_t)state.costs.count);

    pf2c_grid grid = {.page = page};
    if (kind->has_self) pf2c_grid_cost_columns(&grid, "Self");
    pf2c_grid_cost_columns(&grid, "Total");
    pf2c_grid_column(&grid, kind->column, kind->title);
    for (size_t at = 0; done && at < ranking.count && at < limit; at++) {
        const pf2c_rank *rank = &ranking.items[at];
        if (kind->has_self) pf2c_grid_cost(&grid, rank->cost.self, aggregate->total, true);
        pf2c_grid_cost(&grid, rank->cost.total, aggregate->total, !kind->has_self);
        pf2c_grid_cell(&grid, PF2C_STYLE_PLAIN, pf2c_string_pool_text(&state.names, rank->id));
    }
    pf2c_grid_write(&grid);
    pf2c_text_more(page, ranking.count, limit);

    pf2c_vector_free(&ranking);
    pf2c_vector_free(&state.costs);
    pf2c_string_pool_free(&state.names);
    pf2c_buffer_free(&state.name);
    return done;
}
