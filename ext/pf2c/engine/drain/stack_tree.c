#include "engine/drain/stack_tree.h"

typedef struct pf2c_stack_level {
    pf2c_object frame;
    int line;
    uint32_t node; /* this and what follows are known for the resolved levels only */
    uint32_t parent;
    uint32_t traits;
    pf2c_enclosing_method encloses; /* the next level's code, if this one is no frame */
    uint32_t argument;              /* a string, for the next level, if this one is no frame */
    uint32_t hooked_file;           /* that which a load_iseq hook, here or further down, is working on */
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

static pf2c_enclosing_method method_around(const level *levels, size_t at) {
    return at > 0 ? levels[at - 1].encloses : (pf2c_enclosing_method){0};
}

/* Under pf2c/perf a method calls its wrapper, which calls the method's body as a block. For such a body, gives the
 * method's level; else NULL. */
static const level *wrapping_method(const level *levels, size_t at) {
    if (method_around(levels, at).frame) at--;
    bool is_body = at > 1 && levels[at - 1].traits & PF2C_FRAME_WRAPS && levels[at - 2].frame == levels[at].frame;
    return is_body ? &levels[at - 2] : NULL;
}

static bool is_hidden(const level *levels, size_t at) {
    if (levels[at].traits & (PF2C_FRAME_WRAPS | PF2C_FRAME_RUNS_MAIN)) return true;
    return at > 0 && levels[at - 1].traits & PF2C_FRAME_RUNS_MAIN && levels[at].traits & PF2C_FRAME_EVALUATES;
}

/* The VM nests a frame for each piece of code that it reads from a compiled file. One is enough. */
static uint32_t load_node(pf2c_frame_names *names, uint32_t file, uint32_t parent) {
    pf2c_profile *profile = &names->recording->profile;
    uint32_t frame = pf2c_frame_names_intern_load(names, file);
    if (pf2c_profile_node(profile, parent)->frame == frame) return parent;
    return pf2c_profile_intern_node(profile, (pf2c_node){parent, frame, 0});
}

static uint32_t frame_node(pf2c_frame_names *names, pf2c_named_frame *named, const level *levels, size_t at) {
    /* A wrapped body, which has the true line, takes its method's place. */
    const level *wrapped = wrapping_method(levels, at);
    pf2c_node node = {.parent = wrapped ? wrapped->parent : levels[at].parent,
                      .frame = pf2c_frame_names_intern(names, named, method_around(levels, at)),
                      .line = levels[at].line > 0 ? (uint32_t)levels[at].line : 0};
    return pf2c_profile_intern_node(&names->recording->profile, node);
}

static uint32_t hooked_file_under(const level *caller, uint32_t traits) {
    if (traits & PF2C_FRAME_LOAD_HOOK && caller->argument) return caller->argument;
    return traits & PF2C_FRAME_REQUIRES ? 0 : caller->hooked_file;
}

/* What a hook does for a file, such as compiling and caching it, is the cost of loading that file. */
static uint32_t leaf_node(pf2c_frame_names *names, const level *top) {
    return top->hooked_file ? load_node(names, top->hooked_file, top->node) : top->node;
}

/* False if the level's object has no name yet. */
static bool resolve_level(pf2c_frame_names *names, level *levels, size_t at) {
    level *own = &levels[at];
    *own = (level){.frame = own->frame, .line = own->line, .parent = at ? levels[at - 1].node : 0};
    if (own->frame == PF2C_TRUNCATED) {
        own->node =
            pf2c_profile_intern_own_node(&names->recording->profile, own->parent, "[truncated]", PF2C_CATEGORY_OTHER);
        return true;
    }
    pf2c_named_frame *named = pf2c_frame_names_find(names, own->frame);
    if (!named) return false;
    own->traits = named->traits;
    if (at > 0) own->hooked_file = hooked_file_under(&levels[at - 1], own->traits);
    /* What leads up to a main script that pf2c/perf has rewritten is left out. */
    own->node = own->traits & PF2C_FRAME_RUNS_MAIN ? 0 : own->parent;
    if (own->line == PF2C_LINE_ENCLOSES) {
        /* The block that a wrapped method's body has become is the method, as with define_method. */
        if (wrapping_method(levels, at)) named->block_depth = 1;
        own->encloses.frame = pf2c_frame_names_intern(names, named, (pf2c_enclosing_method){0});
        own->encloses.block_depth = named->block_depth;
    } else if (own->line == PF2C_LINE_LOADS) {
        own->node = load_node(names, named->frame.file ? named->frame.file : named->frame.name, own->parent);
        own->hooked_file = 0;
    } else if (own->line == PF2C_LINE_ARGUMENT) {
        own->argument = named->frame.name;
    } else if (!is_hidden(levels, at)) {
        own->node = frame_node(names, named, levels, at);
    }
    return true;
}

pf2c_object pf2c_stack_tree_resolve(pf2c_stack_tree *tree, size_t walker, uint32_t *node) {
    pf2c_recording *recording = tree->names->recording;
    if (tree->generation != recording->generation) pf2c_stack_tree_forget_nodes(tree);
    tree->generation = recording->generation;

    pf2c_followed_stack *stack = &tree->stacks[walker];
    level *levels = stack->levels.items;
    for (; stack->resolved < stack->levels.count; stack->resolved++) {
        if (!resolve_level(tree->names, levels, stack->resolved)) return levels[stack->resolved].frame;
    }
    *node = stack->resolved ? leaf_node(tree->names, &levels[stack->resolved - 1]) : 0;
    return 0;
}

void pf2c_stack_tree_each_frame(pf2c_stack_tree *tree, pf2c_frame_visitor *visit, void *argument) {
    pf2c_stack_tree_forget_nodes(tree);
    for (pf2c_followed_stack *stack = tree->stacks; stack < tree->stacks + PF2C_WALKER_COUNT; stack++) {
        for (size_t depth = 0; depth < stack->levels.count; depth++) visit(&stack->levels.items[depth].frame, argument);
    }
}
