#include "reader/why/stacks.h"

#include <string.h>

#include "core/profile/names.h"

typedef struct {
    uint8_t cause;
    uint8_t step;
    bool is_method;
    bool is_block; /* or the top level of a file */
    bool has_source;
    bool is_join;
    bool is_pop;
} frame_facts;

typedef struct {
    uint32_t file;
    uint32_t line;
    uint32_t owner; /* its method's name, since a line may have several; its frame where the line is unknown */
    uint32_t node;
} place;

static bool is_join(const pf2c_profile *profile, const char *name) {
    if (strcmp(name, "Thread#join") == 0 || strcmp(name, "Thread#value") == 0) return true;
    bool waits_for_child =
        strncmp(name, "Process.wait", strlen("Process.wait")) == 0 || strcmp(name, "Process::Status.wait") == 0;
    return waits_for_child && profile->processes.count > 1;
}

static frame_facts study_frame(const pf2c_profile *profile, uint32_t id) {
    const pf2c_frame *frame = pf2c_profile_frame(profile, id);
    const char *name = pf2c_profile_text(profile, frame->name);
    frame_facts facts = {.has_source = pf2c_names_has_source(profile, id), .is_join = is_join(profile, name)};
    if (frame->category == PF2C_CATEGORY_GC) facts.cause = PF2C_CAUSE_GC;
    if (strcmp(name, PF2C_FRAME_CPU_WAIT) == 0) facts.cause = PF2C_CAUSE_NO_CORE;
    if (strcmp(name, PF2C_FRAME_LOST) == 0) facts.cause = PF2C_CAUSE_LOST;
    facts.is_method = frame->category != PF2C_CATEGORY_NATIVE && name[0] != '[';
    facts.is_block = name[0] == '<' || pf2c_names_parse_label(name, strlen(name)).block_depth > 0;
    facts.is_pop = strcmp(name, "Thread::Queue#pop") == 0 || strcmp(name, "Thread::SizedQueue#pop") == 0;
    facts.step = pf2c_steps_of_method(name);
    return facts;
}

/* The first node that was seen at the same line; PF2C_NO_ID when memory runs out. */
static uint32_t first_at_line(const pf2c_profile *profile, pf2c_table *places, uint32_t id) {
    const pf2c_node *node = pf2c_profile_node(profile, id);
    uint32_t method = pf2c_profile_frame(profile, pf2c_names_method(profile, node->frame))->name;
    bool is_top_level = strchr(pf2c_profile_text(profile, method), '<') != NULL;
    place own = {pf2c_profile_frame(profile, node->frame)->file, node->line, node->frame, id};
    if (node->line) own.owner = is_top_level ? 0 : method;
    uint32_t row = pf2c_table_intern(places, &own);
    return row == PF2C_NO_ID ? row : ((const place *)pf2c_table_row(places, row))->node;
}

static bool study_nodes(const pf2c_profile *profile, const pf2c_application *application, const frame_facts *frames,
                        pf2c_why_stack *stacks) {
    pf2c_table places[2] = {PF2C_TABLE_KEYED(place, node), PF2C_TABLE_KEYED(place, node)};
    bool fits = true;
    for (uint32_t id = 1; fits && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        const frame_facts *frame = &frames[node->frame];
        pf2c_why_stack stack = stacks[node->parent];
        if (frame->cause != PF2C_CAUSE_CODE) stack.cause = frame->cause;
        bool is_own = pf2c_application_has(application, id);
        if (is_own || frame->step) stack.step = frame->step;
        stack.methods += is_own && !frame->is_block && stack.methods < 2;
        if (frame->is_method) {
            stack.call = pf2c_profile_frame(profile, pf2c_names_method(profile, node->frame))->name;
            stack.is_join = frame->is_join;
            stack.awaits_work = frame->is_pop && stack.methods < 2;
        }
        stack.is_in_application = application->sites[id] != 0;
        if (stack.is_in_application ? is_own : frame->has_source)
            stack.site = first_at_line(profile, &places[stack.is_in_application], id);
        fits = stack.site != PF2C_NO_ID;
        stacks[id] = stack;
    }
    pf2c_table_free(&places[0]);
    pf2c_table_free(&places[1]);
    return fits;
}

pf2c_why_stack *pf2c_why_stacks_study(const pf2c_profile *profile, const pf2c_application *application) {
    frame_facts *frames = pf2c_memory_zeroed(profile->frames.count, sizeof *frames);
    pf2c_why_stack *stacks = pf2c_memory_zeroed(profile->nodes.count, sizeof *stacks);
    for (uint32_t id = 1; frames && id < profile->frames.count; id++) frames[id] = study_frame(profile, id);
    bool done = frames && stacks && study_nodes(profile, application, frames, stacks);
    pf2c_memory_free(frames);
    if (!done) pf2c_memory_free(stacks);
    return done ? stacks : NULL;
}
