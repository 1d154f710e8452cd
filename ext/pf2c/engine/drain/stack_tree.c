#include "engine/drain/stack_tree.h"

#include <string.h>

typedef struct {
    VALUE frame;
    int line;
    uint32_t node; /* this and what follows are known for the resolved levels only */
    uint32_t parent;
    uint32_t traits;
    VALUE evaluating; /* the method whose frames, from here up, run eval'd code */
} level;

typedef struct {
    PF2C_VECTOR(level) levels;
    size_t resolved;
} lane_stack;

struct pf2c_stack_tree {
    pf2c_recording *recording;
    char *stdlib_directory;
    uint32_t generation;
    pf2c_table names; /* of pf2c_named_frame */
    lane_stack lanes[PF2C_LANE_COUNT];
    pf2c_frame_text text;
};

pf2c_stack_tree *pf2c_stack_tree_new(pf2c_recording *recording, const char *stdlib_directory) {
    pf2c_stack_tree *tree = pf2c_memory_zeroed(1, sizeof *tree);
    if (!tree) return NULL;
    tree->recording = recording;
    tree->names = PF2C_TABLE_KEYED(pf2c_named_frame, id);
    tree->stdlib_directory = pf2c_memory_copy_text(stdlib_directory, strlen(stdlib_directory));
    /* In full now: a lane that could not follow one record would misread all the next. Untouched, it takes no RAM. */
    bool is_whole = tree->stdlib_directory != NULL;
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++)
        is_whole &= pf2c_vector_reserve(&tree->lanes[at].levels, PF2C_MAX_DEPTH);
    if (is_whole) return tree;
    pf2c_stack_tree_free(tree);
    return NULL;
}

void pf2c_stack_tree_free(pf2c_stack_tree *tree) {
    if (!tree) return;
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) pf2c_vector_free(&tree->lanes[at].levels);
    pf2c_table_free(&tree->names);
    pf2c_memory_free(tree->stdlib_directory);
    pf2c_memory_free(tree);
}

void pf2c_stack_tree_follow(pf2c_stack_tree *tree, const pf2c_record *record) {
    lane_stack *lane = &tree->lanes[record->lane];
    const int *lines = pf2c_record_lines(record);
    for (size_t at = 0; at < record->added; at++) {
        lane->levels.items[record->kept + at] = (level){.frame = record->frames[at], .line = lines[at]};
    }
    lane->levels.count = (size_t)record->kept + record->added;
    if (lane->resolved > record->kept) lane->resolved = record->kept;
}

/* Ids mean nothing once the recording has started its tables afresh. */
static void follow_generation(pf2c_stack_tree *tree) {
    if (tree->generation == tree->recording->generation) return;
    tree->generation = tree->recording->generation;
    pf2c_stack_tree_unpin(tree);
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) tree->lanes[at].resolved = 0;
}

static pf2c_named_frame intern(pf2c_stack_tree *tree, const pf2c_frame_text *text) {
    pf2c_profile *profile = &tree->recording->profile;
    pf2c_named_frame named = pf2c_frame_names_intern(profile, text, tree->stdlib_directory);
    pf2c_recording_note_source(tree->recording, pf2c_profile_frame(profile, named.id)->file);
    return named;
}

static pf2c_named_frame remember(pf2c_stack_tree *tree, VALUE frame, const pf2c_frame_text *text) {
    pf2c_named_frame named = intern(tree, text);
    named.value = frame;
    tree->recording->profile.failed |= pf2c_table_intern(&tree->names, &named) == PF2C_NO_ID;
    return named;
}

void pf2c_stack_tree_name(pf2c_stack_tree *tree, VALUE frame, const pf2c_frame_text *text) {
    follow_generation(tree);
    remember(tree, frame, text);
}

static bool look_up(pf2c_stack_tree *tree, VALUE frame, pf2c_naming naming, pf2c_named_frame *named) {
    uint32_t id = pf2c_table_find(&tree->names, &frame);
    if (id != PF2C_NO_ID) {
        *named = *(pf2c_named_frame *)pf2c_table_row(&tree->names, id);
        return true;
    }
    if (naming == PF2C_NAMING_KNOWN_ONLY) return false;
    bool is_exact = pf2c_frame_names_read(frame, false, &tree->text);
    if (is_exact) *named = remember(tree, frame, &tree->text);
    if (!is_exact && naming == PF2C_NAMING_STAND_IN) *named = intern(tree, &tree->text);
    return is_exact || naming == PF2C_NAMING_STAND_IN;
}

/* Code that a method evals comes as that method again, with lines of another text. */
static VALUE evaluating_at(const level *levels, size_t at) {
    if (at == 0) return 0;
    const level *caller = &levels[at - 1];
    bool is_string = caller->traits & PF2C_FRAME_EVALUATES ||
                     (caller->traits & PF2C_FRAME_MAY_EVALUATE && at > 1 && levels[at - 2].frame == levels[at].frame);
    return is_string && levels[at].traits & PF2C_FRAME_IS_METHOD ? levels[at].frame : caller->evaluating;
}

/* Under pf2c/perf a method comes twice, around its wrapper: the second, which has the true line, takes the place of the
 * first. What leads up to a rewritten main script is left out. */
static uint32_t parent_at(const level *levels, size_t at) {
    if (at == 0 || levels[at].traits & PF2C_FRAME_RUNS_MAIN) return 0;
    bool is_body = at > 1 && levels[at - 1].traits & PF2C_FRAME_WRAPS && levels[at - 2].frame == levels[at].frame;
    return is_body ? levels[at - 2].parent : levels[at - 1].node;
}

static bool is_hidden(const level *levels, size_t at) {
    if (levels[at].traits & (PF2C_FRAME_WRAPS | PF2C_FRAME_RUNS_MAIN)) return true;
    return at > 0 && levels[at - 1].traits & PF2C_FRAME_RUNS_MAIN && levels[at].traits & PF2C_FRAME_EVALUATES;
}

VALUE pf2c_stack_tree_resolve(pf2c_stack_tree *tree, size_t lane, pf2c_naming naming, uint32_t *node) {
    follow_generation(tree);
    pf2c_profile *profile = &tree->recording->profile;
    lane_stack *stack = &tree->lanes[lane];
    level *levels = stack->levels.items;
    *node = stack->resolved ? levels[stack->resolved - 1].node : 0;
    for (; stack->resolved < stack->levels.count; stack->resolved++) {
        level *next = &levels[stack->resolved];
        pf2c_named_frame named = {0};
        if (next->frame != PF2C_TRUNCATED && !look_up(tree, next->frame, naming, &named)) return next->frame;
        next->traits = named.traits;
        next->evaluating = evaluating_at(levels, stack->resolved);
        *node = next->node = next->parent = parent_at(levels, stack->resolved);
        if (is_hidden(levels, stack->resolved)) continue;
        bool has_line =
            next->frame != next->evaluating && next->line >= (int)pf2c_profile_frame(profile, named.id)->first_line;
        *node =
            next->frame == PF2C_TRUNCATED
                ? pf2c_profile_intern_own_node(profile, *node, "[truncated]", PF2C_CATEGORY_OTHER)
                : pf2c_profile_intern_node(profile, (pf2c_node){*node, named.id, has_line ? (uint32_t)next->line : 0});
        next->node = *node;
    }
    /* A stand-in must not outlive its sample. */
    if (naming == PF2C_NAMING_STAND_IN) stack->resolved = 0;
    return 0;
}

void pf2c_stack_tree_unpin(pf2c_stack_tree *tree) {
    pf2c_table_free(&tree->names);
}

void pf2c_stack_tree_mark(const pf2c_stack_tree *tree) {
    for (uint32_t id = 0; id < tree->names.count; id++)
        rb_gc_mark(((const pf2c_named_frame *)tree->names.rows)[id].value);
    /* The next record of a lane is written against these. */
    for (size_t at = 0; at < PF2C_LANE_COUNT; at++) {
        const lane_stack *lane = &tree->lanes[at];
        for (size_t depth = 0; depth < lane->levels.count; depth++) rb_gc_mark(lane->levels.items[depth].frame);
    }
}
