/* Collapsed stacks, as flamegraph.pl reads them: the frames from the root joined by ";", a space, and the weight. */
#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/call_tree.h"
#include "core/profile/names.h"
#include "reader/export/export.h"

typedef struct {
    pf2c_string_pool names;
    uint32_t *name_of; /* by frame */
    pf2c_call_tree tree;
    pf2c_buffer stack;
} collapser;

/* Frames that print alike share a name, so that no stack takes two lines. */
static bool name_frames(collapser *state, const pf2c_profile *profile) {
    state->name_of = pf2c_memory_zeroed(profile->frames.count, sizeof *state->name_of);
    pf2c_buffer name = {0};
    bool fits = state->name_of != NULL;
    for (uint32_t frame = 0; fits && frame < profile->frames.count; frame++) {
        const char *text = pf2c_names_frame(profile, frame);
        name.size = 0;
        pf2c_terminal_append_escaped(&name, *text ? text : "?", *text ? strlen(text) : 1);
        for (size_t at = 0; at < name.size; at++) {
            if (name.bytes[at] == ';') name.bytes[at] = ':';
        }
        if (!name.failed) state->name_of[frame] = pf2c_string_pool_intern(&state->names, (char *)name.bytes, name.size);
        fits = !name.failed && state->name_of[frame] != PF2C_NO_ID;
    }
    pf2c_buffer_free(&name);
    return fits;
}

static void write_line(pf2c_sink *sink, const void *stack, size_t size, int64_t weight) {
    if (weight == 0) return;
    pf2c_sink_write(sink, stack, size);
    pf2c_sink_write(sink, " ", 1);
    pf2c_sink_integer(sink, weight);
    pf2c_sink_write(sink, "\n", 1);
}

static bool write_stacks(collapser *state, pf2c_sink *sink) {
    const pf2c_call *root = pf2c_call_tree_call(&state->tree, 0);
    write_line(sink, PF2C_FRAME_NONE, strlen(PF2C_FRAME_NONE), root->cost.self);

    for (uint32_t id = root->first_child; id != 0 && !sink->failed;) {
        const pf2c_call *call = pf2c_call_tree_call(&state->tree, id);
        pf2c_buffer_append_text(&state->stack, pf2c_string_pool_text(&state->names, call->frame));
        pf2c_buffer_append(&state->stack, ";", 1);
        if (state->stack.failed) return false;
        write_line(sink, state->stack.bytes, state->stack.size - 1, call->cost.self);

        for (id = call->first_child; id == 0 && call != root; call = pf2c_call_tree_call(&state->tree, call->parent)) {
            state->stack.size -= pf2c_string_pool_length(&state->names, call->frame) + 1;
            id = call->next_sibling;
        }
    }
    return true;
}

bool pf2c_collapsed_write(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                          pf2c_error *error) {
    collapser state = {0};
    pf2c_aggregate aggregate;
    bool done = pf2c_aggregate_build(&aggregate, selection) && name_frames(&state, selection->profile) &&
                pf2c_call_tree_build(&state.tree, &aggregate, state.name_of) && write_stacks(&state, sink);
    pf2c_aggregate_free(&aggregate);
    pf2c_call_tree_free(&state.tree);
    pf2c_string_pool_free(&state.names);
    pf2c_memory_free(state.name_of);
    pf2c_buffer_free(&state.stack);
    return done || pf2c_error_no_memory(error);
}
