#include "engine/drain/stack_tree.h"

typedef struct pf2c_stack_level {
    pf2c_object frame;
    int line;
    uint32_t node; /* this and what follows are known for the resolved levels only */
    uint32_t parent;
    uint32_t traits;
    pf2c_object evaluating; /* the method whose frames, from here up, run eval'd code */
} level;

bool pf2c_stack_tree_init(pf2c_stack_tree *tree, pf2c_frame_names *names) {
    tree->names = names;
    /* All the room is reserved now, since failing to follow one record would spoil all the next. It takes no RAM until
     * it is touched. */
    for (size_t at = 0; at < PF2C_WALKER_COUNT; at++) {
        if (!pf2c_vector_reserve(&tree->stacks[at].levels, PF2C_MAX_DEPTH)) return false;
    }
    return true;
}

void pf2c_stack_tree_free(pf2c_stack_tree *tree) {
    for (size_t at = 0; at < PF2C_WALKER_COUNT; at++) pf2c_vector_free(&tree->stacks[at].levels);
}

void pf2c_stack_tree_follow(pf2c_stack_tree *tree, const pf2c_record *record) {
    pf2c_followed_stack *stack = &tree->stacks[record->walker];
    const int *lines = pf2c_record_lines(record);
    for (size_t at = 0; at < record->added; at++) {
        stack->levels.items[record->kept + at] = (level){.frame = record->frames[at], .line = lines[at]};
    }
    stack->levels.count = (size_t)record->kept + record->added;
    if (stack->resolved > record->kept) stack->resolved = record->kept;
}

void pf2c_stack_tree_forget_nodes(pf2c_stack_tree *tree) {
    for (size_t at = 0; at < PF2C_WALKER_COUNT; at++) tree->stacks[at].resolved = 0;
}

void pf2c_stack_tree_forget_stack(pf2c_stack_tree *tree, size_t walker) {
    tree->stacks[walker].levels.count = tree->stacks[walker].resolved = 0;
}

/* The VM reports code that a method evals as that method again, but with the line numbers of the eval'd text. */
static pf2c_object evaluating_at(const level *levels, size_t at) {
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

pf2c_object pf2c_stack_tree_resolve(pf2c_stack_tree *tree, size_t walker, uint32_t *node) {
    static const pf2c_named_frame nameless;
    pf2c_recording *recording = tree->names->recording;
    if (tree->generation != recording->generation) pf2c_stack_tree_forget_nodes(tree);
    tree->generation = recording->generation;

    pf2c_profile *profile = &recording->profile;
    pf2c_followed_stack *stack = &tree->stacks[walker];
    level *levels = stack->levels.items;
    *node = stack->resolved ? levels[stack->resolved - 1].node : 0;
    for (; stack->resolved < stack->levels.count; stack->resolved++) {
        level *next = &levels[stack->resolved];
        bool is_cut = next->frame == PF2C_TRUNCATED;
        const pf2c_named_frame *named = is_cut ? &nameless : pf2c_frame_names_find(tree->names, next->frame);
        if (!named) return next->frame;
        next->traits = named->traits;
        next->evaluating = evaluating_at(levels, stack->resolved);
        *node = next->node = next->parent = parent_at(levels, stack->resolved);
        if (is_hidden(levels, stack->resolved)) continue;
        bool has_line =
            next->frame != next->evaluating && next->line >= (int)pf2c_profile_frame(profile, named->id)->first_line;
        *node = is_cut ? pf2c_profile_intern_own_node(profile, *node, "[truncated]", PF2C_CATEGORY_OTHER)
                       : pf2c_profile_intern_node(profile,
                                                  (pf2c_node){*node, named->id, has_line ? (uint32_t)next->line : 0});
        next->node = *node;
    }
    return 0;
}

void pf2c_stack_tree_each_frame(pf2c_stack_tree *tree, pf2c_frame_visitor *visit, void *argument) {
    pf2c_stack_tree_forget_nodes(tree);
    for (pf2c_followed_stack *stack = tree->stacks; stack < tree->stacks + PF2C_WALKER_COUNT; stack++) {
        for (size_t depth = 0; depth < stack->levels.count; depth++) visit(&stack->levels.items[depth].frame, argument);
    }
}
